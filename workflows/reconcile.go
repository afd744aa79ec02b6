package workflows

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Running workflows and the schedule depend on these names.
const (
	ReconcileWorkflow = "Reconcile"
	ReconcileActivity = "CompareWithGateways"
)

// reconcileLimit is far longer than any run. The heartbeat detects a dead worker.
const reconcileLimit = 30 * 24 * time.Hour

// ReconcileInput is the schedule's argument. An operator may edit it in Temporal UI.
type ReconcileInput struct {
	// Hours is how far back to look.
	Hours int `json:"hours"`
	// Tenant is empty for every tenant.
	Tenant string `json:"tenant,omitempty"`
	// Rate is the number of reads a second for each account. Zero means the default.
	Rate float64 `json:"rate,omitempty"`
}

// Reconcile compares recent operations with the gateways' records and returns
// the report. A retry carries on from the activity's last heartbeat.
func Reconcile(ctx workflow.Context, in ReconcileInput) (json.RawMessage, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: reconcileLimit,
		HeartbeatTimeout:    HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: time.Minute},
		Summary:             "Compare our record with the gateways'",
	})
	var report json.RawMessage
	err := workflow.ExecuteActivity(ctx, ReconcileActivity, in, workflow.Now(ctx)).Get(ctx, &report)
	return report, err
}
