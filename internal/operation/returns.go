package operation

import (
	"slices"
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

// recordReturns records the refunds and disputes of one of the payment's transactions. A refund report waits in UnmatchedRefunds,
// because only MatchRefunds sees the payment's refunds.
func (o *Operation) recordReturns(of TransactionRef, returns *Returns, now time.Time) {
	if returns == nil || o.Kind != Charge {
		return
	}
	for _, report := range returns.Refunds {
		o.keepUnmatchedRefund(of, report, now)
		o.dropHintsConfirmedBy(report.expected())
	}
	for _, report := range returns.Disputes {
		o.recordDispute(of, report, now)
		o.dropHintsConfirmedBy(report.expected())
	}
}

// ExpectedReturn names a refund or a dispute that a callback has reported, and that a read must confirm.
type ExpectedReturn struct {
	RefundID  string `json:"refund,omitempty"`
	DisputeID string `json:"dispute,omitempty"`
	// Stage says how far the refund or dispute has come. A read that shows a later stage also confirms the callback.
	Stage int `json:"stage,omitempty"`
}

func (r RefundReport) expected() ExpectedReturn {
	// A refund can fail or be reversed after it has succeeded, so those statuses come last.
	stage := map[Status]int{Succeeded: 1, Failed: 2, Canceled: 2, Reversed: 2}[r.Status]
	return ExpectedReturn{RefundID: r.ID, Stage: stage}
}

func (d DisputeReport) expected() ExpectedReturn {
	return ExpectedReturn{DisputeID: d.ID, Stage: d.Stage}
}

// keepReturnHints asks for a read of the refunds and disputes that an unsigned callback reports. It returns true if it has asked.
func (o *Operation) keepReturnHints(of TransactionRef, returns *Returns, now time.Time) bool {
	if returns == nil || o.Kind != Charge {
		return false
	}
	requested := o.ReadsRequested
	keep := func(expected ExpectedReturn) {
		o.keepHint(Hint{Attempt: of.Attempt, Report: Transaction{ID: of.ID}, Return: expected, At: now})
	}
	for _, report := range returns.Refunds {
		keep(report.expected())
	}
	for _, report := range returns.Disputes {
		if known := o.findDispute(of, report.ID); known == nil || known.Report.Stage < report.Stage {
			keep(report.expected())
		}
	}
	if len(returns.Refunds)+len(returns.Disputes) == 0 {
		o.requestRead() // The callback says that money has gone back, but does not say which refund it was.
	}
	return o.ReadsRequested != requested
}

func (o *Operation) dropHintsConfirmedBy(shown ExpectedReturn) {
	o.Hints = slices.DeleteFunc(o.Hints, func(h Hint) bool {
		return h.aboutReturn() && h.Return.RefundID == shown.RefundID && h.Return.DisputeID == shown.DisputeID && h.Return.Stage <= shown.Stage
	})
}

// HidesReturns reports whether the finding may lack a refund or dispute that the gateway could have shown.
func (f Finding) HidesReturns() bool {
	return f.ReadError != "" || slices.ContainsFunc(f.Found, func(t Transaction) bool { return t.Status == Succeeded && t.Returns == nil })
}
