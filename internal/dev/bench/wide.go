package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/workflows"
)

const manyTenants = 1000

// wide measures everything besides a plain card payment.
func (b *bench) wide(ctx context.Context) error {
	for _, build := range []func(context.Context) (job, error){
		b.cardsWithCallbacks, b.transfers, b.redundantCallbacks, b.lostReplies, b.refunds, b.payouts, b.lists, b.manyTenants,
	} {
		j, err := build(ctx)
		if err == nil {
			_, err = b.measure(ctx, 4, clients, roundLength, j)
		}
		if err != nil {
			return err
		}
	}
	return b.separateWorker(ctx)
}

// costs divides the processor time of other operations by a card's. Each has a card's round as its neighbour.
func (b *bench) costs(ctx context.Context) error {
	refund, refundErr := b.refunds(ctx)
	payout, payoutErr := b.payouts(ctx)
	transfer, transferErr := b.transfers(ctx)
	if err := errors.Join(refundErr, payoutErr, transferErr); err != nil {
		return err
	}
	signalled := b.emptyWorkflows("empty workflow that waits for one signal", ceilingPath+signalQuery)
	if _, err := b.alternate(ctx, 1, clients, roundLength/2, refund, payout, transfer, signalled); err != nil {
		return err
	}
	figures, err := b.measure(ctx, 12, clients, roundLength,
		refund, b.cards("card, beside refunds and payouts", b.shops[0]), payout, transfer, b.cards("card, beside transfers", b.shops[0]),
		signalled)
	if err == nil {
		b.foundOver("CPU of a refund, in cards", ratios(figures[0], figures[1], cost))
		b.foundOver("CPU of a payout, in cards", ratios(figures[2], figures[1], cost))
		b.foundOver("CPU of a paid transfer, in cards", ratios(figures[3], figures[4], cost))
		b.foundOver("CPU of an empty workflow that waits for one signal, in cards", ratios(figures[5], figures[4], cost))
	}
	return err
}

func (b *bench) cardsWithCallbacks(ctx context.Context) (job, error) {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{})
	return b.cards("card, with its callback", s), err
}

func (b *bench) operation(name string, do func(context.Context) error) job {
	return job{name: name, server: b.stack.API, workflowType: workflows.OperationWorkflow, workflows: 1, do: do}
}

// somePaid makes payments for a job to work on.
func (b *bench) somePaid(ctx context.Context, provider string, n int) (*shop, []merchant.Payment, error) {
	s, err := b.newShop(ctx, provider, simulator.Settings{})
	payments := make([]merchant.Payment, n)
	for i := 0; err == nil && i < n; i++ {
		payments[i], err = s.payByCard(ctx, b.stack.API)
	}
	return s, payments, err
}

func (b *bench) redundantCallbacks(ctx context.Context) (job, error) {
	_, payments, err := b.somePaid(ctx, "midtrans", 100)
	return job{name: "redundant callback", server: b.stack.API, do: func(context.Context) error {
		deliveries, err := b.stack.Simulator.ResendCallback(simulator.Target{Reference: payments[rand.N(len(payments))].Attempts[0].Reference}, 0)
		if err == nil && deliveries[0].Status != http.StatusOK {
			err = errors.New("a callback was refused")
		}
		return err
	}}, err
}

func (b *bench) lostReplies(ctx context.Context) (job, error) {
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err == nil {
		_, err = b.stack.Simulator.AddFault(simulator.Fault{Kind: simulator.ResetAfter, Merchant: s.merchant, Times: simulator.Always})
	}
	return b.cards("card whose reply is lost", s), err
}

// outgoing sends a refund or payout, and is done when the gateway has accepted
// it. The round lasts until the gateway has also finished it, a second later.
func (b *bench) outgoing(name string, s *shop, request func() merchant.Request) job {
	return b.operation(name, func(ctx context.Context) error {
		_, err := finish(ctx, s.at(b.stack.API), request(), "pending", "succeeded")
		return err
	})
}

func (b *bench) refunds(ctx context.Context) (job, error) {
	s, payments, err := b.somePaid(ctx, "xendit", 200)
	var next atomic.Int64
	return b.outgoing("refund", s, func() merchant.Request {
		return merchant.Refund{PaymentID: payments[next.Add(1)%int64(len(payments))].ID, Amount: "1000"}.Send(fresh())
	}), err
}

func (b *bench) payouts(ctx context.Context) (job, error) {
	s, err := b.newShop(ctx, "xendit", simulator.Settings{})
	return b.outgoing("payout", s, func() merchant.Request { return merchant.NewPayout(fresh()).Send(fresh()) }), err
}

func (b *bench) lists(context.Context) (job, error) {
	return job{name: "list of 100 payments", server: b.stack.API, do: func(ctx context.Context) error {
		return expect(ctx, b.shops[0].at(b.stack.API), merchant.Request{Method: http.MethodGet, Path: "/v1/payments"}, http.StatusOK)
	}}, nil
}

func (b *bench) manyTenants(ctx context.Context) (job, error) {
	shops := make([]*shop, manyTenants)
	var setup errgroup.Group
	setup.SetLimit(100) // adding an account waits for a moment
	for i := range shops {
		setup.Go(func() (err error) {
			shops[i], err = b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
			return err
		})
	}
	err := setup.Wait()
	return cardsAt(b.stack.API, "card, over 1,000 tenants", workflows.OperationWorkflow, func() *shop { return shops[rand.N(len(shops))] }), err
}

func (b *bench) webhooks(ctx context.Context) error {
	var received atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received.Add(1) }))
	defer receiver.Close()
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	endpoint := merchant.Post("/v1/webhook_endpoints", fresh(), map[string]string{"url": receiver.URL})
	if err := expect(ctx, s.at(b.stack.API), endpoint, http.StatusCreated); err != nil {
		return err
	}
	with := b.cards("card, with a webhook", s)
	with.finished = func() bool { return received.Load() >= s.paid.Load() }
	figures, err := b.measure(ctx, 8, clients, roundLength, b.cards("card, without a webhook", b.shops[0]), with)
	if err == nil {
		shares := ratios(figures[1], figures[0], rate)
		for i, kept := range shares {
			shares[i] = 1 - kept
		}
		b.foundOver("share of throughput that one webhook endpoint costs", shares)
	}
	return err
}

func (b *bench) separateWorker(ctx context.Context) error {
	if err := b.stack.API.Stop(); err != nil {
		return err
	}
	server, err := b.stack.Serve(ctx, nil, "--no-worker")
	if err != nil {
		return err
	}
	worker, err := b.stack.Worker(ctx, nil)
	if err != nil {
		return err
	}
	j := cardsAt(server, "card, --no-worker (the worker's CPU is not counted)", workflows.OperationWorkflow, func() *shop { return b.shops[0] })
	if _, err = b.measure(ctx, 4, clients, roundLength, j); err == nil {
		_, err = b.measure(ctx, 4, 1, roundLength/2, j)
	}
	return errors.Join(err, server.Stop(), worker.Stop(), b.stack.API.Start(ctx))
}
