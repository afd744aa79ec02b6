package xendit

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sekali/sekali/internal/gateway"
)

const (
	quotasKept = 50_000
	// longestPause is the length of Xendit's window. usualPause applies when a reply does not say how long to wait.
	longestPause = time.Minute
	usualPause   = 5 * time.Second
	// probeGap spaces the reads that find out whether a new window has begun.
	probeGap = time.Second
)

var errHeldBack = errors.New("not asked, to stay within Xendit's rate limit")

// quotas outlives the clients, which are reopened every few seconds.
type quotas struct {
	byEndpoint *lru.Cache[endpoint, *quota]
}

// endpoint is what Xendit counts calls by. Xendit does not say whether the
// method matters, so a list is taken to share its limit with the sends to its path.
type endpoint struct{ account, route string }

func newQuotas() quotas {
	byEndpoint, _ := lru.New[endpoint, *quota](quotasKept) // it fails only for a size below 1
	return quotas{byEndpoint}
}

// of returns the quota for a path, which may hold an ID and a query.
func (q quotas) of(account, path string) *quota {
	route, _, _ := strings.Cut(path, "?")
	if parts := strings.Split(route, "/"); len(parts) > 3 {
		parts[3] = "{id}" // as in /v3/payments/{id}/capture
		route = strings.Join(parts, "/")
	}
	key := endpoint{account, route}
	if kept, ok := q.byEndpoint.Get(key); ok {
		return kept
	}
	fresh := &quota{allowed: math.MaxInt, reservePercent: 10}
	if slices.Contains([]string{requestsPath, refundsPath, payoutsPath}, route) {
		fresh.reservePercent = 50
	}
	if kept, ok, _ := q.byEndpoint.PeekOrAdd(key, fresh); ok {
		return kept
	}
	return fresh
}

// quota paces the reads of one endpoint by what Xendit reports. Those reports
// count the calls of every process, so the processes need not talk to each other.
type quota struct {
	// reservePercent is the share of the limit that is kept for sends, and for the look-ups that they need.
	reservePercent int

	mu sync.Mutex
	// Calls are numbered as they begin. Reads may begin until begun reaches
	// allowed, and reported is the number of the newest call whose reply was counted.
	begun, allowed, reported int
	// resetAt is when a read may be tried again although none is allowed.
	resetAt time.Time
}

// begin numbers a call, unless it must be held back. A call for a send never is.
func (q *quota) begin(forSend bool) (number int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !forSend && q.begun >= q.allowed {
		if time.Now().Before(q.resetAt) {
			return 0, false
		}
		q.resetAt = time.Now().Add(probeGap)
	}
	q.begun++
	return q.begun, true
}

// learn counts the reply to a call. A send's headers are not used, since they
// may describe another limit than the one for reads.
func (q *quota) learn(number int, method string, response gateway.Response) {
	q.mu.Lock()
	defer q.mu.Unlock()
	limit, badLimit := strconv.Atoi(response.Header.Get("Rate-Limit-Limit"))
	remaining, badRemaining := strconv.ParseInt(response.Header.Get("Rate-Limit-Remaining"), 10, 32)
	switch {
	case response.Status == http.StatusTooManyRequests:
		q.allowed, q.reported = 0, q.begun
	case method != http.MethodGet || number <= q.reported:
		return
	case badLimit != nil || badRemaining != nil:
		// An error page from a proxy says nothing about the limit.
		if response.Status/100 == http.StatusOK/100 {
			q.allowed, q.reported = math.MaxInt, number
		}
		return
	default:
		q.allowed, q.reported = number+int(remaining)-limit*q.reservePercent/100, number
	}
	q.resetAt = time.Now().Add(pauseIn(response.Header))
}

// pauseIn returns the time that is left of Xendit's window.
func pauseIn(header http.Header) time.Duration {
	pause, err := time.ParseDuration(cmp.Or(header.Get("Rate-Limit-Reset"), header.Get("Retry-After")) + "s")
	if err != nil {
		return usualPause
	}
	return min(pause, longestPause)
}
