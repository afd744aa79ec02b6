// Package client calls Sekali's API and verifies its webhooks.
//
// Every call follows Sekali's one rule: on no response, a 5xx or any Retry-After,
// it sends the same request with the same key. It ends in one of three ways:
//
//   - With no error, the object is Sekali's answer. A decline is an answer: read the Status.
//   - An [*Error] is a refusal, and the request moved no money.
//   - A [*NoAnswerError] means that money may have moved. Call again with the same key.
//
// The caller gives the key, because one that was made here would not outlive a
// crash. Amounts are decimal strings in major units, such as "500000" or "42.50".
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPatience = time.Minute
	// tryTimeout outlasts Sekali's own wait for the gateway.
	tryTimeout   = 40 * time.Second
	firstPause   = 200 * time.Millisecond
	longestPause = 5 * time.Second
)

// Client acts for one tenant. It is safe for concurrent use once its fields are set.
type Client struct {
	// Patience bounds one call with all its retries, as its context does. Zero means a minute.
	Patience time.Duration
	// Transport carries the requests. Nil means [http.DefaultTransport].
	Transport http.RoundTripper

	baseURL string
	apiKey  string
}

var printable = regexp.MustCompile(`^[ -~]{1,255}$`)

// New returns a client for the Sekali at baseURL, such as "https://sekali.example".
func New(baseURL, apiKey string) (*Client, error) {
	baseURL, apiKey = strings.TrimRight(strings.TrimSpace(baseURL), "/"), strings.TrimSpace(apiKey)
	if u, err := url.Parse(baseURL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New(`sekali: the base URL must be an address such as "https://sekali.example"`)
	}
	if !printable.MatchString(apiKey) {
		return nil, errors.New("sekali: the API key is empty or malformed")
	}
	return &Client{baseURL: baseURL, apiKey: apiKey}, nil
}

type request struct {
	method, path string
	query        url.Values
	key          string
	body         []byte
}

func (c *Client) get[T any](ctx context.Context, path string, query url.Values) (T, error) {
	return c.call[T](ctx, request{method: http.MethodGet, path: path, query: query})
}

func (c *Client) post[T, Body any](ctx context.Context, path, key string, body Body) (T, error) {
	var none T
	if !printable.MatchString(key) {
		return none, &Error{Code: CodeInvalidRequest, Param: "Idempotency-Key", Detail: "The key must be 1 to 255 printable ASCII characters."}
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return none, err
	}
	return c.call[T](ctx, request{method: http.MethodPost, path: path, key: key, body: encoded})
}

// call repeats a request until it is answered. With a NoAnswerError it also
// returns the object as it was last seen, if it was.
func (c *Client) call[T any](ctx context.Context, r request) (T, error) {
	var seen, none T
	if strings.Contains(r.path+"/", "//") {
		return none, &Error{Code: CodeInvalidRequest, Param: "id", Detail: "The ID is empty."}
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Patience, defaultPatience))
	defer cancel()
	unanswered := &NoAnswerError{}
	for pause := firstPause; ; pause = min(pause*2, longestPause) {
		got, err := c.send(ctx, r)
		unanswered.ObjectID = cmp.Or(got.objectID(), unanswered.ObjectID)
		switch {
		case err != nil:
		case got.status == http.StatusNoContent:
			return none, nil
		case got.status < http.StatusMultipleChoices:
			var object T
			if err = json.Unmarshal(got.body, &object); err != nil {
				break
			}
			if seen, err = object, errUnderWay; !got.again() {
				return object, nil
			}
		default:
			refusal := got.refusal()
			if err = refusal; got.again() {
				break
			}
			if unanswered.Last != nil && r.key != "" && refusal.ignoresKey() {
				unanswered.Last = refusal
				return seen, unanswered
			}
			return none, refusal
		}
		if ctx.Err() == nil || unanswered.Last == nil {
			unanswered.Last = err
		}
		if unanswered.cause = sleep(ctx, max(got.retryAfter(), pause/2+rand.N(pause/2))); unanswered.cause != nil {
			return seen, unanswered
		}
	}
}

// send makes one try. net/http may resend it on a dead connection, which the
// key makes harmless. It must not follow a redirect, which would turn the POST
// into a GET and pass that off as the answer.
func (c *Client) send(ctx context.Context, r request) (reply, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, c.baseURL+r.path, bytes.NewReader(r.body))
	if err != nil {
		return reply{}, err
	}
	out.URL.RawQuery = r.query.Encode()
	out.Header.Set("Authorization", "Bearer "+c.apiKey)
	if r.key != "" {
		out.Header.Set("Content-Type", "application/json")
		// Quoted, a key keeps its own quotes and outer spaces.
		out.Header.Set("Idempotency-Key", strconv.Quote(r.key))
	}
	sender := http.Client{
		Transport: c.Transport, Timeout: tryTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := sender.Do(out)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, body: body}, err
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// again is the one rule, with the two statuses by which a proxy asks the same.
func (r reply) again() bool {
	return r.status >= http.StatusInternalServerError || r.header.Get("Retry-After") != "" ||
		r.status == http.StatusAccepted || r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests
}

func (r reply) retryAfter() time.Duration {
	value := r.header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32) // too large a number gives the largest
	return time.Duration(seconds) * time.Second
}

var objectPath = regexp.MustCompile(`^/v1/[a-z_]+/([a-z]+_\w+)$`)

func (r reply) objectID() string {
	if parts := objectPath.FindStringSubmatch(r.header.Get("Location")); parts != nil {
		return parts[1]
	}
	return ""
}

func (r reply) refusal() *Error {
	var refusal Error
	if err := json.Unmarshal(r.body, &refusal); err != nil || !strings.HasPrefix(r.header.Get("Content-Type"), "application/problem+json") {
		refusal = Error{Detail: fmt.Sprintf("HTTP %d, in a reply that is not Sekali's. Check the base URL.", r.status)}
	}
	refusal.HTTPStatus = r.status
	return &refusal
}

// sleep gives up at once if ctx would end first.
func sleep(ctx context.Context, pause time.Duration) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && time.Until(deadline) < pause {
		return context.DeadlineExceeded
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}
