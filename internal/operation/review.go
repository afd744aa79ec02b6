package operation

import (
	"slices"
	"time"
)

// Reason says why an operation needs a person.
type Reason string

// The review reasons.
const (
	// Unresolved: the gateway's answer is still unknown.
	Unresolved Reason = "unresolved"
	// Overdue: the gateway keeps it pending long after it should have ended.
	Overdue Reason = "overdue"
	// CallbackUnconfirmed: a callback says that money moved, and the status does not.
	CallbackUnconfirmed Reason = "callback_unconfirmed"
	// UnknownReference: a callback names an attempt that we have no record of.
	UnknownReference Reason = "unknown_reference"
	// LateSuccess: paid after we reported that it was not.
	LateSuccess Reason = "late_success"
	// GatewayDoubt: the gateway cannot vouch for its own result.
	GatewayDoubt Reason = "gateway_doubt"
	// Contradicted: an operator decided that it succeeded, and the gateway says that it did not.
	Contradicted Reason = "contradicted"
	// OverRefunded: more has gone back than the payment kept.
	OverRefunded Reason = "over_refunded"
	// Disputed: the gateway reports a chargeback.
	Disputed Reason = "disputed"
	// AmountMismatch: the gateway's amount or currency is not ours.
	AmountMismatch Reason = "amount_mismatch"
	// RecipientMismatch: the gateway's payout is to someone else.
	RecipientMismatch Reason = "recipient_mismatch"
	// SecondTransaction: another transaction is paid, held or payable under our reference.
	SecondTransaction Reason = "second_transaction"
	// DuplicatePayment: paid late, while another payment holds the order.
	DuplicatePayment Reason = "duplicate_payment"
)

// Reasons lists every reason, the least grave first.
func Reasons() []Reason {
	return []Reason{
		Unresolved, Overdue, CallbackUnconfirmed, UnknownReference, LateSuccess, GatewayDoubt, Contradicted, OverRefunded,
		Disputed, AmountMismatch, RecipientMismatch, SecondTransaction, DuplicatePayment,
	}
}

// Review is a flag beside the status. It is zero when nobody is needed.
type Review struct {
	Reason  Reason `json:"reason"`
	Related ID     `json:"related_payment_id,omitempty"`
}

// Needed reports whether the flag is raised.
func (r Review) Needed() bool { return r.Reason != "" }

// flag raises a review. The gravest reason is shown; the timeline keeps them all.
func (o *Operation) flag(review Review, now time.Time) {
	if o.Kind.Amends() {
		o.Payment.flag(review, now) // users know only the payment
	}
	o.note(now, "review", "needs review: "+string(review.Reason))
	if review.Reason == Disputed && !o.Journal.Moved {
		o.UpdatedAt = now
		o.announce("disputed")
	}
	if slices.Index(Reasons(), review.Reason) <= slices.Index(Reasons(), o.Review.Reason) {
		return
	}
	o.Review, o.UpdatedAt = review, now
	if o.Journal.Event == "" {
		o.announce("needs_review")
	}
}

// lowerAnswered clears a review that only asked what the new status now says.
func (o *Operation) lowerAnswered(now time.Time) {
	reason := o.Review.Reason
	if (reason == Unresolved || reason == Overdue) && o.Status.Answered() ||
		reason == CallbackUnconfirmed && (o.Status == Succeeded || o.Status == Reversed) {
		o.Review = Review{}
		o.note(now, "review", "no longer needs review: the gateway has answered")
	}
}

// raiseReviews flags whatever a person must see, each thing once.
func (o *Operation) raiseReviews(now time.Time) {
	for ref, known := range o.transactions() {
		if reason := o.objection(ref, known); reason != "" && known.FlaggedAs != known.Status {
			known.FlaggedAs = known.Status
			o.flag(Review{Reason: reason}, now)
		}
		if known.Disputed && !known.DisputeFlagged {
			known.DisputeFlagged = true
			o.flag(Review{Reason: Disputed}, now)
		}
		if known.Doubted && !known.DoubtFlagged {
			known.DoubtFlagged = true
			o.flag(Review{Reason: GatewayDoubt}, now)
		}
	}
	o.expireNotices(now)
	if at, reason := o.reviewDeadline(); reason != "" && !now.Before(at) {
		o.flag(Review{Reason: reason}, now)
	}
}

func (o *Operation) objection(ref TransactionRef, known *Known) Reason {
	switch {
	case o.wrongAmount(known) && known.Foreign:
		return RecipientMismatch
	case o.wrongAmount(known):
		return AmountMismatch
	case o.contradicts(ref, known):
		return Contradicted
	case ref == o.Main || !known.Status.HoldsOrder():
		return ""
	case known.Status == Pending && o.Attempts[ref.Attempt-1].named() <= 1:
		return "" // a code that nobody saw; it only needs closing
	default:
		return SecondTransaction
	}
}

// contradicts reports whether the gateway denies a success that an operator
// decided. An attempt that was replaced says nothing about that.
func (o *Operation) contradicts(ref TransactionRef, known *Known) bool {
	return o.Status == Succeeded && known.Status.Unpaid() && (ref == o.Main || o.main() == nil && ref.Attempt == len(o.Attempts))
}

// reviewDeadline is when waiting any longer needs a person.
func (o *Operation) reviewDeadline() (time.Time, Reason) {
	at, reason := o.patienceEnds()
	return later(at, o.ReviewedAt.Add(snooze)), reason
}

func (o *Operation) patienceEnds() (time.Time, Reason) {
	switch {
	case o.Review.Needed():
		return time.Time{}, ""
	case !o.Status.Answered() && o.AnsweredAt.IsZero():
		return o.CreatedAt.Add(reviewAfter), Unresolved
	case !o.Status.Answered():
		return o.ChangedAt.Add(reviewAfter), Unresolved
	case o.Status == Pending && (o.main().Deciding || o.Kind != Charge):
		return o.ChangedAt.Add(o.Kind.decidingLimit()), Overdue
	case o.Status == Pending:
		return o.ExpiresAt.Add(overdueAfter), Overdue
	default:
		return time.Time{}, ""
	}
}
