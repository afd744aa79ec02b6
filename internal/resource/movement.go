package resource

import (
	"time"

	"github.com/sekali/sekali/internal/operation"
)

// Movement is a refund or a payout as users see it.
type Movement struct {
	Common
	PaymentID   operation.ID          `json:"payment_id,omitempty"`
	Reference   string                `json:"reference,omitempty"`
	Reason      string                `json:"reason,omitempty"`
	Destination operation.Destination `json:"destination,omitzero"`
}

func movement(op *operation.Operation) Movement {
	m := Movement{Common: common(op), PaymentID: op.PaymentID, Reason: op.Details.Reason, Destination: op.Details.Destination}
	if op.Kind == operation.Payout {
		m.Reference = op.OrderID
	}
	return m
}

// Path is where an operation can be fetched.
func Path(op operation.ID) string { return "/v1/" + op.Kind().Object() + "s/" + string(op) }

func utc(t time.Time) *time.Time { return orNull(t.UTC()) }
