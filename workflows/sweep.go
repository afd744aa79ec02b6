package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// SweepLimit ends a sweep that hangs, so that it cannot delay the next sweep.
const SweepLimit = 5 * time.Minute

// Sweep wakes overdue operations and returns their number. A schedule starts it, so the next run makes up for a failure.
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
