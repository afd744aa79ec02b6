// Package adyen is the adapter for Adyen's Checkout API v72. Adyen has no call
// that reads a payment, so its signed webhooks are the evidence. docs/adyen.md
// tabulates what each one means.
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
	// payerTime is ours. Adyen waits 12 hours for a payer who was redirected, which would hold the order too long.
	payerTime = 30 * time.Minute

	captureMove operation.LaterCall = "capture"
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
		Merchant: merchantOf, CarryOver: KeepPreviousHMACKey,
		StatusRead: "from signed webhooks, and by resending under the same key",
		Channels: []gateway.Channel{{
			Name: string(operation.Card), Limits: limits(), MaxExpiry: payerTime, ManualCapture: true, Check: refuseThreeDS,
			Rules:   operation.Rules{KeyWindow: keyWindow, CaptureCall: captureMove, DefaultExpiry: payerTime},
			Refunds: gateway.Refunds{Full: true, Partial: true},
		}},
	}
}

// refuseThreeDS keeps away a payment that Adyen could charge unauthenticated.
// Its 3DS needs data from the payer's browser, which Sekali never sees.
func refuseThreeDS(details operation.Details) *gateway.Refusal {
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

// baseURL takes the address with or without the path that Adyen's manual shows.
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

// Read cannot ask, since Adyen reports only by callback.
func (*client) Read(context.Context, gateway.Query) ([]operation.Transaction, error) {
	return nil, gateway.ErrNoStatusCall
}

type methodsRequest struct {
	MerchantAccount string `json:"merchantAccount"`
}

// Check lists the payment methods, which needs both the API key and the merchant account to be right.
func (c *client) Check(ctx context.Context) error {
	_, err := c.exchange(ctx, request[methodsRequest]{path: "/paymentMethods", body: methodsRequest{c.merchantAccount}})
	return err
}
