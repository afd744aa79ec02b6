package resource

import (
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/store"
)

// LedgerEntry is a ledger entry as users see it.
type LedgerEntry struct {
	ID             string         `json:"id"`
	Object         string         `json:"object"`
	Type           ledger.Type    `json:"type"`
	Amount         string         `json:"amount"`
	Currency       money.Currency `json:"currency"`
	GatewayAccount string         `json:"gateway_account"`
	GatewayID      string         `json:"gateway_id"`
	ObjectID       *string        `json:"object_id"`
	PaymentID      *string        `json:"payment_id"`
	OccurredAt     time.Time      `json:"occurred_at"`
	RecordedAt     time.Time      `json:"recorded_at"`
}

// NewLedgerEntry returns a stored entry as users see it.
func NewLedgerEntry(e store.StoredEntry) LedgerEntry {
	return LedgerEntry{
		ID: e.ID, Object: "ledger_entry", Type: e.Type, Amount: e.Amount.Decimal(), Currency: e.Amount.Currency,
		GatewayAccount: e.Account, GatewayID: e.GatewayID, ObjectID: orNull(e.ObjectID), PaymentID: orNull(e.PaymentID),
		OccurredAt: e.OccurredAt.UTC(), RecordedAt: e.RecordedAt.UTC(),
	}
}
