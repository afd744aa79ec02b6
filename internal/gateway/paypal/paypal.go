// Package paypal is the adapter for PayPal's Orders v2 and Payments v2.
// docs/paypal.md tabulates its statuses and errors.
package paypal

import (
	"cmp"
	"encoding/base64"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

const (
	sandboxURL = "https://api-m.sandbox.paypal.com"
	liveURL    = "https://api-m.paypal.com"

	day = 24 * time.Hour
	// The key windows are how long the Orders API and the Payments API keep a PayPal-Request-Id.
	ordersKeyWindow   = 6 * time.Hour
	paymentsKeyWindow = 45 * day
	// orderLifetime is when PayPal forgets an unfinished order.
	orderLifetime = 3 * time.Hour
	refundWindow  = 180 * day
)

// Provider returns the PayPal adapter.
func Provider() gateway.Provider {
	sessions := newSessionCache()
	return gateway.Provider{
		Name: "paypal", Sandbox: sandbox, StatusRead: "by the order's ID",
		Channels:    []gateway.Channel{channel(operation.PayPal), channel(operation.Card)},
		AmendRules:  operation.Rules{KeyWindow: paymentsKeyWindow, StateRejectsRepeat: true},
		RefundRules: operation.Rules{KeyWindow: paymentsKeyWindow},
		Open:        func(account gateway.Account) (gateway.Gateway, error) { return open(account, sessions) },
	}
}

// channel does not declare a unique reference, because a merchant can turn off PayPal's check for a repeated invoice_id.
func channel(method operation.MethodType) gateway.Channel {
	return gateway.Channel{
		Name: string(method), Limits: limits(), ManualCapture: true, NeedsReturnURL: method == operation.PayPal, ThreeDSNeedsReturnURL: true,
		Rules:     operation.Rules{KeyWindow: ordersKeyWindow, StateRejectsRepeat: true, UnpayableUntilShown: true, DefaultExpiry: orderLifetime},
		MaxExpiry: orderLifetime, Check: checkReturnURL,
		Refunds: gateway.RefundsWithin(refundWindow),
	}
}

// client talks to one PayPal account.
type client struct {
	baseURL   string
	clientID  string
	secret    string
	webhookID string
	// basicAuth is the client ID and secret as the Authorization header carries them.
	basicAuth string
	session   *session
	now       func() time.Time
}

// open cannot check whether the credentials are for sandbox or live mode, because nothing in them shows the mode.
// PayPal itself refuses credentials of the other mode.
func open(account gateway.Account, sessions *sessionCache) (gateway.Gateway, error) {
	c := &client{baseURL: cmp.Or(account.BaseURL, sandboxURL), now: account.Now}
	if account.Live {
		c.baseURL = cmp.Or(account.BaseURL, liveURL)
	}
	err := gateway.DecodeCredentials(account.Credentials,
		gateway.Credential{Name: "client_id", Into: &c.clientID},
		gateway.Credential{Name: "client_secret", Into: &c.secret},
		gateway.Credential{Name: "webhook_id", Into: &c.webhookID})
	if err != nil {
		return nil, err
	}
	c.basicAuth = base64.StdEncoding.EncodeToString([]byte(c.clientID + ":" + c.secret))
	c.session = sessions.of(c.baseURL, c.basicAuth)
	return c, nil
}
