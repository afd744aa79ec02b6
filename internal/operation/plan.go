package operation

import (
	"hash/crc32"
	"slices"
	"time"
)

// Action is a step of the loop.
type Action string

// The actions.
const (
	// DoNothing: there is nothing left to do.
	DoNothing Action = "rest"
	// DoSend: take the permit and call the gateway.
	DoSend Action = "send"
	// DoRead: read the status, after closing whatever is due to be closed.
	DoRead Action = "read"
)

// Step is the next thing to do, and when.
type Step struct {
	Action Action
	At     time.Time
	// LateCheck marks a late check on an operation that has ended. No workflow
	// stays open for it; the sweep starts one when it is due.
	LateCheck bool
}

// Due reports whether it is time for the given action.
func (s Step) Due(action Action, now time.Time) bool { return s.Action == action && !s.At.After(now) }

// Before reports whether the step is work that comes sooner than the other step.
func (s Step) Before(other Step) bool {
	return s.Action != DoNothing && (other.Action == DoNothing || s.At.Before(other.At))
}

// Next returns the earliest work that the operation has left.
func (o *Operation) Next(now time.Time) Step {
	step := Step{Action: DoNothing}
	if o.Reviews.hasOpen(Halted) {
		return step
	}
	consider := func(action Action, at time.Time, ok bool) {
		if ok && (step.Action == DoNothing || at.Before(step.At)) {
			step = Step{Action: action, At: at}
		}
	}
	send, times := o.decideSend(now), schedule{o}
	consider(DoSend, send.at, send.allowed())
	consider(DoRead, o.LastReadAt, o.ReadsRequested > o.ReadsDone)
	consider(DoRead, o.LastReadAt.Add(time.Minute), o.Superseded()) // the cancel is asked for before each read
	at, ok := times.pollDue()
	consider(DoRead, at, ok)
	at, ok = times.quietDue()
	consider(DoRead, at, ok)
	at, reason := reviewRules{o}.reviewDeadline()
	consider(DoRead, at, reason != "")
	for _, hint := range o.Hints {
		consider(DoRead, times.hintDue(hint), true)
	}
	for ref, tracked := range o.Attempts.transactions() {
		at, ok = times.closeDue(ref, tracked, now)
		consider(DoRead, at, ok)
	}
	if at, ok = (schedule{o}).lateCheckDue(); ok && step.Action == DoNothing {
		step = Step{Action: DoRead, At: at, LateCheck: true}
	}
	if step.Action != DoNothing {
		step.At = later(step.At, now)
	}
	return step
}

// schedule works out when each kind of read is due.
type schedule struct{ *Operation }

// backoff spaces reads by a share of the time that has passed since start.
func (o schedule) backoff(start time.Time, divisor, least, most time.Duration) time.Time {
	last := later(o.LastReadAt, start)
	wait := min(max(last.Sub(start)/divisor, least), most)
	if wait > least {
		// Each operation is up to a quarter early by its own fixed share, so
		// those that one outage caught together do not all read together.
		wait = max(wait-wait/1024*time.Duration(crc32.ChecksumIEEE([]byte(o.ID))%256), least)
	}
	return last.Add(wait)
}

// hintDue is when a notice is next checked: often while the status may be
// lagging, and seldom once only failing reads keep it waiting.
func (o schedule) hintDue(hint Hint) time.Time {
	if o.LastReadAt.Before(hint.At.Add(hintLimit)) {
		return o.backoff(hint.At, 2, time.Second, time.Minute)
	}
	return o.backoff(hint.At, 2, time.Minute, 30*time.Minute)
}

// pollDue is when an open operation is next read.
func (o schedule) pollDue() (time.Time, bool) {
	attempt := o.Current()
	switch {
	case !o.Status.Open():
		return time.Time{}, false
	case o.Status == Pending && o.needingLaterCall() == nil:
		return o.backoff(o.StatusChangedAt, 1, 10*time.Second, time.Hour), true
	case o.Status == Authorized:
		return o.backoff(o.StatusChangedAt, 1, time.Minute, 6*time.Hour), true
	case !anyReached(attempt.Sends) && o.LastReadAt.Before(o.startBy()):
		return o.startBy(), true
	case !anyReached(attempt.Sends):
		return o.backoff(o.CreatedAt, 2, time.Second, 30*time.Minute), true
	}
	calls := attempt.AllSends()
	last := calls[len(calls)-1]
	at := o.backoff(orElse(last.RepliedAt, last.At), 2, time.Second, 30*time.Minute)
	// The first read follows at once, unless the reply has said what comes next.
	if end := attempt.lastEnd(); o.LastReadAt.Before(end) && (last.Outcome != Acknowledged || o.needingLaterCall() == nil) {
		at = earlier(at, end)
	}
	return at, true
}

// quietDue is the next read of a quiet period that will allow a resend, rule a
// charge out or end a search. The payer waits for it, so backing off must not stretch it.
func (o schedule) quietDue() (time.Time, bool) {
	waiting := slices.ContainsFunc(o.Attempts, func(a Attempt) bool {
		useful := o.searching() || a.Rules.UniqueReference && o.LastReadAt.Before(o.sendBy()) || a.Rules.UnpayableUntilShown && !o.LastReadAt.Before(o.startBy())
		return useful && a.NotFound.Reads > 0 && !a.NotFound.quiet() && !a.NotFound.Last.Before(o.LastReadAt)
	})
	return o.LastReadAt.Add(quietPeriod / (quietReads - 1)), waiting && !o.Status.Definite()
}

// closeDue says when to ask the gateway to close a pending transaction: the
// main one at its expiry or decline, and any other as soon as it is an orphan.
func (o schedule) closeDue(ref TransactionRef, tracked *TrackedTransaction, now time.Time) (time.Time, bool) {
	var at time.Time
	switch {
	case tracked.Status != Pending || o.Kind != Charge || ref == o.Main && o.Status == Succeeded:
		return at, false
	case o.searching():
		return at, false // a search closes nothing
	case o.needingLaterCall() != nil && ref == TransactionRef{len(o.Attempts), o.needingLaterCall().ID}:
		if o.decideLaterCall(tracked, now).possible() {
			return at, false
		}
		at = o.Current().lastEnd()
	case ref == o.Main && o.Status == Pending:
		if tracked.AwaitsGateway {
			return at, false
		}
		if tracked.Failure == (Failure{}) { // a declined one is closed at once
			at = o.ExpiresAt
		}
	case !o.Status.Definite() && ref.Attempt == len(o.Attempts):
		if o.decideFirstCall(now).possible() || o.wrongAmount(tracked) {
			return at, false
		}
		at = o.Current().lastEnd()
	}
	if o.Closes > 0 {
		at = later(at, o.LastCloseAt.Add(doubling(o.Closes, 30*time.Minute)))
	}
	return at, true
}

// lateCheckDue is when an operation that has ended is next read, in case a lost
// request landed after all or a payment was undone.
func (o schedule) lateCheckDue() (time.Time, bool) {
	at := o.backoff(o.StatusChangedAt, 1, 30*time.Second, lateCheckPeriod)
	var until time.Time
	switch {
	case o.Kind.Amends(): // the payment's own polls see whatever lands late
	case slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.unaccounted() }):
		until = o.StatusChangedAt.Add(lateCheckPeriod)
	case o.Status == Succeeded && o.Current().Rules.ReversalWindow > 0:
		until = o.StatusChangedAt.Add(o.Current().Rules.ReversalWindow)
		at = later(at, until)
	}
	if o.LastReadAt.Before(until) {
		at = earlier(at, until)
	}
	return at, o.LastGoodReadAt.Before(until)
}
