package operation_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/sekali/sekali/internal/operation"
)

var (
	inquiry     = DisputeReport{ID: "d1", Status: DisputeOpen, Amount: short, NothingTaken: true}
	chargeback  = DisputeReport{ID: "d1", Status: DisputeOpen, Stage: 1, Amount: short, DueBy: start.Add(day)}
	disputeLost = DisputeReport{ID: "d1", Status: DisputeLost, Stage: 2, Amount: short}
	disputeWon  = DisputeReport{ID: "d1", Status: DisputeWon, Stage: 3, Amount: short}
)

func (r *record) hearDispute(report DisputeReport) {
	transaction := returning(Returns{Disputes: []DisputeReport{report}})
	transaction.Disputed = true
	r.read(transaction)
}

func TestAWonDisputeAllowsRefundsAgain(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.hearDispute(inquiry)
	r.hearDispute(chargeback)
	r.is(Succeeded, Disputed)
	require.Len(t, r.Reviews, 1)
	require.NoError(t, r.resolve(Succeeded))
	_, err := r.tryStart(Refund, short, longKeyed)
	require.ErrorContains(t, err, "has IDR 100000 left to refund", "resolving the review does not decide the dispute")

	r.hearDispute(disputeWon)
	require.Equal(t, price, r.start(Refund, all, longKeyed).Amount)
	require.Equal(t, []string{"payment.succeeded", "dispute.opened", "payment.disputed", "dispute.won"}, r.events)
	require.Equal(t, []string{"charge 500000", "dispute -400000", "dispute 400000"}, r.ledger())
	require.Equal(t, chargeback.DueBy, r.Disputes[0].Report.DueBy)
}

func TestALostDisputeReducesWhatWasKept(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.hearDispute(chargeback)
	r.hearDispute(disputeLost)
	r.is(Succeeded, "")
	require.Equal(t, rupiah(price.Minor-short.Minor), r.start(Refund, all, longKeyed).Amount)
	require.Equal(t, []string{"charge 500000", "dispute -400000"}, r.ledger())
}

func TestALossThatNobodyHasSeenStaysInReview(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.hearDispute(disputeLost)
	r.is(Succeeded, Disputed)

	var err error
	r.commit(func() { err = r.DecideDispute(r.Disputes[0].ID, DisputeWon, "ayu", "the bank wrote", r.now) })
	require.NoError(t, err)
	r.hearDispute(disputeLost)
	r.is(Succeeded, "")
	require.Zero(t, r.AmountDisputed().Minor, "a repeat of the old report does not undo the decision")

	r.hearDispute(DisputeReport{ID: "d1", Status: DisputeLost, Stage: 4, Amount: short})
	r.is(Succeeded, Disputed)
}

func TestADisputeWhoseAmountComesLaterIsReviewedOnce(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.signedCallback(Transaction{ID: "t1", Disputed: true})
	require.NoError(t, r.resolve(Succeeded))
	r.hearDispute(chargeback)
	require.Equal(t, []string{"payment.succeeded", "payment.disputed", "dispute.opened"}, r.events)
}

func TestADisputeLostAfterARefundGoesToReview(t *testing.T) {
	r := paymentAs(t, txn("t1", Succeeded))
	r.start(Refund, all, longKeyed).send(answer(txn("r1", Succeeded)))
	r.hearDispute(chargeback)
	r.hearDispute(disputeLost)
	r.is(Succeeded, OverRefunded)
}

func TestADisputeEndsTheSameInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := paymentAs(t, txn("t1", Succeeded))
		var latest DisputeReport
		for i, report := range rapid.SliceOfN(rapid.SampledFrom([]DisputeReport{inquiry, chargeback, disputeLost, disputeWon}), 1, 8).Draw(t, "reports") {
			if i == 0 || report.Stage > latest.Stage {
				latest = report
			}
			report.ID = pick(t, "id", "d1", "t1")
			r.hearDispute(report)
		}
		var kept int64
		for _, entry := range r.entries {
			kept += entry.Amount.Minor
		}
		require.Len(t, r.Disputes, 1)
		require.Equal(t, latest.Status, r.Disputes[0].Report.Status)
		require.Equal(t, map[int]int64{0: 0, 1: short.Minor, 2: short.Minor, 3: 0}[latest.Stage], price.Minor-kept)
	})
}
