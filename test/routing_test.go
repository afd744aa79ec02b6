package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestNextAccountIsTriedWhenNothingLeft(t *testing.T) {
	s := parallelShop(t)
	spare := s.addAccount("xendit", 1)
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	payment := s.create(transfer("bni"))
	assert.Equal(t, []string{"pending", "xendit"}, []string{payment.Status, payment.Gateway})
	assert.Equal(t, []string{payment.ID + "-2"}, spare.payable())
	assert.Empty(t, s.payable())
}

func TestNoAccountIsTriedOnceASendIsInDoubt(t *testing.T) {
	s := parallelShop(t)
	spare := s.addAccount("xendit", 1)
	s.fault(simulator.Fault{Kind: simulator.ResetBefore})
	s.fault(simulator.Fault{Kind: simulator.RateLimit})
	s.await(s.submit(transfer("bni")), "pending")
	assert.Len(t, s.requests(charge), 3)
	assert.Empty(t, spare.calls())
}

func TestAccountIsChosenByWhatItCanTake(t *testing.T) {
	s := parallelShop(t)
	s.addAccount("xendit", 1)
	assert.Equal(t, "xendit", s.create(transfer("bsi")).Gateway)
	assert.Empty(t, s.calls())
}

func TestDisabledAccountSendsNothingButStillLearns(t *testing.T) {
	s := parallelShop(t)
	refundable := s.paid("midtrans")
	pending := s.send(merchant.NewOrder("INV-2", merchant.VirtualAccount("bca")).Pay("key-2"), http.StatusCreated).ID
	hold := merchant.NewOrder("INV-4", merchant.Card("saved-card"))
	hold.Capture = "manual"
	held := s.send(hold.Pay("key-4"), http.StatusCreated).ID
	throttle := s.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallRefund, Times: simulator.Always})
	waiting := s.accepted(merchant.Refund{PaymentID: refundable, Amount: "50000"}.Send("key-5"))
	s.sekali("gateway", "disable", s.AccountID)
	listed, err := stack.Sekali(t.Context(), "gateway", "list", "--tenant", s.ID)
	require.NoError(t, err)
	assert.Regexp(t, s.AccountID+` .* midtrans +0 +false`, string(listed))

	require.NoError(t, stack.Simulator.RemoveFault(throttle))

	requests := []merchant.Request{
		merchant.NewOrder("INV-3", merchant.VirtualAccount("bca")).Pay("key-3"),
		merchant.Refund{PaymentID: refundable, Amount: "50000"}.Send("key-6"),
		merchant.Capture(held, "", "key-7"),
	}
	for _, request := range append(requests, merchant.Cancel(pending, "key-8")) {
		s.refused(request, http.StatusServiceUnavailable, "unavailable")
	}
	s.pay(pending, simulator.PayOptions{})
	s.await(pending, "succeeded")
	s.awaitInTimeline(waiting, "the gateway account is disabled")
	assert.Equal(t, []int{3, 0}, []int{len(s.requests(charge)), s.moved(simulator.MovementRefund)})

	s.sekali("gateway", "enable", s.AccountID)
	for _, request := range requests {
		response := s.until(request, true)
		assert.Less(t, response.Status, http.StatusMultipleChoices)
		assert.Empty(t, response.Header.Get("Idempotent-Replayed"), "the 503 left the key unused")
	}
	s.await(waiting, "succeeded")
}

func TestChallengeWithNowhereToReturnIsRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"stripe", "paypal"} {
		s, order := shopAt(t, provider), cardAt(provider)
		order.Method.ThreeDS = true
		assert.Equal(t, "return_url", s.refused(order.Pay("key-1"), http.StatusBadRequest, "invalid_request").Param, provider)
		assert.Empty(t, s.calls(), provider)
	}
}
