package operation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// ReadRequest lists the questions of one read, and remembers the operation's state when the read began.
type ReadRequest struct {
	Questions      []Question
	startedAt      time.Time
	readsRequested int
	revision       int
	permits        int
	// search is set when the read is part of a search after a restore.
	search bool
}

// Question asks a gateway account about one attempt.
type Question struct {
	Attempt int
	Account string
	// For a capture or cancel, Reference is the payment's reference, because only the payment has a transaction.
	Reference string
	// SentAt is the time of the first send that may have reached the gateway, or zero if there is no such send.
	SentAt time.Time
	// KnownIDs are the IDs of tracked transactions. HintedIDs are the IDs that only hints have named.
	KnownIDs  []string
	HintedIDs []string
	Handles   []string
	// Page is the attempt's hosted page, if that is known. It is not one of KnownIDs.
	Page Page
	// LaterCallInDoubt means that a later call may still take effect. PayPal's adapter must then not report the order as closed.
	LaterCallInDoubt bool
	// WantReturns asks for the refunds and disputes of a payment too.
	WantReturns bool
	// Close lists pending transactions to close before the read.
	Close []string
	sends int
}

// Finding is the result of one Question.
type Finding struct {
	// Closed lists the replies to the close requests that worked.
	Closed []Transaction
	Found  []Transaction
	// ReadError says why the read failed; Found is then empty.
	ReadError string
	// RateLimited means that the read failed because the gateway asks for fewer calls.
	RateLimited bool
	// NoStatusCall is the provider's name if it could not be asked: Adyen, or PayPal without the order's ID. Found is then empty.
	NoStatusCall string
	// NamedByCallbacks has the IDs of the transactions that stored callbacks name. See Operation.SearchesForTries.
	NamedByCallbacks []string
}

// PrepareRead says what to ask the gateway now.
func (o *Operation) PrepareRead(now time.Time) ReadRequest {
	read := o.prepareRead(now, false)
	if o.searchingAfterRestore() {
		read.Questions, read.search = restoreSearch{o}.searchQuestions(now), true
	}
	return read
}

// PrepareAuditRead is like PrepareRead, but also asks about attempts that show no send, because a restore may have lost a permit.
// It closes nothing, because only the workflow closes transactions.
func (o *Operation) PrepareAuditRead(now time.Time) ReadRequest {
	read := o.prepareRead(now, true)
	for i := range read.Questions {
		read.Questions[i].Close, read.Questions[i].WantReturns = nil, o.Kind == Charge
	}
	return read
}

func (o *Operation) prepareRead(now time.Time, includeUnsent bool) ReadRequest {
	read := ReadRequest{startedAt: now, readsRequested: o.ReadsRequested, revision: o.Subject().Revision, permits: o.Attempts.Permits()}
	if o.Kind.Amends() && o.Target.ID == "" {
		return read // This cancel needed no gateway call.
	}
	for i := range o.Attempts {
		if question := o.question(i+1, now); includeUnsent || anyMayHaveReached(o.Attempts[i].Sends) || len(question.KnownIDs)+len(question.HintedIDs) > 0 {
			read.Questions = append(read.Questions, question)
		}
	}
	return read
}

func (o *Operation) question(number int, now time.Time) Question {
	attempt := &o.Attempts[number-1]
	question := Question{
		Attempt: number, Account: attempt.Account, Reference: o.ID.Reference(number),
		SentAt: attempt.FirstReached(), LaterCallInDoubt: anyInDoubt(attempt.LaterCalls), sends: len(attempt.AllSends()),
	}
	switch {
	case o.Target.Page:
		// A hosted payment ends only when its tries are closed and read too, so its cancel asks the payment's own question.
		own := question
		question = o.Payment.question(o.Target.Attempt, now)
		question.Attempt, question.SentAt, question.sends = own.Attempt, own.SentAt, own.sends
		return question
	case o.Kind.Amends():
		question.Reference, question.KnownIDs, question.Handles = o.Target.Reference, []string{o.Target.ID}, appendUnique(nil, o.Target.Handle)
		return question
	}
	// The read that finds a payment paid is the usual one, so it does not spend requests on refunds.
	question.WantReturns = o.Kind == Charge && (!o.PaidAt.IsZero() || slices.ContainsFunc(o.Hints, Hint.aboutReturn))
	for _, tracked := range attempt.Transactions {
		if tracked.Page {
			question.Page = Page{ID: tracked.ID, ExpiresAt: tracked.ExpiresAt}
		} else if !o.skipsRead(attempt, &tracked) {
			question.KnownIDs, question.Handles = appendUnique(question.KnownIDs, tracked.ID), appendUnique(question.Handles, tracked.Handle)
		}
		if at, ok := (schedule{o}).closeDue(TransactionRef{number, tracked.ID}, &tracked, now); ok && !at.After(now) {
			question.Close = append(question.Close, tracked.ID)
		}
	}
	for _, hint := range o.Hints {
		if hint.Attempt != number {
			continue
		}
		question.Handles = appendUnique(question.Handles, hint.Report.Handle)
		if attempt.find(hint.Report.ID) == nil {
			question.HintedIDs = appendUnique(question.HintedIDs, hint.Report.ID)
		}
	}
	return question
}

func appendUnique(ids []string, id string) []string {
	if id == "" || slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}

// RecordRead stores the findings of a read. There must be one finding for each question, in the same order.
func (o *Operation) RecordRead(read ReadRequest, findings []Finding, now time.Time) {
	maybeStale, noneFailed := o.Subject().Revision != read.revision, ReadResultOf(findings) != ReadFailed
	if o.Attempts.Permits() > read.permits {
		read.startedAt = o.Current().beforeLastSend(read.startedAt)
	}
	if read.search {
		restoreSearch{o}.recordSearch(read, findings, maybeStale, now)
	} else {
		for i, question := range read.Questions {
			o.recordFinding(read, question, findings[i], maybeStale, now)
		}
	}
	o.Subject().notePageClosed(read.startedAt) // A question closes and reads its page before it reads the tries.
	o.LastReadAt = later(o.LastReadAt, read.startedAt)
	o.ReadsDone = max(o.ReadsDone, read.readsRequested)
	if maybeStale {
		o.ReadsRequested++
	} else if noneFailed && !o.missesLateCheck(read, findings) && !o.Subject().lagsBehindClosedPage(read, findings) {
		o.dropHintsAfterGoodRead(read.startedAt)
		o.LastGoodReadAt = later(o.LastGoodReadAt, read.startedAt)
		if o.Target.Page {
			o.Payment.LastGoodReadAt, o.Payment.Journal.Changed = later(o.Payment.LastGoodReadAt, read.startedAt), true
		}
	}
	o.Journal.Changed = true
	o.Advance(now)
}

// missesLateCheck reports whether a read of an ended operation must be repeated. The gateway has found nothing although it has a
// transaction, so its status lags, and may also hide a send that arrived late. The repeats end after one more lateCheckPeriod.
func (o *Operation) missesLateCheck(read ReadRequest, findings []Finding) bool {
	if o.Status.Open() || read.search || !read.startedAt.Before(o.StatusChangedAt.Add(2*lateCheckPeriod)) {
		return false
	}
	for i, question := range read.Questions {
		if findings[i].lacksKnown(question) && o.Attempts[question.Attempt-1].mayHaveUnseenResult() {
			return true
		}
	}
	return false
}

// lacksKnown reports whether the gateway has said "not found" about transactions that it has reported before.
func (f Finding) lacksKnown(question Question) bool {
	return len(question.KnownIDs) > 0 && len(f.Found) == 0 && f.NoStatusCall == ""
}

func (o *Operation) recordFinding(read ReadRequest, question Question, finding Finding, maybeStale bool, now time.Time) {
	attempt, reference := &o.Attempts[question.Attempt-1], question.Reference
	noNewSend := question.sends == len(attempt.AllSends())
	if len(question.Close) > 0 {
		o.Closes++
		o.LastCloseAt = read.startedAt
		o.note(read.startedAt, "close", fmt.Sprintf("%s: asked the gateway to close %s", reference, strings.Join(question.Close, ", ")))
	}
	o.note(now, "read", reference+": "+finding.describe(len(attempt.Transactions) > 0))
	if !noNewSend && len(attempt.LaterCalls) > 0 {
		finding.Closed = nil // PayPal's close only means that Sekali will not capture, but a later call was sent during this read.
	}
	for _, report := range slices.Concat(finding.Closed, finding.Found) {
		o.recordReport(question.Attempt, report, maybeStale, now)
	}
	switch {
	case finding.ReadError != "" || len(attempt.Transactions) > 0:
		attempt.NotFound = NotFoundStreak{}
	case noNewSend && !read.startedAt.Before(attempt.lastEnd()):
		attempt.NotFound.extend(read.startedAt, finding.NoStatusCall != "")
	}
}

// ReadResult says whether a read as a whole worked.
type ReadResult int

const (
	// ReadFailed means that at least one question failed.
	ReadFailed ReadResult = iota
	ReadWorked
	// NotAsked means that nothing failed, but the gateway has no status call or there was no question to ask.
	NotAsked
)

func ReadResultOf(findings []Finding) ReadResult {
	switch {
	case slices.ContainsFunc(findings, func(f Finding) bool { return f.ReadError != "" }):
		return ReadFailed
	case len(findings) == 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.NoStatusCall != "" }):
		return NotAsked
	default:
		return ReadWorked
	}
}

// DescribeNoStatusCall returns the text that operators see for a read when the gateway could not be asked.
func DescribeNoStatusCall(provider string, hasTransaction bool) string {
	name := strings.ToUpper(provider[:1]) + provider[1:]
	if provider == "paypal" {
		name = "PayPal"
	}
	words := name + " cannot be asked, and has sent nothing"
	if hasTransaction {
		return words + " new"
	}
	return words
}

func (f Finding) describe(hasTransaction bool) string {
	switch {
	case f.ReadError != "":
		return "the read failed: " + f.ReadError
	case f.NoStatusCall != "":
		return DescribeNoStatusCall(f.NoStatusCall, hasTransaction)
	case len(f.Found) == 0:
		return "not found"
	}
	parts := make([]string, len(f.Found))
	for i, transaction := range f.Found {
		parts[i] = fmt.Sprintf("transaction %s is %s", transaction.ID, transaction.Status)
	}
	return strings.Join(parts, "; ")
}
