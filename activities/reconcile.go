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
	"github.com/sekali/sekali/internal/backoffice/settlement"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// maxListed keeps a report small enough for a Temporal payload. The counts stay complete, and the log has every difference.
const maxListed = 100

// CompareWithGateways reconciles the hours before until. A retry continues from the last heartbeat.
func (a *Activities) CompareWithGateways(ctx context.Context, in workflows.ReconcileInput, until time.Time) (reconcile.Report, error) {
	period, rate, err := checkReconcileInput(in, until)
	if err != nil {
		return reconcile.Report{}, err
	}
	report := reconcile.NewReport(period)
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

// SyncSettlement reads the settlement reports of the hours before until. An account that fails is listed in the result. A retry
// starts again, which books nothing twice.
func (a *Activities) SyncSettlement(ctx context.Context, in workflows.ReconcileInput, until time.Time) (settlement.SyncReport, error) {
	period, rate, err := checkReconcileInput(in, until)
	if err != nil {
		return settlement.SyncReport{}, err
	}
	defer heartbeat(ctx)()
	report, err := a.Settlement.Sync(ctx, period, "", settlement.Options{Rate: rate})
	report.Differences = report.Differences[:min(len(report.Differences), maxListed)]
	report.Synced = report.Synced[:min(len(report.Synced), maxListed)]
	report.Skipped = report.Skipped[:min(len(report.Skipped), maxListed)]
	report.Failed = report.Failed[:min(len(report.Failed), maxListed)]
	return report, err
}

func checkReconcileInput(in workflows.ReconcileInput, until time.Time) (period store.Period, rate float64, err error) {
	rate = cmp.Or(in.Rate, reconcile.DefaultRate)
	if in.Hours < 1 || reconcile.CheckRate(rate) != nil {
		return period, 0, temporal.NewNonRetryableApplicationError("hours or rate is out of range", "InvalidInput", nil)
	}
	return store.Period{Tenant: in.Tenant, From: until.Add(-time.Duration(in.Hours) * time.Hour), Until: until}, rate, nil
}
