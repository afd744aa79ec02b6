package operation

import (
	"slices"
	"time"
)

// Hint is a callback's claim, kept until a read confirms it. The claim moves
// nothing by itself, because signatures do not always cover the status. A
// success that may be older than its reversal waits in the same way.
type Hint struct {
	Attempt int         `json:"attempt"`
	Report  Transaction `json:"claim"`
	At      time.Time   `json:"at"`
}

func newHint(attempt int, report Transaction, now time.Time) Hint {
	report = Transaction{
		ID: report.ID, Handle: report.Handle, Status: report.Status, Stage: report.Stage,
		UndoesSuccess: report.UndoesSuccess, Disputed: report.Disputed, AwaitsGateway: report.AwaitsGateway,
	}
	return Hint{Attempt: attempt, Report: report, At: now}
}

// RecordCallbackHint takes a verified callback and reports whether it calls for a read. A
// callback that the operation already reflects changes nothing.
func (o *Operation) RecordCallbackHint(reference string, report Transaction, now time.Time) bool {
	attempt := o.attemptNumber(reference)
	if attempt == 0 {
		return o.flagUnknown(reference, report, now)
	}
	hint := newHint(attempt, report, now)
	if hint.differsFrom(o.Attempts) {
		o.await(hint)
		return true
	}
	return false
}

// flagUnknown takes a callback about an attempt that we have no record of, and
// reports whether it calls for a read: the search for a lost record may find it.
func (o *Operation) flagUnknown(reference string, report Transaction, now time.Time) bool {
	if !o.searching() {
		o.raise(Review{Reason: UnknownReference, About: digest(reference, string(report.Status))}, now)
		return false
	}
	o.note(now, "read", "a callback says that "+reference+" is "+string(report.Status))
	o.ReadsRequested++
	return true
}

// differsFrom reports whether a notice says anything but what is known now.
func (hint Hint) differsFrom(attempts Attempts) bool {
	tracked := hint.trackedIn(attempts)
	return !hint.confirmedBy(attempts) || tracked.Status != hint.Report.Status && (tracked.Status != Reversed || !hint.Report.UndoesSuccess)
}

// forgetOvertakers drops the read asked for by callbacks that only came ahead
// of a reply which says the same. Had they come after it, they would have asked for none.
func (o *Operation) forgetOvertakers() {
	if o.LastReadAt.IsZero() && len(o.Hints) < maxHints && !slices.ContainsFunc(o.Hints, func(h Hint) bool { return h.differsFrom(o.Attempts) }) {
		o.Hints, o.ReadsDone = nil, o.ReadsRequested
	}
}

// await asks for a read, and keeps the notice until one confirms it. When too
// many wait, news of money displaces other news, or else goes to review.
func (o *Operation) await(hint Hint) {
	o.ReadsRequested++
	o.Journal.Changed = true
	switch {
	case slices.ContainsFunc(o.Hints, func(n Hint) bool { return n.Attempt == hint.Attempt && n.Report == hint.Report }):
	case len(o.Hints) < maxHints:
		o.Hints = append(o.Hints, hint)
	case hint.concernsMoney(o.Attempts):
		if i := slices.IndexFunc(o.Hints, func(n Hint) bool { return !n.concernsMoney(o.Attempts) }); i >= 0 {
			o.Hints[i] = hint
		} else {
			o.flag(CallbackUnconfirmed, hint.At)
		}
	}
}

func (o *Operation) attemptNumber(reference string) int {
	for number := 1; number <= len(o.Attempts); number++ {
		if o.ID.Reference(number) == reference {
			return number
		}
	}
	return 0
}

func (hint Hint) trackedIn(attempts Attempts) *TrackedTransaction {
	return attempts[hint.Attempt-1].find(hint.Report.ID)
}

// confirmedBy reports whether believing the notice would change nothing.
func (hint Hint) confirmedBy(attempts Attempts) bool {
	tracked := hint.trackedIn(attempts)
	report := hint.Report
	report.Handle = "" // it only helps a read find the transaction
	return tracked != nil && tracked.merged(report) == *tracked
}

// concernsMoney reports whether, if the notice is true, money has moved in a
// way that is not yet recorded.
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

// expireHints stops waiting for the status to catch up with old callbacks.
func (o *Operation) expireHints(now time.Time) {
	for _, hint := range o.Hints {
		limit := hint.At.Add(hintLimit)
		reviewed := slices.ContainsFunc(o.Reviews, func(r Review) bool {
			return r.Reason == CallbackUnconfirmed && r.Operator != "" && !r.ClosedAt.Before(limit)
		})
		if !reviewed && !now.Before(limit) && hint.concernsMoney(o.Attempts) {
			o.flag(CallbackUnconfirmed, now)
		}
	}
	// A notice leaves only after a read has worked, however long we or the gateway were down.
	o.Hints = slices.DeleteFunc(o.Hints, func(n Hint) bool { return !o.LastGoodReadAt.Before(n.At.Add(hintLimit)) })
}
