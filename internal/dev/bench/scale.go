package bench

import (
	"context"

	"github.com/sekali/sekali/internal/dev/devstack"
)

const storedPayments = 1_000_000

// millionStored compares throughput before and after the tables are filled.
// The ceiling, which does not touch them, cancels out drift in the machine.
func (b *bench) millionStored(ctx context.Context) error {
	before, err := b.measure(ctx, 8, clients, roundLength, b.cards("card, before a million are stored", b.shops[0]), b.ceiling())
	if err != nil {
		return err
	}
	model, err := b.shops[0].payByCard(ctx, b.stack.API)
	if err == nil {
		err = b.stack.CopyPayments(ctx, devstack.Models{Tenant: b.shops[0].tenant, Paid: model.ID, Expired: model.ID, Declined: model.ID}, storedPayments)
	}
	if err != nil {
		return err
	}
	after, err := b.measure(ctx, 8, clients, roundLength, b.cards("card, with a million stored", b.shops[0]), b.ceiling())
	if err == nil {
		b.found("share of throughput kept with a million payments stored",
			after[0].PerSecond/after[1].PerSecond/(before[0].PerSecond/before[1].PerSecond))
	}
	return err
}
