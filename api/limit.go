package api

import (
	"github.com/gin-gonic/gin"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// maxTrackedSources limits memory use. A source that is evicted from the cache gets a new allowance with its next request.
const maxTrackedSources = 50_000

// limits caps each source's requests per second and database connections. A source is a tenant, or a callback's gateway account.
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
	sources, _ := lru.New[string, allowance](maxTrackedSources) // lru.New fails only for a size below 1
	return limits{perSecond, db, sources}
}

// admit counts a request against its source's rate, and makes the request use that source's share of database connections.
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
