package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	enums "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/workflows"
)

// actions counts what Temporal Cloud would bill for each kind of life, from the histories of real workflows.
func (b *bench) actions(ctx context.Context) error {
	const payerDelay = time.Second // By then the workflow sleeps, as it does for a real payer.
	called, calledErr := b.newShop(ctx, "midtrans", simulator.Settings{})
	silent, silentErr := b.newShop(ctx, "midtrans", simulator.Settings{NoCallbacks: true})
	lostReply, lostErr := b.lostReplies(ctx)
	expiry, expiryErr := b.expiries(ctx)
	refund, refundErr := b.refunds(ctx)
	payout, payoutErr := b.payouts(ctx)
	if err := errors.Join(calledErr, silentErr, lostErr, expiryErr, refundErr, payoutErr); err != nil {
		return err
	}
	time.Sleep(time.Second) // The callbacks of the refunds' payments must not count for the first job.
	for _, j := range []job{
		b.cards("card, with its callback", called),
		lostReply,
		b.operation("transfer that is paid, with its callback", b.transfer(called, b.stack.API, payerDelay)),
		b.operation("transfer that is paid, and whose callback is lost", b.transfer(silent, b.stack.API, payerDelay)),
		expiry, refund, payout,
		b.textbook("textbook card", silent),
		b.textbookJob("textbook transfer that is paid", b.transfer(called, b.baseline, payerDelay)),
	} {
		each, err := b.actionsOf(ctx, j)
		if err != nil {
			return err
		}
		b.found("Temporal actions: "+j.name, each)
	}
	return b.sweepActions(ctx)
}

// actionsOf does a job a few times, and returns the mean of its actions. It counts every workflow that starts meanwhile,
// follow-ups included, except those of the schedules.
func (b *bench) actionsOf(ctx context.Context, j job) (float64, error) {
	began := time.Now()
	done, err := b.round(ctx, j, 4, 500*time.Millisecond)
	if err != nil {
		return 0, err
	}
	time.Sleep(1500 * time.Millisecond) // A follow-up may not be indexed yet.
	actions, _, err := b.actionsWhere(ctx, fmt.Sprintf("StartTime >= %q AND TaskQueue != %q", began.UTC().Format(time.RFC3339Nano), workflows.UpkeepQueue))
	return float64(actions) / float64(len(done.latencies)), err
}

func (b *bench) sweepActions(ctx context.Context) error {
	const forSchedule = 2 // A schedule's run costs two actions besides those of its workflow.
	actions, runs, err := b.actionsWhere(ctx, fmt.Sprintf(`WorkflowType = %q AND ExecutionStatus = "Completed"`, workflows.SweepWorkflow))
	if err != nil {
		return err
	}
	schedule, err := b.temporal.ScheduleClient().GetHandle(ctx, "sekali-sweep").Describe(ctx)
	if err == nil {
		runsEachDay := float64(24 * time.Hour / schedule.Schedule.Spec.Intervals[0].Every)
		b.found("Temporal actions: a day of the sweep's schedule", runsEachDay*(forSchedule+float64(actions)/float64(runs)))
	}
	return err
}

// actionsWhere adds up the actions of the workflows that a query lists. It fails if there are none.
func (b *bench) actionsWhere(ctx context.Context, query string) (actions, runs int, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := b.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return 0, 0, err
		}
		for _, run := range page.GetExecutions() {
			history, err := b.history(ctx, run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId())
			if err != nil {
				return 0, 0, err
			}
			actions, runs = actions+billedActions(history), runs+1
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	if runs == 0 {
		return 0, 0, fmt.Errorf("no workflow matches %s", query)
	}
	return actions, runs, nil
}

func (b *bench) history(ctx context.Context, workflowID, runID string) (events []*historypb.HistoryEvent, err error) {
	for iterator := b.temporal.GetWorkflowHistory(ctx, workflowID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); iterator.HasNext(); {
		event, err := iterator.Next()
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

// billedActions applies the rules of https://docs.temporal.io/cloud/actions to the events that these workflows can have.
// A history does not show activities' heartbeats, but only an activity that runs for more than a second sends any.
func billedActions(events []*historypb.HistoryEvent) (actions int) {
	var markedTask int64
	for _, event := range events {
		switch event.GetEventType() { //nolint:exhaustive // The other events are free, or do not occur.
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED, enums.EVENT_TYPE_TIMER_STARTED:
			actions++
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
			// A signal straight after the start came with that start, and the two are one action.
			if event.GetEventId() != 2 {
				actions++
			}
		case enums.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES:
			if event.GetUpsertWorkflowSearchAttributesEventAttributes().GetSearchAttributes().GetIndexedFields()["TemporalChangeVersion"] == nil {
				actions++
			}
		case enums.EVENT_TYPE_ACTIVITY_TASK_STARTED:
			// Each try is billed, and only the last has an event.
			actions += int(event.GetActivityTaskStartedEventAttributes().GetAttempt())
		case enums.EVENT_TYPE_MARKER_RECORDED:
			// The local activities of one workflow task are one action.
			if task := event.GetMarkerRecordedEventAttributes().GetWorkflowTaskCompletedEventId(); task != markedTask {
				actions, markedTask = actions+1, task
			}
		}
	}
	return actions
}
