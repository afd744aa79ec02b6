package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

const (
	storedPayments  = 1_000_000
	pendingPayments = 20_000
)

// millionStored compares throughput before and after the tables are filled.
// The ceiling, which does not touch them, cancels out drift in the machine.
func (b *bench) millionStored(ctx context.Context) error {
	before, err := b.measure(ctx, 8, clients, roundLength, b.cards("card, before a million are stored", b.shops[0]), b.ceiling())
	if err != nil {
		return err
	}
	model, err := b.shops[0].payByCard(ctx, b.stack.API)
	if err == nil {
		err = b.stack.CopyPayments(ctx, devstack.Models{Tenant: b.shops[0].tenant, Paid: model.ID, Expired: model.ID, Declined: model.ID}, storedPayments)
	}
	if err != nil {
		return err
	}
	after, err := b.measure(ctx, 8, clients, roundLength, b.cards("card, with a million stored", b.shops[0]), b.ceiling())
	if err == nil {
		b.found("share of throughput kept with a million payments stored",
			after[0].PerSecond/after[1].PerSecond/(before[0].PerSecond/before[1].PerSecond))
	}
	return err
}

// manyPending measures what pending payments cost once their polling has backed off.
func (b *bench) manyPending(ctx context.Context) error {
	const watch = time.Minute
	s, err := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	if err != nil {
		return err
	}
	if err := b.seedPending(ctx, s); err != nil {
		return err
	}
	time.Sleep(20 * time.Second) // for Temporal to finish starting them
	meter := b.startMeter(b.stack.API)
	reads := len(b.stack.Simulator.Requests(simulator.Filter{Merchant: s.merchant}))
	time.Sleep(watch)
	used := meter.read()
	reads = len(b.stack.Simulator.Requests(simulator.Filter{Merchant: s.merchant})) - reads
	b.found("20,000 pending: reads a second", float64(reads)/watch.Seconds())
	b.found("20,000 pending: cores for serve, Temporal and PostgreSQL", (used.total()-used.Harness)/milliseconds(watch))
	b.found("20,000 pending: most MB resident in serve", float64(b.stack.API.Memory())/1e6)
	return err
}

// seedPending makes payments under a clock set back, as if accepted hours ago
// and each at a random point between two reads, and starts their workflows.
func (b *bench) seedPending(ctx context.Context, s *shop) error {
	var left atomic.Int64
	left.Store(pendingPayments)
	group, ctx := errgroup.WithContext(ctx)
	for range 4 {
		group.Go(func() error {
			var ago time.Duration
			past, err := b.newApp(func() time.Time { return time.Now().Add(-ago) })
			if err != nil {
				return err
			}
			defer past.Close()
			for err == nil && left.Add(-1) >= 0 {
				err = seedOne(ctx, past, s, &ago)
			}
			return err
		})
	}
	return group.Wait()
}

func seedOne(ctx context.Context, past *app.App, s *shop, ago *time.Duration) error {
	*ago = 6 * time.Hour
	name := fresh()
	request, err := intake.ParsePayment(merchant.NewOrder(name, merchant.VirtualAccount("bca")).Pay(name).Body)
	if err != nil {
		return err
	}
	past.Intake.Waiter = agingWaiter{past, ago}
	_, err = past.Intake.Submit(ctx, intake.Submission{Request: request, Grant: store.Grant{Tenant: s.tenant}, Key: name})
	return err
}

// agingWaiter sends and reads a payment in the past, and only then starts its workflow.
type agingWaiter struct {
	past *app.App
	ago  *time.Duration
}

func (w agingWaiter) Wait(ctx context.Context, op *operation.Operation, _ time.Duration, leaveGate func()) (intake.Answer, error) {
	leaveGate()
	sendErr := w.past.Gateways.Send(ctx, op)
	*w.ago = 3 * time.Hour
	firstErr := w.past.Gateways.Read(ctx, op)
	*w.ago = rand.N(op.Next(op.LastReadAt).At.Sub(op.LastReadAt))
	lastErr := w.past.Gateways.Read(ctx, op)
	return intake.Answer{}, errors.Join(sendErr, firstErr, lastErr, w.past.Workflows.Wake(ctx, op, workflows.WakeSignal))
}
