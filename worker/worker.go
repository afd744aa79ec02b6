// Package worker registers the workflows and activities, and runs them and the poller.
package worker

import (
	"context"
	"log/slog"
	"time"

	sdk "go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/activities"
	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/poll"
	"github.com/sekali/sekali/internal/engine/sweep"
	"github.com/sekali/sekali/internal/webhook"
	"github.com/sekali/sekali/workflows"
)

// recordTime is how long a stopping worker allows for recording a gateway's reply.
const recordTime = 10 * time.Second

// slots is more than the gateway calls that can be open at once, so some slots are always free.
const slots = gatewaycall.MaxWorkerCalls + 500

// With several pollers, a worker gets more than one task for each round trip to Temporal.
const pollers = 8

// retryRoundsPerSecond limits the load that failing webhook endpoints put on Temporal.
const retryRoundsPerSecond = 20

// Register adds the operations' workflows and activities to a worker, under their Go names.
func Register(registry interface {
	RegisterWorkflow(workflow any)
	RegisterActivity(activities any)
}, a *app.App,
) {
	registry.RegisterWorkflow(workflows.Operation)
	registry.RegisterWorkflow(workflows.Ending)
	registry.RegisterWorkflow(workflows.Sweep)
	registry.RegisterWorkflow(workflows.Reconcile)
	registry.RegisterActivity(&activities.Activities{
		Committer: a.Committer, Gateways: a.Gateways, Sweeper: a.Sweeper, Intake: a.Intake, Restores: a.Restores, Reconciler: a.Reconciler,
		Settlement: a.Settlement,
	})
}

// Run works until ctx ends, then lets calls to gateways and endpoints finish.
func Run(ctx context.Context, a *app.App) error {
	group, ctx := errgroup.WithContext(ctx)
	started := make(chan struct{})
	group.Go(func() error {
		options := sdk.Options{
			WorkerStopTimeout: a.Config.GatewayTimeout + recordTime, MaxConcurrentWorkflowTaskExecutionSize: slots,
			MaxConcurrentActivityExecutionSize: slots, MaxConcurrentLocalActivityExecutionSize: slots,
			MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers / 2,
		}
		return serveQueue(ctx, a, workflows.TaskQueue, options, func(worker sdk.Worker) { Register(worker, a) }, func() { close(started) })
	})
	group.Go(func() error {
		return serveQueue(ctx, a, workflows.UpkeepQueue, sdk.Options{}, func(worker sdk.Worker) { Register(worker, a) }, func() { sweepAfterStart(ctx, a) })
	})
	group.Go(func() error {
		options := sdk.Options{WorkerStopTimeout: webhook.Timeout + recordTime, WorkerActivitiesPerSecond: retryRoundsPerSecond}
		return serveQueue(ctx, a, workflows.WebhookTaskQueue, options, func(worker sdk.Worker) {
			worker.RegisterWorkflow(workflows.WebhookRetries)
			worker.RegisterActivity(&activities.Webhooks{Sender: a.WebhookSender})
		}, func() {})
	})
	group.Go(func() error {
		select {
		case <-ctx.Done():
		case <-started: // A worker that cannot reach Temporal could not signal the news of its polls.
			(&poll.Loop{Store: a.Store, Accounts: a.Accounts, Poller: a.Poller}).Run(ctx)
		}
		return nil
	})
	return group.Wait()
}

// serveQueue serves one task queue until ctx ends. While Temporal is out of reach it
// keeps trying to start.
func serveQueue(ctx context.Context, a *app.App, queue string, options sdk.Options, register func(sdk.Worker), started func()) error {
	fatal := make(chan error, 1)
	options.OnFatalError = func(err error) { fatal <- err }
	options.BackgroundActivityContext = gatewaycall.ForWorker(context.WithoutCancel(ctx))
	// Each default leaves only one second of margin, which is too little on a busy host.
	options.MaxHeartbeatThrottleInterval, options.DeadlockDetectionTimeout = time.Second, 5*time.Second
	var worker sdk.Worker
	for {
		worker = sdk.New(a.Temporal, queue, options)
		register(worker)
		err := worker.Start()
		if err == nil {
			break
		}
		slog.WarnContext(ctx, "the worker cannot start yet", "task_queue", queue, "error", err)
		if !clock.SleepUnlessDone(ctx, time.Second) {
			return nil
		}
	}
	defer worker.Stop()
	go started()
	select {
	case <-ctx.Done():
		return nil
	case err := <-fatal:
		return err
	}
}

// sweepAfterStart runs a sweep without waiting for the schedule, in case this worker replaces one that crashed.
func sweepAfterStart(ctx context.Context, a *app.App) {
	var err error
	if a.Config.SweepInterval != 0 {
		err = a.Workflows.ScheduleSweep(ctx, a.Config.SweepInterval)
	}
	if err == nil && clock.SleepUnlessDone(ctx, sweep.Grace) {
		err = a.Workflows.SweepNow(ctx)
	}
	if err != nil && ctx.Err() == nil {
		slog.ErrorContext(ctx, "the sweep's schedule is out of reach; `sekali migrate` creates it", "error", err)
	}
}
