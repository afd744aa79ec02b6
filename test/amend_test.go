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

// onIndonesianGateways runs a test on each gateway that has virtual accounts and QRIS.
func onIndonesianGateways(t *testing.T, test func(t *testing.T, s *shop, provider string)) {
	onGateways(t, []string{"midtrans", "xendit"}, test)
}

func onGateways(t *testing.T, providers []string, test func(t *testing.T, s *shop, provider string)) {
	t.Parallel()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, shopAt(t, provider), provider)
		})
	}
}

// payable lists the references of the shop's codes that can be paid now.
func (s *shop) payable() []string {
	var references []string
	for _, transaction := range stack.Simulator.Transactions(s.filter()) {
		if transaction.State == simulator.StatePending {
			references = append(references, transaction.Reference)
		}
	}
	return references
}

func TestPartialCaptureLimitsTheRefund(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, provider string) {
		id := s.held(provider)
		for _, amount := range []string{"150001", "100.50", "0"} {
			assert.Equal(t, "amount", s.refused(merchant.Capture(id, amount, "key-2"), http.StatusBadRequest, "invalid_request").Param)
		}
		s.refused(merchant.Refund{PaymentID: id}.Send("key-2"), http.StatusConflict, "invalid_state")
		payment := s.send(merchant.Capture(id, "100000", "key-2").Waiting(60), http.StatusOK)
		assert.Equal(t, []string{"succeeded", "150000", "100000", ""}, []string{payment.Status, payment.Amount, payment.AmountCaptured, payment.Review.Reason})
		assert.Equal(t, "true", s.do(merchant.Capture(id, "100000.00", "key-2")).Header.Get("Idempotent-Replayed"))

		s.refused(merchant.Capture(id, "", "key-3"), http.StatusConflict, "invalid_state")
		s.refused(merchant.Cancel(id, "key-3"), http.StatusConflict, "already_paid")
		s.refused(merchant.Refund{PaymentID: id, Amount: "100001"}.Send("key-3"), http.StatusConflict, "refund_exceeds_captured")
		assert.Equal(t, []string{"payment.authorized", "order.paid", "payment.succeeded"}, s.events(id))
		s.history(s.workflowID(id)) // the payment's own workflow is told, and ends
	})
}

func TestConcurrentCapturesAndCancelsLeaveOneWinner(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, provider string) {
		id := s.held(provider)
		s.fault(simulator.Fault{Kind: simulator.CallbackEarly, Times: simulator.Always})
		won := 0
		for _, response := range stampede(s, 12, func(i int) merchant.Request {
			if i%4 < 2 {
				return merchant.Capture(id, "", fmt.Sprint("race-", i))
			}
			return merchant.Cancel(id, fmt.Sprint("race-", i))
		}) {
			if response.Status != http.StatusConflict {
				won++
			}
		}
		assert.Equal(t, 1, won)
		s.eventually("it has ended", func() bool { return s.payment(id).Status != "authorized" })
		assert.Equal(t, 1, s.moved(simulator.MovementCharge)+s.moved(simulator.MovementRelease))
		assert.Zero(t, s.moved(simulator.MovementReversal)+s.moved(simulator.MovementRefund))
		assert.Len(t, s.events(id), 2+s.moved(simulator.MovementCharge), "a capture also makes order.paid")
	})
}

func TestRefusedCaptureLeavesTheHold(t *testing.T) {
	s := parallelShop(t)
	order := merchant.NewOrder("INV-1", merchant.Card("nocapture"))
	order.Capture = "manual"
	id := s.create(order).ID
	answer := s.until(merchant.Capture(id, "", "key-2"), true)
	assert.Equal(t, "authorized", s.decode[merchant.Payment](answer, http.StatusOK).Status)
	assert.Regexp(t, `"last_change":\{[^}]*"type":"capture","status":"failed","failure":\{"code":`, string(answer.Body))
	assert.Equal(t, "canceled", s.send(merchant.Cancel(id, "key-3").Waiting(60), http.StatusOK).Status)
}

func TestSwitchingMethodLeavesOnePayableCode(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, _ string) {
		first := s.create(transfer("bni")).ID
		s.refused(qris().Pay("key-3"), http.StatusConflict, "order_conflict")
		canceled := s.send(merchant.Cancel(first, "key-2").Waiting(60), http.StatusOK)
		assert.Equal(t, "canceled", canceled.Status)
		assert.Zero(t, canceled.NextAction)
		second := s.send(qris().Pay("key-3").Waiting(60), http.StatusCreated).ID
		assert.Equal(t, []string{second + "-1"}, s.payable())
		assert.Equal(t, []string{"payment.pending", "payment.canceled"}, s.events(first))
	})
}

func TestCancelNeverUndoesAPaymentThatWasJustPaid(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, _ string) {
		s.mute()
		order := merchant.NewOrder("INV-1", merchant.Method{Type: "card", Token: "3ds", ThreeDS: true})
		id := s.send(merchant.Post("/v1/payments", "key-1", struct {
			merchant.Order
			Back string `json:"return_url"`
		}{order, "https://shop.example/back"}).Waiting(60), http.StatusCreated).ID
		s.pay(id, simulator.PayOptions{})
		cancel := merchant.Cancel(id, "key-2").Waiting(60)
		first := s.until(cancel, true)
		assert.Equal(t, "already_paid", s.decode[merchant.Problem](first, http.StatusConflict).Code)
		assert.Equal(t, first.Body, s.do(cancel).Body)
		assert.Equal(t, "succeeded", s.payment(id).Status)
		assert.Equal(t, []int{1, 0}, []int{s.charges(), s.moved(simulator.MovementReversal)})
	})
}

func TestUncertainCodeThatNobodySawCanBeCanceled(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, _ string) {
		s.mute()
		s.fault(simulator.Fault{Kind: simulator.ResetAfter})
		outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
		id := s.await(s.submit(transfer("bni")), "uncertain").ID
		assert.Equal(t, "canceled", s.send(merchant.Cancel(id, "key-2"), http.StatusOK).Status)
		second := s.send(qris().Pay("key-3").Waiting(60), http.StatusCreated).ID

		require.NoError(t, stack.Simulator.RemoveFault(outage))
		s.eventually("the orphan is closed", func() bool { return len(s.payable()) == 1 })
		assert.Equal(t, []string{second + "-1"}, s.payable())
		assert.Equal(t, []string{"payment.uncertain", "payment.canceled"}, s.events(id))
	})
}

func TestUncertainCardCannotBeCanceled(t *testing.T) {
	onIndonesianGateways(t, func(t *testing.T, s *shop, _ string) {
		s.mute()
		s.fault(simulator.Fault{Kind: simulator.ResetAfter})
		s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
		id := s.await(s.submit(savedCard()), "uncertain").ID
		assert.Equal(t, "uncertain", s.refused(merchant.Cancel(id, "key-2"), http.StatusConflict, "invalid_state").PaymentStatus)
	})
}
