package operation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// RecordReply stores the result of a send, however late it comes.
func (o *Operation) RecordReply(permit Permit, reply Reply, now time.Time) {
	send := o.sendOf(permit)
	if send == nil {
		o.Journal.Changed = true // the next version keeps a stalled commit of the permit from landing later
		if reply.Outcome != NotSent {
			o.RecordLoss(Loss{Since: o.CreatedAt, Routes: o.Spare}, now) // the permit had committed
		}
		return
	}
	if send.Outcome != InFlight {
		return
	}
	send.Outcome, send.RepliedAt, send.OfAccount = reply.Outcome, now, reply.OfAccount
	send.Code, send.ReadFirst, send.Detail, send.Receipt = reply.Code, reply.ReadFirst, reply.Detail, reply.Receipt
	if reply.Outcome == Answered && reply.Transaction.ID != "" {
		o.learn(permit.Attempt, reply.Transaction, true, now) // a reply may be old, or a replay
		o.forgetOvertakers()
	}
	o.noteRefusedMove()
	o.Journal.Changed = true
	o.Advance(now)
}

// Believe takes a callback whose signature covers what it says, and reports whether it was news.
func (o *Operation) Believe(reference string, report Transaction, now time.Time) bool {
	attempt, revision, asked := o.attemptNumber(reference), o.Revision, o.Asked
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
	return o.Revision != revision || o.Asked != asked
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
func (o *Operation) learn(number int, news Transaction, maybeOld bool, now time.Time) {
	if o.Kind.Amends() {
		o.Payment.learn(o.Target.Attempt, news, maybeOld, now)
		return
	}
	attempt := &o.Attempts[number-1]
	o.noteRejection(news.Rejected)
	if news.Unnamed && len(attempt.Transactions) > 0 && attempt.find(news.ID) == nil {
		return // it has its name by now, and the report is stale
	}
	o.name(number, news)
	news = o.uncaptured(attempt, news)
	news.Deciding = news.Deciding || news.Status == Pending && o.Kind != Charge
	switch known := attempt.find(news.ID); {
	case known == nil:
	case known.Status == Succeeded:
		news.Undoes = news.Undoes && !maybeOld
		if news.Status == Succeeded && news.Amount == o.Amount && o.wrongAmount(known) {
			// One report can lack what explains a fee. The review stays raised.
			known.Amount = news.Amount
			o.revise()
		}
	case known.Status == Reversed && known.Doubted && news.Status == Succeeded && !news.Doubted && o.lastDecision().Outcome == Reversed:
		// It may be an echo, or the gateway may have tried again after the operator gave up on it.
		o.raise(Review{Reason: GatewayDoubt, About: digest(news.ID, "after its reversal")}, now)
	case maybeOld && known.Undoes && known.Status.Unpaid() && news.Status == Succeeded:
		o.await(newNotice(number, news, now))
		return
	}
	if attempt.learn(news, now) {
		o.revise()
	}
}

func (o *Operation) revise() {
	o.Revision++
	o.Journal.Changed = true
}

// Probe is one round of questions to the gateway, with what was known when it began.
type Probe struct {
	Questions []Question
	startedAt time.Time
	asked     int
	revision  int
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
	// Known and Claimed are transaction IDs from the gateway and from callbacks.
	Known   []string
	Claimed []string
	Handles []string
	// Unsettled says that a move may still land.
	Unsettled bool
	// Close lists pending transactions to close before the read.
	Close []string
	sends int
}

// Finding answers one Question.
type Finding struct {
	// Closed holds the replies to the closes that worked.
	Closed []Transaction
	Found  []Transaction
	// Trouble says why the read failed; Found is then empty.
	Trouble string
	// Unasked names a gateway that has no status call. Found is then empty.
	Unasked string
}

// Probe says what to ask the gateway now.
func (o *Operation) Probe(now time.Time) Probe {
	probe := o.probe(now, false)
	if o.searching() {
		probe.Questions, probe.search = o.searchQuestions(now), true
	}
	return probe
}

// Audit is Probe for a record that may have lost a permit, so it also asks
// about attempts that show no send. It closes nothing: that is the workflow's job.
func (o *Operation) Audit(now time.Time) Probe {
	probe := o.probe(now, true)
	for i := range probe.Questions {
		probe.Questions[i].Close = nil
	}
	return probe
}

func (o *Operation) probe(now time.Time, unsent bool) Probe {
	probe := Probe{startedAt: now, asked: o.Asked, revision: o.Subject().Revision}
	if o.Kind.Amends() && o.Target.ID == "" {
		return probe // a cancel that needed no gateway
	}
	for i := range o.Attempts {
		if question := o.question(i+1, now); unsent || reached(o.Attempts[i].Sends) || len(question.Known)+len(question.Claimed) > 0 {
			probe.Questions = append(probe.Questions, question)
		}
	}
	return probe
}

func (o *Operation) question(number int, now time.Time) Question {
	attempt := &o.Attempts[number-1]
	question := Question{
		Attempt: number, Account: attempt.Account, Reference: o.ID.Reference(number),
		SentAt: attempt.FirstReached(), Unsettled: doubtful(attempt.Moves), sends: len(attempt.Calls()),
	}
	if o.Kind.Amends() {
		question.Reference, question.Known, question.Handles = o.Target.Reference, []string{o.Target.ID}, include(nil, o.Target.Handle)
		return question
	}
	for _, known := range attempt.Transactions {
		question.Known, question.Handles = include(question.Known, known.ID), include(question.Handles, known.Handle)
		if at, ok := o.closeDue(TransactionRef{number, known.ID}, &known, now); ok && !at.After(now) {
			question.Close = append(question.Close, known.ID)
		}
	}
	for _, notice := range o.Notices {
		if notice.Attempt != number {
			continue
		}
		question.Handles = include(question.Handles, notice.Claim.Handle)
		if attempt.find(notice.Claim.ID) == nil {
			question.Claimed = include(question.Claimed, notice.Claim.ID)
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
func (o *Operation) RecordRead(probe Probe, findings []Finding, now time.Time) {
	overtaken, sure := o.Subject().Revision != probe.revision, ReadingOf(findings) != ReadFailed
	if probe.search {
		o.recordSearch(probe, findings, overtaken, now)
	} else {
		for i, question := range probe.Questions {
			o.recordFinding(probe, question, findings[i], overtaken, now)
		}
	}
	o.ReadAt = later(o.ReadAt, probe.startedAt)
	o.Served = max(o.Served, probe.asked)
	if overtaken {
		o.Asked++
	} else if sure {
		o.SureAt = later(o.SureAt, probe.startedAt)
		o.Notices = slices.DeleteFunc(o.Notices, o.confirmed)
	}
	o.Journal.Changed = true
	o.Advance(now)
}

func (o *Operation) recordFinding(probe Probe, question Question, finding Finding, overtaken bool, now time.Time) {
	attempt, reference := &o.Attempts[question.Attempt-1], question.Reference
	undisturbed := question.sends == len(attempt.Calls())
	if len(question.Close) > 0 {
		o.Closes++
		o.CloseAt = probe.startedAt
		o.note(probe.startedAt, "close", fmt.Sprintf("%s: asked the gateway to close %s", reference, strings.Join(question.Close, ", ")))
	}
	o.note(now, "read", reference+": "+finding.describe(len(attempt.Transactions) > 0))
	if !undisturbed && len(attempt.Moves) > 0 {
		finding.Closed = nil // it may rest on our making no move, and one has been made since
	}
	for _, news := range slices.Concat(finding.Closed, finding.Found) {
		o.learn(question.Attempt, news, overtaken, now)
	}
	switch {
	case finding.Trouble != "" || len(attempt.Transactions) > 0:
		attempt.Absent = Absence{}
	case undisturbed && !probe.startedAt.Before(attempt.lastEnd()):
		attempt.Absent.extend(probe.startedAt, finding.Unasked != "")
	}
}

// Reading says how a probe went.
type Reading int

// The readings.
const (
	// ReadFailed: some question got no answer.
	ReadFailed Reading = iota
	// ReadWorked: the gateway answered every question.
	ReadWorked
	// NotAsked: nothing failed, but the gateway has no status call, or nothing was sent that it could know of.
	NotAsked
)

// ReadingOf sums up the findings of one probe.
func ReadingOf(findings []Finding) Reading {
	switch {
	case slices.ContainsFunc(findings, func(f Finding) bool { return f.Trouble != "" }):
		return ReadFailed
	case len(findings) == 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Unasked != "" }):
		return NotAsked
	default:
		return ReadWorked
	}
}

// Silence is all that can be said of a provider with no status call.
func Silence(provider string, heardBefore bool) string {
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
	case f.Trouble != "":
		return "the read failed: " + f.Trouble
	case f.Unasked != "":
		return Silence(f.Unasked, heardBefore)
	case len(f.Found) == 0:
		return "not found"
	}
	parts := make([]string, len(f.Found))
	for i, transaction := range f.Found {
		parts[i] = fmt.Sprintf("transaction %s is %s", transaction.ID, transaction.Status)
	}
	return strings.Join(parts, "; ")
}
