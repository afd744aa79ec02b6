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
	// Rest: there is nothing left to do.
	Rest Action = "rest"
	// DoSend: take the permit and call the gateway.
	DoSend Action = "send"
	// DoRead: read the status, after closing whatever is due to be closed.
	DoRead Action = "read"
)

// Step is the next thing to do, and when.
type Step struct {
	Action Action
	At     time.Time
	// Watch marks a late check on an operation that has ended. No workflow
	// stays open for it; the sweep starts one when it is due.
	Watch bool
}

// Due reports whether it is time for the given action.
func (s Step) Due(action Action, now time.Time) bool { return s.Action == action && !s.At.After(now) }

// Next returns the earliest work that the operation has left.
func (o *Operation) Next(now time.Time) Step {
	step := Step{Action: Rest}
	if o.inReview(Halted) {
		return step
	}
	consider := func(action Action, at time.Time, ok bool) {
		if ok && (step.Action == Rest || at.Before(step.At)) {
			step = Step{Action: action, At: at}
		}
	}
	at, ok := o.sendDue(now)
	consider(DoSend, at, ok)
	consider(DoRead, o.ReadAt, o.Asked > o.Served)
	consider(DoRead, o.ReadAt.Add(time.Minute), o.Superseded()) // the cancel is asked for before each read
	at, ok = o.pollDue()
	consider(DoRead, at, ok)
	at, ok = o.quietDue()
	consider(DoRead, at, ok)
	at, reason := o.reviewDeadline()
	consider(DoRead, at, reason != "")
	for _, notice := range o.Notices {
		consider(DoRead, o.noticeDue(notice), true)
	}
	for ref, known := range o.transactions() {
		at, ok = o.closeDue(ref, known, now)
		consider(DoRead, at, ok)
	}
	if at, ok = o.watchDue(); ok && step.Action == Rest {
		step = Step{Action: DoRead, At: at, Watch: true}
	}
	if step.Action != Rest {
		step.At = later(step.At, now)
	}
	return step
}

// backoff spaces reads by a share of the time that has passed since start.
func (o *Operation) backoff(start time.Time, divisor, least, most time.Duration) time.Time {
	last := later(o.ReadAt, start)
	wait := min(max(last.Sub(start)/divisor, least), most)
	if wait > least {
		// Each operation is up to a quarter early by its own fixed share, so
		// those that one outage caught together do not all read together.
		wait = max(wait-wait/1024*time.Duration(crc32.ChecksumIEEE([]byte(o.ID))%256), least)
	}
	return last.Add(wait)
}

// noticeDue is when a notice is next checked: often while the status may be
// lagging, and seldom once only failing reads keep it waiting.
func (o *Operation) noticeDue(notice Notice) time.Time {
	if o.ReadAt.Before(notice.At.Add(noticeLimit)) {
		return o.backoff(notice.At, 2, time.Second, time.Minute)
	}
	return o.backoff(notice.At, 2, time.Minute, 30*time.Minute)
}

// pollDue is when an open operation is next read.
func (o *Operation) pollDue() (time.Time, bool) {
	attempt := o.Current()
	switch {
	case !o.Status.Open():
		return time.Time{}, false
	case o.Status == Pending && o.awaiting() == nil:
		return o.backoff(o.ChangedAt, 1, 10*time.Second, time.Hour), true
	case o.Status == Authorized:
		return o.backoff(o.ChangedAt, 1, time.Minute, 6*time.Hour), true
	case !reached(attempt.Sends) && o.ReadAt.Before(o.startBy()):
		return o.startBy(), true
	case !reached(attempt.Sends):
		return o.backoff(o.CreatedAt, 2, time.Second, 30*time.Minute), true
	}
	calls := attempt.Calls()
	last := calls[len(calls)-1]
	at := o.backoff(orElse(last.RepliedAt, last.At), 2, time.Second, 30*time.Minute)
	// The first read follows at once, unless the reply has said what comes next.
	if end := attempt.lastEnd(); o.ReadAt.Before(end) && (last.Outcome != Answered || o.awaiting() == nil) {
		at = earlier(at, end)
	}
	return at, true
}

// quietDue is the next read of a quiet period that will allow a resend, rule a
// charge out or end a search. The payer waits for it, so backing off must not stretch it.
func (o *Operation) quietDue() (time.Time, bool) {
	waiting := slices.ContainsFunc(o.Attempts, func(a Attempt) bool {
		useful := o.searching() || a.Rules.UniqueReference && o.ReadAt.Before(o.sendBy()) || a.Rules.Inert && !o.ReadAt.Before(o.startBy())
		return useful && a.Absent.Reads > 0 && !a.Absent.quiet() && !a.Absent.Last.Before(o.ReadAt)
	})
	return o.ReadAt.Add(quietPeriod / (quietReads - 1)), waiting && !o.Status.Answered()
}

// closeDue says when to ask the gateway to close a pending transaction: the
// main one at its expiry or decline, and any other as soon as it is an orphan.
func (o *Operation) closeDue(ref TransactionRef, known *Known, now time.Time) (time.Time, bool) {
	var at time.Time
	switch {
	case known.Status != Pending || o.Kind != Charge || ref == o.Main && o.Status == Succeeded:
		return at, false
	case o.searching():
		return at, false // a search closes nothing
	case o.awaiting() != nil && ref == TransactionRef{len(o.Attempts), o.awaiting().ID}:
		if _, moving := o.moveSlot(known, now); moving {
			return at, false
		}
		at = o.Current().lastEnd()
	case ref == o.Main && o.Status == Pending:
		if known.Deciding {
			return at, false
		}
		if known.Failure == (Failure{}) { // a declined one is closed at once
			at = o.ExpiresAt
		}
	case !o.Status.Answered() && ref.Attempt == len(o.Attempts):
		if _, recovering := o.sendSlot(now); recovering || o.wrongAmount(known) {
			return at, false
		}
		at = o.Current().lastEnd()
	}
	if o.Closes > 0 {
		at = later(at, o.CloseAt.Add(doubling(o.Closes, 30*time.Minute)))
	}
	return at, true
}

// watchDue is when an operation that has ended is next read, in case a lost
// request landed after all or a payment was undone.
func (o *Operation) watchDue() (time.Time, bool) {
	at := o.backoff(o.ChangedAt, 1, 30*time.Second, watchPeriod)
	var until time.Time
	switch {
	case o.Kind.Amends(): // the payment's own polls see whatever lands late
	case slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.unaccounted() }):
		until = o.ChangedAt.Add(watchPeriod)
	case o.Status == Succeeded && o.Current().Rules.ReversalWindow > 0:
		until = o.ChangedAt.Add(o.Current().Rules.ReversalWindow)
		at = later(at, until)
	}
	if o.ReadAt.Before(until) {
		at = earlier(at, until)
	}
	return at, o.SureAt.Before(until)
}
