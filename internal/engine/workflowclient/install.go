package workflowclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/workflows"
)

const (
	sweepSchedule        = "sekali-sweep"
	defaultSweepInterval = 30 * time.Second
	installTimeout       = time.Minute
	cachePoll            = 100 * time.Millisecond
	scheduleTries        = 3
	schedulePause        = 5 * time.Second

	reconcileSchedule = "sekali-reconcile"
	// reconcileAt is the time of day in UTC: 02:00 in Jakarta.
	reconcileAt = 19 * time.Hour
	// With 72 hours, a code that lives for a day is checked at least a day after it expired.
	reconcileHours = 72
)

// Install registers the search attributes and the schedules. It is safe to repeat.
func (c *Client) Install(ctx context.Context, sweepInterval time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	if err := c.CheckNamespace(ctx); err != nil {
		return err
	}
	if err := c.registerAttributes(ctx); err != nil {
		return fmt.Errorf("register search attributes: %w", err)
	}
	if err := c.ScheduleSweep(ctx, sweepInterval); err != nil {
		return fmt.Errorf("schedule the sweep: %w", err)
	}
	if err := c.scheduleReconciliation(ctx); err != nil {
		return fmt.Errorf("schedule reconciliation: %w", err)
	}
	return nil
}

// scheduleReconciliation leaves an existing schedule alone, so that an operator can move or pause it.
func (c *Client) scheduleReconciliation(ctx context.Context) error {
	_, err := c.sdk.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:      reconcileSchedule,
		Spec:    client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: 24 * time.Hour, Offset: reconcileAt}}},
		Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE,
		Action: &client.ScheduleWorkflowAction{
			ID: "reconcile", Workflow: workflows.ReconcileWorkflow, TaskQueue: workflows.UpkeepQueue,
			Args: []any{workflows.ReconcileInput{Hours: reconcileHours}},
		},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return nil
	}
	return err
}

// registerAttributes returns once the attributes are usable, which is only
// after Temporal's caches have caught up.
func (c *Client) registerAttributes(ctx context.Context) error {
	// The namespace exists, but Temporal may not know that yet if it was only just created.
	if c.pollAttributes(ctx, isUnknownNamespace) == nil {
		return nil
	}
	attributes := map[string]enums.IndexedValueType{}
	for _, key := range []temporal.SearchAttributeKey{
		workflows.TenantAttribute, workflows.OrderAttribute, workflows.GatewayAttribute, workflows.StatusAttribute, workflows.ReviewAttribute,
	} {
		attributes[key.GetName()] = key.GetValueType()
	}
	_, err := c.sdk.OperatorService().AddSearchAttributes(ctx,
		&operatorservice.AddSearchAttributesRequest{Namespace: c.namespace, SearchAttributes: attributes})
	if _, exists := errors.AsType[*serviceerror.AlreadyExists](err); err != nil && !exists {
		return err
	}
	return c.pollAttributes(ctx, func(error) bool { return true })
}

// pollAttributes repeats CheckAttributes while its error is temporary.
func (c *Client) pollAttributes(ctx context.Context, temporary func(error) bool) error {
	for {
		if err := c.CheckAttributes(ctx); err == nil || !temporary(err) || ctx.Err() != nil {
			return err
		}
		time.Sleep(cachePoll)
	}
}

func isUnknownNamespace(err error) bool {
	_, unknown := errors.AsType[*serviceerror.NamespaceNotFound](err)
	return unknown
}

func (c *Client) CheckNamespace(ctx context.Context) error {
	if _, err := c.sdk.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.namespace}); err != nil {
		return fmt.Errorf("find Temporal namespace %q: %w", c.namespace, err)
	}
	return nil
}

// CheckSchedules checks that the sweep and reconciliation are scheduled and not paused.
func (c *Client) CheckSchedules(ctx context.Context) error {
	for _, id := range []string{sweepSchedule, reconcileSchedule} {
		var description *client.ScheduleDescription
		err := retryScheduleCall(func() (err error) {
			description, err = c.sdk.ScheduleClient().GetHandle(ctx, id).Describe(ctx)
			return err
		})
		switch _, absent := errors.AsType[*serviceerror.NotFound](err); {
		case absent:
			return fmt.Errorf("%s does not exist; `sekali migrate` creates it", id)
		case err != nil:
			return fmt.Errorf("read the schedule %s: %w", id, err)
		case description.Schedule.State.Paused:
			return fmt.Errorf("%s is paused", id)
		}
	}
	return nil
}

// retryScheduleCall repeats a call that reads a schedule, if it times out. Temporal
// runs each schedule as a workflow. When a busy server loses a task of that workflow,
// it replaces the task after 10 s, which is also the SDK's limit for one call.
// After several such losses, it refuses the call until a task has succeeded.
func retryScheduleCall(call func() error) (err error) {
	for range scheduleTries {
		err = call()
		if _, notReady := errors.AsType[*serviceerror.WorkflowNotReady](err); notReady {
			time.Sleep(schedulePause)
		} else if _, timedOut := errors.AsType[*serviceerror.DeadlineExceeded](err); !timedOut {
			break
		}
	}
	return err
}

func (c *Client) CheckAttributes(ctx context.Context) error {
	_, err := c.sdk.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
		Query: `Tenant = "-" AND OrderId = "-" AND Gateway = "-" AND PaymentStatus = "-" AND NeedsReview = true`,
	})
	return err
}

// ScheduleSweep creates the sweep's schedule. An interval of zero leaves an
// existing schedule as it is.
func (c *Client) ScheduleSweep(ctx context.Context, interval time.Duration) error {
	spec := client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: cmp.Or(interval, defaultSweepInterval)}}}
	_, err := c.sdk.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:            sweepSchedule,
		Spec:          spec,
		Overlap:       enums.SCHEDULE_OVERLAP_POLICY_SKIP,
		CatchupWindow: 10 * time.Second,
		Action: &client.ScheduleWorkflowAction{
			ID: "sweep", Workflow: workflows.SweepWorkflow, TaskQueue: workflows.UpkeepQueue,
			WorkflowExecutionTimeout: workflows.SweepLimit,
		},
	})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	if interval == 0 {
		return nil
	}
	update := client.ScheduleUpdateOptions{DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		in.Description.Schedule.Spec = &spec
		return &client.ScheduleUpdate{Schedule: &in.Description.Schedule}, nil
	}}
	return retryScheduleCall(func() error { return c.sdk.ScheduleClient().GetHandle(ctx, sweepSchedule).Update(ctx, update) })
}

// SweepNow runs a sweep ahead of its schedule.
func (c *Client) SweepNow(ctx context.Context) error {
	return c.sdk.ScheduleClient().GetHandle(ctx, sweepSchedule).Trigger(ctx,
		client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE})
}
