package workflowclient

import (
	"context"
	"fmt"
	"strings"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/workflows"
)

// Started is what Temporal remembers of an operation.
type Started struct {
	workflows.Ref
	At      time.Time `json:"started_at"`
	OrderID string    `json:"order_id"`
	Gateway string    `json:"gateway"`
	// Status is the last status that the workflow published.
	Status string `json:"status"`
}

// EachStarted calls visit with each page of the Operation workflows that started in a period.
func (c *Client) EachStarted(ctx context.Context, from, until time.Time, visit func([]Started) error) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{Namespace: c.namespace, Query: fmt.Sprintf(
		"WorkflowType = %q AND StartTime >= %q AND StartTime < %q",
		workflows.OperationWorkflow, from.UTC().Format(time.RFC3339Nano), until.UTC().Format(time.RFC3339Nano))}
	for {
		response, err := c.sdk.ListWorkflow(ctx, request)
		if err != nil {
			return fmt.Errorf("list workflows: %w", err)
		}
		page := make([]Started, len(response.GetExecutions()))
		for i, info := range response.GetExecutions() {
			tenant, rest, _ := strings.Cut(info.GetExecution().GetWorkflowId(), "/")
			id, _, _ := strings.Cut(rest, "/")
			page[i] = Started{
				Tenant: tenant, ID: operation.ID(id), At: info.GetStartTime().AsTime(),
				OrderID: attribute(info, workflows.OrderAttribute.GetName()), Gateway: attribute(info, workflows.GatewayAttribute.GetName()),
				Status: attribute(info, workflows.StatusAttribute.GetName()),
			}
		}
		if err := visit(page); err != nil || len(response.GetNextPageToken()) == 0 {
			return err
		}
		request.NextPageToken = response.GetNextPageToken()
	}
}

// attribute returns a keyword search attribute. A workflow that an operator started by hand may lack it.
func attribute(info *workflowpb.WorkflowExecutionInfo, name string) (value string) {
	_ = converter.GetDefaultDataConverter().FromPayload(info.GetSearchAttributes().GetIndexedFields()[name], &value)
	return value
}
