package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// aFifthOf returns a fifth of a payment, in its gateway's own unit.
func (s *shop) aFifthOf(id string) int64 {
	return stack.Simulator.Transactions(simulator.Filter{Reference: id})[0].Amount / 5
}

func (s *shop) refundInDashboard(id string, options simulator.PartOptions) {
	s.t.Helper()
	_, err := stack.Simulator.RefundInDashboard(simulator.Target{Reference: id}, options)
	require.NoError(s.t, err)
}

// origins counts a payment's succeeded refunds by their origin.
func (s *shop) origins(id string) map[string]int {
	counts := map[string]int{}
	for _, refund := range s.list[struct{ Origin string }]("/v1/refunds?status=succeeded&payment_id=" + id) {
		counts[refund.Origin]++
	}
	return counts
}

// kept returns the sum of a payment's ledger entries, in minor units.
func (s *shop) kept(id string) (minor int64) {
	s.t.Helper()
	require.NoError(s.t, database.QueryRow(s.t.Context(), "SELECT coalesce(sum(amount), 0) FROM ledger_entries WHERE payment_id = $1", id).Scan(&minor))
	return minor
}

func TestDashboardRefundIsHeardByCallbackAndCountsAgainstWhatIsLeft(t *testing.T) {
	onGateways(t, simulator.Providers(), func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		whole := s.kept(id)
		s.refundInDashboard(id, simulator.PartOptions{Amount: s.aFifthOf(id)})
		s.eventually("the refund is recorded", func() bool { return s.origins(id)["gateway"] == 1 })
		s.resendCallback(simulator.Target{Reference: id}, 0)
		assert.Equal(t, whole/5*4, s.kept(id))
		s.refused(merchant.Refund{PaymentID: id, Amount: s.payment(id).Amount}.Send("all"), http.StatusConflict, "refund_exceeds_captured")

		s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("rest")), "succeeded")
		assert.Equal(t, map[string]int{"api": 1, "gateway": 1}, s.origins(id))
		assert.Equal(t, s.payment(id).Amount, s.refunded(id))
		assert.Zero(t, s.kept(id))
		assert.Empty(t, s.payment(id).Review.Reason)
		assert.Len(t, s.list[merchant.Event]("/v1/events?type=refund.succeeded&payment_id="+id), 2)
	})
}

func TestDashboardRefundWithNoCallbackIsFoundByReconciliation(t *testing.T) {
	// Adyen has no status call, so only its settlement report shows such a refund.
	onGateways(t, []string{"midtrans", "xendit", "stripe", "paypal"}, func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		s.mute()
		s.refundInDashboard(id, simulator.PartOptions{})
		report := s.reconcile()
		require.Len(t, report.Differences, 1)
		assert.Contains(t, report.Differences[0].Detail, "made at the gateway")
		refund := s.await(s.list[merchant.Payment]("/v1/refunds?payment_id=" + id)[0].ID, "succeeded")
		assert.Equal(t, id+"-1", refund.Attempts[0].Reference, "the gateway has never seen the refund's own ID")
		assert.Zero(t, s.kept(id))
		again := s.reconcile()
		assert.Equal(t, []int{2, 0, 0}, []int{again.Checked, again.Different, again.Unchecked})
	})
}

func TestDashboardRefundIsNotConfusedWithOurUncertainRefundOfTheSameAmount(t *testing.T) {
	onGateways(t, simulator.Providers(), func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		whole := s.kept(id)
		cut := s.fault(simulator.Fault{Kind: simulator.ResetBefore, Call: simulator.CallRefund, Times: simulator.Always})
		ours := s.await(s.accepted(merchant.Refund{PaymentID: id, Amount: "30000"}.Send("ours")), "uncertain").ID
		s.refundInDashboard(id, simulator.PartOptions{Amount: s.aFifthOf(id)})
		assert.Equal(t, "uncertain", s.payment(ours).Status)

		require.NoError(t, stack.Simulator.RemoveFault(cut))
		if provider == "xendit" { // Xendit has no key for refunds, so Sekali does not send again.
			s.eventually("the dashboard's refund is recorded", func() bool { return s.origins(id)["gateway"] == 1 })
			assert.Equal(t, "uncertain", s.payment(ours).Status)
			return
		}
		s.await(ours, "succeeded")
		s.eventually("both are recorded", func() bool { return len(s.origins(id)) == 2 })
		assert.Equal(t, 2, s.moved(simulator.MovementRefund))
		assert.Equal(t, whole/5*3, s.kept(id))
	})
}

func TestRefundByPayoutReadsTheGatewayFirst(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "midtrans")
	bank := s.addAccount("xendit", 1)
	id := s.create(transfer("bca")).ID
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")
	s.mute()
	s.refundInDashboard(id, simulator.PartOptions{})

	outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	destination := merchant.Destination{Bank: "bca", AccountNumber: "1234567890", AccountName: "Sari Dewi"}
	refund := s.accepted(merchant.Refund{PaymentID: id, Destination: destination}.Send("by-payout"))
	s.eventually("a send is held back", func() bool { return strings.Contains(s.timeline(refund).String(), "did not show its refunds") })
	require.NoError(t, stack.Simulator.RemoveFault(outage))

	assert.Equal(t, "payment_ended", s.await(refund, "failed").Failure.Code)
	assert.Empty(t, bank.requests(simulator.CallPayout))
	s.eventually("the dashboard's refund is recorded", func() bool { return s.refunded(id) == "150000" })
}

func TestDisputeTakesMoneyUntilItIsWon(t *testing.T) {
	onGateways(t, simulator.Providers(), func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		whole := s.kept(id)
		_, err := stack.Simulator.DisputePart(simulator.Target{Reference: id}, simulator.PartOptions{Amount: s.aFifthOf(id)})
		require.NoError(t, err)
		s.eventually("the dispute is booked", func() bool { return s.kept(id) == whole/5*4 })
		s.refused(merchant.Refund{PaymentID: id}.Send("early"), http.StatusConflict, "invalid_state")
		if provider == "midtrans" {
			assert.Subset(t, s.events(id), []string{"dispute.opened", "dispute.lost", "payment.disputed"})
			return // Midtrans reports a chargeback only once it is lost.
		}

		s.act(stack.Simulator.WinDispute, id)
		s.eventually("the money is back", func() bool { return s.kept(id) == whole })
		assert.Subset(t, s.events(id), []string{"dispute.opened", "dispute.won", "payment.disputed"})
		assert.Equal(t, s.payment(id).Amount, s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("later")), "succeeded").Amount)
	})
}

func TestPostgreSQLRefusesToChangeAnEntry(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	for _, statement := range []string{
		"UPDATE ledger_entries SET amount = 1 WHERE payment_id = '" + id + "'", "DELETE FROM ledger_entries WHERE payment_id = '" + id + "'",
		"TRUNCATE ledger_entries",
	} {
		_, err := database.Exec(t.Context(), statement)
		require.ErrorContains(t, err, "ledger entries cannot be changed")
	}
	assert.Equal(t, int64(15_000_000), s.kept(id))
}
