package operation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// ReadRequest is one round of questions to the gateway, with what was known when it began.
type ReadRequest struct {
	Questions      []Question
	startedAt      time.Time
	readsRequested int
	revision       int
	// search is set when the questions look for a lost record.
	search bool
}

// Question asks about one attempt.
type Question struct {
	Attempt int
	Account string
	// Reference is the payment's for a capture or cancel, which has no transaction of its own.
	Reference string
	// SentAt is when the attempt may first have reached the gateway. It is zero if it has not.
	SentAt time.Time
	// KnownIDs and Claimed are transaction IDs from the gateway and from callbacks.
	KnownIDs  []string
	HintedIDs []string
	Handles   []string
	// LaterCallInDoubt says that a move may still land.
	LaterCallInDoubt bool
	// Close lists pending transactions to close before the read.
	Close []string
	sends int
}

// Finding answers one Question.
type Finding struct {
	// Closed holds the replies to the closes that worked.
	Closed []Transaction
	Found  []Transaction
	// ReadError says why the read failed; Found is then empty.
	ReadError string
	// NoStatusCall names a gateway that has no status call. Found is then empty.
	NoStatusCall string
}

// PrepareRead says what to ask the gateway now.
func (o *Operation) PrepareRead(now time.Time) ReadRequest {
	read := o.prepareRead(now, false)
	if o.searching() {
		read.Questions, read.search = restoreSearch{o}.searchQuestions(now), true
	}
	return read
}

// PrepareAuditRead is Probe for a record that may have lost a permit, so it also asks
// about attempts that show no send. It closes nothing: that is the workflow's job.
func (o *Operation) PrepareAuditRead(now time.Time) ReadRequest {
	read := o.prepareRead(now, true)
	for i := range read.Questions {
		read.Questions[i].Close = nil
	}
	return read
}

func (o *Operation) prepareRead(now time.Time, unsent bool) ReadRequest {
	read := ReadRequest{startedAt: now, readsRequested: o.ReadsRequested, revision: o.Subject().Revision}
	if o.Kind.Amends() && o.Target.ID == "" {
		return read // a cancel that needed no gateway
	}
	for i := range o.Attempts {
		if question := o.question(i+1, now); unsent || anyReached(o.Attempts[i].Sends) || len(question.KnownIDs)+len(question.HintedIDs) > 0 {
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
	if o.Kind.Amends() {
		question.Reference, question.KnownIDs, question.Handles = o.Target.Reference, []string{o.Target.ID}, include(nil, o.Target.Handle)
		return question
	}
	for _, tracked := range attempt.Transactions {
		question.KnownIDs, question.Handles = include(question.KnownIDs, tracked.ID), include(question.Handles, tracked.Handle)
		if at, ok := (schedule{o}).closeDue(TransactionRef{number, tracked.ID}, &tracked, now); ok && !at.After(now) {
			question.Close = append(question.Close, tracked.ID)
		}
	}
	for _, hint := range o.Hints {
		if hint.Attempt != number {
			continue
		}
		question.Handles = include(question.Handles, hint.Report.Handle)
		if attempt.find(hint.Report.ID) == nil {
			question.HintedIDs = include(question.HintedIDs, hint.Report.ID)
		}
	}
	return question
}

func include(ids []string, id string) []string {
	if id == "" || slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}

// RecordRead stores the findings of a probe, one for each of its questions.
func (o *Operation) RecordRead(read ReadRequest, findings []Finding, now time.Time) {
	overtaken, sure := o.Subject().Revision != read.revision, ReadResultOf(findings) != ReadFailed
	if read.search {
		restoreSearch{o}.recordSearch(read, findings, overtaken, now)
	} else {
		for i, question := range read.Questions {
			o.recordFinding(read, question, findings[i], overtaken, now)
		}
	}
	o.LastReadAt = later(o.LastReadAt, read.startedAt)
	o.ReadsDone = max(o.ReadsDone, read.readsRequested)
	if overtaken {
		o.ReadsRequested++
	} else if sure {
		o.LastGoodReadAt = later(o.LastGoodReadAt, read.startedAt)
		o.Hints = slices.DeleteFunc(o.Hints, func(h Hint) bool { return h.confirmedBy(o.Attempts) })
	}
	o.Journal.Changed = true
	o.Advance(now)
}

func (o *Operation) recordFinding(read ReadRequest, question Question, finding Finding, overtaken bool, now time.Time) {
	attempt, reference := &o.Attempts[question.Attempt-1], question.Reference
	undisturbed := question.sends == len(attempt.AllSends())
	if len(question.Close) > 0 {
		o.Closes++
		o.LastCloseAt = read.startedAt
		o.note(read.startedAt, "close", fmt.Sprintf("%s: asked the gateway to close %s", reference, strings.Join(question.Close, ", ")))
	}
	o.note(now, "read", reference+": "+finding.describe(len(attempt.Transactions) > 0))
	if !undisturbed && len(attempt.LaterCalls) > 0 {
		finding.Closed = nil // it may rest on our making no move, and one has been made since
	}
	for _, report := range slices.Concat(finding.Closed, finding.Found) {
		o.learn(question.Attempt, report, overtaken, now)
	}
	switch {
	case finding.ReadError != "" || len(attempt.Transactions) > 0:
		attempt.NotFound = NotFoundStreak{}
	case undisturbed && !read.startedAt.Before(attempt.lastEnd()):
		attempt.NotFound.extend(read.startedAt, finding.NoStatusCall != "")
	}
}

// ReadResult says how a probe went.
type ReadResult int

// The readings.
const (
	// ReadFailed: some question got no answer.
	ReadFailed ReadResult = iota
	// ReadWorked: the gateway answered every question.
	ReadWorked
	// NotAsked: nothing failed, but the gateway has no status call, or nothing was sent that it could know of.
	NotAsked
)

// ReadResultOf sums up the findings of one probe.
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

// DescribeNoStatusCall is all that can be said of a provider with no status call.
func DescribeNoStatusCall(provider string, heardBefore bool) string {
	name := strings.ToUpper(provider[:1]) + provider[1:]
	if provider == "paypal" {
		name = "PayPal"
	}
	words := name + " cannot be asked, and has sent nothing"
	if heardBefore {
		return words + " new"
	}
	return words
}

func (f Finding) describe(heardBefore bool) string {
	switch {
	case f.ReadError != "":
		return "the read failed: " + f.ReadError
	case f.NoStatusCall != "":
		return DescribeNoStatusCall(f.NoStatusCall, heardBefore)
	case len(f.Found) == 0:
		return "not found"
	}
	parts := make([]string, len(f.Found))
	for i, transaction := range f.Found {
		parts[i] = fmt.Sprintf("transaction %s is %s", transaction.ID, transaction.Status)
	}
	return strings.Join(parts, "; ")
}
