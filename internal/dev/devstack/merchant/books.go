package merchant

import (
	"context"
	"time"
)

// LedgerEntry is one entry of GET /v1/ledger_entries.
type LedgerEntry struct {
	ID             string    `json:"id"`
	Type           string    `json:"type"`
	Amount         string    `json:"amount"`
	Currency       string    `json:"currency"`
	GatewayAccount string    `json:"gateway_account"`
	GatewayID      string    `json:"gateway_id"`
	ObjectID       string    `json:"object_id"`
	PaymentID      string    `json:"payment_id"`
	OccurredAt     time.Time `json:"occurred_at"`
	RecordedAt     time.Time `json:"recorded_at"`
}

// Dispute is a dispute as the API shows it.
type Dispute struct {
	ID             string    `json:"id"`
	PaymentID      string    `json:"payment_id"`
	OrderID        string    `json:"order_id"`
	Status         string    `json:"status"`
	Amount         string    `json:"amount"`
	Currency       string    `json:"currency"`
	GatewayAccount string    `json:"gateway_account"`
	GatewayID      string    `json:"gateway_id"`
	DueBy          time.Time `json:"due_by"`
}

// LedgerEntries fetches all the entries that match a query such as "type=fee", newest first. The query may be empty.
func (c Client) LedgerEntries(ctx context.Context, query string) ([]LedgerEntry, error) {
	return c.List[LedgerEntry](ctx, "/v1/ledger_entries?"+query)
}

// Disputes fetches all the disputes that match a query such as "status=open", newest first. The query may be empty.
func (c Client) Disputes(ctx context.Context, query string) ([]Dispute, error) {
	return c.List[Dispute](ctx, "/v1/disputes?"+query)
}
