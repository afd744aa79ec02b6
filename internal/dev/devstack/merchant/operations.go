package merchant

import "net/http"

// Intercept passes every later request through a wrapper. Call it before the first request.
func Intercept(wrap func(http.RoundTripper) http.RoundTripper) { pool.Transport = wrap(pool.Transport) }

// Destination is a bank account.
type Destination struct {
	Bank          string `json:"bank"`
	AccountNumber string `json:"account_number"`
	AccountName   string `json:"account_name"`
}

// Refund is the body of POST /v1/refunds.
type Refund struct {
	PaymentID   string      `json:"payment_id"`
	Amount      string      `json:"amount,omitempty"`
	Reason      string      `json:"reason,omitempty"`
	Destination Destination `json:"destination,omitzero"`
}

// Send returns the request that creates the refund.
func (r Refund) Send(key string) Request { return Post("/v1/refunds", key, r) }

// Payout is the body of POST /v1/payouts.
type Payout struct {
	Reference   string      `json:"reference"`
	Amount      string      `json:"amount"`
	Currency    string      `json:"currency"`
	Destination Destination `json:"destination"`
}

// NewPayout returns a payout of IDR 150,000 to a BCA account.
func NewPayout(reference string) Payout {
	return Payout{reference, "150000", "IDR", Destination{"bca", "1234567890", "Sari Dewi"}}
}

// Send returns the request that creates the payout.
func (p Payout) Send(key string) Request { return Post("/v1/payouts", key, p) }

// Capture returns the request that captures an amount or, given none, the whole hold.
func Capture(paymentID, amount, key string) Request {
	return Post("/v1/payments/"+paymentID+"/capture", key, struct {
		Amount string `json:"amount,omitempty"`
	}{amount})
}

// Cancel returns the request that cancels a payment.
func Cancel(paymentID, key string) Request {
	return Request{Method: http.MethodPost, Path: "/v1/payments/" + paymentID + "/cancel", Key: key}
}

// Path is where a payment, refund or payout can be fetched.
func Path(id string) string {
	return map[string]string{"pay": "/v1/payments/", "ref": "/v1/refunds/", "pot": "/v1/payouts/"}[id[:min(len(id), 3)]] + id
}
