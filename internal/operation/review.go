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
	// RecordLost: a restore lost its record, and no gateway account shows what became of it.
	RecordLost Reason = "record_lost"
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
	// Halted: its row cannot be read or written, so nothing more is done for it.
	Halted Reason = "halted"
)

// Reasons lists every reason, the least grave first.
func Reasons() []Reason {
	return []Reason{
		Unresolved, RecordLost, Overdue, CallbackUnconfirmed, UnknownReference, LateSuccess, GatewayDoubt, Contradicted, OverRefunded,
		Disputed, AmountMismatch, RecipientMismatch, SecondTransaction, DuplicatePayment, Halted,
	}
}

func (r Reason) gravity() int { return slices.Index(Reasons(), r) }

// Flag is what users see of a review. It is zero when nobody is needed.
type Flag struct {
	Reason  Reason `json:"reason"`
	Related ID     `json:"related_payment_id,omitempty"`
}

// Needed reports whether the flag is raised.
func (f Flag) Needed() bool { return f.Reason != "" }

// Review is one reason for which a person must look at an operation. It is
// closed by a named decision, or by the gateway's answer to what it asked.
type Review struct {
	Flag
	// Number counts an operation's reviews from 1.
	Number int `json:"number"`
	// About names the fact behind it, so that one fact opens one review for
	// ever. It is empty for a reason that can come back.
	About string `json:"about"`
	// OpenedIn and ClosedIn are versions of the operation.
	OpenedIn int64     `json:"opened_in"`
	OpenedAt time.Time `json:"opened_at"`
	ClosedIn int64     `json:"closed_in"`
	ClosedAt time.Time `json:"closed_at"`
	// Operator is empty if it closed itself.
	Operator string `json:"operator"`
	Outcome  Status `json:"outcome"`
	Why      string `json:"why"`
	// ToldTo is the last operator whose decision was refused because of it.
	ToldTo string `json:"told_to"`
}

// Open reports whether it still needs a person.
func (r Review) Open() bool { return r.ClosedAt.IsZero() }

// Reviews lists an operation's reviews, open and closed, the oldest first.
type Reviews []Review

// OpenReasons lists the reason of each open review once, the gravest first.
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

// Gravest returns the flag of the gravest open review.
func (all Reviews) Gravest() Flag {
	var gravest Flag
	for _, review := range all {
		if review.Open() && review.Reason.gravity() > gravest.Reason.gravity() {
			gravest = review.Flag
		}
	}
	return gravest
}

// InQueue reports whether operators are shown it. A capture or cancel is shown as its payment.
func (o *Operation) InQueue() bool { return o.Reviews.AnyOpen() && !o.Kind.Amends() }

// raise opens a review, unless the same one is open or its fact has been reviewed.
func (o *Operation) raise(review Review, now time.Time) {
	if o.Kind.Amends() {
		o.Payment.raise(review, now) // users know only the payment
	}
	if slices.ContainsFunc(o.Reviews, func(r Review) bool {
		return r.Flag == review.Flag && r.About == review.About && (r.Open() || r.About != "")
	}) {
		return
	}
	shown := o.Reviews.Gravest()
	o.addReview(review, o.Version+1, now)
	o.Journal.ReviewOpenedOrClosed = true
	o.note(now, "review", "needs review: "+string(review.Reason))
	switch {
	case review.Reason == Disputed && !o.Journal.StatusChanged:
		o.announce("disputed")
	case o.Reviews.Gravest() == shown:
		return
	case o.Journal.Event == "":
		o.announce("needs_review")
	}
	o.UpdatedAt = now
}

func (o *Operation) flag(reason Reason, now time.Time) { o.raise(Review{Reason: reason}, now) }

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

// closeObsoleteReviews closes the reviews that only asked what the new status now says.
func (o *Operation) closeObsoleteReviews(now time.Time, reasons ...Reason) {
	if o.Status.Definite() && o.closeReviews(Decision{Outcome: o.Status}, now, reasons...) {
		o.note(now, "review", "no longer needs review: the gateway has answered")
	}
}

// AdoptFlag opens a review for a flag that was stored without one.
func (o *Operation) AdoptFlag(flag Flag) {
	if flag.Needed() && !o.Reviews.hasOpen(flag.Reason) {
		o.addReview(Review{Flag: flag}, o.Version, o.UpdatedAt)
	}
}

// AdoptOldReviews makes the reviews of a row from before format 3, which kept
// only its gravest flag. Every fact had been flagged once, so one that is graver
// than that flag has been decided, and any other may still be waiting.
func (o *Operation) AdoptOldReviews(flag Flag) {
	for _, review := range (reviewRules{o}).objections() {
		if review.Reason.gravity() > flag.Reason.gravity() {
			review.ClosedIn, review.ClosedAt = o.Version, orElse(o.ReviewedAt, o.UpdatedAt)
		}
		o.addReview(review, o.Version, orElse(review.ClosedAt, o.UpdatedAt))
	}
}
