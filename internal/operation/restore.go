package operation

import (
	"cmp"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Loss is what is still known about an operation after a restore has lost its row, or may have removed a permit from the row.
type Loss struct {
	// Since is when the operation was first accepted. It is zero if only the operation's ending is known to be lost.
	Since time.Time `json:"since"`
	// Status is the last status that Temporal remembers, if any.
	Status Status `json:"status,omitempty"`
	// Routes lists the accounts that the operation could have used. It is cleared when the search is over.
	Routes []Route `json:"routes,omitempty"`
}

// RecordLoss assumes that the operation was sent under any reference, to its current account or to any account in loss.Routes.
// Nothing more is sent until all those accounts have been read.
func (o *Operation) RecordLoss(loss Loss, now time.Time) {
	if !o.AnsweredAt.IsZero() {
		// Only later calls remain, and the gateway stops duplicates of those. But the gateway may have no record of an ending.
		o.RecordEnding(loss.Status, now)
		return
	}
	attempt := o.Current()
	if slices.ContainsFunc(o.Attempts, rulesOutFailover) {
		loss.Routes = o.Loss.Routes // The operation cannot have used another account. An earlier search still continues.
	}
	others := slices.DeleteFunc(slices.Clone(loss.Routes), func(r Route) bool { return r.Account == attempt.Account })
	if loss.Status == "" || o.Loss.Status.Unpaid() && loss.Status.Open() {
		loss.Status = o.Loss.Status
	}
	loss.Since = earlier(loss.Since, orElse(o.Loss.Since, loss.Since))
	loss.Routes = append([]Route{attempt.Route}, others...)
	if o.Kind.Amends() {
		loss.Routes = nil // A capture or cancel needs no search, because it only reads its payment's status.
	}
	o.Loss, o.FallbackRoutes = loss, nil
	attempt.Sends, attempt.NotFound = append(attempt.Sends, o.lostSend(now)), NotFoundStreak{}
	o.note(now, "attempt", "it ran before a restore of the database, so every account that it could have used is read first")
	o.Advance(now)
}

// NeedsEndingCheck reports whether an unpaid ending that a restore has lost would change what the operation does next.
func (o *Operation) NeedsEndingCheck() bool {
	endingKnown := o.Loss.Status != "" && !o.Loss.Status.Open()
	return !endingKnown && !o.Kind.Amends() && (o.AnsweredAt.IsZero() || o.NeedsLaterCall())
}

// RecordEnding stops all further sends, because Temporal remembers that the operation was about to end unpaid. Either a restore
// lost that ending, or its commit failed. So the ending proves nothing about a send that is in doubt.
func (o *Operation) RecordEnding(status Status, now time.Time) {
	if status.Unpaid() && o.NeedsEndingCheck() {
		o.Loss.Status = status
		o.note(now, "attempt", "Temporal knows that it was about to end as "+string(status)+", and the database does not, so nothing more is sent")
	}
}

func (l Loss) rememberedEnding() (Status, Failure) {
	if l.Status == Failed {
		return Failed, Failure{Code: GatewayRefused, Message: "Temporal knows that it had failed, and the database has lost the cause."}
	}
	return l.Status, Failure{}
}

// rulesOutFailover reports whether the attempt is known to have reached its gateway. A send with no recorded reply does not count,
// because that send may have failed to connect, and Sekali may then have tried the next account.
func rulesOutFailover(a Attempt) bool {
	return len(a.Transactions) > 0 || slices.ContainsFunc(a.Sends, func(s Send) bool { return s.Outcome != InFlight && s.mayHaveReached() && !s.AccountRefused })
}

// LastActivityAt returns the latest time at which the operation was accepted, took a permit or recorded a reply.
func (o *Operation) LastActivityAt() time.Time {
	last := o.CreatedAt
	for _, attempt := range o.Attempts {
		for _, send := range attempt.AllSends() {
			last = later(last, later(send.At, send.RepliedAt))
		}
	}
	return last
}

// lateSendAfter is how late a first send must be before Sekali reads the status first.
const lateSendAfter = 5 * time.Second

// QuestionsBeforeLateSend asks about the references that a late first send may have used already. Sekali cannot detect a restore
// from a disk snapshot, and Temporal does not know about an activity that took its permit and never reported.
func (o *Operation) QuestionsBeforeLateSend(now time.Time) []Question {
	if o.Kind.Amends() || o.Attempts.countReached() > 0 || now.Before(o.retryAt(o.Current().Sends, o.CreatedAt).Add(lateSendAfter)) {
		return nil
	}
	var questions []Question
	for i, route := range append([]Route{o.Current().Route}, o.FallbackRoutes...) {
		number := len(o.Attempts) + i
		questions = append(questions, Question{Attempt: number, Account: route.Account, Reference: o.ID.Reference(number)})
	}
	return questions
}

// EndsAsNeverSent reports whether the uncommitted change ends the operation unpaid only because the row shows no send that reached
// a gateway, or no code that was shown. After a restore, the row may be wrong about that.
func (o *Operation) EndsAsNeverSent() bool {
	return o.Journal.StoreAnswer && !o.Outside && o.Status.Unpaid() && (!anyMayHaveReached(o.Current().Sends) || o.EndsWithoutGatewayRecord())
}

// EndsWithoutGatewayRecord reports whether the uncommitted change is an unpaid ending that only Sekali knows about, such as the
// cancel of a PayPal order. If a restore lost that ending, no gateway would stop the operation from being paid.
func (o *Operation) EndsWithoutGatewayRecord() bool {
	if !o.Journal.StatusChanged || !o.Status.Unpaid() || o.Kind.Amends() {
		return false
	}
	if main := o.main(); main != nil {
		return main.NoGatewayRecord || main.Status.Open()
	}
	_, refused := lastRefusal(o.Current().Sends)
	return !refused
}

// lostSend stands for all the sends whose permits were lost. It has the earliest possible time, since the key's window starts then.
func (o *Operation) lostSend(now time.Time) Send {
	return Send{At: o.Loss.Since, Deadline: now, RepliedAt: now, Outcome: Unknown, Detail: "a restore lost the record of what was sent"}
}

// assumeLostLaterCall records the next later call as in doubt, because the restore may have lost that call's permit too.
func (o *Operation) assumeLostLaterCall(now time.Time) {
	if o.Loss.Since.IsZero() || !o.AnsweredAt.IsZero() || !o.NeedsLaterCall() {
		return
	}
	attempt, lost := o.Current(), o.lostSend(now)
	if lost.LaterCall = o.needingLaterCall().NeedsCall; !anyMayHaveReached(attempt.laterCallSends(lost.LaterCall)) {
		attempt.LaterCalls, o.Journal.Changed = append(attempt.LaterCalls, lost), true
	}
}

// lostRefundDoubt is how long after a restore a lost refund can be recovered. Adyen honours a refund's key for that long.
const lostRefundDoubt = 7 * 24 * time.Hour

// mayBeLostRefund reports whether a report that hides its reference may be about a refund whose record a restore has lost.
func (o *Operation) mayBeLostRefund(report UnmatchedRefund, restoredAt time.Time) bool {
	// A payment that the restore has lost too has a new row. Such a row has a Loss, or no permit yet.
	olderThanRestore := o.CreatedAt.Before(restoredAt) || !o.Loss.Since.IsZero() || o.Attempts.Permits() == 0
	return report.HidesReference && olderThanRestore && report.HeardAt.Before(restoredAt.Add(lostRefundDoubt))
}

// AssumeLostRefund prepares a refused refund for another try, because a restore has lost its key. The gateway may have reported this
// very refund already, and that report must not count against it. requested is zero if the client asked for all that is left.
func (o *Operation) AssumeLostRefund(requested money.Money) {
	o.Amount, o.Journal.KeyWasLost = requested, true
	if reports := o.Payment.UnmatchedRefunds; len(reports) == 1 && o.refundable().Minor == 0 {
		o.Amount = cmp.Or(requested, reports[0].Amount)
	}
}
