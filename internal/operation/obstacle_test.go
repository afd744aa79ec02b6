package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

var paidRival = OrderHolder{ID: "pay_rival", Paid: true}

func TestNothingIsSentOnceAnotherPaymentHoldsTheOrder(t *testing.T) {
	t.Run("a first send", func(t *testing.T) {
		r := accept(t, Card, keyed)
		r.send(notSent)
		r.setOrderHolder(paidRival)
		r.wait(time.Minute)
		r.noPermit()
		r.is(Failed, "")
		assert.Equal(t, OrderConflict, r.Failure.Code)
	})
	t.Run("a resend", func(t *testing.T) {
		r := accept(t, Card, keyed)
		r.send(lost)
		r.wait(time.Minute)
		r.read()
		r.setOrderHolder(paidRival)
		r.noPermit()
		r.is(Uncertain, "")
	})
	t.Run("a later call", func(t *testing.T) {
		r := accept(t, Card, stepped)
		r.send(answer(needing("a", "confirm")))
		r.setOrderHolder(paidRival)
		r.noPermit()
		assert.Equal(t, []string{"a"}, r.closing())
	})
	t.Run("a capture", func(t *testing.T) {
		r := paymentAs(t, txn("a", Authorized))
		capture := r.start(Capture, price, stateProtected)
		r.setOrderHolder(paidRival)
		_, granted := capture.tryPermit()
		assert.False(t, granted)
		assert.Equal(t, OrderConflict, capture.Failure.Code)
		_, err := r.tryStart(Capture, price, stateProtected)
		assert.ErrorContains(t, err, "pay_rival holds this order")
	})
}

func TestWhatRefusesARefundAlsoStopsOneThatIsUnsent(t *testing.T) {
	for name, happen := range map[string]func(*record){
		"a dispute":                       func(r *record) { r.read(chargedBack("a")) },
		"a dispute that is not confirmed": func(r *record) { r.hintCallback(1, chargedBack("a")) },
		"a dispute of another ID":         func(r *record) { r.signedCallback(Transaction{ID: "other", Disputed: true}) },
		"a capture that failed later": func(r *record) {
			r.signedCallback(Transaction{ID: "a", Status: Succeeded, Amount: price, GatewayUnsure: true})
		},
		"a reversal": func(r *record) { r.read(txn("a", Reversed)) },
		"a reversal that is not confirmed": func(r *record) {
			r.hintCallback(1, txn("a", Reversed))
			r.wait(time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := paymentAs(t, txn("a", Succeeded))
			refund := r.start(Refund, rupiah(100), keyOnly)
			refund.send(notSent)
			happen(r)
			r.wait(time.Minute)
			_, granted := refund.tryPermit()
			assert.False(t, granted)
			assert.Equal(t, Failed, refund.Status)
			_, err := r.tryStart(Refund, rupiah(100), keyOnly)
			assert.Error(t, err)
		})
	}
}

func TestAnUnsentRefundStopsWhenItsPaymentIsContradicted(t *testing.T) {
	r := accept(t, Card, unprotected)
	r.send(lost)
	require.NoError(t, r.resolve(Succeeded))
	refund := r.start(Refund, price, keyOnly)
	r.read(denied("a"))
	r.is(Succeeded, Contradicted)
	_, granted := refund.tryPermit()
	assert.False(t, granted)
	assert.Equal(t, PaymentInReview, refund.Failure.Code)
}

func TestAnUnsentRefundStopsWhenAFailedOneSucceedsAfterAll(t *testing.T) {
	r := paymentAs(t, txn("a", Succeeded))
	first := r.start(Refund, price, unprotected)
	first.send(lost)
	require.NoError(t, first.resolve(Failed))
	second := r.start(Refund, price, keyOnly)
	first.read(txn("r", Succeeded))
	_, granted := second.tryPermit()
	assert.False(t, granted)
	assert.Equal(t, Failed, second.Status)
	assert.Equal(t, price.Minor, r.Reserved)
}

func TestOnlyTheFirstSuccessPaysTheOrder(t *testing.T) {
	first := paymentAs(t, txn("a", Succeeded))
	first.read(txn("a", Succeeded), txn("b", Succeeded))
	assert.Equal(t, 1, first.ordersPaid)

	late := paymentAs(t, txn("a", Expired))
	late.setOrderHolder(OrderHolder{ID: "pay_unpaid"})
	late.read(txn("a", Succeeded))
	assert.Equal(t, 1, late.ordersPaid, "its rival is not paid")

	second := paymentAs(t, payable("a"))
	second.setOrderHolder(paidRival)
	second.read(txn("a", Succeeded))
	assert.Zero(t, second.ordersPaid)
	assert.Equal(t, Flag{Reason: DuplicatePayment, Related: paidRival.ID}, second.Reviews.MostSerious())

	decided := accept(t, Card, unprotected)
	decided.send(lost)
	require.NoError(t, decided.resolve(Succeeded))
	decided.read(costing(short, txn("a", Succeeded)))
	require.NoError(t, decided.resolve(Succeeded))
	assert.Equal(t, 1, decided.ordersPaid, "it was in doubt between two successes, and never reversed")
}

func TestAPaymentIsSupersededOnceAndOnlyWhileItCanBeCanceled(t *testing.T) {
	r := paymentAs(t, payable("a"))
	r.setOrderHolder(OrderHolder{ID: "pay_in_doubt"})
	assert.False(t, r.Superseded())
	r.setOrderHolder(paidRival)
	assert.True(t, r.Superseded())
	r.commit(func() { r.NoteSupersededCancel(r.now) })
	assert.False(t, r.Superseded())

	doubtful := accept(t, Card, keyed)
	doubtful.send(lost)
	doubtful.setOrderHolder(paidRival)
	assert.False(t, doubtful.Superseded())
}

func TestOnlyARefundThatTheGatewayFailedOpensTheWayToAPayout(t *testing.T) {
	r := paymentAs(t, txn("a", Succeeded))
	doubtful := r.start(Refund, price, unprotected)
	doubtful.send(lost)
	require.NoError(t, doubtful.resolve(Failed))
	assert.False(t, r.RefundRefused, "only an operator said so")
	r.start(Refund, price, keyOnly).send(refused)
	assert.True(t, r.RefundRefused)
	r.start(Refund, price, keyOnly).send(Reply{Outcome: Refused, Code: PaymentEnded})
	assert.False(t, r.RefundRefused, "the money has gone back another way")
}

func TestARefundThatAnOperatorFailedIsReadForAsLongAsTheGatewayProcessesIt(t *testing.T) {
	r := paymentAs(t, txn("a", Succeeded))
	refund := r.start(Refund, price, keyOnly)
	refund.send(lost)
	require.NoError(t, refund.resolve(Failed))
	for r.now.Before(start.Add(10 * day)) {
		step := refund.Next(r.now)
		require.Equal(t, DoRead, step.Action)
		r.wait(step.At.Sub(r.now))
		refund.read(txn("r", Pending))
	}
	refund.read(txn("r", Succeeded))
	assert.Equal(t, LateSuccess, refund.Reviews.MostSerious().Reason)
	assert.Equal(t, DoNothing, refund.Next(r.now).Action)
}

func TestAFailedRefundThatALaggingReadShowedAsPaidCanBeCorrected(t *testing.T) {
	r := paymentAs(t, txn("a", Succeeded))
	refund := r.start(Refund, price, keyOnly)
	refund.send(answer(denied("r")))
	refund.read(txn("r", Succeeded))
	require.Error(t, refund.resolve(Reversed))

	refund.read(denied("r"))
	assert.Equal(t, []Reason{GatewayDoubt, LateSuccess}, refund.Reviews.OpenReasons())
	assert.Equal(t, price.Minor, r.Reserved, "its amount stays reserved until a person decides")
	require.NoError(t, refund.resolve(Reversed))
	assert.Zero(t, r.Reserved)
}
