package operation

import (
	"slices"
	"time"
)

// Permit is the right to make one call to the gateway. It counts only once the
// operation that granted it has been committed.
type Permit struct {
	// Attempt and Send count from 1.
	Attempt  int
	Send     int
	Deadline time.Time
	Sender   uint32
	// Move is empty for an attempt's first call.
	Move Move
	// Target is what the call acts on, if it is not a first charge or a payout.
	Target Target
}

func (a *Attempt) sendsFor(permit Permit) *[]Send {
	if permit.Move != "" {
		return &a.Moves
	}
	return &a.Sends
}

// Permit grants a send if one is due and safe now. sender is a random number that names who asks.
func (o *Operation) Permit(now time.Time, timeout time.Duration, sender uint32) (Permit, bool) {
	o.Advance(now)
	if at, ok := o.sendDue(now); !ok || at.After(now) {
		return Permit{}, false
	}
	attempt := o.Current()
	permit := Permit{Attempt: len(o.Attempts), Deadline: now.Add(timeout), Sender: sender, Target: o.Target}
	tries := attempt.Sends
	if known := o.awaiting(); known != nil {
		permit.Move, permit.Target, tries = known.Needs, o.targetOf(permit.Attempt, known), attempt.tries(known.Needs)
	}
	if keyEnd := attempt.keyEndOf(tries); covers(keyEnd, now) {
		// A slow connection must not carry the request past the key's end.
		permit.Deadline = earlier(permit.Deadline, keyEnd)
	}
	sends := attempt.sendsFor(permit)
	*sends = append(*sends, Send{Move: permit.Move, At: now, Deadline: permit.Deadline, Sender: sender})
	permit.Send = len(*sends)
	attempt.Absent = Absence{} // one read allows one resend
	o.Journal.Changed = true
	if o.Payment != nil {
		o.Payment.Journal.Changed = true // so that the commit fails if the payment has changed since it was read
	}
	return permit, true
}

// sendOf returns the record of a permit, or nil if its commit has not landed.
func (o *Operation) sendOf(permit Permit) *Send {
	if permit.Attempt > len(o.Attempts) {
		return nil
	}
	sends := *o.Attempts[permit.Attempt-1].sendsFor(permit)
	if permit.Send > len(sends) || sends[permit.Send-1].Sender != permit.Sender {
		return nil
	}
	return &sends[permit.Send-1]
}

// sendDue says when the next send may leave, if the rules allow one at all.
func (o *Operation) sendDue(now time.Time) (time.Time, bool) {
	if known := o.awaiting(); known != nil {
		return o.moveDue(known, now)
	}
	at, ok := o.sendSlot(now)
	// A transaction can be found while its send is still out. That read does
	// not count as the one that a resend needs.
	attempt := o.Current()
	return at, ok && (len(attempt.Transactions) == 0 || !o.SureAt.Before(attempt.lastEnd()))
}

// sendSlot is sendDue, without waiting for the read that precedes a code's recovery.
func (o *Operation) sendSlot(now time.Time) (time.Time, bool) {
	if o.Status.Answered() || o.main() != nil || o.mismatched() || !o.applicable() {
		return time.Time{}, false
	}
	attempt := o.Current()
	at, end := o.retryAt(attempt.Sends, now), o.startBy()
	if reached(attempt.Sends) && !attempt.Rules.Inert {
		end = o.sendBy() // only a resend can end this doubt, so it may follow the expiry
	}
	return at, at.Before(end) && attempt.maySend(at)
}

// retryAt spaces the tries of one call.
func (o *Operation) retryAt(tries []Send, now time.Time) time.Time {
	if len(tries) == 0 {
		return now
	}
	return later(now, lastEnd(tries).Add(doubling(len(tries), o.Kind.sendWindow()/15)))
}

func (a *Attempt) maySend(at time.Time) bool {
	keyed := covers(a.keyEndOf(a.Sends), at)
	switch {
	case len(a.Transactions) > 0:
		return a.codeRecoverable() && keyed
	case !doubtful(a.Sends):
		return !reached(a.Sends)
	case a.Absent.Reads == 0 || answered(a.Sends):
		return false
	default:
		// "Not found" is no proof, so the gateway itself must stop a duplicate.
		return keyed || a.Rules.Guarded || a.Rules.UniqueReference && a.Absent.quiet()
	}
}

// codeRecoverable reports whether a read has found a transaction whose code was
// only in the lost reply. One resend under the same key makes the gateway
// replay that reply, which is of no use after a move or a decline.
func (a *Attempt) codeRecoverable() bool {
	return len(a.Moves) == 0 && slices.ContainsFunc(a.Transactions, func(k Known) bool {
		return k.blind() && k.Failure == (Failure{}) && k.SendsBefore == len(a.Sends)
	})
}

// keyEndOf is the earliest time at which the gateway may forget the key that some tries share.
func (a *Attempt) keyEndOf(tries []Send) time.Time {
	for _, send := range tries {
		if send.Outcome != NotSent {
			return send.At.Add(a.Rules.KeyWindow)
		}
	}
	return time.Time{}
}

func covers(keyEnd, at time.Time) bool { return at.Add(keyMargin).Before(keyEnd) }

// doubling gives 1 s for the first try, then 2 s, 4 s and so on up to limit.
func doubling(try int, limit time.Duration) time.Duration {
	return min(time.Second<<min(try-1, 20), limit)
}
