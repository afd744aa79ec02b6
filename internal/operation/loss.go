package operation

import (
	"slices"
	"time"
)

// Loss is what is still known of an operation whose record a restore has lost,
// or may have set back to before a permit.
type Loss struct {
	// Since is when the operation was first accepted. It is zero if only its end is known to be lost.
	Since time.Time `json:"since"`
	// Status is the last that Temporal knows of. It is empty if that is not known.
	Status Status `json:"status,omitempty"`
	// Routes lists the accounts that it could have used, until the search of them is over.
	Routes []Route `json:"routes,omitempty"`
}

// RecordLoss assumes that the operation was sent, under any reference, to its own
// account or to one of the loss's routes. Nothing is sent until all have been read.
func (o *Operation) RecordLoss(loss Loss, now time.Time) {
	if !o.AnsweredAt.IsZero() {
		// Only moves are left. The gateway refuses a repeat of those, but it knows nothing of an untraced end.
		o.RecordEnding(loss.Status, now)
		return
	}
	attempt := o.Current()
	if slices.ContainsFunc(o.Attempts, rulesOutFailover) {
		loss.Routes = o.Loss.Routes // It tries no new account from then on, but an earlier search goes on.
	}
	others := slices.DeleteFunc(slices.Clone(loss.Routes), func(r Route) bool { return r.Account == attempt.Account })
	if loss.Status == "" || o.Loss.Status.Unpaid() && loss.Status.Open() {
		loss.Status = o.Loss.Status
	}
	loss.Since = earlier(loss.Since, orElse(o.Loss.Since, loss.Since))
	loss.Routes = append([]Route{attempt.Route}, others...)
	if o.Kind.Amends() {
		loss.Routes = nil // its payment's status is the only thing to read
	}
	o.Loss, o.Spare = loss, nil
	attempt.Sends, attempt.Absent = append(attempt.Sends, o.lostSend(now)), Absence{}
	o.note(now, "attempt", "it ran before a restore of the database, so every account that it could have used is read first")
	o.Advance(now)
}

// MayHaveEnded reports whether a lost unpaid end would change what the operation does next.
func (o *Operation) MayHaveEnded() bool {
	known := o.Loss.Status != "" && !o.Loss.Status.Open()
	return !known && !o.Kind.Amends() && (o.AnsweredAt.IsZero() || o.AwaitsMove())
}

// RecordEnding stops all further sends of an operation that was about to end unpaid.
// Either a restore lost that end, or its commit failed. So it says nothing about a send that is in doubt.
func (o *Operation) RecordEnding(status Status, now time.Time) {
	if status.Unpaid() && o.MayHaveEnded() {
		o.Loss.Status = status
		o.note(now, "attempt", "Temporal knows that it was about to end as "+string(status)+", and the database does not, so nothing more is sent")
	}
}

// rememberedEnd is the unpaid end that Temporal knows of.
func (l Loss) rememberedEnd() (Status, Failure) {
	if l.Status == Failed {
		return Failed, Failure{Code: GatewayRefused, Message: "It had failed before the database was restored, and its cause was lost."}
	}
	return l.Status, Failure{}
}

// rulesOutFailover reports whether the attempt is known to have reached its gateway. A send
// with no reply on record does not count: it may have failed to connect, and the next account may have been tried.
func rulesOutFailover(a Attempt) bool {
	return len(a.Transactions) > 0 || slices.ContainsFunc(a.Sends, func(s Send) bool { return s.Outcome != InFlight && s.reached() && !s.OfAccount })
}

// LastCall is the latest time at which it was accepted, took a permit or recorded a reply.
func (o *Operation) LastCall() time.Time {
	last := o.CreatedAt
	for _, attempt := range o.Attempts {
		for _, send := range attempt.Calls() {
			last = later(last, later(send.At, send.RepliedAt))
		}
	}
	return last
}

// lateAfter is how overdue a first send must be before the gateway is asked about it.
const lateAfter = 5 * time.Second

// BeforeLateSend lists the references that an overdue first send may have used
// already. A database cannot tell that it was restored from a disk snapshot, and
// Temporal does not know of an activity that took its permit and never reported.
func (o *Operation) BeforeLateSend(now time.Time) []Question {
	if o.Kind.Amends() || o.attemptsReached() > 0 || now.Before(o.retryAt(o.Current().Sends, o.CreatedAt).Add(lateAfter)) {
		return nil
	}
	var questions []Question
	for i, route := range append([]Route{o.Current().Route}, o.Spare...) {
		number := len(o.Attempts) + i
		questions = append(questions, Question{Attempt: number, Account: route.Account, Reference: o.ID.Reference(number)})
	}
	return questions
}

// EndsByRecord reports whether the change that is about to commit ends it unpaid because
// of what its record lacks: no request has reached a gateway, or no code has been shown.
func (o *Operation) EndsByRecord() bool {
	return o.Journal.Answered && o.Status.Unpaid() && (!reached(o.Current().Sends) || o.EndsUntraced())
}

// EndsUntraced reports whether the change that is about to commit ends it unpaid on
// our word alone. If a restore lost that, no gateway would keep it from being paid.
func (o *Operation) EndsUntraced() bool {
	if !o.Journal.Moved || !o.Status.Unpaid() || o.Kind.Amends() {
		return false
	}
	if main := o.main(); main != nil {
		return main.Untraced || main.Status.Open()
	}
	_, refused := refusal(o.Current().Sends)
	return !refused
}

// lostSend stands for every send whose permit was lost. A gateway's key counts from the earliest.
func (o *Operation) lostSend(now time.Time) Send {
	return Send{At: o.Loss.Since, Deadline: now, RepliedAt: now, Outcome: Unknown, Detail: "a restore lost the record of what was sent"}
}

// assumeLostMove puts the awaited move in doubt too, since its permit may have been lost with the rest.
func (o *Operation) assumeLostMove(now time.Time) {
	if o.Loss.Since.IsZero() || !o.AnsweredAt.IsZero() || !o.AwaitsMove() {
		return
	}
	attempt, lost := o.Current(), o.lostSend(now)
	if lost.Move = o.awaiting().Needs; !reached(attempt.tries(lost.Move)) {
		attempt.Moves, o.Journal.Changed = append(attempt.Moves, lost), true
	}
}

// searching reports whether it is still being looked for. That goes on after an unpaid end, until a transaction turns up.
func (o *Operation) searching() bool {
	turnedUp := o.Status.Answered() && slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return len(a.Transactions) > 0 })
	return len(o.Loss.Routes) > 0 && o.main() == nil && !turnedUp
}

// searchQuestions asks each account about each reference. The accounts may have
// been tried in any order, and a charge may have started over at the last.
func (o *Operation) searchQuestions(now time.Time) []Question {
	references := len(o.Loss.Routes)
	if o.Kind == Charge {
		references += maxAttempts - 1
	}
	var questions []Question
	for _, route := range o.Loss.Routes {
		for number := 1; number <= max(references, len(o.Attempts)); number++ {
			question := Question{Attempt: number, Reference: o.ID.Reference(number)}
			if number <= len(o.Attempts) {
				question = o.question(number, now)
			}
			if question.Account != route.Account {
				question.Known = nil
			}
			question.Account, question.SentAt, question.Close = route.Account, o.Loss.Since, nil
			questions = append(questions, question)
		}
	}
	return questions
}

// recordSearch follows the first account that has a transaction. An operation
// that has reached one gateway never tries another, so that ends the search.
func (o *Operation) recordSearch(probe Probe, findings []Finding, overtaken bool, now time.Time) {
	hit := slices.IndexFunc(findings, func(f Finding) bool { return len(f.Found) > 0 })
	// The accounts may have changed since the probe began.
	route := slices.IndexFunc(o.Loss.Routes, func(r Route) bool { return hit >= 0 && r.Account == probe.Questions[hit].Account })
	adopt := route >= 0 && o.searching()
	for i, question := range probe.Questions {
		adopt = adopt && (question.Account != probe.Questions[hit].Account || findings[i].Trouble == "")
	}
	for i, question := range probe.Questions {
		found := findings[i].Found
		o.note(now, "read", question.Reference+" at "+question.Account+": "+findings[i].describe(false))
		switch {
		case !adopt || len(found) == 0:
		case question.Account == probe.Questions[hit].Account:
			o.reopenAttempt(question.Attempt, o.Loss.Routes[route], now)
			for _, transaction := range found {
				o.learn(question.Attempt, transaction, overtaken, now)
			}
		case slices.ContainsFunc(found, func(t Transaction) bool { return t.Status.HoldsOrder() && !o.Knows(t.ID) }):
			o.flag(SecondTransaction, now)
		}
	}
	switch reading := ReadingOf(findings); {
	case adopt:
		o.Loss.Routes = nil
	case reading == ReadFailed || hit >= 0:
		o.Current().Absent = Absence{}
	case o.searching() && !o.Status.Answered():
		o.recordEmptySearch(probe.startedAt, reading == NotAsked, now)
	}
}

// reopenAttempt gives the operation the attempt under which a search found a transaction.
func (o *Operation) reopenAttempt(number int, route Route, now time.Time) {
	for len(o.Attempts) < number {
		o.Attempts = append(o.Attempts, Attempt{Route: route})
	}
	attempt := &o.Attempts[number-1]
	attempt.Route, attempt.Absent = route, Absence{}
	if attempt.FirstReached().IsZero() {
		attempt.Sends = append(attempt.Sends, o.lostSend(now))
	}
}

// recordEmptySearch goes by Temporal's memory once no account has shown anything for the quiet period.
func (o *Operation) recordEmptySearch(readAt time.Time, unasked bool, now time.Time) {
	absent := &o.Current().Absent
	absent.extend(readAt, unasked)
	// A key at one account does not stop a request that is still on its way to another.
	elsewhere := len(o.Loss.Routes) > 1 && slices.ContainsFunc(o.Loss.Routes, func(r Route) bool { return !r.Rules.Inert })
	switch remembered := o.Loss.Status; {
	case !absent.quiet():
	case remembered.Unpaid():
		// The merchant was told so, and may have moved the money under another key since.
		status, failure := o.Loss.rememberedEnd()
		o.become(status, failure, now)
	case remembered == Pending && unasked && o.Kind == Refund && !elsewhere:
		o.Loss.Routes = nil // It has one reference, so a resend under its key gets the lost receipt.
	case remembered != "" && remembered.Answered(), elsewhere:
		o.flag(RecordLost, now)
	default:
		o.Loss.Routes = nil // it is now like any other send with no reply
	}
}
