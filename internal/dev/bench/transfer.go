package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func (b *bench) transfers(ctx context.Context) (job, error) {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{})
	return b.operation("virtual account, from creation to paid", b.transfer(s, b.stack.API, 0)), err
}

func (b *bench) textbookTransfers(ctx context.Context) (job, error) {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{})
	return b.textbookJob("textbook virtual account, from creation to paid", b.transfer(s, b.baseline, 0)), err
}

func (b *bench) textbookJob(name string, do func(context.Context) error) job {
	return job{name: name, server: b.baseline, workflowType: textbookWorkflow, workflows: 1, do: do}
}

// openAccount makes a virtual account. With an expiry of zero it lasts for 24 hours.
func (s *shop) openAccount(ctx context.Context, server *devstack.Process, expiry time.Duration) (merchant.Payment, error) {
	order := merchant.NewOrder(fresh(), merchant.VirtualAccount("bca"))
	order.ExpiresIn = int(expiry.Seconds())
	return finish(ctx, s.at(server), order.Pay(order.OrderID), "pending")
}

// transfer returns work that makes a virtual account, pays it after a delay, and ends when the API shows it as paid.
func (b *bench) transfer(s *shop, server *devstack.Process, payerDelay time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		payment, err := s.openAccount(ctx, server, 0)
		if err != nil {
			return err
		}
		time.Sleep(payerDelay)
		if _, err := b.stack.Simulator.Pay(simulator.Target{Reference: payment.Attempts[0].Reference}, simulator.PayOptions{}); err != nil {
			return err
		}
		s.paid.Add(1)
		if err := b.endings.await(ctx, payment.ID); err != nil {
			return err
		}
		shown, err := s.at(server).Get[merchant.Payment](ctx, merchant.Path(payment.ID))
		if err == nil && shown.Status != "succeeded" {
			err = fmt.Errorf("%s was paid, and is shown as %s", payment.ID, shown.Status)
		}
		return err
	}
}

// endings tells clients when their payments are no longer pending. One query serves all of them. If each client polled the API,
// the polls would be much of the load, and most of all for the slower service.
type endings struct {
	db devstack.Database

	mu      sync.Mutex
	waiting map[string]chan error
}

func (e *endings) await(ctx context.Context, id string) error {
	ended := make(chan error, 1)
	e.mu.Lock()
	if e.waiting == nil {
		e.waiting = map[string]chan error{}
		go e.watch(context.WithoutCancel(ctx))
	}
	e.waiting[id] = ended
	e.mu.Unlock()
	select {
	case err := <-ended:
		return err
	case <-time.After(time.Minute):
		return fmt.Errorf("%s is still pending a minute after it was paid", id)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// watch runs until nobody waits.
func (e *endings) watch(ctx context.Context) {
	for more := true; more; {
		time.Sleep(40 * time.Millisecond)
		e.mu.Lock()
		ids := slices.Collect(maps.Keys(e.waiting))
		ended, err := e.db.NoLongerPending(ctx, ids)
		if err != nil {
			ended = ids
		}
		for _, id := range ended {
			e.waiting[id] <- err
			delete(e.waiting, id)
		}
		if more = len(e.waiting) > 0; !more {
			e.waiting = nil
		}
		e.mu.Unlock()
	}
}
