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

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const (
	sessionsCached = 10_000
	// tokenMargin is how long before its expiry Sekali stops using an access token.
	tokenMargin = time.Minute
)

// sessionCache lives longer than the clients, which are opened again when an account changes.
type sessionCache struct{ byAccount *lru.Cache[string, *session] }

func newSessionCache() *sessionCache {
	byAccount, _ := lru.New[string, *session](sessionsCached) // New fails only for a size below 1.
	return &sessionCache{byAccount}
}

// of returns an account's session. The cache key includes the secret, so that a client ID alone does not give access to the token.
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

// session is what all clients of one account share. PayPal throttles a caller that fetches a new access token for each call.
type session struct {
	// fetching is a lock that a caller can stop waiting for.
	fetching      *semaphore.Weighted
	token         atomic.Pointer[accessToken]
	verifications *verificationLimit
}

type accessToken struct {
	bearer string
	until  time.Time
}

// accessToken returns a valid access token. One caller fetches the token for all callers, and fresh is true only for that caller.
func (c *client) accessToken(ctx context.Context) (_ *accessToken, fresh bool, _ error) {
	if err := clock.Acquire(ctx, c.session.fetching); err != nil {
		return nil, false, noTokenError(err)
	}
	defer c.session.fetching.Release(1)
	if current := c.session.token.Load(); current != nil && clock.Now(ctx).Before(current.until) {
		return current, false, nil
	}
	fetched, err := c.fetchAccessToken(ctx)
	if err != nil {
		return nil, false, noTokenError(err)
	}
	c.session.token.Store(fetched)
	return fetched, true, nil
}

// noTokenError is the error for a request that was not sent because there was no access token.
// It does not wrap the cause, so that a 404 from the token call cannot be read as "no such order".
func noTokenError(cause error) error {
	words := gateway.Clean("no access token: " + cause.Error())
	if rejected, ok := errors.AsType[*rejection](cause); ok && rejected.Reply().Outcome == operation.Refused {
		return &gateway.Rejection{Status: rejected.Status, Name: rejected.Name, Meaning: gateway.AccountRefused, Detail: words}
	}
	return &gateway.TransportError{NotSent: true, Phrase: words}
}

// Check asks for a new access token, because a cached token still works after the secret has been revoked.
func (c *client) Check(ctx context.Context) error {
	if _, err := c.fetchAccessToken(ctx); err != nil {
		return noTokenError(err)
	}
	return nil
}

func (c *client) fetchAccessToken(ctx context.Context) (*accessToken, error) {
	asked := clock.Now(ctx)
	response, err := c.roundTrip(ctx, gateway.Request{
		Method: http.MethodPost, URL: c.baseURL + tokenPath, Body: []byte("grant_type=client_credentials"),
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
	seconds, _ := strconv.ParseInt(string(issued.Seconds), 10, 32) // Without expires_in, the token is used only once.
	return &accessToken{bearer: issued.Token.Code(), until: asked.Add(time.Duration(seconds)*time.Second - tokenMargin)}, nil
}
