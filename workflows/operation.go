package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/internal/operation"
)

const (
	// activityLimit is far above any gateway timeout, which ends a call first.
	activityLimit = 15 * time.Minute
	// HeartbeatTimeout is how soon a dead worker's activity goes to another.
	HeartbeatTimeout = 5 * time.Second
	// turnsPerRun keeps a history short enough to read and to replay quickly.
	turnsPerRun = 100
)

// summaries label the activities in Temporal UI.
var summaries = map[string]string{
	SendActivity:    "Take the permit and call the gateway",
	ReadActivity:    "Read the gateway's status, if a read is due",
	RecheckActivity: "Read the gateway's status, as an operator asked",
}

// Operation drives one movement of money until nothing is left to do:
//
//	send ──▶ answered ─────────────────────────────▶ rest, or follow it while pending
//	 ▲   └─▶ anything else ──▶ read status ──▶ found ──▶ the same
//	 └── only if the gateway will deduplicate ◀── not found ──▶ wait; in time, review
//
// Each activity does its step only if the record says that it is due, and
// returns the next. The rules are in package operation.
func Operation(ctx workflow.Context, in Input) (State, error) {
	signals := listen(ctx)
	plan := Plan{Next: operation.DoRead, LastSeen: in.LastSeen}
	if !in.Resume {
		var err error
		if plan, err = step(ctx, SendActivity, in.Ref, plan); err != nil {
			return plan.State, err
		}
	}
	for turn := 0; ; turn++ {
		if err := publish(ctx, plan); err != nil {
			return plan.State, err
		}
		woken, err := signals.wait(ctx, plan)
		switch {
		case err != nil:
			return plan.State, err
		case woken == RecheckSignal:
			plan, err = run(ctx, RecheckActivity, Input{Ref: in.Ref, LastSeen: plan.LastSeen})
		case plan.Next == operation.DoNothing && woken == "":
			return plan.State, nil
		case turn >= turnsPerRun || workflow.GetInfo(ctx).GetContinueAsNewSuggested():
			return plan.State, continueAsNew(ctx, in.Ref, plan)
		case plan.Next == operation.DoSend && woken == "":
			plan, err = step(ctx, SendActivity, in.Ref, plan)
		default:
			plan, err = step(ctx, ReadActivity, in.Ref, plan)
		}
		if err != nil {
			return plan.State, err
		}
	}
}

// continueAsNew starts the next run from the record, so it loses nothing that a signal announced.
func continueAsNew(ctx workflow.Context, ref Ref, last Plan) error {
	// A closed run keeps its search attributes, and would be listed as needing review for ever.
	if last.NeedsReview && workflow.GetVersion(ctx, "closed-runs-need-no-review", workflow.DefaultVersion, 1) == 1 {
		if err := workflow.UpsertTypedSearchAttributes(ctx, ReviewAttribute.ValueSet(false)); err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, OperationWorkflow, Input{Ref: ref, LastSeen: last.LastSeen, Resume: true})
}

// step tries a local activity first, so that a payment answered at once, a
// callback and a poll each cost one workflow task. Temporal may run it again;
// the permit makes that safe. An uncertain operation, and a step that failed,
// use an ordinary activity, which an operator can watch.
func step(ctx workflow.Context, activity string, ref Ref, last Plan) (Plan, error) {
	in := Input{Ref: ref, LastSeen: last.LastSeen}
	if last.Status != operation.Uncertain {
		local := workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
			Summary:             summaries[activity],
			StartToCloseTimeout: activityLimit,
			RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		})
		var plan Plan
		if workflow.ExecuteLocalActivity(local, activity, in).Get(ctx, &plan) == nil {
			return plan, nil
		}
	}
	return run(ctx, activity, in)
}

// run retries without end. An activity fails only when we cannot reach our own
// record, and a retried Send gets no second permit.
func run(ctx workflow.Context, activity string, in Input) (Plan, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summaries[activity],
		StartToCloseTimeout: activityLimit,
		HeartbeatTimeout:    HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Second},
	})
	var plan Plan
	err := workflow.ExecuteActivity(ctx, activity, in).Get(ctx, &plan)
	return plan, err
}

// publish keeps the search attributes and the current details equal to the record.
func publish(ctx workflow.Context, plan Plan) error {
	workflow.SetCurrentDetails(ctx, plan.Why)
	standing := plan.State
	current := workflow.GetTypedSearchAttributes(ctx)
	status, _ := current.GetKeyword(StatusAttribute)
	review, _ := current.GetBool(ReviewAttribute)
	if standing.Status == "" || standing == (State{operation.Status(status), review}) {
		return nil
	}
	return workflow.UpsertTypedSearchAttributes(ctx,
		StatusAttribute.ValueSet(string(standing.Status)), ReviewAttribute.ValueSet(standing.NeedsReview))
}
