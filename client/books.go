package client

import (
	"context"
	"iter"
	"time"
)

const disputesPath = "/v1/disputes"

// DisputeStatus is the state of a dispute.
type DisputeStatus string

// The statuses of a dispute.
const (
	DisputeOpen DisputeStatus = "open"
	DisputeWon  DisputeStatus = "won"
	DisputeLost DisputeStatus = "lost"
)

// Dispute is a chargeback or a claim against a payment.
type Dispute struct {
	ID        string        `json:"id"`
	Status    DisputeStatus `json:"status"`
	Livemode  bool          `json:"livemode"`
	PaymentID string        `json:"payment_id"`
	OrderID   string        `json:"order_id"`
	Amount    string        `json:"amount"`
	Currency  string        `json:"currency"`
	// DueBy is the deadline for your response at the gateway. It is nil if the gateway gives none.
	DueBy          *time.Time `json:"due_by"`
	Gateway        string     `json:"gateway"`
	GatewayAccount string     `json:"gateway_account"`
	GatewayID      string     `json:"gateway_id"`
	CreatedAt      time.Time  `json:"created_at"`
	UpdatedAt      time.Time  `json:"updated_at"`
}

// DisputeFilter narrows a list of disputes. A zero field matches everything.
type DisputeFilter struct {
	PaymentID string
	Status    DisputeStatus
}

// Dispute fetches one dispute.
func (c *Client) Dispute(ctx context.Context, id string) (Dispute, error) {
	return c.get[Dispute](ctx, item(disputesPath, id), nil)
}

// Disputes lists disputes, newest first.
func (c *Client) Disputes(ctx context.Context, filter DisputeFilter) iter.Seq2[Dispute, error] {
	return c.list[Dispute](ctx, disputesPath, queryOf(map[string]string{"payment_id": filter.PaymentID, "status": string(filter.Status)}))
}

// LedgerEntry is one movement of money at a gateway account. It never changes.
type LedgerEntry struct {
	ID string `json:"id"`
	// Type is charge, refund, payout, reversal, dispute, fee, tax, withdrawal or adjustment.
	Type string `json:"type"`
	// Amount is positive for money to you, and otherwise starts with a minus sign.
	Amount         string `json:"amount"`
	Currency       string `json:"currency"`
	GatewayAccount string `json:"gateway_account"`
	GatewayID      string `json:"gateway_id"`
	// ObjectID names the payment, refund, payout or dispute. It is empty for an entry about the account itself.
	ObjectID   string    `json:"object_id"`
	PaymentID  string    `json:"payment_id"`
	OccurredAt time.Time `json:"occurred_at"`
	RecordedAt time.Time `json:"recorded_at"`
}

// LedgerFilter narrows a list of ledger entries. A zero field matches everything.
type LedgerFilter struct {
	// PaymentID matches the payment's refunds, disputes and fees too.
	PaymentID      string
	Type           string
	GatewayAccount string
	// "After" includes the instant, and "before" does not.
	OccurredAfter, OccurredBefore time.Time
}

// LedgerEntries lists ledger entries, newest first.
func (c *Client) LedgerEntries(ctx context.Context, filter LedgerFilter) iter.Seq2[LedgerEntry, error] {
	return c.list[LedgerEntry](ctx, "/v1/ledger_entries", queryOf(map[string]string{
		"payment_id": filter.PaymentID, "type": filter.Type, "gateway_account": filter.GatewayAccount,
		"occurred_after": timeParam(filter.OccurredAfter), "occurred_before": timeParam(filter.OccurredBefore),
	}))
}
