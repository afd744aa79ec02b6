package commit

import (
	"context"
	"slices"

	"github.com/sekali/sekali/internal/operation"
)

// HandOff offers a newly created operation to a worker in this process, which
// spares that worker a query. A stale copy is harmless: its first commit fails.
// taken reports whether a worker here has it, and so will tell this process's watchers.
func (c *Committer) HandOff(op *operation.Operation) (taken func() bool, withdraw func()) {
	if op.Payment != nil {
		return func() bool { return false }, func() {}
	}
	own := *op
	own.Attempts = slices.Clone(op.Attempts)
	c.handed.Store(op.ID, &own)
	taken = func() bool {
		_, waiting := c.handed.Load(op.ID)
		return !waiting
	}
	return taken, func() { c.handed.Delete(op.ID) }
}

// Take is Load for a worker that is about to send.
func (c *Committer) Take(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error) {
	if handed, ok := c.handed.LoadAndDelete(id); ok {
		return handed.(*operation.Operation), nil
	}
	return c.Load(ctx, tenant, id)
}
