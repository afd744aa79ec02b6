package commit

import (
	"context"
	"slices"

	"github.com/sekali/sekali/internal/operation"
)

// HandOff offers a new operation to a worker in this process, which saves that worker a query. An outdated copy is harmless,
// because its first commit fails. taken reports whether a worker in this process has taken the operation.
func (c *Committer) HandOff(op *operation.Operation) (taken func() bool, withdraw func()) {
	if op.Payment != nil {
		return func() bool { return false }, func() {}
	}
	own := *op
	own.Attempts = slices.Clone(op.Attempts)
	c.handedOff.Store(op.ID, &own)
	taken = func() bool {
		_, waiting := c.handedOff.Load(op.ID)
		return !waiting
	}
	return taken, func() { c.handedOff.Delete(op.ID) }
}

// Take returns the operation that HandOff offered, or else loads it.
func (c *Committer) Take(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error) {
	if handed, ok := c.handedOff.LoadAndDelete(id); ok {
		return handed.(*operation.Operation), nil
	}
	return c.Load(ctx, tenant, id)
}
