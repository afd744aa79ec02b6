package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// SweepLimit ends a sweep that hangs, so that it cannot hold up the next.
const SweepLimit = 5 * time.Minute

// Sweep wakes overdue operations and returns how many. A schedule starts it,
// and its next run is its retry.
func Sweep(ctx workflow.Context) (int, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		ScheduleToCloseTimeout: SweepLimit,
		HeartbeatTimeout:       HeartbeatTimeout,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 2},
	})
	var woken int
	err := workflow.ExecuteActivity(ctx, SweepActivity).Get(ctx, &woken)
	return woken, err
}
