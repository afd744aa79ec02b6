package operation

import (
	"fmt"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/problem"
)

// DisputePrefix starts the ID of a Dispute.
const DisputePrefix = "dsp_"

// Dispute is a chargeback or a claim against a payment. It is stored and committed with its payment.
type Dispute struct {
	ID ID `json:"id"`
	// Of is the payment's transaction that is disputed.
	Of TransactionRef `json:"of"`
	// Report is the gateway's report with the highest stage. An operator's decision changes its status.
	Report    DisputeReport `json:"report"`
	CreatedAt time.Time     `json:"created_at"`
	UpdatedAt time.Time     `json:"updated_at"`
}

// DisputeEvent is an event to publish about one of the payment's disputes.
type DisputeEvent struct {
	Type    string
	Dispute ID
}

// Dispute returns the payment's dispute with this ID, or nil.
func (o *Operation) Dispute(id ID) *Dispute {
	if i := slices.IndexFunc(o.Disputes, func(d Dispute) bool { return d.ID == id }); i >= 0 {
		return &o.Disputes[i]
	}
	return nil
}

// findDispute returns the dispute that a report is about, or nil. A report that has no ID for the dispute, such as a row of a
// settlement file, uses the transaction's ID. That ID matches any dispute of the transaction.
func (o *Operation) findDispute(of TransactionRef, gatewayID string) *Dispute {
	for i := range o.Disputes {
		if d := &o.Disputes[i]; d.Of == of && (d.Report.ID == gatewayID || d.Report.ID == of.ID || gatewayID == of.ID) {
			return d
		}
	}
	return nil
}

func (o *Operation) recordDispute(of TransactionRef, report DisputeReport, now time.Time) {
	dispute := o.findDispute(of, report.ID)
	switch {
	case report.Amount.Minor <= 0:
		o.reviewDisputedTransaction(of, now)
	case dispute == nil:
		o.Disputes = append(o.Disputes, Dispute{ID: ID(DisputePrefix + digest(string(o.ID), of.ID, report.ID)), Of: of, CreatedAt: now})
		o.reviewDisputedTransaction(of, now)
		o.changeDispute(&o.Disputes[len(o.Disputes)-1], report, now)
	case report.Stage > dispute.Report.Stage:
		report.ID, report.DueBy = dispute.Report.ID, orElse(report.DueBy, dispute.Report.DueBy) // The books know it by its first ID.
		o.changeDispute(dispute, report, now)
	case report.Stage == dispute.Report.Stage && report.DueBy.After(dispute.Report.DueBy):
		dispute.Report.DueBy, dispute.UpdatedAt = report.DueBy, now
		o.bumpRevision()
	}
}

// reviewDisputedTransaction opens the review that Transaction.Disputed would open, so that one dispute does not open two reviews.
func (o *Operation) reviewDisputedTransaction(of TransactionRef, now time.Time) {
	o.openReview(transactionReview(Disputed, of, ""), now)
}

// changeDispute stores the report, and publishes a change of status. The gateway's result closes the review of an open dispute. A
// dispute that is already lost when Sekali hears of it stays in review until a person has seen that the payment is disputed.
func (o *Operation) changeDispute(dispute *Dispute, report DisputeReport, now time.Time) {
	before := dispute.Report.Status
	dispute.Report, dispute.UpdatedAt, o.UpdatedAt = report, now, now
	o.Journal.DisputesChanged = true
	o.bumpRevision()
	if report.Status == before {
		return
	}
	if before == "" || report.Status == DisputeOpen {
		o.publishDispute(dispute, "opened")
	}
	if report.Status != DisputeOpen {
		o.publishDispute(dispute, string(report.Status))
	}
	o.note(now, "dispute", fmt.Sprintf("dispute %s for %s is %s", dispute.ID, report.Amount, report.Status))
	switch {
	case report.Status == DisputeWon || before == DisputeOpen:
		if o.disputedAmount(DisputeOpen) == 0 {
			o.closeObsoleteReviews(now, Disputed)
		}
	case before == "" && len(o.Disputes) == 1: // The transaction's own review covers its first dispute, even if it is resolved.
	case !o.Reviews.hasOpen(Disputed):
		o.openReviewFor(Disputed, now)
	}
	if report.Status == DisputeLost {
		o.reviewIfOverRefunded(o.Refunded, now)
	}
}

func (o *Operation) publishDispute(dispute *Dispute, what string) {
	o.Journal.DisputeEvents = append(o.Journal.DisputeEvents, DisputeEvent{Type: "dispute." + what, Dispute: dispute.ID})
}

// DecideDispute records a result that the gateway does not report to Sekali. A later stage from the gateway still overrides it.
func (o *Operation) DecideDispute(id ID, result DisputeStatus, operator, reason string, now time.Time) error {
	dispute := o.Dispute(id)
	switch {
	case dispute == nil:
		return problem.New(problem.NotFound, "there is no dispute %s", id)
	case result != DisputeWon && result != DisputeLost:
		return problem.Invalid("outcome", "must be won or lost")
	case result == dispute.Report.Status:
		return problem.New(problem.InvalidState, "%s is %s already", id, result)
	}
	o.note(now, "operator", fmt.Sprintf("%s resolved dispute %s as %s: %s", operator, id, result, reason))
	report := dispute.Report
	report.Status, report.At = result, now
	o.changeDispute(dispute, report, now)
	return nil
}

// AmountDisputed returns the sum of the payment's open and lost disputes.
func (o *Operation) AmountDisputed() money.Money {
	return money.Money{Minor: o.disputedAmount(DisputeOpen, DisputeLost), Currency: o.Amount.Currency}
}

// disputedAmount sums the disputes with some statuses. A dispute in another currency counts as the whole payment.
func (o *Operation) disputedAmount(statuses ...DisputeStatus) (minor int64) {
	for _, dispute := range o.Disputes {
		switch {
		case !slices.Contains(statuses, dispute.Report.Status) || o.isExtraTransaction(dispute.Of):
		case dispute.Report.Amount.Currency != o.Amount.Currency:
			minor += o.Captured().Minor
		default:
			minor += dispute.Report.Amount.Minor
		}
	}
	return minor
}

// isExtraTransaction reports whether the payment was paid by another transaction than this one. Money that goes back from an extra
// transaction does not change what the payment has kept.
func (o *Operation) isExtraTransaction(ref TransactionRef) bool {
	main := o.main()
	return main != nil && main.Status == Succeeded && ref != o.Main
}
