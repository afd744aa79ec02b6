package test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func adyenShop(t *testing.T) *shop {
	t.Parallel()
	return shopAt(t, "adyen")
}

// adyenCard is an order whose test card behaves as the words say.
func adyenCard(words string) merchant.Order {
	return merchant.NewOrder("INV-1", merchant.Card("shopper-1:"+words))
}

func (s *shop) awaitReview(id, reason string) merchant.Payment {
	s.t.Helper()
	s.eventually("the review is "+reason, func() bool { return s.payment(id).Review.Reason == reason })
	return s.payment(id)
}

func TestAdyenLostReplyIsSettledByItsWebhook(t *testing.T) {
	s := adyenShop(t)
	s.fault(simulator.Fault{Kind: simulator.ErrorAfter, Call: simulator.CallCharge, Code: http.StatusInternalServerError, Times: simulator.Always})
	s.await(s.submit(adyenCard("card")), "succeeded")
	assert.Equal(t, []int{1, 1}, []int{s.moved(simulator.MovementHold), s.charges()})
}

func TestAdyenLostReplyWithNoWebhookIsRecoveredByItsKey(t *testing.T) {
	s := adyenShop(t)
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: simulator.CallCharge})
	id := s.await(s.submit(adyenCard("card")), "pending").ID
	assert.Equal(t, simulator.ResultReplayed, s.requests(simulator.CallCharge)[1].Result)
	assert.Equal(t, []int{1, 1}, []int{s.moved(simulator.MovementHold), s.charges()})
	assert.Equal(t, "pending", s.send(refresh(id), http.StatusOK).Status, "a receipt is not a capture")
}

func TestAdyenRequestInFlightIsNotAFailure(t *testing.T) {
	s := adyenShop(t)
	slow := s.fault(simulator.Fault{Kind: simulator.ProcessSlowly, Call: simulator.CallCharge, Delay: patience})
	id := s.submit(adyenCard("card"))
	s.eventually("704 has come as a 409 and as a 422", func() bool {
		others := func(r simulator.LoggedRequest) bool { return r.Result != simulator.ResultKeyInUse }
		return len(slices.DeleteFunc(s.requests(simulator.CallCharge), others)) >= 2
	})
	assert.Equal(t, "uncertain", s.payment(id).Status)
	require.NoError(t, stack.Simulator.Release(slow))
	s.await(id, "succeeded")
	assert.Equal(t, 1, s.charges())
}

func TestAdyenCaptureFailedKeepsTheOrderUntilAPersonDecides(t *testing.T) {
	s := adyenShop(t)
	id := s.paid("adyen")
	s.act(stack.Simulator.Reverse, id)
	assert.Equal(t, "succeeded", s.awaitReview(id, "gateway_doubt").Status)
	assert.Equal(t, http.StatusConflict, s.do(adyenCard("card").Pay("too-soon")).Status)

	s.sekali(resolving(id, "reversed")...)
	s.await(id, "reversed")
	s.await(s.accepted(adyenCard("card").Pay("again")), "succeeded")
}

func TestAdyenCaptureFailedMayComeBeforeItsCapture(t *testing.T) {
	s := adyenShop(t)
	s.mute()
	id := s.await(s.submit(adyenCard("card")), "pending").ID
	target := simulator.Target{Reference: id}
	reversed, err := stack.Simulator.Reverse(target)
	require.NoError(t, err)
	s.unmute()
	for _, version := range []int{reversed.Version, reversed.Version - 1} {
		s.resendCallback(target, version)
		payment := s.payment(id)
		assert.Equal(t, []string{"succeeded", "gateway_doubt"}, []string{payment.Status, payment.Review.Reason})
	}
}

func TestAdyenThatTriesAgainByItselfCollectsAndRefundsOnce(t *testing.T) {
	s := adyenShop(t)
	id := s.submit(adyenCard("retried"))
	assert.Equal(t, "succeeded", s.awaitReview(id, "gateway_doubt").Status)
	assert.Equal(t, http.StatusConflict, s.do(adyenCard("card").Pay("again")).Status)
	s.sekali(resolving(id, "succeeded")...)

	refund := merchant.Refund{PaymentID: id}
	assert.Equal(t, "succeeded", s.awaitReview(s.accepted(refund.Send("first")), "gateway_doubt").Status)
	s.refused(refund.Send("second"), http.StatusConflict, "refund_exceeds_captured")
	assert.Equal(t, []int{1, 1}, []int{s.charges(), s.moved(simulator.MovementRefund)})
}

func TestAdyenRefundIsFreedByAPersonOrByItsReversal(t *testing.T) {
	s := adyenShop(t)
	refund := merchant.Refund{PaymentID: s.paid("adyen")}
	id := s.await(s.accepted(refund.Send("first")), "succeeded").ID
	s.act(stack.Simulator.FailTransfer, refund.PaymentID)
	assert.Equal(t, "succeeded", s.awaitReview(id, "gateway_doubt").Status)
	s.sekali(resolving(id, "reversed")...)

	id = s.await(s.accepted(refund.Send("second")), "succeeded").ID
	s.act(stack.Simulator.ReverseTransfer, refund.PaymentID)
	s.await(id, "reversed")
	s.await(s.accepted(refund.Send("third")), "succeeded")
	assert.Equal(t, []int{3, 2}, []int{s.moved(simulator.MovementRefund), s.moved(simulator.MovementRefundReturn)})
}

// decidedRefund returns a refund that Adyen has paid without a word, and that an operator has decided.
func (s *shop) decidedRefund() (refund merchant.Refund, id string) {
	refund = merchant.Refund{PaymentID: s.paid("adyen"), Amount: "40000"}
	s.await(s.accepted(refund.Send("first")), "succeeded") // The simulator's next refund names only the payment.
	s.deafen(simulator.ResetAfter, simulator.CallRefund)
	id = s.await(s.accepted(refund.Send("second")), "uncertain").ID
	s.abandon(id, id)
	s.sekali(resolving(id, "succeeded")...)

	s.eventually("the gateway has paid it", func() bool {
		return stack.Simulator.Transactions(s.filter())[0].Refunds[1].State == simulator.StateSettled
	})
	s.unmute()
	return refund, id
}

func TestAdyenRefundThatWasDecidedWithNoReplyStillHearsThatItFailed(t *testing.T) {
	s := adyenShop(t)
	refund, id := s.decidedRefund()
	s.act(stack.Simulator.FailTransfer, refund.PaymentID)
	assert.Equal(t, "succeeded", s.awaitReview(id, "gateway_doubt").Status)
	s.sekali(resolving(id, "reversed")...)
}

func TestAdyenRefundThatWasDecidedHearsItsFailureWhileAnotherRefundIsPending(t *testing.T) {
	s := adyenShop(t)
	refund, id := s.decidedRefund()
	stack.Simulator.ClearFaults(s.filter())
	s.fault(simulator.Fault{Kind: simulator.TransferStalls})
	other := s.await(s.accepted(refund.Send("third")), "pending").ID
	s.act(stack.Simulator.FailTransfer, id)
	assert.Equal(t, "succeeded", s.awaitReview(id, "gateway_doubt").Status)
	assert.Equal(t, "pending", s.payment(other).Status, "it has an ID of its own, so the callback cannot be about it")
}

func TestAdyenReversalMadeElsewhereIsRecorded(t *testing.T) {
	t.Parallel()
	for ends, begin := range map[string]func(*shop, string) string{"canceled": (*shop).held, "reversed": (*shop).paid} {
		t.Run(ends, func(t *testing.T) {
			s := adyenShop(t)
			id := begin(s, "adyen")
			transaction := stack.Simulator.Transactions(s.filter())[0]
			body := `{"merchantAccount":"Sim` + transaction.Merchant + `ECOM"}`
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/adyen/v72/payments/"+transaction.ID+"/reversals", strings.NewReader(body))
			request.Header = http.Header{"X-Api-Key": {s.ServerKey}, "Content-Type": {"application/json"}}
			stack.Simulator.ServeHTTP(httptest.NewRecorder(), request)
			s.await(id, ends)
		})
	}
}

func TestAdyenRefusesThreeDSBeforeAnyCall(t *testing.T) {
	s := adyenShop(t)
	order := adyenCard("card")
	order.Method.ThreeDS = true
	assert.Equal(t, "method.three_ds", s.decode[merchant.Problem](s.do(order.Pay("key-1")), http.StatusBadRequest).Param)
	assert.Empty(t, s.requests(simulator.CallCharge))
}

func TestAdyenRejectedCaptureIsNeverPaid(t *testing.T) {
	s := adyenShop(t)
	id := s.submit(adyenCard("nocapture"))
	assert.Equal(t, "pending", s.awaitReview(id, "gateway_doubt").Status)
	s.accepted(merchant.Cancel(id, "cancel"))
	s.await(id, "canceled")
	assert.Equal(t, []int{0, 1}, []int{s.charges(), s.moved(simulator.MovementRelease)})
}

func TestAdyenChargebackGoesToReview(t *testing.T) {
	s := adyenShop(t)
	id := s.paid("adyen")
	s.act(stack.Simulator.Dispute, id)
	assert.Equal(t, "succeeded", s.awaitReview(id, "disputed").Status)
	assert.Contains(t, s.events(id), "payment.disputed")
	refusal := s.refused(merchant.Refund{PaymentID: id}.Send("refund"), http.StatusConflict, "invalid_state")
	assert.Contains(t, refusal.Detail, "is disputed")
}

func TestAdyenRedirectIsCapturedUnlessItWasCanceled(t *testing.T) {
	s := adyenShop(t)
	abandoned := s.create(adyenCard("3ds"))
	require.Equal(t, "redirect", abandoned.NextAction.Type)
	s.accepted(merchant.Cancel(abandoned.ID, "cancel"))
	s.await(abandoned.ID, "canceled")
	s.pay(abandoned.ID, simulator.PayOptions{})
	s.eventually("the late hold is released", func() bool { return s.moved(simulator.MovementRelease) == 1 })

	id := s.await(s.accepted(adyenCard("3ds").Pay("again")), "pending").ID
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")
	assert.Equal(t, 1, s.charges())
	assert.Empty(t, s.payment(abandoned.ID).Review.Reason)
}
