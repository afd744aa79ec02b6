package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

// acknowledgedWith is an operation whose one send was acknowledged.
func acknowledgedWith(t *testing.T, transaction Transaction) *record {
	r := accept(t, VirtualAccount, keyed)
	r.send(answer(transaction))
	return r
}

func TestOneOutcomeMakesTheSameEventByAnyPath(t *testing.T) {
	paid := txn("a", Succeeded)
	r := accept(t, Card, keyed)
	permit := r.permit()
	require.True(t, r.hintCallback(1, paid))
	r.read(paid)
	r.reply(permit, answer(paid))
	require.False(t, r.hintCallback(1, paid))
	require.Equal(t, acknowledgedWith(t, paid).events, r.events)
}

func TestALateSuccessOverridesAnyUnpaidEnd(t *testing.T) {
	for _, end := range []Transaction{txn("a", Failed), denied("a"), txn("a", Canceled), txn("a", Expired)} {
		r := acknowledgedWith(t, end)
		r.read(txn("a", Succeeded))
		r.is(Succeeded, LateSuccess)
		if r.read(end); end.UndoesSuccess {
			r.is(Succeeded, GatewayDoubt) // It may be a reversal, or a read that lags.
		} else {
			r.is(Succeeded, LateSuccess)
		}
	}
}

func TestALateSuccessOnAnOrderHeldByAnotherIsADuplicatePayment(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Expired))
	r.setOrderHolder(OrderHolder{ID: "pay_rival"})
	r.read(txn("a", Succeeded))
	require.Equal(t, Flag{Reason: DuplicatePayment, Related: "pay_rival"}, r.Reviews.MostSerious())
	require.Equal(t, []string{"payment.expired", "payment.succeeded"}, r.events)
}

func TestAReversalIsFinalForItsTransaction(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Succeeded))
	r.read(txn("a", Expired), denied("other"))
	r.is(Succeeded, "")
	r.read(denied("a"))
	r.read(txn("a", Succeeded))
	r.is(Reversed, "")
	require.Zero(t, r.Captured().Minor)
}

func TestASuccessAfterABreakdownCanStillBeReversed(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Failed))
	r.read(txn("a", Succeeded))
	r.read(denied("a"))
	require.Equal(t, Reversed, r.Status)
}

func TestAStaleReadUndoesNothingAndIsRepeated(t *testing.T) {
	r := acknowledgedWith(t, payable("a"))
	slow := r.PrepareRead(r.now)
	r.read(txn("a", Succeeded))
	r.finish(slow, finding(1, denied("a")))
	r.is(Succeeded, "")
	require.True(t, r.Next(r.now).Due(DoRead, r.now))
}

func TestAnOldSuccessDoesNotOverrideItsOwnReversal(t *testing.T) {
	for _, path := range []string{"slow reply", "slow read"} {
		t.Run(path, func(t *testing.T) {
			r := accept(t, Card, keyed)
			permit, slow := r.permit(), r.PrepareRead(r.now)
			r.read(denied("a"))
			if path == "slow reply" {
				r.reply(permit, answer(txn("a", Succeeded)))
			} else {
				r.finish(slow, finding(1, txn("a", Succeeded)))
			}
			r.follow(time.Hour, func() { r.read(denied("a")) })
			r.is(Failed, CallbackUnconfirmed)
			require.NotContains(t, r.events, "payment.succeeded")
		})
	}
}

func TestAChannelThatReversesIsReadOnceMore(t *testing.T) {
	r := accept(t, VirtualAccount, keyless)
	r.send(answer(txn("a", Succeeded)))
	require.Equal(t, Step{Action: DoRead, At: start.Add(10 * time.Minute), Poll: true}, r.Next(r.now))
	r.follow(time.Hour, r.failRead)
	require.Equal(t, 1, r.follow(day, func() { r.read(txn("a", Succeeded)) }))
}

func TestAWrongAmountOrCurrencyIsUncertainAndInReview(t *testing.T) {
	for _, amount := range []money.Money{short, {Minor: price.Minor, Currency: "USD"}} {
		for _, transaction := range []Transaction{payable("a"), txn("a", Authorized), txn("a", Succeeded)} {
			r := acknowledgedWith(t, costing(amount, transaction))
			r.wait(time.Minute)
			r.is(Uncertain, AmountMismatch)
			r.noPermit()
		}
	}
}

func TestASuccessOfTheRightAmountCountsAfterAWrongOne(t *testing.T) {
	r := acknowledgedWith(t, costing(short, txn("a", Succeeded)))
	r.read(txn("a", Succeeded))
	r.is(Succeeded, AmountMismatch)
}

func TestAWrongAmountNeverLeadsToASecondCode(t *testing.T) {
	r := acknowledgedWith(t, payable("a"))
	r.read(costing(short, txn("a", Authorized)), payable("b"))
	r.wait(time.Second)
	require.Equal(t, Uncertain, r.Status)
	r.read(txn("a", Canceled))
	require.Equal(t, Canceled, r.Status)
}

func TestASecondTransactionThatIsPaidAuthorizedOrPayableGoesToReview(t *testing.T) {
	for _, second := range []Transaction{txn("b", Succeeded), txn("b", Authorized), payable("b")} {
		r := acknowledgedWith(t, txn("a", Succeeded))
		r.read(second)
		r.is(Succeeded, SecondTransaction)
		require.Equal(t, []string{"payment.succeeded", "payment.needs_review"}, r.events)
	}
}

func TestTheMostSeriousReasonIsShown(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Succeeded))
	require.False(t, r.hintCallback(2, txn("b", Succeeded)))
	r.is(Succeeded, UnknownReference)
	chargeback := txn("a", Succeeded)
	chargeback.Disputed = true
	r.read(chargeback)
	r.hintCallback(2, txn("b", Succeeded))
	r.is(Succeeded, Disputed)
}

func TestExpiryPromptsACloseAndDecidesNothing(t *testing.T) {
	r := accept(t, VirtualAccount, keyed)
	r.Details.ExpiresIn = 600
	r.send(answer(payable("a")))
	r.wait(10*time.Minute - time.Second)
	require.Empty(t, r.closing())
	r.wait(time.Second)
	require.Equal(t, []string{"a"}, r.closing())
	r.follow(time.Hour, func() { r.read(payable("a")) })
	r.is(Pending, Overdue)
	r.read(txn("a", Expired))
	r.is(Expired, "")
}

func TestAGatewaysOwnReviewIsNotClosedAndGetsTwoDays(t *testing.T) {
	r := acknowledgedWith(t, deciding("a"))
	r.wait(2*day - time.Second)
	require.Empty(t, r.closing())
	r.is(Pending, "")
	r.wait(time.Second)
	r.is(Pending, Overdue)
}
