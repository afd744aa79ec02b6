package operation

import (
	"slices"
	"time"
)

// awaiting returns the transaction that waits for our next move, if any. Only
// the first of the current attempt is ever carried on; any other is an orphan.
func (o *Operation) awaiting() *Known {
	transactions := o.Current().Transactions
	if len(transactions) == 0 || !o.Status.Open() || o.mismatched() {
		return nil
	}
	first := &transactions[0]
	if main := o.main(); first.Status != Pending || first.Needs == "" || main != nil && main != first {
		return nil
	}
	return first
}

// AwaitsMove reports whether a further call of ours may yet complete the charge.
func (o *Operation) AwaitsMove() bool { return o.awaiting() != nil && !o.Loss.Status.Unpaid() }

// tries lists the sends of one move.
func (a *Attempt) tries(move Move) []Send {
	return slices.DeleteFunc(slices.Clone(a.Moves), func(s Send) bool { return s.Move != move })
}

// moveSlot says when the awaited move may leave, once any read that it needs
// has been made. If it may not, the transaction has stalled and is closed.
func (o *Operation) moveSlot(known *Known, now time.Time) (time.Time, bool) {
	attempt := o.Current()
	tries := attempt.tries(known.Needs)
	at := o.retryAt(tries, now)
	end := o.startBy()
	switch {
	case o.main() != nil:
		end = known.NeedsSince.Add(o.Kind.sendWindow()) // the payer has approved it since
	case reached(tries):
		end = o.sendBy()
	}
	_, refused := moveRefusal(tries)
	safe := !reached(tries) || attempt.Rules.Guarded || covers(attempt.keyEndOf(tries), at)
	return at, safe && !refused && at.Before(end) && o.applicable()
}

// moveDue is moveSlot, after the read that must show an earlier try to have had no effect.
func (o *Operation) moveDue(known *Known, now time.Time) (time.Time, bool) {
	at, ok := o.moveSlot(known, now)
	attempt := o.Current()
	unread := reached(attempt.tries(known.Needs)) && o.SureAt.Before(attempt.lastEnd())
	return at, ok && !unread && !o.Amendment.Open()
}

// moveInDoubt reports whether the awaited move may have been made.
func (o *Operation) moveInDoubt() bool {
	known := o.awaiting()
	return known != nil && doubtful(o.Current().tries(known.Needs))
}

// moveRefusal returns the refusal that ends the tries of a move. An earlier try
// may be in doubt: the transaction is then closed, which fails if that try took
// the money. A refused account could close nothing, so it goes on trying.
func moveRefusal(tries []Send) (Send, bool) {
	send, certain := refusal(tries)
	return send, certain || send.Outcome == Refused && !send.OfAccount && !answered(tries)
}

// noteRefusedMove keeps the cause, for when the gateway confirms that the transaction is closed.
func (o *Operation) noteRefusedMove() {
	known := o.awaiting()
	if known == nil || known.Failure != (Failure{}) {
		return
	}
	if send, refused := moveRefusal(o.Current().tries(known.Needs)); refused {
		known.Failure = send.failure()
	}
}

// doubtRejectedMove asks for a person when the gateway took a move and then
// turned it down, since the transaction would wait for ever.
func (o *Operation) doubtRejectedMove() {
	attempt := o.Current()
	if !o.rejects(attempt.Moves) {
		return
	}
	if first := &attempt.Transactions[0]; first.Status == Pending && !first.Doubted {
		first.Doubted = true
		o.revise()
	}
}
