package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/internal/operation"
)

const (
	// activityLimit is far above any gateway timeout, so the gateway timeout ends a call first.
	activityLimit = 15 * time.Minute
	// HeartbeatTimeout is how soon a dead worker's activity goes to another worker.
	HeartbeatTimeout = 5 * time.Second
)

// operationRun is the state of one run of the Operation workflow.
type operationRun struct {
	ref Ref
	// plan is the result of the last activity.
	plan Plan
	// signals has the recheck channel last, because a recheck does all that the other signals ask for.
	signals []workflow.ReceiveChannel
	steps   int
}

func newOperationRun(ctx workflow.Context, in Input) *operationRun {
	return &operationRun{ref: in.Ref, plan: Plan{Next: operation.DoRead, LastSeen: in.LastSeen}, signals: []workflow.ReceiveChannel{
		workflow.GetSignalChannel(ctx, CallbackSignal), workflow.GetSignalChannel(ctx, WakeSignal), workflow.GetSignalChannel(ctx, RecheckSignal),
	}}
}

func (r *operationRun) send(ctx workflow.Context) error {
	return r.executeLocallyFirst(ctx, SendActivity, "Take the permit and call the gateway")
}

func (r *operationRun) readStatus(ctx workflow.Context) error {
	return r.executeLocallyFirst(ctx, ReadActivity, "Read the gateway's status, if a read is due")
}

func (r *operationRun) recheck(ctx workflow.Context) error {
	return r.execute(ctx, RecheckActivity, "Read the gateway's status, as an operator asked")
}

// executeLocallyFirst tries a local activity, so that an ordinary send, callback or expiry costs
// one workflow task. Temporal may run a local activity twice, and the permit makes that safe.
// After a failure, and for an uncertain operation, it uses an ordinary activity, which an operator can watch.
func (r *operationRun) executeLocallyFirst(ctx workflow.Context, activity, summary string) error {
	if r.plan.Status != operation.Uncertain {
		local := workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
			Summary:             summary,
			StartToCloseTimeout: activityLimit,
			RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		})
		if r.takePlan(ctx, workflow.ExecuteLocalActivity(local, activity, r.input())) == nil {
			return nil
		}
	}
	return r.execute(ctx, activity, summary)
}

// execute retries an activity without limit. A gateway's error does not fail an activity; an
// outage of PostgreSQL or Temporal does. A retried Send gets no second permit, so it cannot send twice.
func (r *operationRun) execute(ctx workflow.Context, activity, summary string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: activityLimit,
		HeartbeatTimeout:    HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Second},
	})
	return r.takePlan(ctx, workflow.ExecuteActivity(ctx, activity, r.input()))
}

func (r *operationRun) input() Input { return Input{Ref: r.ref, LastSeen: r.plan.LastSeen} }

func (r *operationRun) takePlan(ctx workflow.Context, result workflow.Future) error {
	var plan Plan
	err := result.Get(ctx, &plan)
	if err == nil {
		r.plan = plan
	}
	return err
}

// continueAsNew ends this run and starts the next. The next run begins by loading the operation, so no signal is lost.
func (r *operationRun) continueAsNew(ctx workflow.Context) error {
	// A closed run keeps its search attributes, so Temporal UI would list it as needing review for ever.
	if r.plan.NeedsReview && workflow.GetVersion(ctx, "closed-runs-need-no-review", workflow.DefaultVersion, 1) == 1 {
		if err := workflow.UpsertTypedSearchAttributes(ctx, ReviewAttribute.ValueSet(false)); err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, OperationWorkflow, Input{Ref: r.ref, LastSeen: r.plan.LastSeen, Resume: true})
}

// showState updates the workflow's search attributes and its current details in Temporal UI.
func (r *operationRun) showState(ctx workflow.Context) error {
	workflow.SetCurrentDetails(ctx, r.plan.Why)
	shown := workflow.GetTypedSearchAttributes(ctx)
	status, _ := shown.GetKeyword(StatusAttribute)
	review, _ := shown.GetBool(ReviewAttribute)
	if r.plan.Status == "" || r.plan.State == (State{operation.Status(status), review}) {
		return nil
	}
	return workflow.UpsertTypedSearchAttributes(ctx,
		StatusAttribute.ValueSet(string(r.plan.Status)), ReviewAttribute.ValueSet(r.plan.NeedsReview))
}
