package operation

import (
	"strconv"
	"time"
)

// reviewRules decides when a person must look at the operation.
type reviewRules struct{ *Operation }

// raiseReviews opens a review for whatever a person must see.
func (o reviewRules) raiseReviews(now time.Time) {
	for _, review := range o.objections() {
		o.raise(review, now)
	}
	o.expireHints(now)
	if at, reason := o.reviewDeadline(); reason != "" && !now.Before(at) {
		o.flag(reason, now)
	}
}

// objections lists what is wrong with the gateway's transactions.
func (o reviewRules) objections() []Review {
	var reviews []Review
	for ref, tracked := range o.Attempts.transactions() {
		add := func(reason Reason, status Status) {
			reviews = append(reviews, Review{Reason: reason, About: digest(strconv.Itoa(ref.Attempt), tracked.ID, string(status))})
		}
		if reason := o.objection(ref, tracked); reason != "" {
			add(reason, tracked.Status)
		}
		if tracked.Disputed {
			add(Disputed, "")
		}
		if tracked.GatewayUnsure && tracked.Status != Reversed {
			add(GatewayDoubt, tracked.Status)
		}
	}
	return reviews
}

func (o reviewRules) objection(ref TransactionRef, tracked *TrackedTransaction) Reason {
	switch {
	case o.wrongAmount(tracked) && tracked.WrongRecipient:
		return RecipientMismatch
	case o.wrongAmount(tracked):
		return AmountMismatch
	case o.contradicts(ref, tracked):
		return Contradicted
	case ref == o.Main || !tracked.Status.HoldsOrder():
		return ""
	case tracked.Status == Pending && o.Attempts[ref.Attempt-1].named() <= 1:
		return "" // a code that nobody saw; it only needs closing
	default:
		return SecondTransaction
	}
}

// contradicts reports whether the gateway denies a success that an operator
// decided. An attempt that was replaced says nothing about that.
func (o *Operation) contradicts(ref TransactionRef, tracked *TrackedTransaction) bool {
	return o.Status == Succeeded && tracked.Status.Unpaid() && (ref == o.Main || o.main() == nil && ref.Attempt == len(o.Attempts))
}

// reviewDeadline is when waiting any longer needs a person.
func (o reviewRules) reviewDeadline() (time.Time, Reason) {
	at, reason := o.patienceEnds()
	return later(at, o.ReviewedAt.Add(snooze)), reason
}

func (o reviewRules) patienceEnds() (time.Time, Reason) {
	switch {
	case o.Reviews.AnyOpen():
		return time.Time{}, ""
	case !o.Status.Definite() && o.AnsweredAt.IsZero():
		return o.CreatedAt.Add(reviewAfter), Unresolved
	case !o.Status.Definite():
		return o.StatusChangedAt.Add(reviewAfter), Unresolved
	case o.Status == Pending && (o.main().AwaitsGateway || o.Kind != Charge):
		return o.StatusChangedAt.Add(o.Kind.decidingLimit()), Overdue
	case o.Status == Pending:
		return o.ExpiresAt.Add(overdueAfter), Overdue
	default:
		return time.Time{}, ""
	}
}
