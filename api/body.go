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
	// Only so many bodies are read past smallBody at once, since a slow sender
	// holds its body's memory. Ordinary requests are far smaller, and never wait.
	smallBody      = 16 << 10
	maxLargeBodies = 32
)

var (
	errTooLarge = problem.New(problem.TooLarge, "The body is over the limit of %d bytes.", maxBodyBytes)

	// A callback is read and parsed before anyone knows who sent it. So callbacks
	// have places of their own for large bodies, and a limit on their rate.
	largeBodies          = semaphore.NewWeighted(maxLargeBodies)
	largeAnonymousBodies = semaphore.NewWeighted(maxLargeBodies)
	largeAnonymousRate   = rate.NewLimiter(10, 2*maxLargeBodies)
)

// placeForLargeBody returns nil if there is none. Otherwise the caller releases one place.
func placeForLargeBody(c *gin.Context) *semaphore.Weighted {
	places, trusted := largeBodies, c.GetBool(credentialKey)
	if !trusted {
		places = largeAnonymousBodies
	}
	if !places.TryAcquire(1) {
		return nil
	}
	if !trusted && !largeAnonymousRate.Allow() {
		places.Release(1)
		return nil
	}
	return places
}

func readBody(c *gin.Context) ([]byte, error) {
	if c.Request.ContentLength > maxBodyBytes {
		return nil, errTooLarge
	}
	source := http.MaxBytesReader(c.Writer, c.Request.Body, maxBodyBytes)
	body, err := io.ReadAll(io.LimitReader(source, smallBody))
	if err == nil && len(body) == smallBody {
		places := placeForLargeBody(c)
		if places == nil {
			c.Header("Connection", "close") // or net/http would read on before it answers
			return nil, problem.New(problem.Unavailable, "Too many large bodies are arriving at once. Nothing was done: send the same request again shortly.")
		}
		defer places.Release(1)
		body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), source))
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	} else if err != nil {
		return nil, problem.Invalid("body", "was cut short or came too slowly")
	}
	return body, nil
}
