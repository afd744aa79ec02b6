package operation

import (
	"hash/crc32"
	"slices"
	"time"
)

// Action is the kind of work that the workflow does next.
type Action string

const (
	DoNothing Action = "rest"
	// DoSend takes the permit and calls the gateway.
	DoSend Action = "send"
	// DoRead closes the transactions that are due to be closed, and then reads the status.
	DoRead Action = "read"
)

// Step is the next thing to do, and when.
type Step struct {
	Action Action
	At     time.Time
	// Poll marks a routine read, which the poller makes. No workflow waits for it.
	Poll bool
}

// Due reports whether it is time for the given action.
func (s Step) Due(action Action, now time.Time) bool { return s.Action == action && !s.At.After(now) }

// Before reports whether the step is work that comes sooner than the other step.
func (s Step) Before(other Step) bool {
	return s.Action != DoNothing && (other.Action == DoNothing || s.At.Before(other.At))
}

// Next returns the earliest work that the operation has left: the workflow's next step, or a poll.
func (o *Operation) Next(now time.Time) Step {
	step, pollAt := o.WorkflowStep(now), o.PollAt()
	if poll := (Step{Action: DoRead, At: later(pollAt, now), Poll: true}); !pollAt.IsZero() && poll.Before(step) {
		return poll
	}
	return step
}

// PollAt returns the time of the next poll, or zero if there is none. A poll looks for a change whose callback was lost, while
// nothing is in doubt. For an operation that has ended, it is a late check.
func (o *Operation) PollAt() time.Time {
	times := schedule{o}
	switch {
	case o.Reviews.hasOpen(Halted):
	case times.onlyWaits() && o.Status == Pending:
		return times.backoff(o.StatusChangedAt, 1, 10*time.Second, time.Hour)
	case times.onlyWaits():
		return times.backoff(o.StatusChangedAt, 1, time.Minute, 6*time.Hour)
	case !o.Status.Open():
		if at, ok := times.lateCheckDue(); ok {
			return at
		}
	}
	return time.Time{}
}

// WorkflowStep returns the earliest work that is not a poll.
func (o *Operation) WorkflowStep(now time.Time) Step {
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
	consider(DoRead, o.LastReadAt.Add(time.Minute), o.Superseded()) // The activity starts the cancel before it reads.
	at, ok := times.readDue()
	consider(DoRead, at, ok)
	at, ok = times.quietReadDue()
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
	if step.Action != DoNothing {
		step.At = later(step.At, now)
	}
	return step
}

// schedule works out when each kind of read is due.
type schedule struct{ *Operation }

// backoff returns the time of the next read. The wait is the time since start divided by divisor, kept between least and most.
func (o schedule) backoff(start time.Time, divisor, least, most time.Duration) time.Time {
	last := later(o.LastReadAt, start)
	wait := min(max(last.Sub(start)/divisor, least), most)
	if wait > least {
		// Each operation shortens the wait by its own fixed share, up to a quarter. This spreads out the reads after an outage.
		wait = max(wait-wait/1024*time.Duration(crc32.ChecksumIEEE([]byte(o.ID))%256), least)
	}
	return last.Add(wait)
}

// hintDue returns the time of the next read for a hint. Reads are frequent while the gateway's status may lag behind the callback.
// After that, the hint remains only because reads fail or disagree, so reads become rare.
func (o schedule) hintDue(hint Hint) time.Time {
	if o.LastReadAt.Before(hint.At.Add(hintLimit)) {
		return o.backoff(hint.At, 2, time.Second, time.Minute)
	}
	return o.backoff(hint.At, 2, time.Minute, 30*time.Minute)
}

// onlyWaits reports whether the operation is pending or authorized, and Sekali has no call to make for it.
func (o schedule) onlyWaits() bool {
	waiting := o.Status == Pending && o.needingLaterCall() == nil || o.Status == Authorized
	return waiting && o.pageClosedAt().IsZero() && !o.Superseded()
}

// readDue returns the time of the next regular read of an open operation that does more than wait.
func (o schedule) readDue() (time.Time, bool) {
	attempt := o.Current()
	switch {
	case !o.Status.Open() || o.onlyWaits():
		return time.Time{}, false
	case !o.pageClosedAt().IsZero():
		return o.backoff(o.pageClosedAt(), 2, time.Second, 30*time.Minute), true
	case !anyMayHaveReached(attempt.Sends) && o.LastReadAt.Before(o.firstSendDeadline()):
		return o.firstSendDeadline(), true
	case !anyMayHaveReached(attempt.Sends):
		return o.backoff(o.CreatedAt, 2, time.Second, 30*time.Minute), true
	}
	sends := attempt.AllSends()
	last := sends[len(sends)-1]
	at := o.backoff(orElse(last.RepliedAt, last.At), 2, time.Second, 30*time.Minute)
	// The first read comes as soon as the send ends, unless the reply has already asked for a later call.
	if end := attempt.lastEnd(); o.LastReadAt.Before(end) && (last.Outcome != Acknowledged || o.needingLaterCall() == nil) {
		at = earlier(at, end)
	}
	return at, true
}

// quietReadDue returns the time of the next read of a quiet period that will allow a resend, let a charge expire or end a search.
// The payer is waiting, so these reads do not back off.
func (o schedule) quietReadDue() (time.Time, bool) {
	waiting := slices.ContainsFunc(o.Attempts, func(a Attempt) bool {
		useful := o.searchingAfterRestore() || a.Rules.UniqueReference && o.LastReadAt.Before(o.sendingDeadline()) ||
			a.Rules.UnpayableUntilShown && !o.LastReadAt.Before(o.firstSendDeadline())
		return useful && a.NotFound.Reads > 0 && !a.NotFound.quietPeriodPassed() && !a.NotFound.Last.Before(o.LastReadAt)
	})
	return o.LastReadAt.Add(quietPeriod / (quietReads - 1)), waiting && !o.Status.Definite()
}

// closeDue returns the time at which to ask the gateway to close a pending transaction. The main transaction is closed when it
// expires or is declined. Any other transaction is closed as soon as it is an orphan.
func (o schedule) closeDue(ref TransactionRef, tracked *TrackedTransaction, now time.Time) (time.Time, bool) {
	var at time.Time
	switch {
	case tracked.Status != Pending || o.Kind != Charge || ref == o.Main && o.Status == Succeeded:
		return at, false
	case o.searchingAfterRestore():
		return at, false // A search closes nothing.
	case o.isTry(tracked):
		var due bool
		if at, due = o.tryCloseDue(&o.Attempts[ref.Attempt-1], tracked); !due {
			return at, false
		}
	case o.needingLaterCall() != nil && ref == TransactionRef{len(o.Attempts), o.needingLaterCall().ID}:
		if o.decideLaterCall(tracked, now).possible() {
			return at, false
		}
		at = o.Current().lastEnd()
	case ref == o.Main && o.Status == Pending:
		if tracked.AwaitsGateway {
			return at, false
		}
		if tracked.Failure == (Failure{}) { // A declined transaction is closed at once.
			at = o.ExpiresAt
		}
	case !o.Status.Definite() && ref.Attempt == len(o.Attempts):
		if o.decideFirstCall(now).possible() || o.differsFromRequest(tracked) {
			return at, false
		}
		at = o.Current().lastEnd()
	}
	if o.Closes > 0 {
		at = later(at, o.LastCloseAt.Add(doublingDelay(o.Closes, 30*time.Minute)))
	}
	return at, true
}

// lateCheckDue returns the time of the next read of an ended operation. The read looks for a send that arrived late, or a reversal.
func (o schedule) lateCheckDue() (time.Time, bool) {
	at := o.backoff(o.StatusChangedAt, 1, 30*time.Second, lateCheckPeriod)
	var until time.Time
	switch {
	case o.Kind.Amends(): // The payment's own reads find any late effect of a capture or cancel.
	case o.Kind != Charge && o.hasPendingTransaction():
		// An operator has decided a refund or payout that the gateway is still processing. For a charge, closeDue handles this case.
		return at, true
	case slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.mayHaveUnseenResult() }):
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

// hasPendingTransaction reports whether the gateway is still processing a transaction. It does not count a transaction whose
// result the gateway itself does not know.
func (o schedule) hasPendingTransaction() bool {
	for _, tracked := range o.Attempts.transactions() {
		if tracked.Status == Pending && !tracked.GatewayUnsure {
			return true
		}
	}
	return false
}
