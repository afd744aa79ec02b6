package operation

import (
	"slices"
	"time"
)

// Loss is what is still known of an operation whose record a restore has lost,
// or may have set back to before a permit.
type Loss struct {
	// Since is when the operation was first accepted. It is zero if only its end is known to be lost.
	Since time.Time `json:"since"`
	// Status is the last that Temporal knows of. It is empty if that is not known.
	Status Status `json:"status,omitempty"`
	// Routes lists the accounts that it could have used, until the search of them is over.
	Routes []Route `json:"routes,omitempty"`
}

// RecordLoss assumes that the operation was sent, under any reference, to its own
// account or to one of the loss's routes. Nothing is sent until all have been read.
func (o *Operation) RecordLoss(loss Loss, now time.Time) {
	if !o.AnsweredAt.IsZero() {
		// Only moves are left. The gateway refuses a repeat of those, but it knows nothing of an untraced end.
		o.RecordEnding(loss.Status, now)
		return
	}
	attempt := o.Current()
	if slices.ContainsFunc(o.Attempts, rulesOutFailover) {
		loss.Routes = o.Loss.Routes // It tries no new account from then on, but an earlier search goes on.
	}
	others := slices.DeleteFunc(slices.Clone(loss.Routes), func(r Route) bool { return r.Account == attempt.Account })
	if loss.Status == "" || o.Loss.Status.Unpaid() && loss.Status.Open() {
		loss.Status = o.Loss.Status
	}
	loss.Since = earlier(loss.Since, orElse(o.Loss.Since, loss.Since))
	loss.Routes = append([]Route{attempt.Route}, others...)
	if o.Kind.Amends() {
		loss.Routes = nil // its payment's status is the only thing to read
	}
	o.Loss, o.FallbackRoutes = loss, nil
	attempt.Sends, attempt.NotFound = append(attempt.Sends, o.lostSend(now)), NotFoundStreak{}
	o.note(now, "attempt", "it ran before a restore of the database, so every account that it could have used is read first")
	o.Advance(now)
}

// MayHaveEnded reports whether a lost unpaid end would change what the operation does next.
func (o *Operation) MayHaveEnded() bool {
	tracked := o.Loss.Status != "" && !o.Loss.Status.Open()
	return !tracked && !o.Kind.Amends() && (o.AnsweredAt.IsZero() || o.NeedsLaterCall())
}

// RecordEnding stops all further sends of an operation that was about to end unpaid.
// Either a restore lost that end, or its commit failed. So it says nothing about a send that is in doubt.
func (o *Operation) RecordEnding(status Status, now time.Time) {
	if status.Unpaid() && o.MayHaveEnded() {
		o.Loss.Status = status
		o.note(now, "attempt", "Temporal knows that it was about to end as "+string(status)+", and the database does not, so nothing more is sent")
	}
}

// rememberedEnd is the unpaid end that Temporal knows of.
func (l Loss) rememberedEnd() (Status, Failure) {
	if l.Status == Failed {
		return Failed, Failure{Code: GatewayRefused, Message: "Temporal knows that it had failed, and the database has lost the cause."}
	}
	return l.Status, Failure{}
}

// rulesOutFailover reports whether the attempt is known to have reached its gateway. A send
// with no reply on record does not count: it may have failed to connect, and the next account may have been tried.
func rulesOutFailover(a Attempt) bool {
	return len(a.Transactions) > 0 || slices.ContainsFunc(a.Sends, func(s Send) bool { return s.Outcome != InFlight && s.reached() && !s.AccountRefused })
}

// LastCall is the latest time at which it was accepted, took a permit or recorded a reply.
func (o *Operation) LastCall() time.Time {
	last := o.CreatedAt
	for _, attempt := range o.Attempts {
		for _, send := range attempt.AllSends() {
			last = later(last, later(send.At, send.RepliedAt))
		}
	}
	return last
}

// lateAfter is how overdue a first send must be before the gateway is asked about it.
const lateAfter = 5 * time.Second

// QuestionsBeforeLateSend lists the references that an overdue first send may have used
// already. A database cannot tell that it was restored from a disk snapshot, and
// Temporal does not know of an activity that took its permit and never reported.
func (o *Operation) QuestionsBeforeLateSend(now time.Time) []Question {
	if o.Kind.Amends() || o.Attempts.countReached() > 0 || now.Before(o.retryAt(o.Current().Sends, o.CreatedAt).Add(lateAfter)) {
		return nil
	}
	var questions []Question
	for i, route := range append([]Route{o.Current().Route}, o.FallbackRoutes...) {
		number := len(o.Attempts) + i
		questions = append(questions, Question{Attempt: number, Account: route.Account, Reference: o.ID.Reference(number)})
	}
	return questions
}

// EndsAsNeverSent reports whether the change that is about to commit ends it unpaid because
// of what its record lacks: no request has reached a gateway, or no code has been shown.
func (o *Operation) EndsAsNeverSent() bool {
	return o.Journal.Answered && o.Status.Unpaid() && (!anyReached(o.Current().Sends) || o.EndsWithoutGatewayRecord())
}

// EndsWithoutGatewayRecord reports whether the change that is about to commit ends it unpaid on
// our word alone. If a restore lost that, no gateway would keep it from being paid.
func (o *Operation) EndsWithoutGatewayRecord() bool {
	if !o.Journal.StatusChanged || !o.Status.Unpaid() || o.Kind.Amends() {
		return false
	}
	if main := o.main(); main != nil {
		return main.NoGatewayRecord || main.Status.Open()
	}
	_, refused := refusal(o.Current().Sends)
	return !refused
}

// lostSend stands for every send whose permit was lost. A gateway's key counts from the earliest.
func (o *Operation) lostSend(now time.Time) Send {
	return Send{At: o.Loss.Since, Deadline: now, RepliedAt: now, Outcome: Unknown, Detail: "a restore lost the record of what was sent"}
}

// assumeLostLaterCall puts the awaited move in doubt too, since its permit may have been lost with the rest.
func (o *Operation) assumeLostLaterCall(now time.Time) {
	if o.Loss.Since.IsZero() || !o.AnsweredAt.IsZero() || !o.NeedsLaterCall() {
		return
	}
	attempt, lost := o.Current(), o.lostSend(now)
	if lost.LaterCall = o.needingLaterCall().NeedsCall; !anyReached(attempt.tries(lost.LaterCall)) {
		attempt.LaterCalls, o.Journal.Changed = append(attempt.LaterCalls, lost), true
	}
}
