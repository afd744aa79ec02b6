package api

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

const (
	defaultWait    = 10 * time.Second
	maxWaitSeconds = 60
	jsonType       = "application/json"
)

// A parser reads a request from the ID in its path, if any, and its body.
type parser func(id string, body []byte) (intake.Request, error)

func withoutPathID(parse func(body []byte) (intake.Request, error)) parser {
	return func(_ string, body []byte) (intake.Request, error) { return parse(body) }
}

// submit serves every route that moves money.
func (s server) submit(parse parser) tenantHandler {
	return func(c *gin.Context, grant store.Grant) error {
		key, body, err := readKeyAndBody(c)
		if err != nil {
			return err
		}
		submission := intake.Submission{Grant: grant, Key: key, Wait: preferredWait(c.Request.Header)}
		if submission.Request, err = parse(c.Param("id"), body); err != nil {
			return err
		}
		answer, err := s.Intake.Submit(c.Request.Context(), submission)
		status, shownID := http.StatusCreated, answer.ID
		if submission.Kind.Amends() {
			status, shownID = http.StatusOK, submission.PaymentID
		}
		if answer.ID != "" {
			c.Header("Location", resource.Path(shownID))
		}
		if answer.Replayed {
			c.Header("Idempotent-Replayed", "true")
		}
		if answer.Refusal != nil {
			return answer.Refusal
		}
		if err == nil {
			writeObject(c, status, answer.Object, answer.Final)
		}
		return err
	}
}

func readKeyAndBody(c *gin.Context) (key string, body []byte, err error) {
	if key, err = intake.ParseKey(c.Request.Header.Values(intake.KeyHeader)); err != nil {
		return "", nil, err
	}
	body, err = readBody(c)
	return key, body, err
}

// writeObject responds with the given status if the object is final. Otherwise it responds with 202, so that the client asks again.
func writeObject(c *gin.Context, status int, object []byte, final bool) {
	if !final {
		status = http.StatusAccepted
		c.Header("Retry-After", retryAfter)
	}
	c.Data(status, jsonType, object)
}

var waitPreference = regexp.MustCompile(`(?i)(?:^|,)\s*wait\s*=\s*"?([0-9]+)"?\s*(?:[,;]|$)`)

// preferredWait reads the header "Prefer: wait=N". RFC 7240 says that a server must ignore a preference that it cannot read.
func preferredWait(header http.Header) time.Duration {
	parts := waitPreference.FindStringSubmatch(strings.Join(header.Values("Prefer"), ","))
	if parts == nil {
		return defaultWait
	}
	seconds, _ := strconv.Atoi(parts[1]) // a number that is too large gives the largest int
	return time.Duration(min(seconds, maxWaitSeconds)) * time.Second
}
