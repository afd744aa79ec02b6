package operation

import (
	"slices"
	"time"
)

// Hint is a callback's report, kept until a read confirms it. A hint never changes the status, because most gateways do not sign
// the status. A reported success that may be older than its reversal is also kept as a hint.
type Hint struct {
	Attempt int         `json:"attempt"`
	Report  Transaction `json:"claim"`
	// Return is set if the hint is about a refund or dispute of the transaction. Report then has only the transaction's ID.
	Return ExpectedReturn `json:"return,omitzero"`
	At     time.Time      `json:"at"`
}

func (hint Hint) aboutReturn() bool { return hint.Return != ExpectedReturn{} }

func newHint(attempt int, report Transaction, now time.Time) Hint {
	report = Transaction{
		ID: report.ID, Handle: report.Handle, Status: report.Status, Stage: report.Stage,
		UndoesSuccess: report.UndoesSuccess, Disputed: report.Disputed, AwaitsGateway: report.AwaitsGateway,
	}
	return Hint{Attempt: attempt, Report: report, At: now}
}

// RecordCallbackHint returns true if the workflow must be woken to read. A callback that agrees with the record changes nothing.
func (o *Operation) RecordCallbackHint(reference string, report Transaction, now time.Time) bool {
	attempt := o.attemptNumber(reference)
	if attempt == 0 {
		return o.recordUnknownReference(reference, report, now)
	}
	needsRead := o.keepReturnHints(TransactionRef{attempt, report.ID}, report.Returns, now)
	if hint := newHint(attempt, report, now); (report.Status != "" || report.Returns == nil) && hint.differsFrom(o.Attempts) {
		o.keepHint(hint)
		return needsRead || !report.Status.Unpaid() || !o.isBeingClosed(now)
	}
	return needsRead
}

// isBeingClosed reports whether the workflow is about to close the main transaction and read it, as at the expiry. The gateway
// reports that ending at the same moment. A signal for that would often come too late, and start a needless follow-up.
func (o *Operation) isBeingClosed(now time.Time) bool {
	if o.Status != Pending {
		return false
	}
	at, due := schedule{o}.closeDue(o.Main, o.main(), now)
	return due && !at.After(now)
}

// recordUnknownReference opens a review for a callback about an unknown attempt. During a search it asks for a read instead, and
// returns true, because the search may find that attempt.
func (o *Operation) recordUnknownReference(reference string, report Transaction, now time.Time) bool {
	if !o.searchingAfterRestore() {
		o.openReview(Review{Reason: UnknownReference, FactID: digest(reference, string(report.Status))}, now)
		return false
	}
	o.note(now, "read", "a callback says that "+reference+" is "+string(report.Status))
	o.ReadsRequested++
	return true
}

// differsFrom reports whether the hint differs from the recorded state. Unlike confirmedBy, it also counts an older status.
func (hint Hint) differsFrom(attempts Attempts) bool {
	tracked := hint.trackedIn(attempts)
	return !hint.confirmedBy(attempts) || tracked.Status != hint.Report.Status && (tracked.Status != Reversed || !hint.Report.UndoesSuccess)
}

// dropHintsConfirmedByReply cancels the read for callbacks that arrived before a reply that says the same. If those callbacks had
// arrived after the reply, they would not have asked for a read.
func (o *Operation) dropHintsConfirmedByReply() {
	if o.LastReadAt.IsZero() && len(o.Hints) < maxHints && !slices.ContainsFunc(o.Hints, func(h Hint) bool { return h.differsFrom(o.Attempts) }) {
		o.Hints, o.ReadsDone = nil, o.ReadsRequested
	}
}

// keepHint asks for a read, and keeps the hint until a read confirms it. If the list is full, a hint about money replaces a hint
// that is not about money. If there is no such hint to replace, the operation goes to review.
func (o *Operation) keepHint(hint Hint) {
	o.requestRead()
	switch {
	case slices.ContainsFunc(o.Hints, func(h Hint) bool {
		return h.Attempt == hint.Attempt && h.Report == hint.Report && h.Return == hint.Return
	}):
	case len(o.Hints) < maxHints:
		o.Hints = append(o.Hints, hint)
	case hint.concernsMoney(o.Attempts):
		if i := slices.IndexFunc(o.Hints, func(h Hint) bool { return !h.concernsMoney(o.Attempts) }); i >= 0 {
			o.Hints[i] = hint
		} else {
			o.openReviewFor(CallbackUnconfirmed, hint.At)
		}
	}
}

func (o *Operation) requestRead() {
	o.ReadsRequested++
	o.Journal.Changed = true
}

func (hint Hint) trackedIn(attempts Attempts) *TrackedTransaction {
	return attempts[hint.Attempt-1].find(hint.Report.ID)
}

// confirmedBy reports whether the tracked transaction already includes everything that the hint says. A hint about a refund or
// dispute is dropped as soon as a report confirms it.
func (hint Hint) confirmedBy(attempts Attempts) bool {
	tracked := hint.trackedIn(attempts)
	report := hint.Report
	report.Handle = "" // The handle only helps a read to find the transaction.
	return !hint.aboutReturn() && tracked != nil && tracked.merged(report) == *tracked
}

// concernsMoney reports whether the hint says that money has moved in a way that is not recorded yet.
func (hint Hint) concernsMoney(attempts Attempts) bool {
	if hint.confirmedBy(attempts) {
		return false
	}
	report := hint.Report
	if report.Status == Pending || report.Status.Unpaid() {
		tracked := hint.trackedIn(attempts)
		return report.UndoesSuccess && tracked != nil && tracked.Status == Succeeded
	}
	return true
}

// reviewOldHints opens a review for a hint about money that reads have not confirmed in time.
func (o *Operation) reviewOldHints(now time.Time) {
	for _, hint := range o.Hints {
		limit := hint.At.Add(hintLimit)
		reviewed := slices.ContainsFunc(o.Reviews, func(r Review) bool {
			return r.Reason == CallbackUnconfirmed && r.Operator != "" && !r.ClosedAt.Before(limit)
		})
		if !reviewed && !now.Before(limit) && hint.concernsMoney(o.Attempts) {
			o.openReviewFor(CallbackUnconfirmed, now)
		}
	}
}

// dropHintsAfterGoodRead drops the hints that a successful read has confirmed or outlived, however long Sekali or the gateway was
// down. It must run before LastGoodReadAt is updated. A hint about money needs two such reads, hintLimit apart, because the first
// read after an outage may lag too.
func (o *Operation) dropHintsAfterGoodRead(readAt time.Time) {
	o.Hints = slices.DeleteFunc(o.Hints, func(h Hint) bool {
		limit := h.At.Add(hintLimit)
		if h.concernsMoney(o.Attempts) {
			return !o.LastGoodReadAt.Before(limit) && !readAt.Before(o.LastGoodReadAt.Add(hintLimit))
		}
		return h.confirmedBy(o.Attempts) || !readAt.Before(limit)
	})
}
