package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// A scenario returns the ID of the payment that must end up paid.
type scenario struct {
	name     string
	provider string
	story    string
	play     func(context.Context, *shop) (string, error)
}

var scenarios = []scenario{
	{"lost_response", "midtrans", "The gateway takes the money, but its response and its callback are lost.",
		lostReply(simulator.CallCharge, reusableCard.Pay("click-1"))},
	{"double_click_one_key", "midtrans", "The pay button is pressed twice, and both requests carry the same key.", doubleClick("click-1", "click-1")},
	{"double_click_two_keys", "midtrans", "The pay button is pressed twice, and each request carries a new key.", doubleClick("click-1", "click-2")},
	{"repeated_callback", "midtrans", "A bank transfer is paid, and the gateway sends its callback three times.", repeatedCallback},
	{"paid_after_expiry", "midtrans", "A QR code expires, and then the bank reports that it was paid.", paidAfterExpiry},
	{"lost_payout_reply", "xendit", "A payout leaves the bank, but the gateway's reply is lost, and the shop asks again.",
		lostReply(simulator.CallPayout, merchant.NewPayout("WD-0042").Send("withdraw-1"))},
}

// reusableCard is a saved token: nothing at the gateway stops a second charge on it.
var reusableCard = merchant.NewOrder("INV-0042", merchant.Card("saved-card"))

func lostReply(call simulator.Call, request merchant.Request) func(context.Context, *shop) (string, error) {
	return func(ctx context.Context, s *shop) (string, error) {
		if err := s.script(simulator.Fault{Kind: simulator.LoseReply, Call: call}, simulator.Fault{Kind: simulator.CallbackNever}); err != nil {
			return "", err
		}
		id, err := s.pay(ctx, request)
		if err == nil {
			_, err = s.api.Await(ctx, id, "succeeded")
		}
		if err != nil {
			return "", err
		}
		return s.pay(ctx, request)
	}
}

func doubleClick(keys ...string) func(context.Context, *shop) (string, error) {
	return func(ctx context.Context, s *shop) (string, error) {
		if err := s.script(simulator.Fault{Kind: simulator.ProcessSlowly, Delay: 300 * time.Millisecond}); err != nil {
			return "", err
		}
		ids := make([]string, len(keys))
		var clicks errgroup.Group
		for i, key := range keys {
			clicks.Go(func() (err error) {
				ids[i], err = s.pay(ctx, reusableCard.Pay(key))
				return err
			})
		}
		err := clicks.Wait()
		return cmp.Or(ids...), err
	}
}

func repeatedCallback(ctx context.Context, s *shop) (string, error) {
	id, err := s.pay(ctx, merchant.NewOrder("INV-0042", merchant.VirtualAccount("bca")).Pay("click-1"))
	if err != nil {
		return "", err
	}
	payment := simulator.Target{Reference: id}
	if _, err = s.gateway.Pay(payment, simulator.PayOptions{}); err != nil {
		return "", err
	}
	_, err = s.api.Await(ctx, id, "succeeded")
	for range 2 {
		_, again := s.gateway.ResendCallback(payment, 0)
		err = errors.Join(err, again)
	}
	return id, err
}

func paidAfterExpiry(ctx context.Context, s *shop) (string, error) {
	order := merchant.NewOrder("INV-0042", merchant.Method{Type: "qris"})
	order.ExpiresIn = 2
	id, err := s.pay(ctx, order.Pay("click-1"))
	if err == nil {
		_, err = s.api.Await(ctx, id, "expired")
	}
	if err == nil {
		_, err = s.gateway.Pay(simulator.Target{Reference: id}, simulator.PayOptions{AfterExpiry: true})
	}
	return id, err
}

// shop is a merchant with its own account at the gateway.
type shop struct {
	api      merchant.Client
	gateway  *simulator.Simulator
	merchant string

	mu      sync.Mutex
	replies []string
}

func (s *shop) script(faults ...simulator.Fault) error {
	for _, fault := range faults {
		fault.Merchant = s.merchant
		if _, err := s.gateway.AddFault(fault); err != nil {
			return err
		}
	}
	return nil
}

// pay sends one request, notes what the shop was told, and returns the payment's ID, if it got one.
func (s *shop) pay(ctx context.Context, request merchant.Request) (string, error) {
	response, err := s.api.Do(ctx, request)
	if err != nil {
		return "", err
	}
	var id, told string
	if response.Status < 300 {
		var payment merchant.Payment
		payment, err = merchant.Decode[merchant.Payment](response)
		id, told = payment.ID, payment.Status
	} else {
		var problem merchant.Problem
		problem, err = merchant.Decode[merchant.Problem](response)
		told = problem.Code
	}
	if response.Header.Get("Idempotent-Replayed") == "true" {
		told += " (replayed)"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = append(s.replies, fmt.Sprintf("%d %s", response.Status, told))
	return id, err
}
