package test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// accepted returns the ID of a refund or payout, whether or not it is answered yet.
func (s *shop) accepted(request merchant.Request) string {
	s.t.Helper()
	response := s.do(request.Waiting(0))
	require.Contains(s.t, []int{http.StatusCreated, http.StatusAccepted}, response.Status, "%s", response.Body)
	return s.decode[merchant.Payment](response, response.Status).ID
}

func (s *shop) refunded(id string) string {
	return s.decode[struct {
		Amount string `json:"amount_refunded"`
	}](s.do(get(merchant.Path(id))), http.StatusOK).Amount
}

func TestConcurrentRefundsNeverExceedTheCapture(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		statuses := map[bool]int{}
		for _, response := range stampede(s, 20, func(i int) merchant.Request {
			return merchant.Refund{PaymentID: id, Amount: "100000"}.Send(fmt.Sprint("refund-", i))
		}) {
			statuses[response.Status == http.StatusConflict]++
		}
		assert.Equal(t, map[bool]int{false: 1, true: 19}, statuses)

		rest := s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("rest")), "succeeded")
		assert.Equal(t, "50000", rest.Amount)
		s.eventually("both are booked", func() bool { return s.refunded(id) == "150000" })
		s.refused(merchant.Refund{PaymentID: id}.Send("more"), http.StatusConflict, "refund_exceeds_captured")
		assert.Equal(t, rest.ID, s.accepted(merchant.Refund{PaymentID: id}.Send("rest")), "a repeat is not sized again")
		assert.Len(t, s.list[merchant.Payment]("/v1/refunds?payment_id="+id), 2)
		assert.Equal(t, 2, s.moved(simulator.MovementRefund))
		assert.Equal(t, "succeeded", s.payment(id).Status)
	})
}

func TestUncertainRefundKeepsItsReservation(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		s.mute()
		s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: simulator.CallRefund})
		outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
		refund := s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-2")), "uncertain").ID
		s.refused(merchant.Refund{PaymentID: id, Amount: "1"}.Send("key-3"), http.StatusConflict, "refund_exceeds_captured")
		assert.Equal(t, "0", s.refunded(id))

		require.NoError(t, stack.Simulator.RemoveFault(outage))
		s.await(refund, "succeeded")
		assert.Len(t, s.requests(simulator.CallRefund), 1)
	})
}

func TestRefundWhoseCallbackOvertakesItsReplyIsBookedOnce(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, provider string) {
		id := s.paid(provider)
		s.fault(simulator.Fault{Kind: simulator.CallbackEarly, Times: simulator.Always})
		refund := s.await(s.accepted(merchant.Refund{PaymentID: id, Amount: "40000"}.Send("key-2")), "succeeded")
		s.resendCallback(simulator.Target{Reference: id}, 0)
		s.resendCallback(simulator.Target{Reference: id}, 0)
		assert.NotEmpty(t, refund.Attempts[0].TransactionID)
		assert.Equal(t, "40000", s.refunded(id))
		assert.Len(t, s.list[merchant.Event]("/v1/events?type=refund.succeeded&payment_id="+id), 1)
	})
}

func TestRefundThatFailsAfterSuccessGivesTheAmountBack(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	id := s.paid("xendit")
	refund := s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-2")), "succeeded").ID
	s.act(stack.Simulator.FailTransfer, refund)
	s.await(refund, "reversed")
	assert.Equal(t, "0", s.refunded(id))
	assert.Equal(t, "150000", s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-3")), "succeeded").Amount)
}

func TestMidtransCardRefundBeforeSettlementSaysWhyNot(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	early := s.send(merchant.Refund{PaymentID: id}.Send("key-2").Waiting(60), http.StatusCreated)
	assert.Equal(t, []string{"failed", "not_settled"}, []string{early.Status, early.Failure.Code})
	assert.Contains(t, early.Failure.Message, "settle")

	s.act(stack.Simulator.Settle, id)
	s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-3")), "succeeded")
}

func TestTransferIsRefundedByPayoutAndCountsAgainstThePayment(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "midtrans")
	id := s.create(transfer("bca")).ID
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")
	refund := merchant.Refund{PaymentID: id, Amount: "100000"}
	s.refused(refund.Send("key-2"), http.StatusBadRequest, "refund_destination_required")
	refund.Destination = merchant.Destination{Bank: "BCA", AccountNumber: "123-456 7890", AccountName: "Sari Dewi"}
	assert.Equal(t, "destination", s.refused(refund.Send("key-2"), http.StatusBadRequest, "invalid_request").Param, "no account makes payouts")

	bank := s.addAccount("xendit", 1)
	limited := *s
	limited.api.APIKey = s.sekali("key", "create", "--tenant", s.ID, "--scopes", "refunds").APIKey
	limited.refused(refund.Send("key-2"), http.StatusForbidden, "forbidden")

	bank.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: simulator.CallPayout})
	s.await(s.accepted(refund.Send("key-2")), "succeeded")
	s.refused(refund.Send("key-3"), http.StatusConflict, "refund_exceeds_captured")
	assert.Equal(t, "100000", s.refunded(id))
	assert.Equal(t, []int{1, 0}, []int{bank.moved(simulator.MovementPayout), s.moved(simulator.MovementRefund)})
}
