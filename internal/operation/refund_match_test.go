package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

func outside(id string, minor int64, status Status) RefundReport {
	return RefundReport{Transaction: costing(rupiah(minor), txn(id, status))}
}

func returning(returns Returns) Transaction {
	transaction := txn("t1", Succeeded)
	transaction.Returns = &returns
	return transaction
}

func TestAnOutsideRefundCountsAgainstWhatIsLeftUntilItFails(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	for range 2 {
		r.hearRefunds(outside("o1", short.Minor, Pending))
	}
	require.Len(t, r.refunds, 1)
	require.True(t, r.refunds[0].Outside)
	require.Equal(t, Pending, r.refunds[0].Status)
	require.Equal(t, []string{"o1"}, r.refunds[0].PrepareRead(r.now).Questions[0].KnownIDs, "it is polled by its ID")
	_, err := r.tryStart(Refund, short, longKeyed)
	require.ErrorContains(t, err, "has IDR 100000 left to refund")
	_, granted := r.refunds[0].tryPermit()
	require.False(t, granted)

	r.hearRefunds(outside("o1", short.Minor, Succeeded))
	require.Equal(t, short.Minor, r.Refunded)
	r.hearRefunds(outside("o1", short.Minor, Reversed))
	require.Equal(t, price, r.start(Refund, all, longKeyed).Amount)
	r.is(Succeeded, "")
}

func TestAnOutsideRefundIsNotTakenForOurUncertainOne(t *testing.T) {
	const part = 10_000_000
	for _, hidesReference := range []bool{false, true} {
		r := paymentAs(t, txn("t1", Succeeded))
		ours := r.start(Refund, rupiah(part), longKeyed)
		ours.send(lost)
		report := outside("o1", part, Succeeded)
		report.HidesReference = hidesReference
		r.hearRefunds(report)
		require.Equal(t, Uncertain, ours.Status)
		_, err := r.tryStart(Refund, short, longKeyed)
		require.ErrorContains(t, err, "has IDR 300000 left to refund", "the two may be different money")

		r.wait(time.Minute)
		ours.read()
		ours.send(answer(costing(rupiah(part), txn("r1", Succeeded))))
		require.Equal(t, []string{"charge 500000", "refund -100000", "refund -100000"}, r.ledger())
		require.Equal(t, []bool{false, true}, []bool{r.refunds[0].Outside, r.refunds[1].Outside})
		require.Empty(t, r.UnmatchedRefunds)
	}
}

func TestAPersonSaysWhetherALateReportIsOfARefundThatTheyEnded(t *testing.T) {
	for _, decision := range []Status{Succeeded, Failed} {
		r := paymentAs(t, txn("t1", Succeeded))
		ours := r.start(Refund, all, longKeyed)
		ours.send(lost)
		require.NoError(t, ours.resolve(Failed))
		r.wait(time.Hour)
		r.hearRefunds(unreferenced(txn("r1", Succeeded)))
		require.Equal(t, []Reason{CallbackUnconfirmed}, ours.Reviews.OpenReasons())
		require.Equal(t, []Status{Succeeded, Failed}, ours.AllowedDecisions())
		_, err := r.tryStart(Refund, short, longKeyed)
		require.ErrorContains(t, err, "has IDR 0 left to refund", "the money has gone back either way")

		require.NoError(t, ours.resolve(decision))
		require.Equal(t, decision, ours.Status)
		require.Equal(t, decision == Failed, r.refunds[len(r.refunds)-1].Outside)
		require.Equal(t, []string{"charge 500000", "refund -500000"}, r.ledger())
	}
}

func TestAnUnsentRefundFailsIfAnOutsideRefundHasTakenTheMoney(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	ours := r.start(Refund, all, longKeyed)
	r.hearRefunds(unreferenced(txn("o1", Succeeded)))
	_, granted := ours.tryPermit()
	require.False(t, granted)
	require.Equal(t, PaymentEnded, ours.Failure.Code)
	r.is(Succeeded, "")
	require.Equal(t, price.Minor, r.Reserved)
}

func TestARefundThatARestoreLostWaitsForItsKeyOrAnOperator(t *testing.T) {
	for _, keyRepeated := range []bool{true, false} {
		r := paymentAs(t, txn("t1", Succeeded))
		r.hearRefunds(RefundReport{Transaction: txn("r1", Succeeded), Reference: NewID(Refund, "tenant", "2").Reference(1)})
		r.is(Succeeded, UnknownReference)
		_, err := r.tryStart(Refund, short, longKeyed)
		require.ErrorContains(t, err, "has IDR 0 left to refund")

		if keyRepeated {
			r.start(Refund, all, longKeyed)
		} else {
			require.NoError(t, r.resolve(Succeeded))
		}
		r.matchRefunds()
		require.Equal(t, []string{"charge 500000", "refund -500000"}, r.ledger())
		require.Equal(t, !keyRepeated, r.refunds[0].Outside)
	}
}

func TestACallbackAboutARefundIsReadUntilTheGatewayShowsIt(t *testing.T) {
	news := Returns{Refunds: []RefundReport{outside("o1", short.Minor, Succeeded)}}
	r := paymentAs(t, txn("t1", Succeeded))
	require.True(t, r.hintCallback(1, Transaction{ID: "t1", Returns: &news}))
	require.Empty(t, r.UnmatchedRefunds, "an unsigned callback is no evidence")
	require.True(t, r.PrepareRead(r.now).Questions[0].WantReturns)

	byPayout := &Operation{ID: "ref_payout", Kind: Refund, Payment: r.Operation, Amount: rupiah(1), Details: Details{Destination: Destination{Bank: "bca"}}}
	require.ErrorContains(t, byPayout.SetRefundAmount(), "has a new refund")

	require.Greater(t, r.follow(time.Minute, func() { r.read(returning(Returns{})) }), 3)
	r.read(returning(news))
	r.matchRefunds()
	require.Empty(t, r.Hints)
	require.Equal(t, short.Minor, r.Refunded)

	r.hintCallback(1, Transaction{ID: "t1", Returns: &Returns{Refunds: []RefundReport{outside("never shown", 1, Succeeded)}}})
	r.follow(time.Hour, func() { r.read(returning(news)) })
	r.is(Succeeded, CallbackUnconfirmed)
}

func TestARefundByPayoutWaitsForAReadThatShowsThePaymentsReturns(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	byPayout := &Operation{Payment: r.Operation, CreatedAt: r.now}
	enough := func(after time.Duration, finding Finding) bool {
		return byPayout.PaymentReadIsEnough(r.PrepareAuditRead(r.now.Add(after)), []Finding{finding})
	}
	require.True(t, enough(0, Finding{Found: []Transaction{returning(Returns{})}}))
	require.True(t, enough(0, Finding{NoStatusCall: "adyen"}))
	require.False(t, enough(time.Hour, Finding{Found: []Transaction{txn("t1", Succeeded)}}))
	require.False(t, enough(time.Hour, Finding{ReadError: "timeout"}))
	require.False(t, enough(time.Minute, Finding{}), "the status may lag")
	require.True(t, enough(time.Hour, Finding{}), "the gateway has forgotten the payment")
}

func TestTwoEqualRefundsThatAPersonDecidedAreEachBookedOnce(t *testing.T) {
	for _, firstHasReference := range []bool{true, false} {
		r := paymentAs(t, txn("t1", Succeeded))
		for range 2 {
			refund := r.start(Refund, rupiah(10_000_000), longKeyed)
			refund.send(lost)
			require.NoError(t, refund.resolve(Succeeded))
		}
		r.hearRefunds(unreferenced(outside("r2", 10_000_000, Succeeded).Transaction))
		if first := outside("r1", 10_000_000, Succeeded).Transaction; firstHasReference {
			r.refunds[0].signedCallback(first)
		} else {
			r.hearRefunds(unreferenced(first))
		}
		require.Equal(t, []string{"charge 500000", "refund -100000", "refund -100000"}, r.ledger())
		require.Empty(t, r.UnmatchedRefunds)
	}
}

func TestAfterARestoreAReportWithoutAReferenceMayBeALostRefund(t *testing.T) {
	for name, c := range map[string]struct {
		restoredAfter, heardAfter time.Duration
		inDoubt                   bool
	}{
		"soon after the restore":     {time.Hour, 2 * time.Hour, true},
		"after the key has expired":  {time.Hour, 8 * 24 * time.Hour, false},
		"about a payment made since": {-time.Hour, time.Hour, false},
	} {
		r := paymentAs(t, txn("t1", Succeeded))
		r.restoredAt = r.now.Add(c.restoredAfter)
		r.wait(c.heardAfter)
		r.hearRefunds(unreferenced(txn("r1", Succeeded)))
		_, err := r.tryStart(Refund, short, longKeyed)
		require.ErrorContains(t, err, "has IDR 0 left to refund", name)
		if c.inDoubt {
			r.is(Succeeded, UnknownReference)
			require.Empty(t, r.refunds)
			require.NoError(t, r.resolve(Succeeded))
			r.matchRefunds()
		}
		r.is(Succeeded, "")
		require.True(t, r.refunds[0].Outside, name)
		require.Equal(t, []string{"charge 500000", "refund -500000"}, r.ledger(), name)
	}
}

func TestARefundWhosePermitARestoreLostGetsItsReport(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	ours := r.start(Refund, all, longKeyed)
	r.wait(time.Minute)
	r.restoredAt = r.now
	r.hearRefunds(unreferenced(txn("r1", Succeeded)))
	r.is(Succeeded, "")

	ours.commit(func(now time.Time) { ours.RecordLoss(Loss{Since: ours.CreatedAt}, now) })
	for range 4 {
		r.wait(time.Minute)
		ours.read()
	}
	ours.send(answer(txn("r1", Pending)))
	require.Equal(t, Succeeded, ours.Status)
	require.Len(t, r.refunds, 1)
	require.Equal(t, []string{"charge 500000", "refund -500000"}, r.ledger())
}

func TestTheReportOfALostRefundDoesNotRefuseItsOwnKey(t *testing.T) {
	for requested, accepted := range map[money.Money]bool{{}: true, price: true, short: false} {
		r := paymentAs(t, txn("t1", Succeeded))
		r.wait(time.Minute)
		r.restoredAt = r.now
		r.hearRefunds(unreferenced(txn("r1", Succeeded)))
		refund := &Operation{ID: "ref_lost", Kind: Refund, Payment: r.Operation, Amount: requested}
		require.Error(t, refund.SetRefundAmount())

		refund.AssumeLostRefund(requested)
		require.Equal(t, accepted, refund.SetRefundAmount() == nil)
		require.Equal(t, accepted, refund.Amount == price)
	}
}

func TestALaterReportCanShowTheReferenceThatACallbackHid(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	ours := r.start(Refund, all, longKeyed)
	ours.send(lost)
	r.hearRefunds(unreferenced(txn("r1", Succeeded)))
	r.hearRefunds(RefundReport{Transaction: txn("r1", Succeeded), Reference: ours.ID.Reference(1)})
	require.Equal(t, Succeeded, ours.Status)
	require.Empty(t, r.UnmatchedRefunds)
}

func TestADisputeDoesNotRefuseALostRefundThatTheGatewayHasReported(t *testing.T) {
	id, rest := NewID(Refund, "tenant", "lost"), rupiah(price.Minor-short.Minor)
	reported := costing(rest, txn("r1", Succeeded))
	for name, c := range map[string]struct {
		reports  []RefundReport
		accepted bool
	}{
		"by its reference": {[]RefundReport{{Transaction: reported, Reference: id.Reference(1)}}, true},
		"by its amount":    {[]RefundReport{unreferenced(reported)}, true},
		"another refund":   {[]RefundReport{unreferenced(costing(rupiah(100), reported))}, false},
		"not at all":       {nil, false},
	} {
		r := paymentAs(t, txn("t1", Succeeded))
		r.wait(time.Minute)
		r.restoredAt = r.now
		r.hearDispute(chargeback)
		r.hearRefunds(c.reports...)
		refund := &Operation{ID: id, Kind: Refund, Payment: r.Operation}
		require.ErrorContains(t, refund.SetRefundAmount(), "is disputed", name)

		refund.AssumeLostRefund(money.Money{})
		require.Equal(t, c.accepted, refund.SetRefundAmount() == nil, name)
		require.True(t, !c.accepted || refund.Amount == rest, name)
	}
}
