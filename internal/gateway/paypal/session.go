package paypal

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const (
	sessionsCached = 10_000
	// tokenMargin is left unused at the end of a token's life.
	tokenMargin = time.Minute
)

// sessionCache outlives the clients, which are reopened every few seconds.
type sessionCache struct{ byAccount *lru.Cache[string, *session] }

func newSessionCache() *sessionCache {
	byAccount, _ := lru.New[string, *session](sessionsCached) // it fails only for a size below 1
	return &sessionCache{byAccount}
}

// of keys by the secret too, so that knowing a client ID gets nobody its token.
func (c *sessionCache) of(baseURL, basicAuth string) *session {
	key := wire.Digest(wire.Text(baseURL), wire.Text(basicAuth))
	if cached, ok := c.byAccount.Get(key); ok {
		return cached
	}
	fresh := &session{fetching: semaphore.NewWeighted(1), verifications: newVerificationLimit()}
	if cached, ok, _ := c.byAccount.PeekOrAdd(key, fresh); ok {
		return cached
	}
	return fresh
}

// session is what all clients of one account share. PayPal throttles those who
// fetch an access token for each call.
type session struct {
	// fetching is a lock that a caller can stop waiting for.
	fetching      *semaphore.Weighted
	grant         atomic.Pointer[grant]
	verifications *verificationLimit
}

type grant struct {
	bearer string
	until  time.Time
}

// grant returns a valid access token, which one caller fetches for all. It is fresh for that caller.
func (c *client) grant(ctx context.Context) (_ *grant, fresh bool, _ error) {
	if err := c.session.fetching.Acquire(ctx, 1); err != nil {
		return nil, false, noToken(err)
	}
	defer c.session.fetching.Release(1)
	if current := c.session.grant.Load(); current != nil && time.Now().Before(current.until) {
		return current, false, nil
	}
	fetched, err := c.fetchGrant(ctx)
	if err != nil {
		return nil, false, noToken(err)
	}
	c.session.grant.Store(fetched)
	return fetched, true, nil
}

// noToken is the error of a request that was never made. It hides its cause, so
// that a 404 from the token call cannot be read as "no such order".
func noToken(cause error) error {
	words := gateway.Clean("no access token: " + cause.Error())
	if refused, ok := errors.AsType[*refusal](cause); ok && refused.Reply().Outcome == operation.Refused {
		return &gateway.Rejection{Status: refused.Status, Name: refused.Name, Meaning: gateway.AccountRefused, Detail: words}
	}
	return &gateway.TransportError{NotSent: true, Phrase: words}
}

// Check asks for a new access token, since one that we hold outlives a revoked secret.
func (c *client) Check(ctx context.Context) error {
	if _, err := c.fetchGrant(ctx); err != nil {
		return noToken(err)
	}
	return nil
}

func (c *client) fetchGrant(ctx context.Context) (*grant, error) {
	asked := time.Now()
	response, err := c.exchange(ctx, gateway.Request{
		Method: http.MethodPost, URL: c.baseURL + "/v1/oauth2/token", Body: []byte("grant_type=client_credentials"),
		Header: http.Header{"Authorization": {"Basic " + c.basicAuth}, "Content-Type": {"application/x-www-form-urlencoded"}},
	})
	if err != nil {
		return nil, err
	}
	issued, err := wire.Decode[struct {
		Token   wire.Text `json:"access_token"`
		Seconds wire.Text `json:"expires_in"`
	}](response.Body)
	if err != nil || issued.Token.Code() == "" {
		return nil, response.Unreadable()
	}
	seconds, _ := strconv.ParseInt(string(issued.Seconds), 10, 32) // with none, it serves once
	return &grant{bearer: issued.Token.Code(), until: asked.Add(time.Duration(seconds)*time.Second - tokenMargin)}, nil
}
