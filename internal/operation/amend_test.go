package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

var all money.Money

func TestAPartialCaptureBoundsTheRefunds(t *testing.T) {
	r := paymentAs(t, txn("t1", Authorized))
	capture := r.start(Capture, short, stateProtected)
	_, err := r.tryStart(Cancel, all, stateProtected)
	require.ErrorContains(t, err, "has a capture under way")
	capture.send(answer(costing(short, txn("t1", Succeeded))))
	r.is(Succeeded, "")
	require.Equal(t, Succeeded, capture.Status)

	_, err = r.tryStart(Refund, price, longKeyed)
	require.ErrorContains(t, err, "left to refund")
	require.Equal(t, short, r.start(Refund, all, longKeyed).Amount)
}

func TestASuccessWithNoAmountIsNotTakenForACapture(t *testing.T) {
	paymentAs(t, costing(money.Money{}, txn("t1", Succeeded))).is(Uncertain, AmountMismatch)
}

func TestACaptureThatFailsOrIsLostLeavesTheAuthorization(t *testing.T) {
	for want, reply := range map[Status]Reply{Failed: refused, Uncertain: lost} {
		r := paymentAs(t, txn("t1", Authorized))
		capture := r.start(Capture, all, stateProtected)
		capture.send(reply)
		require.Equal(t, want, capture.Status)
		r.is(Authorized, "")
	}
}

func TestARepeatedRejectionDoesNotHideALaterOne(t *testing.T) {
	r := paymentAs(t, txn("t1", Authorized))
	for _, id := range []string{"first", "second"} {
		capture := r.start(Capture, all, longKeyed)
		capture.send(receipt(id))
		require.True(t, r.signedCallback(Transaction{ID: "t1", RejectedReceipt: id}))
		require.False(t, r.signedCallback(Transaction{ID: "t1", RejectedReceipt: "first"}))
		capture.advance()
		require.Equal(t, GatewayRefused, capture.Failure.Code)
		r.is(Authorized, "")
	}
}

func TestACancelIsNotSentOnceThePayerHasPaidAnyAmount(t *testing.T) {
	for _, amount := range []money.Money{price, short} {
		r := paymentAs(t, payable("t1"))
		cancel := r.start(Cancel, all, stateProtected)
		r.read(costing(amount, txn("t1", Succeeded)))
		_, granted := cancel.tryPermit()
		require.False(t, granted)
	}
}

func TestCancelOfACodeThatWasNeverShownNeedsNoGateway(t *testing.T) {
	r := accept(t, VirtualAccount, unpayableUntilShown)
	r.send(lost)
	cancel := r.start(Cancel, all, stateProtected)
	r.is(Canceled, "")
	require.Equal(t, Succeeded, cancel.Status)
	require.Empty(t, cancel.PrepareRead(r.now).Questions, "it has no transaction to ask about")

	r.read(payable("t1"))
	require.Zero(t, r.NextAction())
	require.Equal(t, []string{"t1"}, r.closing())
}

func TestCancelIsRefusedWhileMoneyMayHaveMoved(t *testing.T) {
	debit := accept(t, Card, keyed)
	debit.send(lost)
	confirming := accept(t, Card, stepped)
	confirming.send(answer(needing("t1", "confirm")))
	confirming.send(lost)
	for _, r := range []*record{debit, confirming} {
		_, err := r.tryStart(Cancel, all, stateProtected)
		require.ErrorContains(t, err, "may be paid already")
	}
}

func TestARefundIsUndoneWhicheverCallbackComesFirst(t *testing.T) {
	for _, order := range [][]Status{{Succeeded, Reversed}, {Reversed, Succeeded}} {
		r := paymentAs(t, txn("t1", Succeeded))
		refund := r.start(Refund, all, longKeyed)
		permit, _ := refund.tryPermit()
		r.hearRefunds(unreferenced(txn("r1", order[0])))
		refund.reply(permit, answer(txn("r1", Pending)))
		require.Equal(t, order[0], refund.Status)
		refund.signedCallback(txn("r1", order[1]))
		require.Equal(t, Reversed, refund.Status)
		require.Zero(t, r.Reserved)
		require.Empty(t, r.UnmatchedRefunds)
	}
}

func TestARefundThatWasDecidedWithoutItsGatewayIDStillHearsOfItself(t *testing.T) {
	doubted := txn("r1", Succeeded)
	doubted.GatewayUnsure = true
	for _, c := range []struct {
		decided, want Status
		report        Transaction
		reason        Reason
	}{
		{Succeeded, Succeeded, txn("r1", Succeeded), ""},
		{Succeeded, Succeeded, doubted, GatewayDoubt},
		{Succeeded, Succeeded, txn("r1", Failed), Contradicted},
		{Failed, Failed, txn("r1", Succeeded), CallbackUnconfirmed},
		{Failed, Failed, costing(short, txn("r1", Succeeded)), ""},
	} {
		for _, heardFirst := range []bool{true, false} {
			r := paymentAs(t, txn("t1", Succeeded))
			refund := r.start(Refund, all, longKeyed)
			refund.send(lost)
			hear := func() {
				r.hearRefunds(unreferenced(c.report))
				refund.advance()
			}
			if heardFirst {
				hear()
				require.Equal(t, Uncertain, refund.Status, "it may be another refund, and a resend can still tell")
			}
			require.NoError(t, refund.resolve(c.decided))
			r.wait(time.Second)
			if !heardFirst {
				hear()
			}
			if heardFirst && c.decided == Failed {
				// The operator could see the report, and has decided that it is not this refund.
				require.Equal(t, []Status{Failed, Succeeded}, []Status{refund.Status, r.refunds[1].Status})
				continue
			}
			require.Equal(t, c.want, refund.Status)
			require.Equal(t, c.reason, refund.Reviews.MostSerious().Reason)
		}
	}
}

func TestADecidedRefundDoesNotTakeTheReportOfItsReplacement(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	first := r.start(Refund, all, longKeyed)
	first.send(lost)
	require.NoError(t, first.resolve(Failed))
	second := r.start(Refund, all, longKeyed)
	permit, _ := second.tryPermit()
	r.wait(time.Second)
	r.hearRefunds(unreferenced(txn("r2", Succeeded)))
	second.reply(permit, answer(txn("r2", Pending)))
	first.advance()
	require.Equal(t, []Status{Failed, Succeeded}, []Status{first.Status, second.Status})

	r.hearRefunds(unreferenced(txn("r1", Succeeded)))
	require.NoError(t, first.resolve(Succeeded))
	require.Equal(t, OverRefunded, r.Reviews.MostSerious().Reason)
}

func TestASignedSuccessThatMayPredateItsFailureIsRead(t *testing.T) {
	r := paymentAs(t, denied("t1"))
	require.True(t, r.signedCallback(txn("t1", Succeeded)))
	r.is(Failed, "")
	require.True(t, r.Next(r.now).Due(DoRead, r.now))
}

func TestADisputeOfAnUnknownTransactionMakesOneEvent(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	for range 3 {
		r.signedCallback(Transaction{ID: "other", Disputed: true})
	}
	require.Equal(t, []string{"payment.succeeded", "payment.disputed"}, r.events)
}

func TestARefundThatSucceedsAfterItWasReplacedGoesToReview(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	first := r.start(Refund, all, longKeyed)
	first.send(lost)
	r.wait(time.Hour)
	first.advance()
	require.NoError(t, first.resolve(Failed))
	r.start(Refund, all, longKeyed)
	first.signedCallback(txn("r1", Succeeded))
	r.is(Succeeded, OverRefunded)
}

func TestDecisionIsRefusedWhenNewsChangesTheStatusUnderIt(t *testing.T) {
	r := paymentAs(t, txn("t1", Authorized))
	c := r.start(Capture, all, stateProtected)
	c.send(lost)
	r.signedCallback(txn("t1", Succeeded))

	require.ErrorContains(t, c.resolve(Failed), "has just changed")
	require.Equal(t, Succeeded, c.Status)
}

func TestDecisionIsRefusedWhenAReviewIsRaisedUnderIt(t *testing.T) {
	r := paymentAs(t, txn("t1", Authorized))
	c := r.start(Capture, all, stateProtected)
	c.send(lost)
	r.wait(16 * time.Minute)

	require.ErrorContains(t, c.resolve(Failed), "has a newer review")
	require.Equal(t, Unresolved, r.Reviews.MostSerious().Reason, "the event that asks for a review is true")
	require.NoError(t, c.resolve(Failed))
}

func TestACancelInDoubtEndsOnceItIsRefusedForAPaymentThatHasBecomeAuthorized(t *testing.T) {
	refused := Reply{Outcome: Refused, Code: GatewayRefused, ReadFirst: true}
	r := paymentAs(t, payable("a"))
	c := r.start(Cancel, all, stateProtected)
	resend := func(found Transaction, reply Reply) {
		r.wait(time.Minute)
		c.read(found)
		c.send(reply)
	}
	c.send(lost)
	resend(payable("a"), refused)
	r.wait(time.Second)
	c.read(txn("a", Authorized))
	require.Equal(t, Uncertain, c.Status, "that refusal had another cause, so the first try may still release the hold")
	resend(txn("a", Authorized), refused)
	require.Equal(t, Uncertain, c.Status, "the first try may have just released the hold")
	r.wait(time.Second)
	c.read(txn("a", Authorized))
	require.Equal(t, Failed, c.Status)

	r.start(Cancel, all, stateProtected).send(answer(txn("a", Canceled)))
	r.is(Canceled, "")
}
