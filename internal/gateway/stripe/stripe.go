// Package stripe is the adapter for Stripe's PaymentIntents and Checkout Sessions. docs/stripe.md
// tabulates its statuses and errors.
package stripe

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

const (
	// apiURL serves both test and live mode. Only the key decides whether money is real.
	apiURL     = "https://api.stripe.com"
	apiVersion = "2026-09-30.endive"

	day = 24 * time.Hour
	// defaultExpiry is Sekali's own choice.
	defaultExpiry = time.Hour
	// keyWindow is the shortest time for which Stripe keeps an idempotency key.
	keyWindow = day
	// refundFailsWithin is how long a refund that has succeeded can still fail.
	refundFailsWithin = 30 * day
)

// endpointLimit is Stripe's default limit for one endpoint and account.
var endpointLimit = gateway.RateLimit{Calls: 25, Per: time.Second}

// Provider returns the Stripe adapter.
func Provider() gateway.Provider {
	return gateway.Provider{
		Name: "stripe", Open: open, Sandbox: sandbox, StatusRead: "by the PaymentIntent's ID",
		LiveReadLimit: endpointLimit, SandboxReadLimit: endpointLimit,
		Channels: []gateway.Channel{{
			Name: string(operation.Card), Limits: limits(), ManualCapture: true, ThreeDSNeedsReturnURL: true, Check: checkReturnURL,
			// A Stripe intent never expires, so DefaultExpiry and MaxExpiry are Sekali's own choices.
			Rules:     operation.Rules{KeyWindow: keyWindow, StateRejectsRepeat: true, UnpayableUntilShown: true, DefaultExpiry: defaultExpiry},
			MaxExpiry: day,
			Refunds:   gateway.Refunds{Full: true, Partial: true},
			OnPage:    true,
		}, {
			Name: string(operation.Hosted), Limits: limits(), NeedsReturnURL: true, Check: checkSessionReturnURL,
			Rules:     operation.Rules{KeyWindow: keyWindow, UnpayableUntilShown: true, DefaultExpiry: defaultExpiry},
			MaxExpiry: day,
			Refunds:   gateway.Refunds{Full: true, Partial: true},
		}},
		AmendRules:  operation.Rules{KeyWindow: keyWindow, StateRejectsRepeat: true},
		RefundRules: operation.Rules{KeyWindow: keyWindow, ReversalWindow: refundFailsWithin},
	}
}

// client talks to one Stripe account.
type client struct {
	live          bool
	baseURL       string
	secretKey     string
	webhookSecret string
	now           func() time.Time
}

func open(account gateway.Account) (gateway.Gateway, error) {
	c := &client{live: account.Live, baseURL: cmp.Or(account.BaseURL, apiURL), now: account.Now}
	err := gateway.DecodeCredentials(account.Credentials,
		gateway.Credential{Name: "secret_key", Into: &c.secretKey},
		gateway.Credential{Name: "webhook_secret", Into: &c.webhookSecret})
	kind, rest, _ := strings.Cut(c.secretKey, "_")
	mode, _, _ := strings.Cut(rest, "_")
	switch {
	case err != nil:
		return nil, err
	case kind == "pk":
		return nil, errors.New("credentials: secret_key holds a publishable key")
	case kind != "sk" && kind != "rk" || mode != "test" && mode != "live":
		return nil, errors.New("credentials: secret_key must start with sk_test_, sk_live_, rk_test_ or rk_live_")
	case account.Live && mode == "test":
		return nil, errors.New("credentials: secret_key is a test key, but the tenant is live")
	case !account.Live && mode == "live":
		return nil, errors.New("credentials: secret_key is a live key, but the tenant is in test mode")
	case !strings.HasPrefix(c.webhookSecret, "whsec_"):
		return nil, errors.New("credentials: webhook_secret must be the endpoint's signing secret, which starts with whsec_")
	}
	return c, nil
}

// clean makes Stripe's text safe to store and show.
func (c *client) clean(words, token string) string {
	return gateway.Clean(words, c.secretKey, c.webhookSecret, token)
}

// Check lists one intent with its charge, so it needs the same permissions as a read.
func (c *client) Check(ctx context.Context) error {
	_, err := c.list(ctx, intentsPath, url.Values{"limit": {"1"}, "expand[]": {"data.latest_charge"}})
	return err
}
