package operation

import (
	"fmt"
	"time"

	"github.com/sekali/sekali/internal/problem"
)

// snooze is how long a deadline stays quiet after a person has seen it.
const snooze = 24 * time.Hour

// Decision is a named person's word on an operation.
type Decision struct {
	Outcome  Status
	Operator string
	Reason   string
}

// Resolve applies a decision, unless it contradicts the gateway. Naming the
// present status only lowers the review flag. The caller reads the gateway first.
func (o *Operation) Resolve(decision Decision, now time.Time) error {
	status, review := o.Status, o.Review
	o.Advance(now)
	if o.Status != status || o.Review != review {
		return problem.New(problem.InvalidState, "the status or review of %s has just changed: look at it again before you decide", o.ID)
	}
	if err := o.checkDecision(decision.Outcome, now); err != nil {
		return err
	}
	o.note(now, "operator", fmt.Sprintf("%s resolved it as %s: %s", decision.Operator, decision.Outcome, decision.Reason))
	o.Review, o.ReviewedAt, o.UpdatedAt = Review{}, now, now
	switch {
	case decision.Outcome == o.Status:
	case decision.Outcome == Succeeded && o.paidOtherwise() != nil:
		o.paidOtherwise().Accepted = true
	case decision.Outcome == Reversed && o.doubtedSuccess():
		o.main().Status = Reversed
	case decision.Outcome == Failed:
		o.become(Failed, Failure{Code: ByOperator, Message: "An operator decided that no money moved."}, now)
	default:
		o.become(decision.Outcome, Failure{}, now)
	}
	o.Advance(now)
	return nil
}

func (o *Operation) checkDecision(outcome Status, now time.Time) error {
	switch {
	case outcome == o.Status && o.Status.Answered():
		return nil
	case outcome == Reversed && o.contradicted():
		return nil // the way to take back a success that the gateway denies
	case outcome == Reversed && o.doubtedSuccess():
		return nil
	case o.Kind.Amends() && outcome != Succeeded && outcome != Failed:
		return problem.Invalid("outcome", "must be failed for a %s that did not take effect", o.Kind)
	case outcome != Succeeded && !outcome.Unpaid():
		return problem.Invalid("outcome", "must be succeeded, failed, canceled or expired, or else the status that the gateway has given")
	case o.Sending(now):
		return problem.New(problem.InvalidState, "%s has a request at the gateway right now: try again after its timeout", o.ID)
	case outcome == Succeeded && o.paidOtherwise() != nil:
		return nil
	case o.Status == Pending && o.main().Doubted:
		return nil // the gateway has said that it cannot tell
	case o.Status.Answered():
		return problem.New(problem.InvalidState, "%s is %s by the gateway's word, which cannot be overruled", o.ID, o.Status)
	}
	for _, known := range o.transactions() {
		if known.Status == Succeeded || known.Status == Authorized || known.Status == Pending && outcome == Succeeded {
			return problem.New(problem.InvalidState, "the gateway says that transaction %s of %s is %s, which cannot be overruled", known.ID, o.ID, known.Status)
		}
	}
	if o.Kind.Amends() && outcome == Succeeded {
		return problem.New(problem.InvalidState, "the gateway says that %s is still %s, which cannot be overruled", o.Payment.ID, o.Payment.Status)
	}
	return nil
}

// doubtedSuccess reports whether the gateway cannot vouch for a success, as when Adyen says that a capture failed later.
func (o *Operation) doubtedSuccess() bool {
	main := o.main()
	return o.Status == Succeeded && main != nil && main.Doubted
}

func (o *Operation) contradicted() bool {
	for ref, known := range o.transactions() {
		if o.contradicts(ref, known) {
			return true
		}
	}
	return false
}

// paidOtherwise returns a paid transaction that is not what we asked for, while that keeps the outcome in doubt.
func (o *Operation) paidOtherwise() *Known {
	for _, known := range o.transactions() {
		if o.Status == Uncertain && known.Status == Succeeded && o.wrongAmount(known) {
			return known
		}
	}
	return nil
}
