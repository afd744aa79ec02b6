package operation

import (
	"slices"
)

// needingLaterCall returns the transaction that waits for our next move, if any. Only
// the first of the current attempt is ever carried on; any other is an orphan.
func (o *Operation) needingLaterCall() *TrackedTransaction {
	transactions := o.Current().Transactions
	if len(transactions) == 0 || !o.Status.Open() || o.mismatched() {
		return nil
	}
	first := &transactions[0]
	if main := o.main(); first.Status != Pending || first.NeedsCall == "" || main != nil && main != first {
		return nil
	}
	return first
}

// NeedsLaterCall reports whether a further call of ours may yet complete the charge.
func (o *Operation) NeedsLaterCall() bool {
	return o.needingLaterCall() != nil && !o.Loss.Status.Unpaid()
}

// tries lists the sends of one move.
func (a *Attempt) tries(call LaterCall) []Send {
	return slices.DeleteFunc(slices.Clone(a.LaterCalls), func(s Send) bool { return s.LaterCall != call })
}

// laterCallInDoubt reports whether the awaited move may have been made.
func (o *Operation) laterCallInDoubt() bool {
	tracked := o.needingLaterCall()
	return tracked != nil && anyInDoubt(o.Current().tries(tracked.NeedsCall))
}

// laterCallRefusal returns the refusal that ends the tries of a move. An earlier try
// may be in doubt: the transaction is then closed, which fails if that try took
// the money. A refused account could close nothing, so it goes on trying.
func laterCallRefusal(tries []Send) (Send, bool) {
	send, certain := refusal(tries)
	return send, certain || send.Outcome == Refused && !send.AccountRefused && !anyAcknowledged(tries)
}

// noteRefusedLaterCall keeps the cause, for when the gateway confirms that the transaction is closed.
func (o *Operation) noteRefusedLaterCall() {
	tracked := o.needingLaterCall()
	if tracked == nil || tracked.Failure != (Failure{}) {
		return
	}
	if send, refused := laterCallRefusal(o.Current().tries(tracked.NeedsCall)); refused {
		tracked.Failure = send.failure()
	}
}

// reviewRejectedLaterCall asks for a person when the gateway took a move and then
// turned it down, since the transaction would wait for ever.
func (o *Operation) reviewRejectedLaterCall() {
	attempt := o.Current()
	if !o.rejects(attempt.LaterCalls) {
		return
	}
	if first := &attempt.Transactions[0]; first.Status == Pending && !first.GatewayUnsure {
		first.GatewayUnsure = true
		o.revise()
	}
}
