// Package xendit is the adapter for Xendit's Payments API v3, Payment Sessions and Payouts v2.
// docs/xendit.md tabulates its channels and statuses.
package xendit

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const (
	// apiURL serves both test and live mode. Only the key decides whether money is real.
	apiURL     = "https://api.xendit.co"
	apiVersion = "2024-11-11"
)

// Provider returns the Xendit adapter. It declares no RefundRules, because Xendit documents nothing that stops a second refund.
func Provider() gateway.Provider {
	quotas := newQuotas()
	return gateway.Provider{
		Name: "xendit", Channels: declarations(), Payouts: payoutChannels(), Sandbox: sandbox,
		Open:       func(account gateway.Account) (gateway.Gateway, error) { return open(account, quotas) },
		AmendRules: operation.Rules{StateRejectsRepeat: true},
		StatusRead: "by ID, and by listing the reference",

		LiveReadLimit:    gateway.RateLimit{Calls: 600, Per: time.Minute},
		SandboxReadLimit: gateway.RateLimit{Calls: 60, Per: time.Minute},
	}
}

var declarations = sync.OnceValue(func() (all []gateway.Channel) {
	for _, c := range channels {
		all = append(all, c.declaration())
	}
	return append(all, sessionChannel())
})

// client talks to one Xendit account.
type client struct {
	baseURL       string
	live          bool
	secretKey     string
	callbackToken string
	// forUserID names a sub-account.
	forUserID string
	// basicAuth is the secret key as the Authorization header carries it.
	basicAuth string
	// inactiveChannels has the codes of the channels that a narrowed page must not name.
	inactiveChannels []string

	// quotaKey identifies this account in quotas.
	quotaKey string
	quotas   quotas
	// usesReserve lets calls use the part of the rate limit that is reserved for sends.
	usesReserve bool
}

func open(account gateway.Account, quotas quotas) (gateway.Gateway, error) {
	c := &client{baseURL: cmp.Or(account.BaseURL, apiURL), live: account.Live, quotas: quotas}
	var inactive string
	err := gateway.DecodeCredentials(account.Credentials,
		gateway.Credential{Name: "secret_key", Into: &c.secretKey},
		gateway.Credential{Name: "callback_token", Into: &c.callbackToken},
		gateway.Credential{Name: "for_user_id", Into: &c.forUserID, Optional: true},
		gateway.Credential{Name: "inactive_channels", Into: &inactive, Optional: true})
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(c.secretKey, "xnd_public_"):
		return nil, errors.New("credentials: secret_key holds a public key")
	case account.Live && strings.HasPrefix(c.secretKey, "xnd_development_"):
		return nil, errors.New("credentials: secret_key is a test key, but the tenant is live")
	case !account.Live && strings.HasPrefix(c.secretKey, "xnd_production_"):
		return nil, errors.New("credentials: secret_key is a live key, but the tenant is in test mode")
	}
	if c.inactiveChannels, err = parseChannelCodes(inactive); err != nil {
		return nil, err
	}
	c.basicAuth = base64.StdEncoding.EncodeToString([]byte(c.secretKey + ":"))
	c.quotaKey = wire.Digest(wire.Text(c.baseURL), wire.Text(c.secretKey), wire.Text(c.forUserID))
	return c, nil
}

// withReserve returns a client whose calls are never paused for the rate limit.
func (c *client) withReserve() *client {
	unpaced := *c
	unpaced.usesReserve = true
	return &unpaced
}

func (c *client) request(method, path string) gateway.Request {
	header := http.Header{
		"Accept":        {"application/json"},
		"Content-Type":  {"application/json"},
		"Authorization": {"Basic " + c.basicAuth},
	}
	if strings.HasPrefix(path, "/v3/") {
		header.Set("Api-Version", apiVersion)
	}
	if c.forUserID != "" {
		header.Set("For-User-Id", c.forUserID)
	}
	return gateway.Request{Method: method, URL: c.baseURL + path, Header: header}
}

// clean makes Xendit's text safe to store and show.
func (c *client) clean(words, token string) string {
	return gateway.Clean(words, c.basicAuth, c.secretKey, c.callbackToken, token)
}

// Check fetches a payment request that does not exist. Xendit forbids that call for a key that may only make payouts.
// So after a 403, Check tries the key on the list of payouts.
func (c *client) Check(ctx context.Context) error {
	c = c.withReserve()
	_, err := c.fetch(ctx, requestsPath, "pr-00000000-0000-4000-8000-000000000000")
	if rejection, ok := errors.AsType[*gateway.Rejection](err); ok && rejection.Status == http.StatusForbidden {
		_, err = c.list(ctx, payoutsPath+"?reference_id=sekali-credentials-check")
	}
	return err
}
