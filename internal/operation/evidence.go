package operation

import (
	"time"
)

// RecordReply stores the result of a send, however late it comes.
func (o *Operation) RecordReply(permit Permit, reply Reply, now time.Time) {
	send := o.sendOf(permit)
	if send == nil {
		o.Journal.Changed = true // the next version keeps a stalled commit of the permit from landing later
		if reply.Outcome != NotSent {
			o.RecordLoss(Loss{Since: o.CreatedAt, Routes: o.FallbackRoutes}, now) // the permit had committed
		}
		return
	}
	if send.Outcome != InFlight {
		return
	}
	send.Outcome, send.RepliedAt, send.AccountRefused = reply.Outcome, now, reply.AccountRefused
	send.Code, send.ReadFirst, send.Detail, send.Receipt = reply.Code, reply.ReadFirst, reply.Detail, reply.Receipt
	if reply.Outcome == Acknowledged && reply.Transaction.ID != "" {
		o.learn(permit.Attempt, reply.Transaction, true, now) // a reply may be old, or a replay
		o.forgetOvertakers()
	}
	o.noteRefusedLaterCall()
	o.Journal.Changed = true
	o.Advance(now)
}

// RecordSignedCallback takes a callback whose signature covers what it says, and reports whether it was news.
func (o *Operation) RecordSignedCallback(reference string, report Transaction, now time.Time) bool {
	attempt, revision, asked := o.attemptNumber(reference), o.Revision, o.ReadsRequested
	switch {
	case attempt == 0:
		o.flagUnknown(reference, report, now)
	case report.Status == "" && o.Attempts[attempt-1].find(report.ID) == nil:
		if report.Disputed {
			o.raise(Review{Reason: Disputed, About: digest(report.ID)}, now)
		}
	default:
		o.learnReported(attempt, report, now)
	}
	o.Advance(now)
	return o.Revision != revision || o.ReadsRequested != asked
}

// learnReported takes a trusted callback. They come in any order, so a success
// may be older than the failure that undid it.
func (o *Operation) learnReported(attempt int, report Transaction, now time.Time) {
	o.learn(attempt, report, report.Status == Succeeded, now)
}

// Subject is the operation whose transactions the evidence is about.
func (o *Operation) Subject() *Operation {
	if o.Kind.Amends() {
		return o.Payment
	}
	return o
}

// learn takes one report. One that may be older than what we know neither
// undoes a success nor overrides what may have been its reversal.
func (o *Operation) learn(number int, report Transaction, maybeOld bool, now time.Time) {
	if o.Kind.Amends() {
		o.Payment.learn(o.Target.Attempt, report, maybeOld, now)
		return
	}
	attempt := &o.Attempts[number-1]
	o.noteRejection(report.RejectedReceipt)
	if report.TemporaryID && len(attempt.Transactions) > 0 && attempt.find(report.ID) == nil {
		return // it has its name by now, and the report is stale
	}
	o.name(number, report)
	report = o.uncaptured(attempt, report)
	report.AwaitsGateway = report.AwaitsGateway || report.Status == Pending && o.Kind != Charge
	switch tracked := attempt.find(report.ID); {
	case tracked == nil:
	case tracked.Status == Succeeded:
		report.UndoesSuccess = report.UndoesSuccess && !maybeOld
		if report.Status == Succeeded && report.Amount == o.Amount && o.wrongAmount(tracked) {
			// One report can lack what explains a fee. The review stays raised.
			tracked.Amount = report.Amount
			o.revise()
		}
	case tracked.Status == Reversed && tracked.GatewayUnsure && report.Status == Succeeded && !report.GatewayUnsure && o.Reviews.lastDecision().Outcome == Reversed:
		// It may be an echo, or the gateway may have tried again after the operator gave up on it.
		o.raise(Review{Reason: GatewayDoubt, About: digest(report.ID, "after its reversal")}, now)
	case maybeOld && tracked.UndoesSuccess && tracked.Status.Unpaid() && report.Status == Succeeded:
		o.await(newHint(number, report, now))
		return
	}
	if attempt.learn(report, now) {
		o.revise()
	}
}

func (o *Operation) revise() {
	o.Revision++
	o.Journal.Changed = true
}
