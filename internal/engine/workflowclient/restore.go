package workflowclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/workflows"
)

// clockSkew is how far Temporal's clock may be behind Sekali's.
const clockSkew = 5 * time.Second

// FindLoss asks Temporal about an operation whose row has no answer. It returns
// the zero Loss unless a workflow knew more than the row.
func (c *Client) FindLoss(ctx context.Context, op *operation.Operation) (loss operation.Loss, err error) {
	err = c.call(ctx, func(ctx context.Context) error {
		info, startedAt, err := c.describeFirst(ctx, op)
		// A workflow completes only after an answer, and it fails only if its row is gone.
		ended := info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED || info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_FAILED
		status := statusOf(info)
		ahead := status.Definite() || status == operation.Uncertain && op.Status == operation.Processing
		lost := ended || ahead || startedAt.Before(op.CreatedAt.Add(-clockSkew))
		if info != nil && err == nil && !lost {
			lost, err = c.startedForEarlierRow(ctx, info, op)
		}
		if info != nil && lost {
			loss = operation.Loss{Since: startedAt.Add(-clockSkew), Status: status}
		}
		if err != nil {
			return err
		}
		later, err := c.lastSeenByFollowUp(ctx, op)
		if later.KnowsMoreThan(op) {
			loss = operation.Loss{Since: cmp.Or(loss.Since, later.AcceptedAt), Status: later.Status}
		}
		return err
	})
	return loss, err
}

// startedForEarlierRow reports whether the run was started for an earlier row with the same ID.
// Its input has that row's exact time of acceptance, so Temporal's clock does not matter.
func (c *Client) startedForEarlierRow(ctx context.Context, run *workflowpb.WorkflowExecutionInfo, op *operation.Operation) (bool, error) {
	execution := run.GetExecution()
	history := c.sdk.GetWorkflowHistory(ctx, execution.GetWorkflowId(), execution.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return false, nil
	}
	started, err := history.Next()
	if err != nil {
		return false, fmt.Errorf("read a workflow's input: %w", err)
	}
	var in workflows.Input
	err = converter.GetDefaultDataConverter().FromPayloads(started.GetWorkflowExecutionStartedEventAttributes().GetInput(), &in)
	return !in.LastSeen.AcceptedAt.IsZero() && in.LastSeen.AcceptedAt.Before(op.CreatedAt), err
}

// RememberEnding starts the Ending workflow of an operation that is about to end unpaid.
func (c *Client) RememberEnding(ctx context.Context, op *operation.Operation) error {
	options := startOptions(op, workflows.Ref{Tenant: op.Tenant, ID: op.ID}.EndingID())
	options.TypedSearchAttributes = temporal.NewSearchAttributes(options.TypedSearchAttributes.Copy(), workflows.ReviewAttribute.ValueSet(false))
	return c.call(ctx, func(ctx context.Context) error {
		_, err := c.sdk.ExecuteWorkflow(ctx, options, workflows.EndingWorkflow)
		if err == nil && op.Attempts.Permits() == 0 {
			// The first workflow's start may have been lost, and Temporal remembers the key only by that workflow's ID.
			unsent := *op
			unsent.Status = operation.Processing
			_, err = c.start(ctx, &unsent)
		}
		return err
	})
}

// FindEnding returns the status that RememberEnding was given. It is empty if there was no such call.
func (c *Client) FindEnding(ctx context.Context, op *operation.Operation) (status operation.Status, err error) {
	err = c.call(ctx, func(ctx context.Context) error {
		info, err := c.describe(ctx, workflows.Ref{Tenant: op.Tenant, ID: op.ID}.EndingID(), "")
		if info != nil {
			status = statusOf(info)
		}
		return err
	})
	return status, err
}

// lastSeenByFollowUp returns the definite status that the latest follow-up saw, if the
// operation's row has no answer. Otherwise it returns the zero LastSeen.
func (c *Client) lastSeenByFollowUp(ctx context.Context, op *operation.Operation) (workflows.LastSeen, error) {
	if !op.AnsweredAt.IsZero() {
		return workflows.LastSeen{}, nil
	}
	latest, err := c.describe(ctx, workflows.Ref{Tenant: op.Tenant, ID: op.ID}.FollowUpID(), "")
	if status := statusOf(latest); status.Definite() {
		return workflows.LastSeen{AcceptedAt: op.CreatedAt, Status: status}, nil
	}
	return workflows.LastSeen{}, err
}

// statusOf is the last status that a workflow published.
func statusOf(info *workflowpb.WorkflowExecutionInfo) operation.Status {
	return cmp.Or(operation.Status(attribute(info, workflows.StatusAttribute.GetName())), operation.Processing)
}

// describeFirst returns the latest run of an operation's first workflow, and when
// the earliest run started. It returns nil if Temporal has no such workflow.
func (c *Client) describeFirst(ctx context.Context, op *operation.Operation) (*workflowpb.WorkflowExecutionInfo, time.Time, error) {
	id := workflows.Ref{Tenant: op.Tenant, ID: op.ID}.WorkflowID()
	latest, err := c.describe(ctx, id, "")
	earliest := latest
	if latest.GetFirstRunId() != latest.GetExecution().GetRunId() {
		earliest, err = c.describe(ctx, id, latest.GetFirstRunId()) // Temporal may have deleted that run.
	}
	return latest, cmp.Or(earliest, latest).GetStartTime().AsTime(), err
}

// describe returns nil if Temporal has no such run. An empty runID names the latest.
func (c *Client) describe(ctx context.Context, id, runID string) (*workflowpb.WorkflowExecutionInfo, error) {
	description, err := c.sdk.DescribeWorkflow(ctx, id, runID)
	_, noWorkflow := errors.AsType[*serviceerror.NotFound](err)
	_, noNamespace := errors.AsType[*serviceerror.NamespaceNotFound](err)
	switch {
	case noWorkflow || noNamespace:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("describe workflow: %w", err)
	default:
		return description.RawResponse.GetWorkflowExecutionInfo(), nil
	}
}
