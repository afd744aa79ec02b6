// Package activities performs the workflows' effects. Each is safe to run
// twice, even at once.
package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/internal/exchange"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/sweep"
	"github.com/sekali/sekali/workflows"
)

// Activities holds what the effects need. Its methods are registered by their names.
type Activities struct {
	Exchange *exchange.Exchange
	Sweeper  *sweep.Sweeper
}

// Send calls the gateway, if the record grants the permit.
func (a *Activities) Send(ctx context.Context, ref workflows.Ref) (workflows.Plan, error) {
	return a.step(ctx, ref, a.Exchange.Recorder.Take, a.Exchange.Send)
}

// ReadStatus reads the gateway's status, if a read is due.
func (a *Activities) ReadStatus(ctx context.Context, ref workflows.Ref) (workflows.Plan, error) {
	return a.step(ctx, ref, a.Exchange.Recorder.Load, func(ctx context.Context, op *operation.Operation) error {
		if now := a.Exchange.Recorder.Now(); !op.Next(now).Due(operation.DoRead, now) {
			return nil
		}
		return a.read(ctx, op)
	})
}

// Recheck reads the gateway's status now.
func (a *Activities) Recheck(ctx context.Context, ref workflows.Ref) (workflows.Plan, error) {
	return a.step(ctx, ref, a.Exchange.Recorder.Load, a.read)
}

func (a *Activities) read(ctx context.Context, op *operation.Operation) error {
	_, err := a.Exchange.Read(ctx, op)
	return err
}

// WakeOverdue runs one sweep.
func (a *Activities) WakeOverdue(ctx context.Context) (int, error) {
	defer heartbeat(ctx)()
	return a.Sweeper.Run(ctx)
}

func (a *Activities) step(ctx context.Context, ref workflows.Ref,
	load func(context.Context, string, operation.ID) (*operation.Operation, error),
	effect func(context.Context, *operation.Operation) error,
) (workflows.Plan, error) {
	defer heartbeat(ctx)()
	recorder := a.Exchange.Recorder
	op, err := load(ctx, ref.Tenant, ref.ID)
	if errors.Is(err, store.ErrNotFound) {
		return workflows.Plan{}, temporal.NewNonRetryableApplicationError("the database has no such operation", "UnknownOperation", nil)
	}
	if err == nil {
		err = recorder.Apply(ctx, op, op.Advance)
	}
	if err == nil {
		err = effect(ctx, op)
	}
	if err != nil {
		return workflows.Plan{}, err
	}
	return plan(op, recorder.Now()), nil
}

func plan(op *operation.Operation, now time.Time) workflows.Plan {
	plan := workflows.Plan{Status: op.Status, NeedsReview: op.Review.Needed(), Next: operation.Rest, Why: op.Explain(now)}
	if step := op.Next(now); step.Action != operation.Rest && !step.Watch {
		plan.Next, plan.Wait = step.Action, step.At.Sub(now)
	}
	return plan
}

// heartbeat tells Temporal that the worker is alive until it is stopped. A
// short activity sends none.
func heartbeat(ctx context.Context) (stop func()) {
	if activity.GetInfo(ctx).IsLocalActivity {
		return func() {}
	}
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(workflows.HeartbeatTimeout / 4):
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}
