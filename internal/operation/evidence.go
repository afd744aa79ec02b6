package operation

import (
	"cmp"
	"time"
)

// RecordReply stores the result of a send, even if the result arrives after the permit's deadline.
func (o *Operation) RecordReply(permit Permit, reply Reply, now time.Time) {
	send := o.sendOf(permit)
	if send == nil {
		o.Journal.Changed = true // Raising the version makes a delayed commit of the permit fail.
		if reply.Outcome != NotSent {
			o.RecordLoss(Loss{Since: o.CreatedAt, Routes: o.FallbackRoutes}, now) // A restore has lost the committed permit.
		}
		return
	}
	if send.Outcome != InFlight {
		return
	}
	send.Outcome, send.RepliedAt, send.AccountRefused = reply.Outcome, later(now, send.At), reply.AccountRefused
	send.Code, send.ReadFirst, send.Detail, send.Receipt = reply.Code, reply.ReadFirst, reply.Detail, reply.Receipt
	if reply.Outcome == Acknowledged && reply.Transaction.ID != "" {
		o.recordReport(permit.Attempt, reply.Transaction, true, now) // A reply may be delayed, or replayed by the gateway.
		o.dropHintsConfirmedByReply()
	}
	o.recordLaterCallFailure()
	o.Journal.Changed = true
	o.Advance(now)
}

// RecordSignedCallback records a callback as evidence. It returns true if that changed a transaction or asked for a read.
func (o *Operation) RecordSignedCallback(reference string, report Transaction, now time.Time) bool {
	attempt, revision, readsRequested := o.attemptNumber(reference), o.Revision, o.ReadsRequested
	switch {
	case attempt == 0:
		o.recordUnknownReference(reference, report, now)
	case report.Status == "" && o.Attempts[attempt-1].find(report.ID) == nil:
		if report.Disputed {
			o.reviewDisputedTransaction(TransactionRef{attempt, report.ID}, now)
		}
		o.recordReturns(TransactionRef{attempt, report.ID}, report.Returns, now)
	default:
		o.recordSignedReport(attempt, report, now)
	}
	o.Advance(now)
	return o.Revision != revision || o.ReadsRequested != readsRequested
}

// recordSignedReport treats a reported success as possibly stale. Callbacks come in any order, so a success can arrive after the
// failure that undid it.
func (o *Operation) recordSignedReport(attempt int, report Transaction, now time.Time) {
	o.recordReport(attempt, report, report.Status == Succeeded, now)
}

// Subject returns the operation that owns the transactions: the payment for a capture or cancel, and otherwise o itself.
func (o *Operation) Subject() *Operation {
	if o.Kind.Amends() {
		return o.Payment
	}
	return o
}

// PaymentOrSelf returns the payment that o acts on, or o itself if it acts on none.
func (o *Operation) PaymentOrSelf() *Operation { return cmp.Or(o.Payment, o) }

// recordReport records what the gateway says about one transaction. maybeStale means that the report may be older than what is
// recorded. Then UndoesSuccess is ignored, and a success does not replace an unpaid status that may be its reversal.
func (o *Operation) recordReport(number int, report Transaction, maybeStale bool, now time.Time) {
	if o.Kind.Amends() {
		o.Payment.recordReport(o.Target.Attempt, report, maybeStale, now)
		return
	}
	// A refund or dispute is recorded after its transaction, and also if the rest of the report is stale.
	defer o.recordReturns(TransactionRef{number, report.ID}, report.Returns, now)
	report.Returns = nil
	attempt := &o.Attempts[number-1]
	o.recordRejectedReceipt(report.RejectedReceipt)
	if report.TemporaryID && len(attempt.Transactions) > 0 && attempt.find(report.ID) == nil {
		return // The report is stale, because the transaction already has the gateway's real ID.
	}
	o.replaceTemporaryID(number, report)
	report = o.pendingUnlessManualCapture(attempt, report)
	report.AwaitsGateway = report.AwaitsGateway || report.Status == Pending && o.Kind != Charge
	switch tracked := attempt.find(report.ID); {
	case tracked == nil:
	case tracked.Status == Succeeded:
		report.UndoesSuccess = report.UndoesSuccess && !maybeStale
		if report.UndoesSuccess && report.Status == tracked.StatusBeforeLateSuccess && !tracked.GatewayUnsure {
			// The gateway has said unpaid, paid, and unpaid again. Either of the last two reads may have lagged, so a person decides.
			tracked.GatewayUnsure = true
			o.bumpRevision()
		}
		if report.Status == Succeeded && report.Amount == o.Amount && o.differsFromRequest(tracked) {
			// Midtrans may add a fee for the payer, and an earlier report may not have explained that fee. The review stays open.
			tracked.Amount = report.Amount
			o.bumpRevision()
		}
	case tracked.Status == Reversed && tracked.GatewayUnsure && report.Status == Succeeded && !report.GatewayUnsure && o.Reviews.lastDecision().Outcome == Reversed:
		// Adyen may be repeating an old callback, or may have tried again after the operator decided on the reversal.
		o.openReview(Review{Reason: GatewayDoubt, FactID: digest(report.ID, "after its reversal")}, now)
	case maybeStale && tracked.UndoesSuccess && tracked.Status.Unpaid() && report.Status == Succeeded:
		o.keepHint(newHint(number, report, now))
		return
	}
	if attempt.mergeReport(report, now) {
		o.bumpRevision()
	}
}

// replaceTemporaryID gives a transaction the first real ID that Adyen reports. If the payment has ended or is being canceled, the
// temporary ID stays. Adyen's transaction is then tracked separately, and is closed as an orphan.
func (o *Operation) replaceTemporaryID(number int, report Transaction) {
	attempt := &o.Attempts[number-1]
	if !attempt.hasTemporaryID() || attempt.find(report.ID) != nil || !o.Status.Open() || o.canceling() {
		return
	}
	first := &attempt.Transactions[0]
	if o.Main == (TransactionRef{number, first.ID}) {
		o.Main.ID = report.ID
	}
	first.ID, first.TemporaryID = report.ID, false
	o.bumpRevision()
}

// pendingUnlessManualCapture handles Adyen, which always authorizes first. Unless the merchant will send a manual capture, it
// treats `authorized` as `pending`. Sekali then captures with a later call, or closes the transaction if it is an orphan.
func (o *Operation) pendingUnlessManualCapture(attempt *Attempt, report Transaction) Transaction {
	merchantCaptures := o.Details.ManualCapture && o.Status.Open() && !attempt.hasTemporaryID()
	if call := attempt.Rules.CaptureCall; call != "" && report.Status == Authorized && !merchantCaptures {
		report.Status, report.NeedsCall = Pending, call
	}
	return report
}

func (o *Operation) bumpRevision() {
	o.Revision++
	o.Journal.Changed = true
}
