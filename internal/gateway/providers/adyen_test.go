package providers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway/adyen"
	"github.com/sekali/sekali/internal/operation"
)

// returnsHeardIn waits for the payment's callback with this label, and gives its Returns.
func (f *flow) returnsHeardIn(label string) (returns *operation.Returns) {
	f.until(label, func() bool {
		for _, callback := range f.heard() {
			if callback.Label == label && callback.Reference == f.query.Reference && callback.Report.ID == f.known.ID {
				returns = callback.Report.Returns
			}
		}
		return returns != nil
	})
	return returns
}

func TestAdyenReportsARefundFromTheCustomerArea(t *testing.T) {
	t.Parallel()
	b := newBench(t, adyen.Provider())
	f := b.payment(b.channel("card")).begin().finish(operation.Succeeded)
	refunded, err := b.sim.RefundInDashboard(simulator.Target{Reference: f.query.Reference}, simulator.PartOptions{})
	require.NoError(t, err)
	b.advance(time.Second)

	refund := operation.Transaction{ID: refunded.Refunds[0].ID, Status: operation.Succeeded, Amount: f.known.Amount}
	assert.Equal(t, []operation.RefundReport{{Transaction: refund, HidesReference: true}}, f.returnsHeardIn("REFUND").Refunds)
}

func TestAdyenReportsADisputeAndItsResultUnderOneID(t *testing.T) {
	t.Parallel()
	for event, want := range map[string]operation.DisputeStatus{
		"CHARGEBACK_REVERSED": operation.DisputeWon, "DISPUTE_DEFENSE_PERIOD_ENDED": operation.DisputeLost,
	} {
		b := newBench(t, adyen.Provider())
		f := b.payment(b.channel("card")).begin().finish(operation.Succeeded)
		target := simulator.Target{Reference: f.query.Reference}
		disputed, err := b.sim.DisputePart(target, simulator.PartOptions{Amount: 1})
		require.NoError(t, err)
		opened := f.returnsHeardIn("CHARGEBACK").Disputes[0]
		assert.Equal(t, operation.DisputeOpen, opened.Status)
		assert.Less(t, opened.Amount.Minor, f.known.Amount.Minor)
		assert.WithinDuration(t, disputed.Dispute.DueBy, opened.DueBy, time.Second)

		decide, left := b.sim.WinDispute, f.known.Amount
		if want == operation.DisputeLost {
			decide, left.Minor = b.sim.LoseDispute, left.Minor-opened.Amount.Minor
		}
		_, err = decide(target)
		require.NoError(t, err)
		decided := f.returnsHeardIn(event).Disputes[0]
		assert.Equal(t, operation.DisputeReport{ID: opened.ID, Status: want, Stage: decided.Stage, Amount: opened.Amount}, decided)
		assert.Greater(t, decided.Stage, opened.Stage)

		f.then(operation.Refund, left).begin().finish(operation.Succeeded)
	}
}
