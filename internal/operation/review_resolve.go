package operation

import (
	"fmt"
	"slices"
	"strings"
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
	// Seen is the version of the payment, refund or payout that its author looked at.
	Seen int64
	// Assumed says that the author did not say what they had looked at, so Seen
	// is only the version at which they began. See unseenBy.
	Assumed bool
}

// Resolve applies a decision, unless it contradicts the gateway or its author
// has not seen every open review. Naming the present status only closes the
// reviews. The caller reads the gateway first, and commits after a refusal too.
func (o *Operation) Resolve(decision Decision, now time.Time) error {
	status, rules := o.Status, decisionRules{o}
	o.Advance(now)
	if o.Status != status {
		return problem.New(problem.InvalidState, "the status of %s has just changed: look at it again before you decide", o.ID)
	}
	subject, refusal := o.Subject(), rules.checkDecision(decision.Outcome, now)
	settled := o == subject && !o.Reviews.AnyOpen() && o.Status.Definite() && (refusal != nil || decision.Outcome == o.Status)
	if last := subject.Reviews.lastDecision(); last.Operator != "" && (last.ClosedIn > decision.Seen || settled) {
		return problem.New(problem.InvalidState, "%s already resolved %s as %s at %s: %s", last.Operator, subject.ID, last.Outcome, clock(last.ClosedAt), last.Why)
	}
	if refusal != nil {
		return refusal
	}
	if err := (decisionRules{subject}).refuseUnseen(decision); err != nil {
		return err
	}
	rules.recordDecision(decision, now)
	switch {
	case decision.Outcome == o.Status:
	case decision.Outcome == Succeeded && rules.paidOtherwise() != nil:
		rules.paidOtherwise().AcceptedByOperator = true
	case decision.Outcome == Reversed && rules.doubtedSuccess():
		o.main().Status = Reversed
	case decision.Outcome == Failed:
		o.become(Failed, Failure{Code: ByOperator, Message: "An operator decided that no money moved."}, now)
	default:
		o.become(decision.Outcome, Failure{}, now)
	}
	o.Advance(now)
	return nil
}

// decisionRules checks and records an operator's decision.
type decisionRules struct{ *Operation }

// recordDecision closes the reviews in the operator's name. A decision about a
// capture or cancel closes only the review that it caused on its payment.
func (o decisionRules) recordDecision(decision Decision, now time.Time) {
	o.note(now, "operator", fmt.Sprintf("%s resolved it as %s: %s", decision.Operator, decision.Outcome, decision.Reason))
	o.ReviewedAt, o.UpdatedAt = now, now
	subject := o.Subject()
	if !o.Reviews.AnyOpen() && !subject.Reviews.hasOpen(Unresolved) {
		subject.addReview(Review{Reason: Unresolved}, subject.Version+1, now) // nobody was asked, but the decision is kept
	}
	o.closeReviews(decision, now, Reasons()...)
	subject.closeReviews(decision, now, Unresolved)
}

// unseenBy reports whether the author of a decision may not have seen a review.
// One who did not say is taken to have seen only what brought the operation into
// the queue, and what an earlier refusal has told them.
func (o decisionRules) unseenBy(decision Decision, review Review) bool {
	if review.Reason == Unresolved && !o.Status.Definite() && review.OpenedIn <= o.Version {
		return false // it says nothing that the status does not
	}
	decidedIn := o.Reviews.lastDecision().ClosedIn
	followed := slices.ContainsFunc(o.Reviews, func(earlier Review) bool {
		return earlier.OpenedIn < review.OpenedIn && (earlier.Open() || earlier.ClosedIn > decidedIn)
	})
	return review.OpenedIn > decision.Seen || decision.Assumed && followed && review.ToldTo != decision.Operator
}

func (o decisionRules) refuseUnseen(decision Decision) error {
	var reasons []string
	for i, review := range o.Reviews {
		if review.Open() && o.unseenBy(decision, review) {
			reasons = include(reasons, string(review.Reason))
			o.Reviews[i].ToldTo, o.Journal.ReviewsChanged, o.Journal.Changed = decision.Operator, true, true
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return problem.New(problem.InvalidState, "nothing was resolved, because %s has a newer review that you may not have seen: %s. Look into that, and then decide again",
		o.ID, strings.Join(reasons, ", "))
}

// Outcomes lists what an operator may decide, once no request is at the gateway.
func (o *Operation) Outcomes() []Status {
	if o.Amendment.Open() {
		return []Status{Failed, o.Status} // either ends only the capture or cancel
	}
	return slices.DeleteFunc(Statuses(), func(s Status) bool { return decisionRules{o}.checkDecision(s, o.Current().lastEnd()) != nil })
}

func (o decisionRules) checkDecision(outcome Status, now time.Time) error {
	switch {
	case outcome == o.Status && (o.Status.Definite() || o.Reviews.hasOpen(Halted)):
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
	case outcome.Unpaid() && slices.ContainsFunc(o.Hints, func(n Hint) bool { return n.concernsMoney(o.Attempts) && now.Before(n.At.Add(hintLimit)) }):
		return problem.New(problem.InvalidState, "a new callback says that money moved for %s, and the status may be lagging: try again in 10 minutes", o.ID)
	case o.Status == Pending && o.main().GatewayUnsure:
		return nil // the gateway has said that it cannot tell
	case o.Status.Definite():
		return problem.New(problem.InvalidState, "%s is %s by the gateway's word, which cannot be overruled", o.ID, o.Status)
	}
	for _, tracked := range o.Attempts.transactions() {
		if tracked.Status == Succeeded || tracked.Status == Authorized || tracked.Status == Pending && outcome == Succeeded {
			return problem.New(problem.InvalidState, "the gateway says that transaction %s of %s is %s, which cannot be overruled", tracked.ID, o.ID, tracked.Status)
		}
	}
	if o.Kind.Amends() && outcome == Succeeded {
		return problem.New(problem.InvalidState, "the gateway says that %s is still %s, which cannot be overruled", o.Payment.ID, o.Payment.Status)
	}
	return nil
}

// doubtedSuccess reports whether the gateway cannot vouch for a success, as when Adyen says that a capture failed later.
func (o decisionRules) doubtedSuccess() bool {
	main := o.main()
	return o.Status == Succeeded && main != nil && main.GatewayUnsure
}

func (o decisionRules) contradicted() bool {
	for ref, tracked := range o.Attempts.transactions() {
		if o.contradicts(ref, tracked) {
			return true
		}
	}
	return false
}

// paidOtherwise returns a paid transaction that is not what we asked for, while that keeps the outcome in doubt.
func (o decisionRules) paidOtherwise() *TrackedTransaction {
	for _, tracked := range o.Attempts.transactions() {
		if o.Status == Uncertain && tracked.Status == Succeeded && o.wrongAmount(tracked) {
			return tracked
		}
	}
	return nil
}
