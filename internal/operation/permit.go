package operation

import (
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
	if send := o.decideSend(now); !send.allowed() || send.at.After(now) {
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
