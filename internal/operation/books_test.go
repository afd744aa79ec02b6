package operation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

// ledger lists the entries as "type amount", in whole rupiah.
func (r *record) ledger() (lines []string) {
	for _, entry := range r.entries {
		lines = append(lines, fmt.Sprint(entry.Type, " ", entry.Amount.Decimal()))
	}
	return lines
}

func TestAMovementIsBookedOnceHoweverItIsHeard(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.signedCallback(txn("t1", Succeeded))
	r.read(txn("t1", Succeeded))
	refund := r.start(Refund, short, longKeyed)
	refund.send(answer(costing(short, txn("r1", Pending))))
	require.Equal(t, []string{"charge 500000"}, r.ledger(), "a pending refund is not confirmed yet")

	for range 2 {
		r.hearRefunds(RefundReport{Transaction: costing(short, txn("r1", Succeeded)), Reference: refund.ID.Reference(1)})
		refund.read(costing(short, txn("r1", Succeeded)))
	}
	refund.signedCallback(costing(short, txn("r1", Reversed)))
	r.signedCallback(txn("t1", Reversed))
	require.Equal(t, []string{"charge 500000", "refund -400000", "reversal 400000", "reversal -500000"}, r.ledger())
	require.Len(t, r.refunds, 1)
}

func TestASecondChargeIsBookedAndItsRefundLeavesThePaymentWhole(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	extra := txn("t2", Succeeded)
	extra.Returns = &Returns{Refunds: []RefundReport{{Transaction: txn("o1", Succeeded)}}}
	r.read(txn("t1", Succeeded), extra)
	r.matchRefunds()
	require.Equal(t, []string{"charge 500000", "charge 500000", "refund -500000"}, r.ledger())
	require.Zero(t, r.Refunded+r.Reserved)
}

func TestAnOperatorsSuccessIsNotBookedAgainWhenTheGatewayConfirmsIt(t *testing.T) {
	for _, c := range []struct {
		report Transaction
		want   []string
	}{
		{txn("t1", Succeeded), []string{"charge 500000"}},
		{costing(short, txn("t1", Succeeded)), []string{"charge 500000", "adjustment -100000"}},
		{txn("t1", Reversed), []string{"charge 500000", "reversal -500000"}},
	} {
		r := accept(t, Card, unprotected)
		r.send(lost)
		r.wait(time.Hour)
		require.NoError(t, r.resolve(Succeeded))
		r.signedCallback(c.report)
		require.Equal(t, c.want, r.ledger())
	}
}

func TestAnOldRowGivesTheEntriesThatItWouldHaveGotAtTheTime(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.wait(time.Hour)
	r.signedCallback(txn("t1", Reversed))
	r.AdoptOldBooks()
	require.Equal(t, r.entries, r.Journal.Entries)
}
