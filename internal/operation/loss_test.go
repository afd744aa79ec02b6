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
	r.follow(time.Minute, func() { r.finish(r.Probe(r.now), find) })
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
			assert.Equal(t, account, r.PaidThrough().Account)
			assert.Equal(t, attempt, r.Main.Attempt)
		}
	}
}

func TestALostOperationWaitsWhileOneAccountCannotBeRead(t *testing.T) {
	for _, silence := range []Finding{{Trouble: "timeout"}, {Unasked: "adyen"}} {
		r := restoredWith(t, Processing, inert, Route{Account: "second", Rules: holding})
		r.search(func(q Question) Finding {
			if q.Account == "second" {
				return silence
			}
			return Finding{}
		})
		r.noPermit()
		_, err := r.tryStart(Cancel, money.Money{}, guarded)
		require.Error(t, err, "its code may have been shown")
		r.wait(time.Hour)
		assert.Equal(t, Uncertain, r.Status)
		assert.True(t, r.Review().Needed())
		require.NoError(t, r.resolve(Failed))
	}
}

func TestALostOperationThatNoAccountHasGoesByTemporalsMemory(t *testing.T) {
	for _, unpaid := range []Status{Failed, Canceled, Expired} {
		r := restored(t, unpaid, keyed)
		r.search(nothing)
		r.is(unpaid, "")
	}
	for _, answered := range []Status{Pending, Authorized, Succeeded, Reversed} {
		r := restored(t, answered, keyed)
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

func TestALostOperationThatTwoAccountsPaidGoesToReview(t *testing.T) {
	r := restored(t, Succeeded, keyed)
	r.finish(r.Probe(r.now), func(q Question) Finding { return finding(1, txn(q.Account, Succeeded))(q) })
	r.is(Succeeded, SecondTransaction)
}

func TestASenderWhosePermitWasRestoredAwayHoldsTheOperation(t *testing.T) {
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
	r.finish(r.Probe(r.now), finding(1, needing("a", "capture")))
	r.noPermit()
	assert.Equal(t, []string{"a"}, r.closing())
	r.read(txn("a", Canceled))
	r.is(Canceled, "")
}
