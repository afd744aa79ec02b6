package chaos

import (
	"context"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/dev/plan"
)

// meddling is what an operator, or retention, does to a workflow.
type meddling struct {
	name string
	do   func(context.Context, *world, *commonpb.WorkflowExecution) error
	// erases marks one that leaves Temporal no memory. Sekali promises nothing if a restore loses the record too.
	erases bool
}

var meddlings = []plan.Option[meddling]{
	{85, meddling{}},
	{5, meddling{"workflow_reset", resetWorkflow, false}},
	{6, meddling{"workflow_terminated", terminateWorkflow, false}},
	{4, meddling{"workflow_deleted", deleteWorkflow, true}},
}

const (
	meddleTimeout = 5 * time.Second
	// firstTaskCompleted is the event to reset to, so that the first send runs again.
	firstTaskCompleted = 4
)

// meddle counts only what Temporal accepted. It refuses while it is down, and
// when the workflow has not started or has already closed.
func (w *world) meddle(ctx context.Context, m meddling, tenant, id string) {
	if m.do == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, meddleTimeout)
	defer cancel()
	if m.do(ctx, w, &commonpb.WorkflowExecution{WorkflowId: tenant + "/" + id}) == nil {
		w.count(m.name)
	}
}

func resetWorkflow(ctx context.Context, w *world, execution *commonpb.WorkflowExecution) error {
	_, err := w.temporal.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: w.stack.Namespace, WorkflowExecution: execution, Reason: "chaos", WorkflowTaskFinishEventId: firstTaskCompleted,
	})
	return err
}

func terminateWorkflow(ctx context.Context, w *world, execution *commonpb.WorkflowExecution) error {
	return w.temporal.TerminateWorkflow(ctx, execution.GetWorkflowId(), "", "chaos")
}

func deleteWorkflow(ctx context.Context, w *world, execution *commonpb.WorkflowExecution) error {
	_, err := w.temporal.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: w.stack.Namespace, WorkflowExecution: execution,
	})
	return err
}
