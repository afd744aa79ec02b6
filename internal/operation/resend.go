package operation

import (
	"slices"
	"time"
)

// This file decides whether a send is allowed. Next plans by that decision, Permit enforces it, and Explain shows the reason.

type sendVerdict int

const (
	sendForbidden sendVerdict = iota
	// sendNotYet means that something else must happen first, which is usually a read.
	sendNotYet
	sendAllowed
)

// sendDecision says whether the next send is allowed, and why.
type sendDecision struct {
	verdict sendVerdict
	// reason tells an operator whether the request will be sent again, and why.
	reason string
	// at is the earliest time for an allowed send.
	at time.Time
}

func (d sendDecision) allowed() bool  { return d.verdict == sendAllowed }
func (d sendDecision) possible() bool { return d.verdict != sendForbidden }

func allow(at time.Time, reason string) sendDecision { return sendDecision{sendAllowed, reason, at} }
func notYet(reason string) sendDecision              { return sendDecision{verdict: sendNotYet, reason: reason} }
func forbid(reason string) sendDecision              { return sendDecision{verdict: sendForbidden, reason: reason} }

const (
	nothingInDoubt    = "yes, since no earlier request is in doubt"
	willDeduplicate   = "yes, the same bytes under the same key and reference, which the gateway will deduplicate"
	needsRead         = "only after a read shows that the last request had no effect"
	needsQuietPeriod  = `only after repeated "not found" over a quiet period, since only our reference protects it`
	gatewayHasRequest = "no: the gateway has the request"
	wontDeduplicate   = "never: this gateway would not deduplicate it"
	sendingEnds       = "no: nothing may be sent after "
)

func (o *Operation) decideSend(now time.Time) sendDecision {
	if tracked := o.needingLaterCall(); tracked != nil {
		return o.decideLaterCall(tracked, now)
	}
	return o.decideFirstCall(now)
}

// decideFirstCall decides on the first call of the current attempt, or on a resend of that call.
func (o *Operation) decideFirstCall(now time.Time) sendDecision {
	if o.Status.Definite() {
		return forbid(gatewayHasRequest)
	}
	attempt := o.Current()
	at, end := o.retryAt(attempt.Sends, now), o.firstSendDeadline()
	if anyMayHaveReached(attempt.Sends) && !attempt.Rules.UnpayableUntilShown {
		end = o.sendingDeadline() // Only a resend can end the doubt, so it is allowed after the payment's expiry.
	}
	switch blocker := o.sendBlocker(); {
	case o.hasMismatch():
		return forbid("no: the gateway's amount or recipient is not ours, so a person must decide")
	case blocker != "":
		return forbid(blocker)
	case !at.Before(end):
		return forbid(sendingEnds + formatTime(end))
	case o.main() != nil:
		return forbid(gatewayHasRequest)
	case len(attempt.Transactions) > 0:
		return attempt.decideCodeRecovery(at, o.LastGoodReadAt)
	case !anyMayHaveReached(attempt.Sends):
		return allow(at, nothingInDoubt)
	default:
		return attempt.decideResend(at)
	}
}

// decideResend decides whether to repeat a request that may have reached the gateway. "Not found" is no proof, because the first
// request may still arrive. So a resend needs both a read that found nothing and a gateway that stops duplicates.
func (a *Attempt) decideResend(at time.Time) sendDecision {
	deduplicates := keyStillValid(a.keyExpiry(a.Sends), at) || a.Rules.StateRejectsRepeat
	switch {
	case !anyInDoubt(a.Sends) || anyAcknowledged(a.Sends):
		return forbid(gatewayHasRequest)
	case deduplicates && a.NotFound.Reads > 0:
		return allow(at, willDeduplicate)
	case a.Rules.UniqueReference && a.NotFound.quietPeriodPassed():
		return allow(at, willDeduplicate) // The gateway refuses a second transaction under one reference.
	case deduplicates:
		return notYet(needsRead)
	case a.Rules.UniqueReference:
		return notYet(needsQuietPeriod)
	default:
		return forbid(wontDeduplicate)
	}
}

// decideCodeRecovery decides whether to resend a request that the gateway already has, in order to get the payer's code.
func (a *Attempt) decideCodeRecovery(at, lastGoodReadAt time.Time) sendDecision {
	switch {
	case !a.codeRecoverable() || !keyStillValid(a.keyExpiry(a.Sends), at):
		return forbid(gatewayHasRequest)
	case lastGoodReadAt.Before(a.lastEnd()):
		return notYet(needsRead) // A read that began before the send ended does not count.
	default:
		return allow(at, willDeduplicate)
	}
}

// decideLaterCall decides whether to send a later call. If the call is forbidden, closeDue schedules the transaction's close.
func (o *Operation) decideLaterCall(tracked *TrackedTransaction, now time.Time) sendDecision {
	attempt := o.Current()
	sends := attempt.laterCallSends(tracked.NeedsCall)
	at, end, isResend := o.retryAt(sends, now), o.firstSendDeadline(), anyMayHaveReached(sends)
	switch {
	case o.main() != nil:
		end = tracked.NeedsCallSince.Add(o.Kind.sendWindow()) // The window starts again at the payer's approval.
	case isResend:
		end = o.sendingDeadline()
	}
	_, refused := laterCallRefusal(sends)
	switch blocker := o.sendBlocker(); {
	case blocker != "":
		return forbid(blocker)
	case !at.Before(end):
		return forbid(sendingEnds + formatTime(end))
	case refused:
		return forbid("no: the gateway has refused the request")
	case isResend && !attempt.Rules.StateRejectsRepeat && !keyStillValid(attempt.keyExpiry(sends), at):
		return forbid(wontDeduplicate)
	case isResend && o.LastGoodReadAt.Before(attempt.lastEnd()):
		return notYet(needsRead)
	case o.Amendment.Open():
		return notYet("not while a capture or cancel of the payment is under way")
	case anyInDoubt(sends):
		return allow(at, willDeduplicate)
	default:
		return allow(at, nothingInDoubt)
	}
}

// sendBlocker returns the reason why the operation may send nothing at all. On the normal path it returns an empty string.
// The first two cases apply only after a database restore: see restore.go.
func (o *Operation) sendBlocker() string {
	switch obstacle := o.findObstacle(); {
	case o.searchingAfterRestore():
		return "no: it ran before a restore of the database, and no account has shown what became of it"
	case o.Loss.Status.Unpaid() && !o.Kind.Amends():
		// Before a restore, the merchant was told that the operation had ended unpaid. The payer can still approve the PayPal
		// order, so a capture now would charge a canceled payment.
		return "no: Temporal knows that it was about to end as " + string(o.Loss.Status)
	case o.Outside:
		return "never: it was made outside Sekali"
	case obstacle != nil:
		return "no. " + obstacle.fact
	case o.Kind.Amends() && o.Payment.Status != Pending && o.Payment.Status != Authorized:
		// An uncertain payment may be paid already, and a cancel could undo that payment.
		return "not while its payment is " + string(o.Payment.Status)
	case o.Reviews.hasOpen(Halted):
		return "no: it is halted"
	default:
		return ""
	}
}

// retryAt returns the earliest time for the next send of a call. The wait doubles with each send.
func (o *Operation) retryAt(sends []Send, now time.Time) time.Time {
	if len(sends) == 0 {
		return now
	}
	return later(now, lastEnd(sends).Add(doublingDelay(len(sends), o.Kind.sendWindow()/15)))
}

// codeRecoverable reports whether a read has found a transaction whose code was only in the lost reply. One resend under the same
// key makes the gateway replay that reply. After a later call or a decline, that reply is useless.
func (a *Attempt) codeRecoverable() bool {
	return len(a.LaterCalls) == 0 && slices.ContainsFunc(a.Transactions, func(t TrackedTransaction) bool {
		return t.lacksPayerCode() && t.Failure == (Failure{}) && t.SendsBefore == len(a.Sends)
	})
}

// keyExpiry is the earliest time at which the gateway may forget the key that these sends share.
func (a *Attempt) keyExpiry(sends []Send) time.Time {
	for _, send := range sends {
		if send.Outcome != NotSent {
			return send.At.Add(a.Rules.KeyWindow)
		}
	}
	return time.Time{}
}

func keyStillValid(keyExpiry, at time.Time) bool { return at.Add(keyMargin).Before(keyExpiry) }
