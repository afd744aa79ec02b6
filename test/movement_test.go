package test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway/providers"
)

// cardAt is an order by card in a currency that the provider takes.
func cardAt(provider string) merchant.Order {
	order := savedCard()
	if provider == "paypal" {
		order.Currency = "USD"
	}
	if provider == "adyen" {
		order.Method.Token = "shopper-1:" + order.Method.Token
	}
	return order
}

// held returns the ID of an authorized payment.
func (s *shop) held(provider string) string {
	order := cardAt(provider)
	order.Capture = "manual"
	return s.await(s.submit(order), "authorized").ID
}

// paid returns the ID of a card payment that can be refunded.
func (s *shop) paid(provider string) string {
	id := s.await(s.submit(cardAt(provider)), "succeeded").ID
	if stack.Simulator.Transactions(s.filter())[0].State == simulator.StateCaptured {
		s.act(stack.Simulator.Settle, id)
	}
	return id
}

// A movement is one operation, and what it must leave in the gateway's ledger.
type movement struct {
	name    string
	request func(s *shop, provider string) merchant.Request
	call    simulator.Call
	moves   simulator.MovementKind
	// ends is the status of the object in the answer, and event the one event that says so.
	ends, event string
}

var movements = []movement{
	{"charge", func(_ *shop, provider string) merchant.Request { return cardAt(provider).Pay("key-2") },
		simulator.CallCharge, simulator.MovementCharge, "succeeded", "payment.succeeded"},
	{"capture", func(s *shop, provider string) merchant.Request {
		return merchant.Capture(s.held(provider), "100000", "key-2")
	},
		simulator.CallCapture, simulator.MovementCharge, "succeeded", "payment.succeeded"},
	{"cancel", func(s *shop, provider string) merchant.Request { return merchant.Cancel(s.held(provider), "key-2") },
		simulator.CallCancel, simulator.MovementRelease, "canceled", "payment.canceled"},
	{"refund", func(s *shop, provider string) merchant.Request {
		return merchant.Refund{PaymentID: s.paid(provider), Amount: "40000"}.Send("key-2")
	}, simulator.CallRefund, simulator.MovementRefund, "succeeded", "refund.succeeded"},
	{"payout", func(*shop, string) merchant.Request { return merchant.NewPayout("WD-1").Send("key-2") },
		simulator.CallPayout, simulator.MovementPayout, "succeeded", "payout.succeeded"},
}

// eachMovement visits every operation on every gateway that has it.
func eachMovement(visit func(provider string, m movement)) {
	for _, provider := range providers.All() {
		for _, m := range movements {
			if m.name != "payout" || len(provider.Payouts) > 0 {
				visit(provider.Name, m)
			}
		}
	}
}

// finishesOnce repeats a request as a client should, and checks that it moved money once and said so once.
func (m movement) finishesOnce(s *shop, request merchant.Request) {
	s.t.Helper()
	answer := s.until(request, true)
	require.Less(s.t, answer.Status, 300, "%s", answer.Body)
	id := s.await(s.decode[merchant.Payment](answer, answer.Status).ID, m.ends).ID
	assert.Equal(s.t, answer.Body, s.via(second).do(request).Body, id)
	assert.Equal(s.t, 1, s.moved(m.moves), id)
	assert.Len(s.t, s.list[merchant.Event]("/v1/events?type="+m.event), 1, id)
	assert.Empty(s.t, s.payment(id).Review.Reason, id)
}

func TestEveryMovementSurvivesALostReplyAndDuplicates(t *testing.T) {
	t.Parallel()
	eachMovement(func(provider string, m movement) {
		t.Run(provider+"/"+m.name, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, provider)
			request := m.request(s, provider)
			s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: m.call})
			s.fault(simulator.Fault{Kind: simulator.CallbackRepeated, Times: simulator.Always})
			stampede(s, 4, func(int) merchant.Request { return request })
			m.finishesOnce(s, request)
			assert.Equal(t, simulator.ResetAfter, s.lastFault(m.call))
		})
	})
}

func (s *shop) lastFault(call simulator.Call) simulator.FaultKind {
	for _, request := range slices.Backward(s.requests(call)) {
		if request.Fault != "" {
			return request.Fault
		}
	}
	return ""
}

// It runs alone, because the process that it kills would also hold other tests' work.
func TestEveryMovementSurvivesKill9AfterTheSend(t *testing.T) {
	type underWay struct {
		movement
		*shop
		request merchant.Request
	}
	var all []underWay
	eachMovement(func(provider string, m movement) {
		s := shopAt(t, provider)
		all = append(all, underWay{m, s, m.request(s, provider)})
		s.fault(simulator.Fault{Kind: simulator.LoseReply, Call: m.call})
		s.fault(simulator.Fault{Kind: simulator.CallbackLate, Times: simulator.Always, Delay: 5 * time.Second})
	})
	victim, err := stack.Serve(t.Context(), []string{"SEKALI_GATEWAY_TIMEOUT=8s"})
	require.NoError(t, err)
	warm := newShop(t).via(victim)
	warm.create(savedCard())
	for _, u := range all {
		require.Equal(t, http.StatusAccepted, u.via(victim).do(u.request.Waiting(0)).Status)
	}
	for _, u := range all {
		u.eventually("the gateway has the request", func() bool { return u.lastFault(u.call) == simulator.LoseReply })
	}
	require.NoError(t, victim.Kill())
	for _, u := range all {
		u.finishesOnce(u.shop, u.request)
	}
}

func TestKeyOfAPaymentIsRefusedOnAnyOtherRoute(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "midtrans")
	id := s.paid("midtrans")
	for _, request := range []merchant.Request{
		merchant.Refund{PaymentID: id}.Send("key-1"), merchant.Refund{PaymentID: "pay_unknown"}.Send("key-1"),
		merchant.Capture(id, "", "key-1"), merchant.Cancel(id, "key-1"), merchant.NewPayout("WD-1").Send("key-1"),
	} {
		assert.Equal(t, id, s.refused(request, http.StatusUnprocessableEntity, "idempotency_key_mismatch").ObjectID)
	}
	assert.Len(t, stack.Simulator.Ledger(s.filter()).Movements, 1)
}
