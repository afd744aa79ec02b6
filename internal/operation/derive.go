package operation

import (
	"cmp"
	"slices"
	"time"
)

// Advance derives the status and the review flag from everything known by now.
// It is the only place where a status changes. Deriving, rather than stepping
// from one status to the next, is what makes the order of evidence harmless.
func (o *Operation) Advance(now time.Time) {
	if o.Kind.Amends() && o.Payment.Journal.Changed {
		o.Payment.Advance(now)
	}
	o.matchUnmatchedRefunds(now)
	o.reviewRejectedLaterCall()
	attemptRules{o}.replaceAttempt(now)
	statusRules{o}.chooseMain()
	o.assumeLostLaterCall(now)
	if status, failure := (statusRules{o}).derive(now); status != o.Status {
		o.become(status, failure, now)
	}
	reviewRules{o}.raiseReviews(now)
}

// statusRules works out the status that the evidence supports.
type statusRules struct{ *Operation }

// chooseMain picks the transaction that the status follows. The choice sticks
// unless another transaction has done more with the payer's money.
func (o statusRules) chooseMain() {
	for ref, tracked := range o.Attempts.transactions() {
		if o.eligible(ref, tracked) && o.weight(tracked) > o.weight(o.main()) {
			o.Main = ref
		}
	}
}

func (o statusRules) eligible(ref TransactionRef, tracked *TrackedTransaction) bool {
	undecided := !o.Status.Definite() && ref.Attempt == len(o.Attempts)
	switch {
	case tracked.Status == Succeeded:
		return true
	case o.mismatched():
		return false // following another transaction would hide the doubt
	case tracked.Status == Reversed && o.Status == Succeeded:
		return ref.Attempt == len(o.Attempts) // it undoes a success that an operator decided
	case tracked.Status == Authorized:
		return o.Status.Open()
	case tracked.Status == Pending:
		// A wrong amount makes an answered operation uncertain again, but the payer gets no second code.
		return undecided && o.AnsweredAt.IsZero() && !tracked.lacksPayerCode() && tracked.NeedsCall == "" && o.needingLaterCall() == nil
	default:
		return undecided && !o.searching() && !slices.ContainsFunc(o.Current().Transactions, func(k TrackedTransaction) bool { return k.Status.Open() })
	}
}

func (o statusRules) weight(tracked *TrackedTransaction) int {
	if tracked == nil || o.wrongAmount(tracked) {
		return 0
	}
	switch tracked.Status {
	case Succeeded:
		return 4
	case Authorized:
		return 3
	case Pending:
		return 2
	default:
		return 1
	}
}

// wrongAmount also covers a payout to someone else.
func (o *Operation) wrongAmount(tracked *TrackedTransaction) bool {
	asked := tracked.Amount == o.Amount || tracked.Status == Succeeded && tracked.Amount.Minor > 0 && tracked.Amount == o.CaptureAmount
	return tracked.Status.HoldsOrder() && !tracked.AcceptedByOperator && (!asked || tracked.WrongRecipient)
}

// mismatched reports whether a wrong amount keeps the outcome in doubt.
func (o *Operation) mismatched() bool {
	for ref, tracked := range o.Attempts.transactions() {
		if o.wrongAmount(tracked) && (tracked.Status == Succeeded || o.Status.Open() && (ref == o.Main || o.main() == nil)) {
			return true
		}
	}
	return false
}

func (o statusRules) derive(now time.Time) (Status, Failure) {
	main := o.main()
	switch {
	case o.Kind.Amends():
		return o.deriveAmendment(now)
	case main != nil && main.Status == Succeeded && !o.wrongAmount(main):
		return Succeeded, Failure{}
	case o.mismatched():
		return Uncertain, Failure{}
	case !o.Status.Open() && (main == nil || main.Status != Reversed):
		return o.Status, o.Failure // only a success or a reversal changes what has ended
	case o.laterCallInDoubt() && o.Sending(now):
		return o.Status, Failure{}
	case o.laterCallInDoubt():
		return Uncertain, Failure{}
	case main != nil && main.Status.Unpaid() && o.canceling():
		return Canceled, Failure{}
	case main != nil && main.Status == Failed:
		return Failed, main.Failure
	case main != nil:
		return main.Status, Failure{}
	case o.needingLaterCall() != nil:
		return o.Status, Failure{}
	default:
		return o.deriveFromSends(now)
	}
}

// deriveFromSends covers an operation with no transaction to follow. The clock
// fails it only when nothing ever reached the gateway.
func (o statusRules) deriveFromSends(now time.Time) (Status, Failure) {
	attempt := o.Current()
	send, refused := refusal(attempt.Sends)
	switch {
	case o.Sending(now):
		return o.Status, Failure{}
	case o.ruledOut():
		return Expired, Failure{}
	case anyInDoubt(attempt.Sends) || len(attempt.Transactions) > 0:
		return Uncertain, Failure{}
	case refused && (!send.ReadFirst || attempt.NotFound.Reads > 0):
		return Failed, send.failure()
	case anyReached(attempt.Sends):
		return o.Status, Failure{}
	case o.Loss.Status == Canceled:
		return Canceled, Failure{}
	case o.obstacle() != nil:
		return Failed, o.obstacle().failure()
	case o.Loss.Status.Unpaid() && now.Before(o.startBy()):
		return o.Loss.rememberedEnd() // A cause on record goes first, because Temporal keeps only the status.
	case now.Before(o.startBy()):
		return o.Status, Failure{}
	case o.Attempts.countReached() == 0 && o.startBy().Equal(o.sendBy()):
		return Failed, Failure{Code: NotAttempted, Message: "No request reached the gateway in time, so no money moved."}
	case slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return !a.FirstReached().IsZero() && len(a.Transactions) == 0 }):
		return Uncertain, Failure{}
	default:
		return Expired, Failure{} // No request was sent before the expiry, or the gateway has closed each one.
	}
}

func (o *Operation) become(status Status, failure Failure, now time.Time) {
	before := o.Status
	o.Status, o.Failure, o.StatusChangedAt, o.UpdatedAt = status, failure, now, now
	o.Journal.Changed, o.Journal.StatusChanged = true, true
	o.announce(string(status))
	o.noteOrder(before, now)
	if status.Definite() && o.AnsweredAt.IsZero() {
		o.AnsweredAt, o.SealedToken, o.Journal.Answered = now, nil, true
	}
	main := cmp.Or(o.main(), &TrackedTransaction{})
	switch {
	case status == Pending && o.Kind == Charge && o.ExpiresAt.IsZero():
		o.ExpiresAt = o.expiry(orElse(main.ExpiresAt, now.Add(o.Current().Rules.DefaultExpiry)))
	case status == Succeeded:
		o.PaidAt = later(orElse(main.PaidAt, now), o.CreatedAt) // gateways drop the fraction of a second
	}
	if status.moneyMoved() {
		o.checkRefunds(now)
		o.closeObsoleteReviews(now, CallbackUnconfirmed)
	}
	o.closeObsoleteReviews(now, Unresolved, RecordLost, Overdue)
	o.tellPayment(before, now)
}

// expiry returns the earlier of the gateway's time and the one that was asked for.
func (o *Operation) expiry(gateways time.Time) time.Time {
	if o.Details.ExpiresIn == 0 {
		return gateways
	}
	return earlier(gateways, o.CreatedAt.Add(time.Duration(o.Details.ExpiresIn)*time.Second))
}

// deriveAmendment follows the payment: a capture or cancel has taken effect
// when the payment shows it, whoever brought the news.
func (o statusRules) deriveAmendment(now time.Time) (Status, Failure) {
	payment := o.Payment
	paid := payment.Status.moneyMoved()
	switch {
	case o.Status.Definite():
		return o.Status, o.Failure
	case paid && o.Kind == Capture, payment.Status.Unpaid() && o.Kind == Cancel:
		return Succeeded, Failure{}
	case paid:
		return Failed, Failure{Code: AlreadyPaid, Message: "The payer paid before the cancel took effect."}
	case payment.Status.Unpaid():
		return Failed, Failure{Code: PaymentEnded, Message: "The hold ended before it was captured."}
	case payment.rejects(o.Current().Sends):
		return Failed, Failure{Code: GatewayRefused, Message: "The gateway took the request, and then turned it down."}
	case o.refusedSinceHold():
		return Failed, Failure{Code: GatewayRefused, Message: "The payer authorized the payment before the cancel took effect. Cancel it again, with a new key, to release the hold."}
	default:
		return o.deriveFromSends(now)
	}
}

// refusedSinceHold reports whether a pending payment has become a hold, and the gateway has
// refused its cancel since. An earlier try may have released the hold, so a read must follow.
func (o statusRules) refusedSinceHold() bool {
	sends := o.Current().Sends
	if o.Target.Status != Pending || o.Payment.Status != Authorized || len(sends) == 0 {
		return false
	}
	last := sends[len(sends)-1]
	read := !anyInDoubt(sends) || o.Current().NotFound.Reads > 0
	return read && last.Outcome == Refused && !last.AccountRefused && !last.At.Before(o.Payment.StatusChangedAt)
}

// ruledOut reports whether a charge that may no longer be sent can never take
// money. The gateway keeps saying that it has nothing, and whatever might still
// land there cannot be paid, since we will show no code and make no move.
func (o statusRules) ruledOut() bool {
	if o.Kind != Charge || o.searching() || len(o.Hints) > 0 {
		return false
	}
	absent := false
	for _, a := range o.Attempts {
		switch {
		case slices.ContainsFunc(a.Transactions, func(k TrackedTransaction) bool { return !k.Status.Unpaid() }):
			return false
		case len(a.Transactions) > 0 || !anyInDoubt(a.Sends):
		case a.Rules.UnpayableUntilShown && a.NotFound.quiet() && !a.NotFound.Last.Before(o.startBy()):
			absent = true
		default:
			return false
		}
	}
	return absent
}
