// Package refresh records a status read that the workflow did not make, and wakes the workflow if its plan has changed.
// The poller, the API's refresh, an operator's recheck, reconciliation and the callback receiver all use it.
package refresh

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Refresher reads the gateway on demand. It sends nothing that could move money.
type Refresher struct {
	Committer *commit.Committer
	Gateways  *gatewaycall.Caller
	Workflows workflowclient.Scheduler
}

// Refresh reads the gateway now, and brings op up to date.
func (r *Refresher) Refresh(ctx context.Context, op *operation.Operation) (operation.ReadResult, error) {
	read := op.PrepareRead(r.Committer.Now())
	findings, err := r.Gateways.AskAll(ctx, op, read)
	if err != nil {
		return operation.ReadFailed, err
	}
	return operation.ReadResultOf(findings), r.Record(ctx, op, read, findings)
}

// Record commits the findings of a read. It wakes the workflow if the read has brought news,
// or has made the next step due sooner, because the workflow would sleep on its old plan.
func (r *Refresher) Record(ctx context.Context, op *operation.Operation, read operation.ReadRequest, findings []operation.Finding) error {
	status, revision, planned := op.Status, op.Revision, op.WorkflowStep(r.Committer.Now())
	if err := r.Committer.Apply(ctx, op, func(now time.Time) { op.RecordRead(read, findings, now) }); err != nil {
		return err
	}
	now := r.Committer.Now()
	outdated := op.Status != status || op.Revision != revision || op.WorkflowStep(now).Before(planned)
	// A workflow that is waiting for the gateway's reply loads the operation again when that call ends.
	if outdated && !op.AwaitingReply(now) {
		r.WakeWorkflow(ctx, op.Tenant, op.ID)
	}
	return nil
}

// WakeWorkflow tells an operation's workflow that the record has changed. It does not block.
func (r *Refresher) WakeWorkflow(ctx context.Context, tenant string, id operation.ID) {
	r.Workflows.InBackground(ctx, func(ctx context.Context) {
		op, err := r.Committer.Load(ctx, tenant, id)
		if errors.Is(err, store.ErrBroken) {
			// The row cannot be read, but the workflow can still show in Temporal UI that it is halted.
			op, err = &operation.Operation{Tenant: tenant, ID: id, Kind: id.Kind(), Attempts: operation.Attempts{{}}}, nil
		}
		if err == nil {
			err = r.Workflows.Wake(ctx, op, workflows.WakeSignal)
		}
		if err != nil {
			slog.WarnContext(ctx, "a workflow was not told of a change; its timer, the poller or the sweep will wake it", "id", id, "error", err)
		}
	})
}
