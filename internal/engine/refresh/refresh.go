// Package payment holds what users can do with an operation that already exists.
package refresh

import (
	"context"
	"errors"
	"log/slog"

	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Refresher reads the gateway on demand.
type Refresher struct {
	Exchange   *gatewaycall.Caller
	Dispatcher *workflowclient.Client
	Store      *store.Store
}

// Refresh reads the gateway now, brings op up to date, and reports whether the
// gateway answered. It sends nothing that could move money.
func (r *Refresher) Refresh(ctx context.Context, op *operation.Operation) (bool, error) {
	revision := op.Revision
	reading, err := r.Exchange.Read(ctx, op)
	answered := reading != operation.ReadFailed
	if err != nil || op.Revision == revision {
		return answered, err
	}
	r.Nudge(ctx, op.Tenant, op.ID)
	return answered, nil
}

// Nudge wakes a workflow that is asleep on a plan which someone else's news has outdated.
func (r *Refresher) Nudge(ctx context.Context, tenant string, id operation.ID) {
	r.Dispatcher.Detach(ctx, func(ctx context.Context) {
		op, err := r.Exchange.Committer.Load(ctx, tenant, id)
		if errors.Is(err, store.ErrBroken) {
			// Its workflow can still show it in Temporal UI.
			op, err = &operation.Operation{Tenant: tenant, ID: id, Kind: id.Kind(), Attempts: []operation.Attempt{{}}}, nil
		}
		if err == nil {
			err = r.Dispatcher.Wake(ctx, op, workflows.WakeSignal)
		}
		if err != nil {
			slog.WarnContext(ctx, "a workflow was not told of a change; its timer or the sweep will wake it", "id", id, "error", err)
		}
	})
}
