package operation

import (
	"slices"
	"time"
)

// Reason says why an operation needs a person.
type Reason string

const (
	// Unresolved means that the status is still not definite after reviewAfter.
	Unresolved Reason = "unresolved"
	// RecordLost means that a restore lost the operation's record, and no gateway account shows what happened.
	RecordLost Reason = "record_lost"
	// Overdue means that the transaction is still pending long after it should have ended.
	Overdue Reason = "overdue"
	// CallbackUnconfirmed means that a callback says that money moved, and reads do not confirm it.
	CallbackUnconfirmed Reason = "callback_unconfirmed"
	// UnknownReference means that a callback or a read names an attempt or a refund that Sekali has no record of.
	UnknownReference Reason = "unknown_reference"
	// SettlementDifference means that a settlement report disagrees with Sekali's record.
	SettlementDifference Reason = "settlement_difference"
	// LateSuccess means that the operation was paid after Sekali had reported it as unpaid.
	LateSuccess Reason = "late_success"
	// GatewayDoubt means that the gateway's own result is not reliable. See Transaction.GatewayUnsure.
	GatewayDoubt Reason = "gateway_doubt"
	// Contradicted means that an operator decided that the operation succeeded, and the gateway reports it as unpaid.
	Contradicted Reason = "contradicted"
	// OverRefunded means that the refunds exceed the captured amount.
	OverRefunded Reason = "over_refunded"
	// Disputed means that the gateway reports a chargeback.
	Disputed Reason = "disputed"
	// AmountMismatch means that the gateway reports a different amount or currency than was requested.
	AmountMismatch Reason = "amount_mismatch"
	// RecipientMismatch means that the gateway reports a payout to a different recipient.
	RecipientMismatch Reason = "recipient_mismatch"
	// SecondTransaction means that another transaction is paid, authorized or payable under the operation's reference.
	SecondTransaction Reason = "second_transaction"
	// DuplicatePayment means that the payment was paid late, while another payment held the order.
	DuplicatePayment Reason = "duplicate_payment"
	// Halted means that the operation's row cannot be decoded or written, so nothing more is sent or polled.
	Halted Reason = "halted"
)

// Reasons lists every reason, from the least serious to the most serious.
func Reasons() []Reason {
	return []Reason{
		Unresolved, RecordLost, Overdue, CallbackUnconfirmed, UnknownReference, SettlementDifference, LateSuccess, GatewayDoubt,
		Contradicted, OverRefunded, Disputed, AmountMismatch, RecipientMismatch, SecondTransaction, DuplicatePayment, Halted,
	}
}

func (r Reason) severity() int { return slices.Index(Reasons(), r) }

// Flag is the part of a review that users see. It is zero if no review is needed.
type Flag struct {
	Reason  Reason `json:"reason"`
	Related ID     `json:"related_payment_id,omitempty"`
}

func (f Flag) Needed() bool { return f.Reason != "" }

// Review is one reason why a person must look at an operation. A named operator closes it, or the gateway's result does.
type Review struct {
	Flag
	// Number counts an operation's reviews from 1.
	Number int `json:"number"`
	// FactID identifies the fact that caused the review, so that no fact is reviewed twice. It is empty if the reason can recur.
	FactID string `json:"about"`
	// OpenedIn and ClosedIn are versions of the operation.
	OpenedIn int64     `json:"opened_in"`
	OpenedAt time.Time `json:"opened_at"`
	ClosedIn int64     `json:"closed_in"`
	ClosedAt time.Time `json:"closed_at"`
	// Operator is empty if the gateway's result closed the review.
	Operator string `json:"operator"`
	Outcome  Status `json:"outcome"`
	Why      string `json:"why"`
	// ShownTo is the last operator whose decision was refused because they had not seen this review.
	ShownTo string `json:"told_to"`
}

func (r Review) Open() bool { return r.ClosedAt.IsZero() }

// Reviews lists an operation's reviews, open and closed, the oldest first.
type Reviews []Review

// OpenReasons lists the reasons of the open reviews without duplicates, the most serious first.
func (all Reviews) OpenReasons() []Reason {
	reasons := slices.DeleteFunc(Reasons(), func(r Reason) bool { return !all.hasOpen(r) })
	slices.Reverse(reasons)
	return reasons
}

func (all Reviews) hasOpen(reason Reason) bool {
	return slices.ContainsFunc(all, func(r Review) bool { return r.Open() && r.Reason == reason })
}

func (all Reviews) lastDecision() (last Review) {
	for _, review := range all {
		if review.Operator != "" && review.ClosedIn > last.ClosedIn {
			last = review
		}
	}
	return last
}

// AnyOpen reports whether a person must look at the operation.
func (all Reviews) AnyOpen() bool { return slices.ContainsFunc(all, Review.Open) }

// MostSerious returns the flag of the most serious open review.
func (all Reviews) MostSerious() Flag {
	var mostSerious Flag
	for _, review := range all {
		if review.Open() && review.Reason.severity() > mostSerious.Reason.severity() {
			mostSerious = review.Flag
		}
	}
	return mostSerious
}

// InQueue reports whether the review queue lists the operation. For a capture or cancel, the queue lists the payment instead.
func (o *Operation) InQueue() bool { return o.Reviews.AnyOpen() && !o.Kind.Amends() }

// openReview does nothing if the same review is open already, or if the same fact has been reviewed before.
func (o *Operation) openReview(review Review, now time.Time) {
	if o.Kind.Amends() {
		o.Payment.openReview(review, now) // Users see only the payment, not its capture or cancel.
	}
	if slices.ContainsFunc(o.Reviews, func(r Review) bool {
		return r.Flag == review.Flag && r.FactID == review.FactID && (r.Open() || r.FactID != "")
	}) {
		return
	}
	shown := o.Reviews.MostSerious()
	o.addReview(review, o.Version+1, now)
	o.Journal.ReviewOpenedOrClosed = true
	o.note(now, "review", "needs review: "+string(review.Reason))
	switch {
	case review.Reason == Disputed && !o.Journal.StatusChanged:
		o.setEvent("disputed")
	case o.Reviews.MostSerious() == shown:
		return
	case o.Journal.Event == "":
		o.setEvent("needs_review")
	}
	o.UpdatedAt = now
}

func (o *Operation) openReviewFor(reason Reason, now time.Time) {
	o.openReview(Review{Reason: reason}, now)
}

func (o *Operation) addReview(review Review, version int64, now time.Time) {
	review.Number, review.OpenedIn, review.OpenedAt = len(o.Reviews)+1, version, now
	o.Reviews, o.Journal.ReviewsChanged = append(o.Reviews, review), true
}

// closeReviews closes the open reviews with the given reasons, and reports whether there were any.
func (o *Operation) closeReviews(by Decision, now time.Time, reasons ...Reason) (closed bool) {
	for i := range o.Reviews {
		if r := &o.Reviews[i]; r.Open() && slices.Contains(reasons, r.Reason) {
			r.ClosedIn, r.ClosedAt, r.Operator, r.Outcome, r.Why = o.Version+1, now, by.Operator, by.Outcome, by.Reason
			closed, o.Journal.Changed, o.Journal.ReviewsChanged, o.Journal.ReviewOpenedOrClosed = true, true, true, true
		}
	}
	return closed
}

// closeObsoleteReviews closes the reviews with the given reasons if the status is definite, because they only waited for a result.
func (o *Operation) closeObsoleteReviews(now time.Time, reasons ...Reason) {
	if o.Status.Definite() && o.closeReviews(Decision{Outcome: o.Status}, now, reasons...) {
		o.note(now, "review", "no longer needs review: the gateway has answered")
	}
}

// AdoptFlag opens a review for a stored flag that has no open review.
func (o *Operation) AdoptFlag(flag Flag) {
	if flag.Needed() && !o.Reviews.hasOpen(flag.Reason) {
		o.addReview(Review{Flag: flag}, o.Version, o.UpdatedAt)
	}
}

// AdoptOldReviews rebuilds the reviews of a row from before format 3. Such a row kept only its most serious flag, and flagged each
// fact once. So a fact that is more serious than the flag has been decided, and any other fact may still need a person.
func (o *Operation) AdoptOldReviews(flag Flag) {
	for _, review := range (reviewRules{o}).transactionReviews() {
		if review.Reason.severity() > flag.Reason.severity() {
			review.ClosedIn, review.ClosedAt = o.Version, orElse(o.ReviewedAt, o.UpdatedAt)
		}
		o.addReview(review, o.Version, orElse(review.ClosedAt, o.UpdatedAt))
	}
}
