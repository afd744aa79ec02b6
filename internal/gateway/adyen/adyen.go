// Package adyen is the adapter for Adyen's Checkout API v72. Adyen has no call
// that reads a payment, so its signed webhooks are the evidence. docs/adyen.md
// tabulates what each one means.
package adyen

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

const (
	testURL    = "https://checkout-test.adyen.com"
	liveHost   = "-checkout-live.adyenpayments.com"
	apiVersion = "/v72"
	keyWindow  = 7 * 24 * time.Hour
	// payerTime is ours. Adyen waits 12 hours for a payer who was redirected, which would hold the order too long.
	payerTime = 30 * time.Minute

	captureMove operation.Move = "capture"
)

// The stages of a payment after the first, in which it waits for the payer or the bank.
const (
	stageHeld = iota + 1
	stageCapturing
)

// Provider returns the Adyen adapter. Only the key protects a resend: a
// reference may be used twice, and an account may allow several captures.
func Provider() gateway.Provider {
	keyed := operation.Rules{KeyWindow: keyWindow}
	return gateway.Provider{
		Name: "adyen", Open: open, AmendRules: keyed, RefundRules: keyed,
		StatusRead: "from signed webhooks, and by resending under the same key",
		Channels: []gateway.Channel{{
			Name: string(operation.Card), Limits: limits(), MaxExpiry: payerTime, ManualCapture: true,
			Rules:   operation.Rules{KeyWindow: keyWindow, CaptureMove: captureMove, DefaultExpiry: payerTime},
			Refunds: gateway.Refunds{Full: true, Partial: true},
		}},
	}
}

// client talks to one merchant account.
type client struct {
	baseURL         string
	apiKey          string
	merchantAccount string
	hmacKey         []byte
}

func open(account gateway.Account) (gateway.Gateway, error) {
	c := &client{}
	var hmacKey string
	err := gateway.DecodeCredentials(account.Credentials,
		gateway.Credential{Name: "api_key", Into: &c.apiKey},
		gateway.Credential{Name: "merchant_account", Into: &c.merchantAccount},
		gateway.Credential{Name: "hmac_key", Into: &hmacKey})
	if err != nil {
		return nil, err
	}
	if c.hmacKey, err = hex.DecodeString(hmacKey); err != nil {
		return nil, errors.New("credentials: hmac_key must be the hexadecimal key from the webhook's settings")
	}
	if c.baseURL, err = baseURL(account); err != nil {
		return nil, err
	}
	return c, nil
}

// baseURL takes the address with or without the path that Adyen's manual shows.
func baseURL(account gateway.Account) (string, error) {
	base := strings.TrimSuffix(cmp.Or(account.BaseURL, testURL), apiVersion)
	switch {
	case account.Live && base == testURL:
		return "", errors.New("a live Adyen account needs --base-url https://PREFIX" + liveHost + ", with the company's prefix")
	case !account.Live && strings.Contains(base, liveHost):
		return "", errors.New("--base-url is Adyen's live address, but the tenant is in test mode")
	case strings.HasSuffix(base, liveHost):
		base += "/checkout"
	}
	return base + apiVersion, nil
}

// Read cannot ask, since Adyen reports only by callback.
func (*client) Read(context.Context, gateway.Query) ([]operation.Transaction, error) {
	return nil, gateway.ErrNoStatusCall
}

// Check tries the credentials.
func (c *client) Check(ctx context.Context) error { return gateway.CheckByRead(ctx, c) }
