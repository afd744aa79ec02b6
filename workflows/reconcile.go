package workflows

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Running workflows and the schedule depend on these names.
const (
	ReconcileWorkflow  = "Reconcile"
	ReconcileActivity  = "CompareWithGateways"
	SettlementActivity = "SyncSettlement"
	// settlementChange is the version gate of the settlement step.
	settlementChange = "sync-settlement"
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

// Reconcile compares recent operations with the gateways' records, and then reads their settlement reports. It returns the
// reconciliation's report, with the second report under "settlement".
func Reconcile(ctx workflow.Context, in ReconcileInput) (map[string]json.RawMessage, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: reconcileLimit,
		HeartbeatTimeout:    HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: time.Minute},
		Summary:             "Compare our record with the gateways'",
	})
	var report map[string]json.RawMessage
	started := workflow.Now(ctx)
	if err := workflow.ExecuteActivity(ctx, ReconcileActivity, in, started).Get(ctx, &report); err != nil {
		return nil, err
	}
	if workflow.GetVersion(ctx, settlementChange, workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return report, nil
	}
	// The period is extended to now, because Xendit lists a movement by the time of its last change.
	now := workflow.Now(ctx)
	in.Hours += int(now.Sub(started).Hours())
	options := workflow.GetActivityOptions(ctx)
	options.Summary = "Read the gateways' settlement reports"
	var settlement json.RawMessage
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), SettlementActivity, in, now).Get(ctx, &settlement)
	report["settlement"] = settlement
	return report, err
}
