package paypal

import (
	"context"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/wire"
)

const (
	tokensCached = 10_000
	// tokenMargin is left unused at the end of a token's life.
	tokenMargin = time.Minute
)

// tokenCache outlives the clients, which are reopened every few seconds.
// PayPal throttles those who fetch a token for each call.
type tokenCache struct{ byAccount *lru.Cache[string, *token] }

func newTokenCache() *tokenCache {
	byAccount, _ := lru.New[string, *token](tokensCached) // it fails only for a size below 1
	return &tokenCache{byAccount}
}

// of keys by the secret too, so that knowing a client ID gets nobody its token.
func (c *tokenCache) of(baseURL, basicAuth string) *token {
	key := wire.Digest(wire.Text(baseURL), wire.Text(basicAuth))
	if cached, ok := c.byAccount.Get(key); ok {
		return cached
	}
	fresh := &token{fetching: semaphore.NewWeighted(1)}
	if cached, ok, _ := c.byAccount.PeekOrAdd(key, fresh); ok {
		return cached
	}
	return fresh
}

// token is one account's access token.
type token struct {
	// fetching is a lock that a caller can stop waiting for.
	fetching *semaphore.Weighted
	current  atomic.Pointer[grant]
}

type grant struct {
	bearer string
	until  time.Time
}

// tokenError says that a request was never made, for want of a token.
type tokenError struct{ cause error }

func (e *tokenError) Error() string { return "no access token: " + e.cause.Error() }

// grant returns a valid token, which one caller fetches for all.
func (c *client) grant(ctx context.Context) (*grant, error) {
	if err := c.token.fetching.Acquire(ctx, 1); err != nil {
		return nil, &tokenError{err}
	}
	defer c.token.fetching.Release(1)
	if current := c.token.current.Load(); current != nil && time.Now().Before(current.until) {
		return current, nil
	}
	fresh, err := c.fetchGrant(ctx)
	if err != nil {
		return nil, &tokenError{err}
	}
	c.token.current.Store(fresh)
	return fresh, nil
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
