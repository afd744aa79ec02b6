package api

import (
	"github.com/gin-gonic/gin"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// sourcesTracked bounds memory. A source that is pushed out starts afresh.
const sourcesTracked = 50_000

// limits caps the requests a second and the database connections of each
// source: a tenant, or the gateway account that signed a callback.
type limits struct {
	perSecond int
	store     *store.Store
	sources   *lru.Cache[string, allowance]
}

type allowance struct {
	rate  *rate.Limiter
	share store.ConnectionShare
}

func newLimits(perSecond int, db *store.Store) limits {
	sources, _ := lru.New[string, allowance](sourcesTracked) // it refuses only a size below 1
	return limits{perSecond, db, sources}
}

// admit counts a request against its source's rate, and puts it in that source's share.
func (l limits) admit(c *gin.Context, source string) error {
	own, known := l.sources.Get(source)
	if !known {
		own = allowance{rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond), l.store.NewConnectionShare()}
		if earlier, raced, _ := l.sources.PeekOrAdd(source, own); raced {
			own = earlier
		}
	}
	if !own.rate.Allow() {
		return problem.New(problem.RateLimited, "The limit is %d requests a second. Nothing was done: send the same request again shortly.", l.perSecond)
	}
	c.Request = c.Request.WithContext(own.share.Bind(c.Request.Context()))
	return nil
}
