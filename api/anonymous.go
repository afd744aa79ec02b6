package api

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"
)

// These keys store facts about the sender in a request's gin.Context.
const (
	// authenticatedKey is set once an API key or a callback's signature has proved valid.
	authenticatedKey = "credential"
	// floodKey says whether a request without a credential was beyond its budget.
	floodKey = "flood"
)

// budget is the rate at which requests without a credential are served with no delay. Requests beyond the budget get the same
// response late, and are not logged. A quick refusal would not save CPU time, because the sender's next request would come sooner.
type budget struct {
	rate *rate.Limiter
	// delay is the shortest wait of a request beyond the budget. The longest wait is twice as long.
	delay time.Duration
}

// newHealthBudget uses a delay that is shorter than a health check's usual timeout of one second.
func newHealthBudget() budget { return budget{rate.NewLimiter(20, 100), 350 * time.Millisecond} }

func newAnonymousBudget() budget { return budget{rate.NewLimiter(10, 200), time.Second} }

// spend counts a request without a credential, only once, and delays the request if it is beyond the budget.
func (b budget) spend(c *gin.Context) {
	if _, counted := c.Get(floodKey); counted || c.GetBool(authenticatedKey) {
		return
	}
	flood := !b.rate.Allow()
	if c.Set(floodKey, flood); flood {
		// The delay is random, so that the delayed senders do not all return at the same moment.
		select {
		case <-time.After(b.delay + rand.N(b.delay)):
		case <-c.Request.Context().Done():
		}
	}
}

// inFlood reports whether a request was beyond its budget, and so must not be logged.
func inFlood(c *gin.Context) bool { return c.GetBool(floodKey) }

// markAuthenticated exempts a request and its connection from the limits on senders without a credential.
func markAuthenticated(c *gin.Context) {
	c.Set(authenticatedKey, true)
	keepConnection(c.Request.Context())
}

// RateLimited makes requests wait for a rate limit. It protects a costly handler that needs no credential, such as the metrics handler.
func RateLimited(next http.Handler) http.Handler {
	limiter := rate.NewLimiter(20, 100)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if limiter.Wait(r.Context()) == nil {
			next.ServeHTTP(w, r)
		}
	})
}
