package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

// restored returns a repeat of a lost key, which two accounts could have taken.
func restored(t *testing.T, remembered Status, rules Rules) *record {
	return restoredWith(t, remembered, rules, Route{Account: "second", Rules: rules})
}

func restoredWith(t *testing.T, remembered Status, rules Rules, others ...Route) *record {
	r := accept(t, VirtualAccount, rules)
	loss := Loss{Since: start.Add(-time.Hour), Status: remembered, Routes: others}
	r.commit(func() { r.RecordLoss(loss, r.now) })
	r.is(Uncertain, "")
	return r
}

func (r *record) search(find func(Question) Finding) {
	r.follow(time.Minute, func() { r.finish(r.PrepareRead(r.now), find) })
}

func nothing(Question) Finding { return Finding{} }

func TestALostOperationIsFoundAtAnyAccountUnderAnyReference(t *testing.T) {
	for _, account := range []string{"account", "second"} {
		for attempt := 1; attempt <= 4; attempt++ {
			r := restored(t, Succeeded, keyed)
			r.noPermit()
			r.search(func(q Question) Finding {
				if q.Account == account && q.Reference == r.ID.Reference(attempt) {
					return Finding{Found: []Transaction{txn("a", Succeeded)}}
				}
				return Finding{}
			})
			r.is(Succeeded, "")
			assert.Equal(t, account, r.MainRoute().Account)
			assert.Equal(t, attempt, r.Main.Attempt)
		}
	}
}

func TestAClosedCodeDoesNotEndTheSearchForALostPayment(t *testing.T) {
	closed := finding(1, txn("a", Canceled))
	for _, remembered := range []Status{Uncertain, Pending, Succeeded} {
		r := restored(t, remembered, unpayableUntilShown)
		r.finish(r.PrepareRead(r.now), closed) // the status of the code that replaced it is lagging
		r.is(Uncertain, "")
		r.search(func(q Question) Finding {
			return Finding{Found: append(closed(q).Found, finding(2, txn("b", Succeeded))(q).Found...)}
		})
		r.is(Succeeded, "")
	}

	unpaid := restored(t, Pending, unpayableUntilShown)
	unpaid.search(closed)
	unpaid.is(Canceled, "")
}

func TestALostPaymentThatWasPaidNeverEndsUnpaidByItself(t *testing.T) {
	for _, found := range []Status{Pending, Canceled, Expired, Failed} {
		r := restored(t, Succeeded, unpayableUntilShown)
		r.search(finding(1, txn("a", found)))
		r.is(Uncertain, RecordLost)
		require.NoError(t, r.resolve(Failed))
	}
}

func TestALostOperationWaitsWhileOneAccountCannotBeRead(t *testing.T) {
	for _, silence := range []Finding{{ReadError: "timeout"}, {NoStatusCall: "adyen"}} {
		r := restoredWith(t, Processing, unpayableUntilShown, Route{Account: "second", Rules: authorizesFirst})
		r.search(func(q Question) Finding {
			if q.Account == "second" {
				return silence
			}
			return Finding{}
		})
		r.noPermit()
		_, err := r.tryStart(Cancel, money.Money{}, stateProtected)
		require.Error(t, err, "its code may have been shown")
		r.wait(time.Hour)
		assert.Equal(t, Uncertain, r.Status)
		assert.True(t, r.Reviews.AnyOpen())
		require.NoError(t, r.resolve(Failed))
	}
}

func TestALostOperationThatNoAccountHasGoesByTemporalsMemory(t *testing.T) {
	for _, unpaid := range []Status{Failed, Canceled, Expired} {
		r := restored(t, unpaid, keyed)
		r.search(nothing)
		r.is(unpaid, "")
	}
	for _, remembered := range []Status{Pending, Authorized, Succeeded, Reversed} {
		r := restored(t, remembered, keyed)
		r.search(nothing)
		r.noPermit()
		r.is(Uncertain, RecordLost)
	}
}

func TestALostOperationWithNoAnswerIsResentOnlyWhereThatCannotPayTwice(t *testing.T) {
	for _, r := range []*record{restoredWith(t, Uncertain, keyed), restored(t, Uncertain, stepped)} {
		r.search(nothing)
		r.permit()
	}

	keyForgotten := restoredWith(t, Uncertain, keyOnly)
	keyForgotten.search(nothing)
	keyForgotten.noPermit()

	mayHaveFailedOver := restored(t, Uncertain, longKeyed)
	mayHaveFailedOver.search(nothing)
	mayHaveFailedOver.noPermit()
	mayHaveFailedOver.is(Uncertain, RecordLost)
}

func TestALostPaymentWhoseLaterCallMayHaveBeenMadeIsNeverGivenUp(t *testing.T) {
	rules := Rules{KeyWindow: 6 * time.Hour, StateRejectsRepeat: true, UnpayableUntilShown: true, DefaultExpiry: time.Hour}
	unasked := func(Question) Finding { return Finding{NoStatusCall: "paypal"} }

	r := restoredWith(t, Uncertain, rules)
	for r.now.Before(start.Add(time.Hour)) {
		r.search(unasked)
		if permit, granted := r.tryPermit(); granted {
			r.reply(permit, lost)
		}
		_, err := r.tryStart(Cancel, money.Money{}, stateProtected)
		require.ErrorContains(t, err, "may be paid already")
	}
	r.is(Uncertain, Unresolved)
	assert.Len(t, r.Attempts, 1)

	elsewhere := restored(t, Uncertain, rules)
	elsewhere.search(unasked)
	elsewhere.is(Uncertain, RecordLost)

	rules.KeyWindow = time.Hour
	keyForgotten := restoredWith(t, Uncertain, rules)
	keyForgotten.search(unasked)
	keyForgotten.noPermit()
}

func TestALostOperationThatTwoAccountsPaidGoesToReview(t *testing.T) {
	r := restored(t, Succeeded, keyed)
	r.finish(r.PrepareRead(r.now), func(q Question) Finding { return finding(1, txn(q.Account, Succeeded))(q) })
	r.is(Succeeded, SecondTransaction)
}

func TestASenderWhosePermitWasRestoredAwayStartsASearch(t *testing.T) {
	r := accept(t, Card, unprotected)
	r.reply(Permit{Attempt: 2, Send: 1}, lost)
	r.is(Uncertain, "")
	r.search(nothing)
	r.noPermit()
}

func TestARestoredOperationThatHadReachedItsGatewayIsLookedForOnlyThere(t *testing.T) {
	r := accept(t, Card, longKeyed)
	r.send(lost)
	for range 2 {
		r.commit(func() {
			r.RecordLoss(Loss{Since: start, Routes: []Route{{Account: "second", Rules: longKeyed}}}, r.now)
		})
	}
	r.search(func(q Question) Finding {
		assert.Equal(t, "account", q.Account)
		return Finding{}
	})
	r.permit()
}

func TestALostPaymentThatWasCanceledIsNeverCompleted(t *testing.T) {
	r := restoredWith(t, Canceled, stepped)
	r.finish(r.PrepareRead(r.now), finding(1, needing("a", "capture")))
	r.noPermit()
	assert.Equal(t, []string{"a"}, r.closing())
	r.read(txn("a", Canceled))
	r.is(Canceled, "")
}

func TestARestoredPendingPaymentThatWasCanceledIsNeverCompleted(t *testing.T) {
	r := accept(t, Card, stepped)
	r.send(answer(payable("a")))
	r.read(staged(1, needing("a", "capture")))
	require.True(t, r.NeedsLaterCall())
	r.commit(func() { r.RecordLoss(Loss{Since: start, Status: Canceled}, r.now) })
	r.noPermit()
	assert.Equal(t, []string{"a"}, r.closing())
	r.read(txn("a", Expired))
	r.is(Canceled, "")
}

func TestAnUnsentOperationEndsAsTemporalRemembers(t *testing.T) {
	for _, unpaid := range []Status{Failed, Canceled, Expired} {
		r := accept(t, Card, keyed)
		r.commit(func() { r.RecordEnding(unpaid, r.now) })
		r.noPermit()
		r.is(unpaid, "")
	}
}

func TestACancelThatTookEffectFromTemporalsRecordStillSucceedsOnce(t *testing.T) {
	r := accept(t, Card, keyed)
	r.commit(func() { r.RecordEnding(Canceled, r.now) })
	r.noPermit()
	r.is(Canceled, "")
	assert.Equal(t, Succeeded, r.start(Cancel, all, stateProtected).Status)
	assert.Equal(t, []string{"payment.canceled"}, r.events)
	_, err := r.tryStart(Cancel, all, stateProtected)
	require.ErrorContains(t, err, "is canceled already")
}

// A second runner can read the record of an end before the first has committed that end.
func TestARememberedFailureKeepsTheCauseThatTheRecordShows(t *testing.T) {
	blocked, overdue := accept(t, Card, keyed), accept(t, Card, keyed)
	blocked.setOrderHolder(OrderHolder{ID: NewID(Charge, "tenant", "other")})
	overdue.now = start.Add(day)
	for r, want := range map[*record]FailureCode{blocked: OrderConflict, overdue: NotAttempted} {
		r.commit(func() { r.RecordEnding(Failed, r.now) })
		r.noPermit()
		assert.Equal(t, want, r.Failure.Code)
	}
}

// The record of an end is false if its commit lost a race to the send.
func TestARememberedEndStopsAResendButDoesNotEndASendInDoubt(t *testing.T) {
	r := accept(t, Card, longKeyed)
	r.send(lost)
	r.commit(func() { r.RecordEnding(Canceled, r.now) })
	r.search(nothing)
	r.noPermit()
	r.is(Uncertain, "")
	r.read(txn("a", Succeeded))
	r.is(Succeeded, "")
}

func TestARememberedEndYieldsOnlyToARememberedPayment(t *testing.T) {
	for seen, want := range map[Status]Status{Uncertain: Canceled, Pending: Canceled, Succeeded: Uncertain} {
		endingFirst, endingLast := accept(t, VirtualAccount, keyed), restoredWith(t, seen, keyed)
		endingFirst.commit(func() {
			endingFirst.RecordEnding(Canceled, start)
			endingFirst.RecordLoss(Loss{Since: start, Status: seen}, start)
		})
		endingLast.commit(func() { endingLast.RecordEnding(Canceled, start) })
		for _, r := range []*record{endingFirst, endingLast} {
			r.search(nothing)
			assert.Equal(t, want, r.Status, seen)
		}
	}
}

func TestOnlySomeUnpaidEndingsHaveNoGatewayRecord(t *testing.T) {
	closedByUs := txn("a", Expired)
	closedByUs.NoGatewayRecord = true
	reply := func(reply Reply) func(*record) {
		return func(r *record) {
			permit := r.permit()
			r.RecordReply(permit, reply, r.now)
		}
	}
	for name, c := range map[string]struct {
		end      func(*record)
		untraced bool
	}{
		"declined":                       {reply(answer(denied("a"))), false},
		"refused":                        {reply(Reply{Outcome: Refused, Code: GatewayRefused}), false},
		"expired at the gateway":         {reply(answer(txn("a", Expired))), false},
		"closed by making no later call": {reply(answer(closedByUs)), true},
		"never sent":                     {func(r *record) { r.Advance(r.now.Add(day)) }, true},
		"decided by an operator": {func(r *record) {
			r.send(lost)
			require.NoError(t, r.Resolve(decided(Failed, r.Version), r.now))
		}, true},
	} {
		r := accept(t, Card, unprotected)
		c.end(r)
		require.True(t, r.Status.Unpaid(), name)
		assert.Equal(t, c.untraced, r.EndsWithoutGatewayRecord(), name)
	}
}

func TestALostPaymentsLaterCallIsInDoubtUntilItHasBeenRead(t *testing.T) {
	rules := stepped
	rules.StateRejectsRepeat = true
	r := restoredWith(t, Processing, rules)
	r.finish(r.PrepareRead(r.now), finding(1, needing("a", "capture")))
	_, err := r.tryStart(Cancel, money.Money{}, rules)
	require.ErrorContains(t, err, "may be paid already")
	r.wait(time.Second)
	r.read(needing("a", "capture"))
	assert.Equal(t, LaterCall("capture"), r.permit().LaterCall)
}

func TestAReplayedFirstReplyIsNoGroundForALostPaymentsLaterCall(t *testing.T) {
	rules := stepped
	rules.StateRejectsRepeat, rules.KeyWindow = true, day
	r := restoredWith(t, Processing, rules)
	for r.Next(r.now).Action != DoSend {
		r.now = r.Next(r.now).At
		r.finish(r.PrepareRead(r.now), nothing)
	}
	r.now = r.Next(r.now).At
	permit := r.permit()
	r.wait(time.Second)
	r.reply(permit, answer(needing("a", "capture")))
	assert.Equal(t, DoRead, r.Next(r.now).Action)
	r.wait(time.Second)
	r.noPermit()
}

func TestALostRefundThatCannotBeReadRecoversItsReceiptByItsKey(t *testing.T) {
	for remembered, resent := range map[Status]bool{Pending: true, Succeeded: false} {
		r := paymentAs(t, txn("a", Succeeded))
		c := r.start(Refund, all, longKeyed)
		c.commit(func(now time.Time) { c.RecordLoss(Loss{Since: start, Status: remembered}, now) })
		for range 3 {
			r.wait(5 * time.Second)
			c.commit(func(now time.Time) { c.RecordRead(c.PrepareRead(now), []Finding{{NoStatusCall: "adyen"}}, now) })
		}
		_, granted := c.tryPermit()
		assert.Equal(t, resent, granted, remembered)
		assert.Equal(t, resent, !c.Reviews.AnyOpen(), remembered)
	}
}

func TestARestoredOperationWhoseSendHadNotReportedIsLookedForAtEveryAccount(t *testing.T) {
	r := accept(t, Card, keyed)
	r.permit()
	r.wait(time.Minute)
	r.commit(func() { r.RecordLoss(Loss{Since: start, Routes: []Route{{Account: "second", Rules: keyed}}}, r.now) })
	r.finish(r.PrepareRead(r.now), func(q Question) Finding {
		if q.Account == "second" && q.Attempt == 2 {
			return Finding{Found: []Transaction{txn("a", Succeeded)}}
		}
		return Finding{}
	})
	r.is(Succeeded, "")
	assert.Equal(t, "second", r.MainRoute().Account)
}

func TestALostPaymentWhoseCodeCannotBeRecoveredGetsNoSecondCode(t *testing.T) {
	r := restoredWith(t, Pending, unpayableUntilShown)
	r.finish(r.PrepareRead(r.now), finding(1, txn("a", Pending)))
	assert.Equal(t, []string{"a"}, r.closing())
	r.read(txn("a", Expired))
	r.is(Expired, "")
	assert.Len(t, r.Attempts, 1)
}
