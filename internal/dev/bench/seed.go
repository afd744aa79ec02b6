package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// pendingWorkflows is how many pending payments get a workflow. Starting 200,000 would take 40 minutes.
const pendingWorkflows = 2000

// seedPending makes virtual accounts that were accepted six hours ago, each at a random point between two polls.
// Some are made by the engine under a clock set back, and the rest are copies of one of those.
func (b *bench) seedPending(ctx context.Context, s *shop) error {
	const seeders, batch = 12, 10_000
	ids := make([]operation.ID, min(b.Pending, pendingWorkflows))
	group, groupCtx := errgroup.WithContext(ctx)
	for first := range seeders {
		group.Go(func() error {
			var ago time.Duration
			past, err := b.newApp(func() time.Time { return time.Now().Add(-ago) })
			if err != nil {
				return err
			}
			defer past.Close()
			for i := first; err == nil && i < len(ids); i += seeders {
				ids[i], err = seedOne(groupCtx, past, s, &ago)
			}
			return err
		})
	}
	err := group.Wait()
	b.Progress("Copying pending payments")
	for left := b.Pending - len(ids); err == nil && left > 0; left -= batch {
		err = b.copyPending(ctx, s, ids[0], min(left, batch))
	}
	if err != nil {
		return err
	}
	return b.db.Settle(ctx)
}

func seedOne(ctx context.Context, past *app.App, s *shop, ago *time.Duration) (operation.ID, error) {
	*ago = 6 * time.Hour
	order := merchant.NewOrder(fresh(), merchant.VirtualAccount("bca"))
	order.ExpiresIn = 24 * 60 * 60 // The gateway then counts from the acceptance, and gives each copy its model's expiry.
	request, err := intake.ParsePayment(order.Pay(order.OrderID).Body)
	if err != nil {
		return "", err
	}
	past.Intake.Waiter = agingWaiter{past, ago}
	_, err = past.Intake.Submit(ctx, intake.Submission{Request: request, Grant: store.Grant{Tenant: s.tenant}, Key: order.OrderID})
	return operation.NewID(operation.Charge, s.tenant, order.OrderID), err
}

// agingWaiter sends and reads a payment in the past, and only then starts its workflow.
type agingWaiter struct {
	past *app.App
	ago  *time.Duration
}

func (w agingWaiter) Wait(ctx context.Context, op *operation.Operation, _ time.Duration, leaveGate func()) (intake.Answer, error) {
	leaveGate()
	// The poll that this commit plans is hours overdue, so the poller may read the payment before the next line does.
	if err := w.past.Gateways.Send(ctx, op); err != nil {
		return intake.Answer{}, err
	}
	*w.ago = sinceLastPoll(*op)
	if err := w.past.Gateways.Read(ctx, op); err != nil {
		return intake.Answer{}, err
	}
	err := w.past.Workflows.Wake(ctx, op, workflows.WakeSignal)
	for try := 0; err != nil && try < 3; try++ { // On a busy machine, one of thousands of calls can time out.
		err = w.past.Workflows.Wake(ctx, op, workflows.WakeSignal)
	}
	return intake.Answer{}, err
}

// sinceLastPoll picks a random point in the wait between two polls of an old payment.
func sinceLastPoll(op operation.Operation) time.Duration {
	op.LastReadAt = time.Now()
	return rand.N(op.PollAt().Sub(op.LastReadAt))
}

// copyPending gives each copy a transaction of its own at the gateway.
func (b *bench) copyPending(ctx context.Context, s *shop, modelID operation.ID, n int) error {
	model, err := b.app.Store.Operation(ctx, s.tenant, modelID)
	if err != nil {
		return err
	}
	adapter, err := b.app.Accounts.Open(ctx, model.Current().Account)
	if err != nil {
		return err
	}
	copies := make([]devstack.Pending, n)
	err = forEach(ctx, n, func(i int) error {
		op := *model
		op.ID = operation.NewID(operation.Charge, s.tenant, fresh())
		reply := adapter.Send(ctx, chargeOf(&op, ""))
		if reply.Transaction.Status != operation.Pending {
			return fmt.Errorf("the gateway made no pending transaction: %s", reply.Detail)
		}
		op.LastReadAt = b.app.Now().Add(-sinceLastPoll(op)).Truncate(time.Microsecond)
		copies[i] = pendingOf(&op, reply.Transaction)
		return nil
	})
	if err != nil {
		return err
	}
	return b.stack.CopyPending(ctx, pendingOf(model, model.Current().Transactions[0].Transaction), copies)
}

func pendingOf(op *operation.Operation, t operation.Transaction) devstack.Pending {
	return devstack.Pending{
		ID: string(op.ID), TransactionID: t.ID, AccountNumber: t.NextAction.AccountNumber, ReadAt: op.LastReadAt, PollAt: op.PollAt(),
	}
}
