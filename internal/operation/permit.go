package operation

import "time"

// Permit is the right to make one send. It is valid only after the operation that granted it has been committed.
type Permit struct {
	// Attempt and Send count from 1.
	Attempt  int
	Send     int
	Deadline time.Time
	Sender   uint32
	// LaterCall is empty for an attempt's first call.
	LaterCall LaterCall
	// Target is the transaction that the call acts on. It is zero for a payout, and for the first call of a charge.
	Target Target
}

func (a *Attempt) sendsFor(permit Permit) *[]Send {
	if permit.LaterCall != "" {
		return &a.LaterCalls
	}
	return &a.Sends
}

// Permit grants a send if a send is due and safe now. sender is a random number that identifies the caller.
func (o *Operation) Permit(now time.Time, timeout time.Duration, sender uint32) (Permit, bool) {
	o.Advance(now)
	if send := o.decideSend(now); !send.allowed() || send.at.After(now) {
		return Permit{}, false
	}
	attempt := o.Current()
	permit := Permit{Attempt: len(o.Attempts), Deadline: now.Add(timeout), Sender: sender, Target: o.Target}
	earlierSends := attempt.Sends
	if tracked := o.needingLaterCall(); tracked != nil {
		permit.LaterCall, permit.Target, earlierSends = tracked.NeedsCall, o.targetOf(permit.Attempt, tracked), attempt.laterCallSends(tracked.NeedsCall)
	}
	if keyExpiry := attempt.keyExpiry(earlierSends); keyStillValid(keyExpiry, now) {
		// A slow connection must not deliver the request after the gateway has forgotten the key.
		permit.Deadline = earlier(permit.Deadline, keyExpiry)
	}
	sends := attempt.sendsFor(permit)
	*sends = append(*sends, Send{LaterCall: permit.LaterCall, At: now, Deadline: permit.Deadline, Sender: sender})
	permit.Send = len(*sends)
	attempt.NotFound = NotFoundStreak{} // One read allows only one resend.
	o.LastReadAt, o.LastGoodReadAt = attempt.beforeLastSend(o.LastReadAt), attempt.beforeLastSend(o.LastGoodReadAt)
	o.Journal.Changed = true
	if o.Payment != nil {
		o.Payment.Journal.Changed = true // This makes the commit fail if the payment has changed since it was loaded.
	}
	return permit, true
}

// sendOf returns the send that records the permit, or nil if the permit is not in the operation's row.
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
