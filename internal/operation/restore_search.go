package operation

import (
	"slices"
	"time"
)

// searching reports whether it is still being looked for. That goes on after an unpaid end, until a transaction turns up.
func (o *Operation) searching() bool {
	turnedUp := o.Status.Definite() && slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return len(a.Transactions) > 0 })
	return len(o.Loss.Routes) > 0 && o.main() == nil && !turnedUp
}

// restoreSearch looks for an operation at its gateways, after a restore has lost a part of its record.
type restoreSearch struct{ *Operation }

// searchQuestions asks each account about each reference. After the attempts on record,
// the other accounts may have been tried in any order, and a charge may have started over at the last.
func (o restoreSearch) searchQuestions(now time.Time) []Question {
	references := len(o.Attempts) + len(o.Loss.Routes) - 1
	if o.Kind == Charge {
		references += maxAttempts - 1
	}
	var questions []Question
	for _, route := range o.Loss.Routes {
		for number := 1; number <= references; number++ {
			question := Question{Attempt: number, Reference: o.ID.Reference(number)}
			if number <= len(o.Attempts) {
				question = o.question(number, now)
			}
			if question.Account != route.Account {
				question.KnownIDs = nil
			}
			question.Account, question.SentAt, question.Close = route.Account, o.Loss.Since, nil
			questions = append(questions, question)
		}
	}
	return questions
}

// recordSearch follows the first account that has a transaction. An operation
// that has reached one gateway never tries another.
func (o restoreSearch) recordSearch(read ReadRequest, findings []Finding, overtaken bool, now time.Time) {
	hit := slices.IndexFunc(findings, func(f Finding) bool { return len(f.Found) > 0 })
	// The accounts may have changed since the probe began.
	route := slices.IndexFunc(o.Loss.Routes, func(r Route) bool { return hit >= 0 && r.Account == read.Questions[hit].Account })
	adopt := route >= 0 && o.searching()
	for i, question := range read.Questions {
		adopt = adopt && (question.Account != read.Questions[hit].Account || findings[i].ReadError == "")
	}
	for i, question := range read.Questions {
		found := findings[i].Found
		o.note(now, "read", question.Reference+" at "+question.Account+": "+findings[i].describe(false))
		switch {
		case !adopt || len(found) == 0:
		case question.Account == read.Questions[hit].Account:
			o.reopenAttempt(question.Attempt, o.Loss.Routes[route], now)
			for _, transaction := range found {
				o.learn(question.Attempt, transaction, overtaken, now)
			}
		case slices.ContainsFunc(found, func(t Transaction) bool { return t.Status.HoldsOrder() && !o.Attempts.HasTransaction(t.ID) }):
			o.flag(SecondTransaction, now)
		}
	}
	switch result := ReadResultOf(findings); {
	case adopt:
		o.recordFoundSearch(read.startedAt, now)
	case result == ReadFailed || hit >= 0:
		o.Current().NotFound = NotFoundStreak{}
	case o.searching() && !o.Status.Definite():
		o.recordEmptySearch(read.startedAt, result == NotAsked, now)
	}
}

// reopenAttempt gives the operation the attempt under which a search found a transaction.
func (o restoreSearch) reopenAttempt(number int, route Route, now time.Time) {
	for len(o.Attempts) < number {
		o.Attempts = append(o.Attempts, Attempt{Route: route})
	}
	attempt := &o.Attempts[number-1]
	attempt.Route = route
	if attempt.FirstReached().IsZero() {
		attempt.Sends = append(attempt.Sends, o.lostSend(now))
	}
}

// recordFoundSearch takes a search that has found a transaction. A charge's unpaid transaction
// may have been replaced by one that the gateway does not show yet, so that search may have to go on.
func (o restoreSearch) recordFoundSearch(readAt, now time.Time) {
	var foundPaid, foundOpen bool
	for _, tracked := range o.Attempts.transactions() {
		foundPaid = foundPaid || tracked.Status.moneyMoved()
		foundOpen = foundOpen || tracked.Status.Open()
	}
	absent := &o.Current().NotFound
	absent.extend(readAt, false)
	nothingToWaitFor := o.Kind != Charge || o.Status.Definite() || foundPaid
	rememberedAsPaid := o.Loss.Status.moneyMoved()
	switch {
	case nothingToWaitFor, !rememberedAsPaid && (foundOpen || absent.quiet()):
		*absent = NotFoundStreak{}
		o.endSearch()
	case absent.quiet():
		o.flag(RecordLost, now)
	}
}

// recordEmptySearch goes by Temporal's memory once no account has shown anything for the quiet period.
func (o restoreSearch) recordEmptySearch(readAt time.Time, unasked bool, now time.Time) {
	absent := &o.Current().NotFound
	absent.extend(readAt, unasked)
	// A key at one account does not stop a request that is still on its way to another.
	elsewhere := len(o.Loss.Routes) > 1 && slices.ContainsFunc(o.Loss.Routes, func(r Route) bool { return !r.Rules.UnpayableUntilShown || r.Rules.paidByLaterCall() })
	switch remembered := o.Loss.Status; {
	case !absent.quiet():
	case remembered.Unpaid():
		// The merchant was told so, and may have moved the money under another key since.
		status, failure := o.Loss.rememberedEnd()
		o.become(status, failure, now)
	case remembered == Pending && unasked && o.Kind == Refund && !elsewhere:
		o.endSearch() // It has one reference, so a resend under its key gets the lost receipt.
	case remembered != "" && remembered.Definite(), elsewhere:
		o.flag(RecordLost, now)
	default:
		o.endSearch() // it is now like any other send with no reply
	}
}

// endSearch lets the operation go on. If it is paid by our move, that move may have taken the money
// before the restore. An attempt that was not found is then never given up, and is resent only under a live key.
func (o restoreSearch) endSearch() {
	o.Loss.Routes = nil
	if attempt := o.Current(); len(attempt.Transactions) == 0 && attempt.Rules.paidByLaterCall() {
		attempt.Rules.UnpayableUntilShown, attempt.Rules.StateRejectsRepeat = false, false
	}
}
