package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/devstack/merchant"
	"github.com/sekali/sekali/internal/simulator"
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
	s.sekali("gateway", "disable", s.AccountID)
	listed, err := stack.Sekali(t.Context(), "gateway", "list", "--tenant", s.ID)
	require.NoError(t, err)
	assert.Regexp(t, s.AccountID+` .* midtrans +0 +false`, string(listed))

	next := merchant.NewOrder("INV-3", merchant.VirtualAccount("bca")).Pay("key-3")
	s.refused(next, http.StatusServiceUnavailable, "unavailable")
	refund := s.accepted(merchant.Refund{PaymentID: refundable}.Send("key-4"))
	s.pay(pending, simulator.PayOptions{})
	s.await(pending, "succeeded")
	s.eventually("the refund has been held back", func() bool { return len(s.timeline(refund)) > 2 })
	assert.Equal(t, []int{2, 0}, []int{len(s.requests(charge)), len(s.requests(simulator.CallRefund))})

	s.sekali("gateway", "enable", s.AccountID)
	s.send(next, http.StatusCreated) // the 503 left the key unused
	s.await(refund, "succeeded")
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
