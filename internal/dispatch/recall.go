package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/workflows"
)

// clockSkew is how far Temporal's clock may be behind Sekali's.
const clockSkew = 5 * time.Second

// Recall asks Temporal about the first workflow of an operation that has no
// answer on record. It returns the zero Loss unless that workflow knew more.
func (d *Dispatcher) Recall(ctx context.Context, op *operation.Operation) (loss operation.Loss, err error) {
	err = d.call(ctx, func(ctx context.Context) error {
		info, startedAt, err := d.describeFirst(ctx, op)
		// A workflow completes only once there is an answer, and fails only when its row is gone.
		ended := info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED || info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_FAILED
		status := statusOf(info)
		ahead := status.Answered() || status == operation.Uncertain && op.Status == operation.Processing
		if info != nil && (ended || ahead || startedAt.Before(op.CreatedAt.Add(-clockSkew))) {
			loss = operation.Loss{Since: startedAt.Add(-clockSkew), Status: status}
		}
		if err != nil {
			return err
		}
		later, err := d.followUpMemory(ctx, op)
		if later.Outruns(op) {
			loss = operation.Loss{Since: cmp.Or(loss.Since, later.AcceptedAt), Status: later.Status}
		}
		return err
	})
	return loss, err
}

// followUpMemory returns the answer that the latest follow-up saw, for an
// operation that has none on record. Otherwise it returns the zero Memory.
func (d *Dispatcher) followUpMemory(ctx context.Context, op *operation.Operation) (workflows.Memory, error) {
	if !op.AnsweredAt.IsZero() {
		return workflows.Memory{}, nil
	}
	latest, err := d.client.DescribeWorkflowExecution(ctx, workflows.Ref{Tenant: op.Tenant, ID: op.ID}.FollowUpID(), "")
	if err != nil && !unknown(err) {
		return workflows.Memory{}, fmt.Errorf("describe workflow: %w", err)
	}
	if status := statusOf(latest.GetWorkflowExecutionInfo()); status.Answered() {
		return workflows.Memory{AcceptedAt: op.CreatedAt, Status: status}, nil
	}
	return workflows.Memory{}, nil
}

// statusOf is the last status that a workflow published.
func statusOf(info *workflowpb.WorkflowExecutionInfo) operation.Status {
	return cmp.Or(operation.Status(attribute(info, workflows.StatusAttribute.GetName())), operation.Processing)
}

// describeFirst returns the latest run of an operation's first workflow, and when
// the earliest run started. It returns nil if Temporal has no such workflow.
func (d *Dispatcher) describeFirst(ctx context.Context, op *operation.Operation) (*workflowpb.WorkflowExecutionInfo, time.Time, error) {
	id := workflows.Ref{Tenant: op.Tenant, ID: op.ID}.WorkflowID()
	latest, err := d.client.DescribeWorkflowExecution(ctx, id, "")
	if unknown(err) {
		return nil, time.Time{}, nil
	}
	info, earliest := latest.GetWorkflowExecutionInfo(), latest
	if err == nil && info.GetFirstRunId() != info.GetExecution().GetRunId() {
		if earliest, err = d.client.DescribeWorkflowExecution(ctx, id, info.GetFirstRunId()); unknown(err) {
			earliest, err = latest, nil // Temporal's retention has passed for that run
		}
	}
	if err != nil {
		return nil, time.Time{}, fmt.Errorf("describe workflow: %w", err)
	}
	return info, earliest.GetWorkflowExecutionInfo().GetStartTime().AsTime(), nil
}

func unknown(err error) bool {
	_, noWorkflow := errors.AsType[*serviceerror.NotFound](err)
	_, noNamespace := errors.AsType[*serviceerror.NamespaceNotFound](err)
	return noWorkflow || noNamespace
}
