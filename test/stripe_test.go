package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func stripeShop(t *testing.T) *shop {
	t.Parallel()
	return shopAt(t, "stripe")
}

// redirected creates a payment in dollars that may send its payer away and back.
func (s *shop) redirected(method merchant.Method, expiresIn int) merchant.Payment {
	s.t.Helper()
	order := merchant.NewOrder("INV-1", method)
	order.Currency, order.ExpiresIn = "USD", expiresIn
	payment := s.send(merchant.Post("/v1/payments", "key-1", struct {
		merchant.Order
		Back string `json:"return_url"`
	}{order, "https://shop.example/back"}).Waiting(60), http.StatusCreated)
	require.Equal(s.t, []string{"pending", "redirect"}, []string{payment.Status, payment.NextAction.Type})
	require.NotEmpty(s.t, payment.NextAction.URL)
	return payment
}

func (s *shop) states() []simulator.State {
	var states []simulator.State
	for _, transaction := range stack.Simulator.Transactions(s.filter()) {
		states = append(states, transaction.State)
	}
	return states
}

func TestStripeLostRequestsAndRepliesMakeOneIntent(t *testing.T) {
	s := stripeShop(t)
	s.mute()
	for _, call := range []simulator.Call{simulator.CallCreate, simulator.CallCharge} {
		s.fault(simulator.Fault{Kind: simulator.ResetBefore, Call: call})
		s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: call})
	}
	s.await(s.submit(savedCard()), "succeeded")
	assert.Equal(t, []int{1, 1, 2}, []int{len(s.states()), s.charges(), len(s.requests(charge))})
}

func TestStripeReplayed500IsNoFailure(t *testing.T) {
	s := stripeShop(t)
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ErrorAfter, Code: http.StatusInternalServerError})
	lag := s.fault(simulator.Fault{Kind: simulator.StatusStale, Times: simulator.Always})
	id := s.submit(savedCard())
	s.eventually("the 500 is replayed", func() bool {
		confirms := s.requests(charge)
		return len(confirms) > 1 && confirms[1].Result == simulator.ResultReplayed
	})
	assert.Equal(t, "uncertain", s.payment(id).Status)
	require.NoError(t, stack.Simulator.RemoveFault(lag))
	s.await(id, "succeeded")
	assert.Equal(t, 1, s.charges())
}

func TestStripeDeclineFailsOnlyOnceTheIntentIsCanceled(t *testing.T) {
	s := stripeShop(t)
	outage := s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallCancel, Code: http.StatusInternalServerError, Times: simulator.Always})
	id := s.await(s.submit(merchant.NewOrder("INV-1", merchant.Card("deny"))), "uncertain").ID
	require.NoError(t, stack.Simulator.RemoveFault(outage))
	assert.Equal(t, "declined", s.await(id, "failed").Failure.Code)
	assert.Equal(t, []simulator.State{simulator.StateCanceled}, s.states())
}

func TestStripeCardThatCannotBeUsedSaysWhy(t *testing.T) {
	t.Parallel()
	for token, code := range map[string]string{"invalid": "invalid_token", "failure": "processing_error", "3ds": "declined"} {
		t.Run(token, func(t *testing.T) {
			s := stripeShop(t)
			assert.Equal(t, code, s.await(s.submit(merchant.NewOrder("INV-1", merchant.Card(token))), "failed").Failure.Code)
			assert.Equal(t, []simulator.State{simulator.StateCanceled}, s.states())
		})
	}
}

func TestStripeSpentPaymentMethodIsAnInvalidToken(t *testing.T) {
	s := stripeShop(t)
	s.await(s.submit(merchant.NewOrder("INV-1", merchant.Card("pm_1Once"))), "succeeded")
	again := s.await(s.accepted(merchant.NewOrder("INV-2", merchant.Card("pm_1Once")).Pay("key-2")), "failed")
	assert.Equal(t, "invalid_token", again.Failure.Code)
	assert.Equal(t, 1, s.charges())
}

func TestStripeChallenge(t *testing.T) {
	t.Parallel()
	for token, ends := range map[string]string{"3ds": "succeeded", "3ds-deny": "failed"} {
		t.Run(token, func(t *testing.T) {
			s := stripeShop(t)
			id := s.redirected(merchant.Card(token), 0).ID
			s.pay(id, simulator.PayOptions{})
			s.await(id, ends)
			want := []string{"payment.pending", "payment." + ends}
			if ends == "succeeded" {
				want = []string{"payment.pending", "order.paid", "payment.succeeded"}
			}
			assert.Equal(t, want, s.events(id))
		})
	}
	t.Run("abandoned", func(t *testing.T) {
		s := stripeShop(t)
		s.await(s.redirected(merchant.Card("3ds"), 5).ID, "expired")
		assert.Equal(t, []simulator.State{simulator.StateCanceled}, s.states())
	})
}

func TestStripeFailedRefundAndDispute(t *testing.T) {
	s := stripeShop(t)
	id := s.paid("stripe")
	refund := s.await(s.accepted(merchant.Refund{PaymentID: id}.Send("key-2")), "succeeded").ID
	s.act(stack.Simulator.FailTransfer, refund)
	s.await(refund, "reversed")

	s.act(stack.Simulator.Dispute, id)
	s.eventually("it is in review", func() bool { return s.payment(id).Review.Reason == "disputed" })
	assert.Contains(t, s.events(id), "payment.disputed")
}
