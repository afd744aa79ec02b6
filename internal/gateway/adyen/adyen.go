// Package adyen is the adapter for Adyen's Checkout API v72. Adyen has no call that reads a payment, so its signed callbacks
// (Adyen's "webhooks") are the evidence. docs/adyen.md says what each callback means.
package adyen

import (
	"cmp"
	"context"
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
	// payerTimeout is Sekali's own limit. Adyen waits 12 hours for a redirected payer, which would hold the order too long.
	payerTimeout = 30 * time.Minute

	captureCall operation.LaterCall = "capture"
)

// These are the later stages of a payment. At stage 0, the payment waits for the payer or the bank.
const (
	stageAuthorized = iota + 1
	stageCapturing
)

// Provider returns the Adyen adapter.
// Only the key protects a resend, because Adyen accepts a reference twice, and an account may allow several captures.
func Provider() gateway.Provider {
	keyOnly := operation.Rules{KeyWindow: keyWindow}
	return gateway.Provider{
		Name: "adyen", Open: open, Sandbox: sandbox, AmendRules: keyOnly, RefundRules: keyOnly,
		Merchant: merchantOf, CarryOver: KeepPreviousHMACKey,
		StatusRead: "from signed webhooks, and by resending under the same key",
		Channels: []gateway.Channel{{
			Name: string(operation.Card), Limits: limits(), MaxExpiry: payerTimeout, ManualCapture: true, Check: refuseThreeDS,
			Rules:   operation.Rules{KeyWindow: keyWindow, CaptureCall: captureCall, DefaultExpiry: payerTimeout},
			Refunds: gateway.Refunds{Full: true, Partial: true},
		}},
	}
}

// refuseThreeDS refuses a payment that asks for 3DS, because Adyen could charge the card without authentication.
// Adyen's 3DS needs data from the payer's browser, which Sekali never sees.
func refuseThreeDS(details operation.Details) *gateway.FieldRefusal {
	if details.Method.ThreeDS {
		return gateway.Refuse("method.three_ds", "is not offered at adyen, which needs data from the payer's browser for it")
	}
	return nil
}

// client talks to one merchant account.
type client struct {
	baseURL         string
	apiKey          string
	merchantAccount string
	hmacKeys        [][]byte
}

func open(account gateway.Account) (gateway.Gateway, error) {
	given, err := decodeCredentials(account.Credentials)
	if err != nil {
		return nil, err
	}
	c := &client{apiKey: given.APIKey, merchantAccount: given.MerchantAccount}
	if c.hmacKeys, err = given.hmacKeys(); err != nil {
		return nil, err
	}
	if c.baseURL, err = baseURL(account); err != nil {
		return nil, err
	}
	return c, nil
}

// baseURL accepts the account's address with or without the path that Adyen's manual shows.
func baseURL(account gateway.Account) (string, error) {
	base := strings.TrimSuffix(cmp.Or(account.BaseURL, testURL), apiVersion)
	switch {
	case account.Live && base == testURL:
		return "", errors.New("a live Adyen account needs the base URL https://PREFIX" + liveHost + ", with the company's prefix")
	case !account.Live && strings.Contains(base, liveHost):
		return "", errors.New("the base URL is Adyen's live address, but the tenant is in test mode")
	case strings.HasSuffix(base, liveHost):
		base += "/checkout"
	}
	return base + apiVersion, nil
}

// Read always returns ErrNoStatusCall, because Adyen reports status only by callback.
func (*client) Read(context.Context, gateway.Query) ([]operation.Transaction, error) {
	return nil, gateway.ErrNoStatusCall
}

type paymentMethodsRequest struct {
	MerchantAccount string `json:"merchantAccount"`
}

// Check lists the payment methods. That call works only if both the API key and the merchant account are right.
func (c *client) Check(ctx context.Context) error {
	_, err := c.roundTrip(ctx, request[paymentMethodsRequest]{path: "/paymentMethods", body: paymentMethodsRequest{c.merchantAccount}})
	return err
}
