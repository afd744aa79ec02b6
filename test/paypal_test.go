package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func paypalShop(t *testing.T) *shop {
	t.Parallel()
	return shopAt(t, "paypal")
}

var paypalWallet = merchant.Method{Type: "paypal"}

func TestPayPalLostRepliesMakeOneOrder(t *testing.T) {
	s := paypalShop(t)
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: simulator.CallCreate})
	s.fault(simulator.Fault{Kind: simulator.ResetBefore})
	s.fault(simulator.Fault{Kind: simulator.ResetAfter})
	s.await(s.submit(cardAt("paypal")), "succeeded")
	assert.Equal(t, []int{1, 1, 2}, []int{len(s.states()), s.charges(), len(s.requests(charge))})
}

func TestPayPalCapturesOnceThePayerIsBack(t *testing.T) {
	t.Parallel()
	for _, method := range []merchant.Method{paypalWallet, merchant.Card("3ds")} {
		t.Run(method.Type, func(t *testing.T) {
			s := paypalShop(t)
			id := s.redirected(method, 0).ID
			s.pay(id, simulator.PayOptions{})
			s.await(id, "succeeded")
			assert.Equal(t, 1, s.charges())
			assert.Equal(t, []string{"payment.pending", "order.paid", "payment.succeeded"}, s.events(id))
		})
	}
}

func TestPayPalApprovalAfterACancelIsNeverCaptured(t *testing.T) {
	s := paypalShop(t)
	id := s.redirected(paypalWallet, 0).ID
	assert.Equal(t, "canceled", s.send(merchant.Cancel(id, "key-2").Waiting(60), http.StatusOK).Status)
	s.pay(id, simulator.PayOptions{})
	s.resendCallback(simulator.Target{Reference: id}, 0)
	assert.Equal(t, "canceled", s.send(refresh(id), http.StatusOK).Status)
	assert.Empty(t, s.requests(charge))
}

// A "deny" token gives a COMPLETED order with a DECLINED capture, and "fraud" a 422 that leaves the order open.
func TestPayPalDeclines(t *testing.T) {
	t.Parallel()
	for token, code := range map[string]string{"deny": "declined", "fraud": "declined", "invalid": "invalid_token"} {
		t.Run(token, func(t *testing.T) {
			s := paypalShop(t)
			order := cardAt("paypal")
			if order.Method.Token = token; code == "declined" {
				s.fault(simulator.Fault{Kind: simulator.ResetAfter})
			}
			assert.Equal(t, code, s.await(s.submit(order), "failed").Failure.Code)
			assert.Zero(t, s.charges())
		})
	}
}

func TestPayPalRefusalAtCaptureFailsAtOnceAndFreesTheOrder(t *testing.T) {
	t.Parallel()
	for issue, code := range map[string]string{
		"PAYMENT_DENIED": "declined", "A_NEW_RULE": "gateway_refused", "NOT_ENABLED_FOR_CARD_PROCESSING": "gateway_refused",
	} {
		t.Run(issue, func(t *testing.T) {
			s := paypalShop(t)
			s.mute()
			order := cardAt("paypal")
			order.Method.Token = "issue-" + issue
			payment := s.create(order)
			assert.Equal(t, []string{"failed", code}, []string{payment.Status, payment.Failure.Code})
			assert.Contains(t, payment.Failure.Message, issue)
			assert.Len(t, s.requests(charge), 1)
			assert.NotContains(t, s.events(payment.ID), "payment.uncertain")

			s.await(s.accepted(cardAt("paypal").Pay("again")), "succeeded")
			assert.Equal(t, 1, s.charges())
		})
	}
}

func TestPayPalChargesOnlyAfterAThreeDSResultThatAllowsIt(t *testing.T) {
	t.Parallel()
	for token, charges := range map[string]int{"card": 1, "unenrolled": 1, "unavailable": 0, "wrongcode": 0} {
		t.Run(token, func(t *testing.T) {
			s := paypalShop(t)
			id := s.redirected(merchant.Method{Type: "card", Token: token, ThreeDS: true}, 0).ID
			assert.Equal(t, "pending", s.send(refresh(id), http.StatusOK).Status)
			s.pay(id, simulator.PayOptions{})
			assert.Empty(t, s.await(id, []string{"failed", "succeeded"}[charges]).Review.Reason)
			assert.Equal(t, charges, s.charges())
		})
	}
}

func TestPayPalDisputeGoesToReview(t *testing.T) {
	s := paypalShop(t)
	id := s.paid("paypal")
	s.act(stack.Simulator.Dispute, id)
	s.eventually("it is in review", func() bool { return s.payment(id).Review.Reason == "disputed" })
	assert.Equal(t, []string{"order.paid", "payment.succeeded", "dispute.opened", "payment.disputed"}, s.events(id))
}

func TestPayPalReversalGoesToReviewAndARefundDoesNot(t *testing.T) {
	s := paypalShop(t)
	id := s.paid("paypal")
	s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-2")), "succeeded")
	refunded := s.send(refresh(id), http.StatusOK)
	assert.Equal(t, []string{"succeeded", ""}, []string{refunded.Status, refunded.Review.Reason})

	s = shopAt(t, "paypal")
	id = s.paid("paypal")
	s.act(stack.Simulator.Reverse, id)
	assert.Equal(t, "succeeded", s.awaitReview(id, "gateway_doubt").Status)
	s.sekali(resolving(id, "reversed")...)
	s.await(id, "reversed")
}
