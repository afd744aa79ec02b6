package resource

import (
	"time"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// Dispute is a dispute as users see it.
type Dispute struct {
	ID             operation.ID            `json:"id"`
	Object         string                  `json:"object"`
	Status         operation.DisputeStatus `json:"status"`
	Livemode       bool                    `json:"livemode"`
	PaymentID      operation.ID            `json:"payment_id"`
	OrderID        string                  `json:"order_id"`
	Amount         string                  `json:"amount"`
	Currency       money.Currency          `json:"currency"`
	DueBy          *time.Time              `json:"due_by"`
	Gateway        string                  `json:"gateway"`
	GatewayAccount string                  `json:"gateway_account"`
	GatewayID      string                  `json:"gateway_id"`
	CreatedAt      time.Time               `json:"created_at"`
	UpdatedAt      time.Time               `json:"updated_at"`
}

// DisputeStatuses lists the statuses that users can filter by.
func DisputeStatuses() []operation.DisputeStatus {
	return []operation.DisputeStatus{operation.DisputeOpen, operation.DisputeWon, operation.DisputeLost}
}

// NewDispute returns one of a payment's disputes as users see it.
func NewDispute(payment *operation.Operation, dispute *operation.Dispute) Dispute {
	report, route := dispute.Report, payment.Attempts[dispute.Of.Attempt-1].Route
	return Dispute{
		ID: dispute.ID, Object: "dispute", Status: report.Status, Livemode: payment.Live, PaymentID: payment.ID, OrderID: payment.OrderID,
		Amount: report.Amount.Decimal(), Currency: report.Amount.Currency, DueBy: utc(report.DueBy),
		Gateway: route.Provider, GatewayAccount: route.Account, GatewayID: report.ID,
		CreatedAt: dispute.CreatedAt.UTC(), UpdatedAt: dispute.UpdatedAt.UTC(),
	}
}
