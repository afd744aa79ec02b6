package activities

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// maxListed keeps a report small enough for a Temporal payload. The counts stay complete, and the log has every difference.
const maxListed = 100

// CompareWithGateways reconciles the hours before until. A retry continues from the last heartbeat.
func (a *Activities) CompareWithGateways(ctx context.Context, in workflows.ReconcileInput, until time.Time) (reconcile.Report, error) {
	rate := cmp.Or(in.Rate, reconcile.DefaultRate)
	if in.Hours < 1 || reconcile.CheckRate(rate) != nil {
		return reconcile.Report{}, temporal.NewNonRetryableApplicationError("hours or rate is out of range", "InvalidInput", nil)
	}
	report := reconcile.NewReport(store.Period{Tenant: in.Tenant, From: until.Add(-time.Duration(in.Hours) * time.Hour), Until: until})
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &report); err != nil {
			return report, err
		}
	}
	var saved atomic.Pointer[reconcile.Report]
	checkpoint := func(report *reconcile.Report) {
		report.Differences = report.Differences[:min(len(report.Differences), maxListed)]
		report.Gaps = report.Gaps[:min(len(report.Gaps), maxListed)]
		copied := *report
		copied.Gaps = slices.Clone(report.Gaps) // The run goes on changing the original.
		saved.Store(&copied)
		activity.RecordHeartbeat(ctx, &copied)
	}
	checkpoint(&report)
	// One page can take longer than the heartbeat's timeout. Each heartbeat must repeat the details, or Temporal would erase them.
	defer repeatWhileRunning(ctx, func() { activity.RecordHeartbeat(ctx, saved.Load()) })()
	if err := a.Reconciler.Run(ctx, &report, reconcile.Options{Rate: rate, Checkpoint: checkpoint}); err != nil {
		return report, err
	}
	slog.InfoContext(ctx, "reconciled", "checked", report.Checked, "different", report.Different, "unchecked", report.Unchecked)
	return report, nil
}
