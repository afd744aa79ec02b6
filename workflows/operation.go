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
func Operation(ctx workflow.Context, in Input) (Standing, error) {
	signals := listen(ctx)
	plan := Plan{Next: operation.DoRead}
	if !in.Resume {
		plan = firstSend(ctx, in.Ref)
	}
	for turn := 0; ; turn++ {
		if err := publish(ctx, plan); err != nil {
			return plan.Standing, err
		}
		woken, err := signals.wait(ctx, plan)
		switch {
		case err != nil:
			return plan.Standing, err
		case woken == RecheckSignal:
			plan, err = run(ctx, RecheckActivity, in.Ref)
		case plan.Next == operation.Rest && woken == "":
			return plan.Standing, nil
		case turn >= turnsPerRun || workflow.GetInfo(ctx).GetContinueAsNewSuggested():
			// The next run starts from the record, so it loses nothing that a signal announced.
			return plan.Standing, workflow.NewContinueAsNewError(ctx, OperationWorkflow, Input{Ref: in.Ref, Resume: true})
		case plan.Next == operation.DoSend && woken == "":
			plan, err = run(ctx, SendActivity, in.Ref)
		default:
			plan, err = run(ctx, ReadActivity, in.Ref)
		}
		if err != nil {
			return plan.Standing, err
		}
	}
}

// firstSend runs as a local activity, so that a payment answered at once costs
// one workflow task. Temporal may run it again; the permit makes that safe.
func firstSend(ctx workflow.Context, ref Ref) Plan {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary:             summaries[SendActivity],
		StartToCloseTimeout: activityLimit,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	var plan Plan
	if err := workflow.ExecuteLocalActivity(ctx, SendActivity, ref).Get(ctx, &plan); err != nil {
		return Plan{Next: operation.DoRead}
	}
	return plan
}

// run retries without end. An activity fails only when we cannot reach our own
// record, and a retried Send gets no second permit.
func run(ctx workflow.Context, activity string, ref Ref) (Plan, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summaries[activity],
		StartToCloseTimeout: activityLimit,
		HeartbeatTimeout:    HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Second},
	})
	var plan Plan
	err := workflow.ExecuteActivity(ctx, activity, ref).Get(ctx, &plan)
	return plan, err
}

// publish keeps the search attributes and the current details equal to the record.
func publish(ctx workflow.Context, plan Plan) error {
	workflow.SetCurrentDetails(ctx, plan.Why)
	standing := plan.Standing
	current := workflow.GetTypedSearchAttributes(ctx)
	status, _ := current.GetKeyword(StatusAttribute)
	review, _ := current.GetBool(ReviewAttribute)
	if standing.Status == "" || standing == (Standing{operation.Status(status), review}) {
		return nil
	}
	return workflow.UpsertTypedSearchAttributes(ctx,
		StatusAttribute.ValueSet(string(standing.Status)), ReviewAttribute.ValueSet(standing.NeedsReview))
}
