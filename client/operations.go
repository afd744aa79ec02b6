package client

import (
	"context"
	"net/http"
	"net/url"
)

const (
	paymentsPath = "/v1/payments"
	refundsPath  = "/v1/refunds"
	payoutsPath  = "/v1/payouts"
)

func item(collection, id string) string { return collection + "/" + url.PathEscape(id) }

// PaymentParams asks for a payment. The first four fields are required.
type PaymentParams struct {
	OrderID  string `json:"order_id"`
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
	Method   Method `json:"method"`
	// Gateway is an account ID or a provider's name.
	Gateway string `json:"gateway,omitempty"`
	// Capture is "automatic", the default, or "manual".
	Capture     string            `json:"capture,omitempty"`
	Customer    Customer          `json:"customer,omitzero"`
	Description string            `json:"description,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	ReturnURL   string            `json:"return_url,omitempty"`
	// ExpiresIn is in seconds. Zero leaves it to the gateway.
	ExpiresIn int64 `json:"expires_in,omitempty"`
}

// CaptureParams asks for a capture.
type CaptureParams struct {
	// Amount is nil for the whole hold. An empty string is refused.
	Amount *string `json:"amount,omitempty"`
}

// RefundParams asks for a refund. Only PaymentID is required.
type RefundParams struct {
	PaymentID string `json:"payment_id"`
	// Amount is nil for all that is left. An empty string is refused.
	Amount *string `json:"amount,omitempty"`
	Reason string  `json:"reason,omitempty"`
	// Destination makes the refund by payout, after [CodeDestinationRequired].
	Destination *Destination      `json:"destination,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// PayoutParams asks for a payout. The first four fields are required.
type PayoutParams struct {
	Reference   string            `json:"reference"`
	Amount      string            `json:"amount"`
	Currency    string            `json:"currency"`
	Destination Destination       `json:"destination"`
	Gateway     string            `json:"gateway,omitempty"`
	Description string            `json:"description,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// CreatePayment takes a payment. A repeat gets the first answer; [Client.Payment] gives the present state.
func (c *Client) CreatePayment(ctx context.Context, key string, params PaymentParams) (Payment, error) {
	return c.post[Payment](ctx, paymentsPath, key, params)
}

// CapturePayment captures a hold. If the gateway refuses, the payment's LastChange says why.
func (c *Client) CapturePayment(ctx context.Context, key, id string, params CaptureParams) (Payment, error) {
	return c.post[Payment](ctx, item(paymentsPath, id)+"/capture", key, params)
}

// CancelPayment cancels what is not paid. If the payer was faster, the error is
// [CodeAlreadyPaid]. If the gateway refuses, the payment's LastChange says why.
func (c *Client) CancelPayment(ctx context.Context, key, id string) (Payment, error) {
	return c.post[Payment](ctx, item(paymentsPath, id)+"/cancel", key, struct{}{})
}

// RefreshPayment has Sekali read the gateway now, for a payer back from a redirect.
func (c *Client) RefreshPayment(ctx context.Context, id string) (Payment, error) {
	return c.call[Payment](ctx, request{method: http.MethodPost, path: item(paymentsPath, id) + "/refresh"})
}

// CreateRefund gives money back.
func (c *Client) CreateRefund(ctx context.Context, key string, params RefundParams) (Refund, error) {
	return c.post[Refund](ctx, refundsPath, key, params)
}

// CreatePayout sends money to a bank account.
func (c *Client) CreatePayout(ctx context.Context, key string, params PayoutParams) (Payout, error) {
	return c.post[Payout](ctx, payoutsPath, key, params)
}

// Payment fetches a payment as it stands.
func (c *Client) Payment(ctx context.Context, id string) (Payment, error) {
	return c.get[Payment](ctx, item(paymentsPath, id), nil)
}

// Refund fetches a refund as it stands.
func (c *Client) Refund(ctx context.Context, id string) (Refund, error) {
	return c.get[Refund](ctx, item(refundsPath, id), nil)
}

// Payout fetches a payout as it stands.
func (c *Client) Payout(ctx context.Context, id string) (Payout, error) {
	return c.get[Payout](ctx, item(payoutsPath, id), nil)
}
