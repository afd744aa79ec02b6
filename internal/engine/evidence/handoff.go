package evidence

import (
	"context"
	"slices"

	"github.com/sekali/sekali/internal/operation"
)

// HandOff offers a newly created operation to a worker in this process, which
// spares that worker a query. A stale copy is harmless: its first commit fails.
// taken reports whether a worker here has it, and so will tell this process's watchers.
func (r *Recorder) HandOff(op *operation.Operation) (taken func() bool, withdraw func()) {
	if op.Payment != nil {
		return func() bool { return false }, func() {}
	}
	own := *op
	own.Attempts = slices.Clone(op.Attempts)
	r.handed.Store(op.ID, &own)
	taken = func() bool {
		_, waiting := r.handed.Load(op.ID)
		return !waiting
	}
	return taken, func() { r.handed.Delete(op.ID) }
}

// Take is Load for a worker that is about to send.
func (r *Recorder) Take(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error) {
	if handed, ok := r.handed.LoadAndDelete(id); ok {
		return handed.(*operation.Operation), nil
	}
	return r.Load(ctx, tenant, id)
}
