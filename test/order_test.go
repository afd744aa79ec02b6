package test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// expired returns a payment of the order whose code can still be paid late.
func (s *shop) expired(order, key string) string {
	id := s.send(merchant.NewOrder(order, merchant.VirtualAccount("bca")).Pay(key), http.StatusCreated).ID
	s.act(stack.Simulator.Expire, id)
	return s.await(id, "expired").ID
}

func (s *shop) ordersPaid() int { return len(s.list[merchant.Event]("/v1/events?type=order.paid")) }

func TestLatePaymentCancelsTheOrdersOtherUnpaidPayment(t *testing.T) {
	t.Parallel()
	hold := savedCard()
	hold.Capture = "manual"
	for name, order := range map[string]merchant.Order{"a code": qris(), "a hold": hold} {
		t.Run(name, func(t *testing.T) {
			s := parallelShop(t)
			old := s.expired("INV-1", "old")
			other := s.create(order).ID
			s.pay(old, simulator.PayOptions{AfterExpiry: true})
			s.await(other, "canceled")
			assert.Contains(t, s.timeline(other).String(), old+" has paid the order")
			assert.Empty(t, s.payable())
			assert.Equal(t, []int{1, 1}, []int{s.charges(), s.ordersPaid()})
			assert.Contains(t, s.events(old), "order.paid")
		})
	}
}

func TestOrderIsPaidOnceWhenItsPaymentsSucceedTogether(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	const orders = 5
	var all []string
	for i := range orders {
		order := fmt.Sprint("INV-", i)
		for _, key := range []string{"a", "b", "c"} {
			id := s.send(merchant.NewOrder(order, merchant.VirtualAccount("bca")).Pay(order+key), http.StatusCreated).ID
			if all = append(all, id); key != "c" {
				s.act(stack.Simulator.Expire, id)
				s.send(refresh(id), http.StatusOK)
			}
		}
	}
	for _, id := range all {
		s.pay(id, simulator.PayOptions{AfterExpiry: true})
	}
	var together sync.WaitGroup
	for _, id := range all {
		together.Go(func() { _, _ = s.api.Do(t.Context(), refresh(id)) })
	}
	together.Wait()
	for _, id := range all {
		s.send(refresh(id), http.StatusOK)
		s.await(id, "succeeded")
	}
	assert.Equal(t, orders, s.ordersPaid())
	assert.GreaterOrEqual(t, len(s.queue().Data), 2*orders)
}

func TestOrderIsPaidAgainOnlyAfterItsPaymentWasReversed(t *testing.T) {
	s := parallelShop(t)
	id := s.paid("midtrans")
	s.act(stack.Simulator.Reverse, id)
	s.await(id, "reversed")
	s.send(savedCard().Pay("again"), http.StatusCreated)
	assert.Equal(t, 2, s.ordersPaid())
}

func TestPaymentThatNeverLeftCanBeCanceledAndIsNotSentAfterItsExpiry(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	expiring := merchant.NewOrder("INV-2", merchant.Card("saved-card"))
	expiring.ExpiresIn = 2
	expired, canceled := s.accepted(expiring.Pay("expiring")), s.submit(savedCard())
	s.eventually("the cancel comes between two tries", func() bool { return s.do(merchant.Cancel(canceled, "cancel")).Status == http.StatusOK })
	s.await(expired, "expired")
	stack.Simulator.ClearFaults(s.filter())
	s.history(s.workflowID(canceled))
	s.history(s.workflowID(expired))
	assert.Equal(t, "canceled", s.payment(canceled).Status)
	assert.Zero(t, s.charges())
}
