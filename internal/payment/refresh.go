// Package payment holds what users can do with an operation that already exists.
package payment

import (
	"context"
	"log/slog"

	"github.com/sekali/sekali/internal/dispatch"
	"github.com/sekali/sekali/internal/exchange"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/workflows"
)

// Refresher reads the gateway on demand.
type Refresher struct {
	Exchange   *exchange.Exchange
	Dispatcher *dispatch.Dispatcher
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
	r.Nudge(ctx, op)
	return answered, nil
}

// Nudge wakes a workflow that is asleep on a plan which someone else's news has outdated.
func (r *Refresher) Nudge(ctx context.Context, op *operation.Operation) {
	snapshot := *op
	snapshot.Attempts = []operation.Attempt{{Route: op.Current().Route}} // the caller goes on changing op
	r.Dispatcher.Detach(ctx, func(ctx context.Context) {
		if err := r.Dispatcher.Wake(ctx, &snapshot, workflows.WakeSignal); err != nil {
			slog.WarnContext(ctx, "a workflow was not told of a change; its timer or the sweep will wake it", "id", snapshot.ID, "error", err)
		}
	})
}
