package api

import (
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/problem"
)

// sourcesTracked bounds memory. A source that is pushed out starts afresh.
const sourcesTracked = 50_000

// limits caps the requests a second of each tenant, and the callbacks of each gateway account.
type limits struct {
	perSecond int
	sources   *lru.Cache[string, *rate.Limiter]
}

func newLimits(perSecond int) limits {
	sources, _ := lru.New[string, *rate.Limiter](sourcesTracked) // it refuses only a size below 1
	return limits{perSecond, sources}
}

func (l limits) allow(source string) error {
	limiter, known := l.sources.Get(source)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond)
		l.sources.Add(source, limiter)
	}
	if !limiter.Allow() {
		return problem.New(problem.RateLimited, "The limit is %d requests a second. Nothing was done: send the same request again shortly.", l.perSecond)
	}
	return nil
}
