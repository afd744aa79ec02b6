package api

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"
)

// The keys under which a request keeps what is known about its sender.
const (
	// credentialKey is set once an API key or a callback's signature has proved valid.
	credentialKey = "credential"
	// floodKey says whether a request without a credential was beyond its budget.
	floodKey = "flood"
)

// budget is how many requests without a credential are served at once. The rest
// get the same answer, but late, and stay out of the log. A quick refusal would
// not spare the CPU, since it only brings the sender's next request sooner.
type budget struct {
	rate *rate.Limiter
	// delay is the least wait beyond the budget. The most is twice as long.
	delay time.Duration
}

// newHealthBudget has a delay that fits in a probe's usual timeout of one second.
func newHealthBudget() budget { return budget{rate.NewLimiter(20, 100), 350 * time.Millisecond} }

func newAnonymousBudget() budget { return budget{rate.NewLimiter(10, 200), time.Second} }

// spend counts a request, once, and delays it if it is beyond the budget.
func (b budget) spend(c *gin.Context) {
	if _, counted := c.Get(floodKey); counted || c.GetBool(credentialKey) {
		return
	}
	flood := !b.rate.Allow()
	if c.Set(floodKey, flood); flood {
		// Equal delays would make a flood arrive in waves.
		select {
		case <-time.After(b.delay + rand.N(b.delay)):
		case <-c.Request.Context().Done():
		}
	}
}

// inFlood reports whether a request must stay out of the log.
func inFlood(c *gin.Context) bool { return c.GetBool(floodKey) }

// trust frees a request, and its connection, from the limits on those without a credential.
func trust(c *gin.Context) {
	c.Set(credentialKey, true)
	keepConnection(c.Request.Context())
}

// Paced makes requests take turns at a handler that needs no credential and is
// too costly to run for each request of a flood, such as that of the metrics.
func Paced(next http.Handler) http.Handler {
	turns := rate.NewLimiter(20, 100)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if turns.Wait(r.Context()) == nil {
			next.ServeHTTP(w, r)
		}
	})
}
