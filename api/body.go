package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/problem"
)

const (
	maxBodyBytes = 1 << 20
	// At most maxLargeBodies bodies over smallBodyBytes are read at the same time, because a slow sender keeps its body in memory.
	// Ordinary requests are far smaller, so this limit never affects them.
	smallBodyBytes = 16 << 10
	maxLargeBodies = 32
)

var (
	errTooLarge = problem.New(problem.TooLarge, "The body is over the limit of %d bytes.", maxBodyBytes)

	// Sekali must read and parse a callback before it knows the sender. So large callbacks have separate slots and a rate limit.
	largeBodies          = semaphore.NewWeighted(maxLargeBodies)
	largeAnonymousBodies = semaphore.NewWeighted(maxLargeBodies)
	largeAnonymousRate   = rate.NewLimiter(10, 2*maxLargeBodies)
)

// acquireLargeBodySlot returns the semaphore that the caller must release, or nil if the large body cannot be read now.
func acquireLargeBodySlot(c *gin.Context) *semaphore.Weighted {
	slots, authenticated := largeBodies, c.GetBool(authenticatedKey)
	if !authenticated {
		slots = largeAnonymousBodies
	}
	if !slots.TryAcquire(1) {
		return nil
	}
	if !authenticated && !largeAnonymousRate.Allow() {
		slots.Release(1)
		return nil
	}
	return slots
}

func readBody(c *gin.Context) ([]byte, error) {
	if c.Request.ContentLength > maxBodyBytes {
		return nil, errTooLarge
	}
	source := http.MaxBytesReader(c.Writer, c.Request.Body, maxBodyBytes)
	body, err := io.ReadAll(io.LimitReader(source, smallBodyBytes))
	if err == nil && len(body) == smallBodyBytes {
		slots := acquireLargeBodySlot(c)
		if slots == nil {
			c.Header("Connection", "close") // otherwise net/http reads more of the body before it responds
			return nil, problem.New(problem.Unavailable, "Too many large bodies are arriving at once. Nothing was done: send the same request again shortly.")
		}
		defer slots.Release(1)
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), source))
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	} else if err != nil {
		return nil, problem.Invalid("body", "was cut short or came too slowly")
	}
	return body, nil
}
