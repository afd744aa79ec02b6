// Package activities has the Temporal activities: the steps in which a workflow calls a gateway or
// the database. Each activity is safe to run twice, even at the same time.
package activities

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/backoffice/settlement"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/engine/restorecheck"
	"github.com/sekali/sekali/internal/engine/sweep"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/stack"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Activities has the activities of the Operation, Sweep and Reconcile workflows. Temporal
// knows them by their method names, so never rename one.
type Activities struct {
	Committer  *commit.Committer
	Gateways   *gatewaycall.Caller
	Sweeper    *sweep.Sweeper
	Intake     *intake.Intake
	Reconciler *reconcile.Reconciler
	Settlement *settlement.Service
	Restores   *restorecheck.Detector
}

// Send calls the gateway, if a send is due and the operation grants a permit.
func (a *Activities) Send(ctx context.Context, in workflows.Input) (workflows.Plan, error) {
	return a.runStep(ctx, in, a.Committer.Take, a.Gateways.Send)
}

// ReadStatus reads the gateway's status, if a read is due.
func (a *Activities) ReadStatus(ctx context.Context, in workflows.Input) (workflows.Plan, error) {
	return a.runStep(ctx, in, a.Committer.Load, func(ctx context.Context, op *operation.Operation) error {
		if now := a.Committer.Now(); !op.Next(now).Due(operation.DoRead, now) {
			return nil
		}
		return a.Gateways.Read(ctx, op)
	})
}

// Recheck reads the gateway's status now.
func (a *Activities) Recheck(ctx context.Context, in workflows.Input) (workflows.Plan, error) {
	return a.runStep(ctx, in, a.Committer.Load, a.Gateways.Read)
}

// WakeOverdue runs one sweep.
func (a *Activities) WakeOverdue(ctx context.Context) (int, error) {
	defer heartbeat(ctx)()
	return a.Sweeper.Run(ctx)
}

// runStep loads the operation, checks for a restore, applies deadlines, runs do, and returns the plan for the next step.
func (a *Activities) runStep(ctx context.Context, in workflows.Input,
	load func(context.Context, string, operation.ID) (*operation.Operation, error),
	do func(context.Context, *operation.Operation) error,
) (workflows.Plan, error) {
	stack.Grow()
	defer heartbeat(ctx)()
	ctx = commit.ForWorkflowOf(ctx, in.ID)
	op, err := load(ctx, in.Tenant, in.ID)
	if errors.Is(err, store.ErrNotFound) {
		return workflows.Plan{}, temporal.NewNonRetryableApplicationError("the database has no such operation", "UnknownOperation", nil)
	}
	if err == nil {
		err = a.Restores.Check(ctx, op, in.LastSeen)
	}
	if err == nil {
		err = a.Committer.Apply(ctx, op, op.Advance)
	}
	if err == nil && op.Superseded() {
		op, err = a.cancelSuperseded(ctx, op)
	}
	if err == nil {
		err = do(ctx, op)
	}
	switch {
	case errors.Is(err, store.ErrBroken):
		return haltedPlan(in), nil
	case err != nil:
		return workflows.Plan{}, err
	default:
		return plan(op, a.Committer.Now()), nil
	}
}

// cancelSuperseded starts the cancel, and loads the payment again. A failure must
// not stop the payment's reads. Its next step tries again.
func (a *Activities) cancelSuperseded(ctx context.Context, op *operation.Operation) (*operation.Operation, error) {
	if err := a.Intake.CancelSuperseded(ctx, op); err != nil {
		slog.WarnContext(ctx, "a payment whose order has been paid is not canceled yet", "id", op.ID, "error", err)
	}
	return a.Committer.Load(ctx, op.Tenant, op.ID)
}

// idleWait is how often a workflow loads its operation while it has no step of its own, and only waits for a capture or for a
// person. The workflow stays open, so that Temporal UI's NeedsReview filter lists the same operations as the review queue.
const idleWait = 24 * time.Hour

func plan(op *operation.Operation, now time.Time) workflows.Plan {
	plan := workflows.Plan{Status: op.Status, NeedsReview: op.InQueue(), LastSeen: workflows.LastSeenOf(op), Next: operation.DoNothing, Why: op.Explain(now)}
	switch step := op.WorkflowStep(now); {
	case step.Action != operation.DoNothing:
		plan.Next, plan.Wait = step.Action, step.At.Sub(now)
	case op.Status.Open() || plan.NeedsReview:
		plan.Next, plan.Wait = operation.DoRead, idleWait
	}
	return plan
}

func haltedPlan(in workflows.Input) workflows.Plan {
	return workflows.Plan{
		Status: cmp.Or(in.LastSeen.Status, operation.Uncertain), NeedsReview: !in.ID.Kind().Amends(), LastSeen: in.LastSeen, Next: operation.DoRead, Wait: idleWait,
		Why: "It is **halted**, because its row cannot be read or written. The log has the cause.",
	}
}

// heartbeat tells Temporal that the worker is alive, until stop is called. A short activity sends no heartbeat.
func heartbeat(ctx context.Context) (stop func()) {
	return repeatWhileRunning(ctx, func() { activity.RecordHeartbeat(ctx) })
}

// repeatWhileRunning calls beat at each heartbeat interval, until stop is called. A local activity has no heartbeats,
// and neither has a step that the simulation runs.
func repeatWhileRunning(ctx context.Context, beat func()) (stop func()) {
	if !activity.IsActivity(ctx) || activity.GetInfo(ctx).IsLocalActivity {
		return func() {}
	}
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(workflows.HeartbeatTimeout / 4):
				beat()
			}
		}
	}()
	return stop
}
