package operation

import (
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Returns is what a gateway says about money that has gone back from a paid transaction. A read lists all the refunds and disputes.
// A callback or a settlement report lists only those that it is about.
type Returns struct {
	Refunds  []RefundReport  `json:"refunds,omitempty"`
	Disputes []DisputeReport `json:"disputes,omitempty"`
}

// RefundReport is what a gateway says about one refund of a payment, whether Sekali made the refund or not.
type RefundReport struct {
	Transaction
	// Reference is the refund's own reference at the gateway, if it has one. Every refund that Sekali sends has one.
	Reference string `json:"reference,omitempty"`
	// HidesReference marks a report that would not show the reference even for Sekali's own refund, such as Adyen's callback.
	HidesReference bool `json:"hides_reference,omitempty"`
}

// DisputeStatus is the state of a dispute.
type DisputeStatus string

const (
	DisputeOpen DisputeStatus = "open"
	DisputeWon  DisputeStatus = "won"
	DisputeLost DisputeStatus = "lost"
)

// DisputeReport is what a gateway says about one dispute of a payment.
type DisputeReport struct {
	// ID is the gateway's ID for the dispute. Every report about one dispute has the same ID.
	ID     string        `json:"id"`
	Status DisputeStatus `json:"status"`
	// Stage orders the reports about one dispute. Only a report with a higher stage changes the status, the amount or NothingTaken.
	Stage  int         `json:"stage,omitempty"`
	Amount money.Money `json:"amount"`
	// NothingTaken marks an open dispute, such as an inquiry, for which the gateway has not taken the money from the merchant.
	NothingTaken bool `json:"nothing_taken,omitempty"`
	// DueBy is the deadline for the merchant's response, if the gateway gives one.
	DueBy time.Time `json:"due_by,omitzero"`
	// At is when the dispute reached this stage, if the gateway says so.
	At time.Time `json:"at,omitzero"`
}
