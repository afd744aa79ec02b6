package operation

import "slices"

// needingLaterCall returns the transaction that waits for a later call, or nil. Sekali continues only the first transaction of the
// current attempt. Any other transaction is an orphan.
func (o *Operation) needingLaterCall() *TrackedTransaction {
	transactions := o.Current().Transactions
	if len(transactions) == 0 || !o.Status.Open() || o.hasMismatch() {
		return nil
	}
	first := &transactions[0]
	if main := o.main(); first.Status != Pending || first.NeedsCall == "" || main != nil && main != first {
		return nil
	}
	return first
}

// NeedsLaterCall reports whether Sekali may still complete the charge with a later call.
func (o *Operation) NeedsLaterCall() bool {
	return o.needingLaterCall() != nil && !o.Loss.Status.Unpaid()
}

func (a *Attempt) laterCallSends(call LaterCall) []Send {
	return slices.DeleteFunc(slices.Clone(a.LaterCalls), func(s Send) bool { return s.LaterCall != call })
}

// laterCallInDoubt reports whether a send of the later call that the transaction waits for is in doubt.
func (o *Operation) laterCallInDoubt() bool {
	tracked := o.needingLaterCall()
	return tracked != nil && anyInDoubt(o.Current().laterCallSends(tracked.NeedsCall))
}

// laterCallRefusal returns the refusal after which a later call is not sent again. An earlier send may still be in doubt. That is
// safe, because Sekali then closes the transaction, and the close fails if that send took the money. A refused account cannot close
// anything, so in that case the resends continue.
func laterCallRefusal(sends []Send) (Send, bool) {
	send, certain := lastRefusal(sends)
	return send, certain || send.Outcome == Refused && !send.AccountRefused && !anyAcknowledged(sends)
}

// recordLaterCallFailure keeps the cause of a refusal. The payment fails with that cause once the transaction is closed.
func (o *Operation) recordLaterCallFailure() {
	tracked := o.needingLaterCall()
	if tracked == nil || tracked.Failure != (Failure{}) {
		return
	}
	if send, refused := laterCallRefusal(o.Current().laterCallSends(tracked.NeedsCall)); refused {
		tracked.Failure = send.failure()
	}
}

// reviewRejectedLaterCall causes a review when Adyen acknowledges Sekali's capture and then rejects it by callback. Without a
// review, the transaction would stay pending for ever.
func (o *Operation) reviewRejectedLaterCall() {
	attempt := o.Current()
	if !o.anyRejected(attempt.LaterCalls) {
		return
	}
	if first := &attempt.Transactions[0]; first.Status == Pending && !first.GatewayUnsure {
		first.GatewayUnsure = true
		o.bumpRevision()
	}
}
