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
	// LaterCall is empty for an attempt's first call.
	LaterCall LaterCall
	// Target is what the call acts on, if it is not a first charge or a payout.
	Target Target
}

func (a *Attempt) sendsFor(permit Permit) *[]Send {
	if permit.LaterCall != "" {
		return &a.LaterCalls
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
	if tracked := o.needingLaterCall(); tracked != nil {
		permit.LaterCall, permit.Target, tries = tracked.NeedsCall, o.targetOf(permit.Attempt, tracked), attempt.tries(tracked.NeedsCall)
	}
	if keyEnd := attempt.keyEndOf(tries); covers(keyEnd, now) {
		// A slow connection must not carry the request past the key's end.
		permit.Deadline = earlier(permit.Deadline, keyEnd)
	}
	sends := attempt.sendsFor(permit)
	*sends = append(*sends, Send{LaterCall: permit.LaterCall, At: now, Deadline: permit.Deadline, Sender: sender})
	permit.Send = len(*sends)
	attempt.NotFound = NotFoundStreak{} // one read allows one resend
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
	if tracked := o.needingLaterCall(); tracked != nil {
		return o.moveDue(tracked, now)
	}
	at, ok := o.sendSlot(now)
	// A transaction can be found while its send is still out. That read does
	// not count as the one that a resend needs.
	attempt := o.Current()
	return at, ok && (len(attempt.Transactions) == 0 || !o.LastGoodReadAt.Before(attempt.lastEnd()))
}

// sendSlot is sendDue, without waiting for the read that precedes a code's recovery.
func (o *Operation) sendSlot(now time.Time) (time.Time, bool) {
	if o.Status.Definite() || o.main() != nil || o.mismatched() || !o.sendingAllowed() {
		return time.Time{}, false
	}
	attempt := o.Current()
	at, end := o.retryAt(attempt.Sends, now), o.startBy()
	if anyReached(attempt.Sends) && !attempt.Rules.UnpayableUntilShown {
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
	case !anyInDoubt(a.Sends):
		return !anyReached(a.Sends)
	case a.NotFound.Reads == 0 || anyAcknowledged(a.Sends):
		return false
	default:
		// "Not found" is no proof, so the gateway itself must stop a duplicate.
		return keyed || a.Rules.StateRejectsRepeat || a.Rules.UniqueReference && a.NotFound.quiet()
	}
}

// codeRecoverable reports whether a read has found a transaction whose code was
// only in the lost reply. One resend under the same key makes the gateway
// replay that reply, which is of no use after a move or a decline.
func (a *Attempt) codeRecoverable() bool {
	return len(a.LaterCalls) == 0 && slices.ContainsFunc(a.Transactions, func(k TrackedTransaction) bool {
		return k.lacksPayerCode() && k.Failure == (Failure{}) && k.SendsBefore == len(a.Sends)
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
