package settlement

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/store"
)

const (
	// maxMissing is the most movements that one report sends to review because it lacks them.
	maxMissing = 100
	// clockMargin allows for the difference between the gateway's clock and Sekali's.
	clockMargin = 10 * time.Minute
)

// expectedTypes are the movements that must have a row. Gateways differ in when they show a dispute or a reversal.
var expectedTypes = []ledger.Type{ledger.Charge, ledger.Refund, ledger.Payout}

// coverage says which movements a report should have.
type coverage struct {
	from, until time.Time
	types       []ledger.Type
}

// include widens a file's coverage. Only its rows show the period and the types of movement that it was made for.
func (c *coverage) include(r ledger.Row) {
	if !slices.Contains(expectedTypes, r.Type) {
		return
	}
	if !slices.Contains(c.types, r.Type) {
		c.types = append(c.types, r.Type)
	}
	if c.from.IsZero() || r.OccurredAt.Before(c.from) {
		c.from = r.OccurredAt
	}
	if r.OccurredAt.After(c.until) {
		c.until = r.OccurredAt
	}
}

func (r *run) coverageOfSync(from, until time.Time) coverage {
	now := r.Committer.Now()
	switch {
	case until.After(now):
		until = now
	case r.habits().listsByLastChange && now.Sub(until) > r.habits().lag:
		return coverage{}
	}
	return coverage{from: from, until: until, types: expectedTypes}
}

// findMissing sends the movements that no report has shown to review, unless there are more than limit. A missing row proves
// nothing, so it changes neither a status nor the books.
func (r *run) findMissing(ctx context.Context, covered coverage, limit int) error {
	inside := store.Period{Tenant: r.account.Tenant, From: covered.from.Add(clockMargin), Until: covered.until.Add(-r.habits().lag)}
	entries, err := r.Store.UnsettledEntries(ctx, inside, r.account.ID, covered.types, limit+1)
	if err != nil {
		return err
	}
	if len(entries) > limit {
		slog.WarnContext(ctx, "a settlement report lacks too many movements to be complete", "tenant", inside.Tenant, "account", r.account.ID)
		r.report.Partial = true
		return nil
	}
	for _, e := range entries {
		op, err := r.Committer.Load(ctx, inside.Tenant, e.Object)
		if err != nil {
			return err
		}
		if !slices.Contains(covered.types, ledger.Type(op.GatewayKind())) {
			continue // This is a refund by payout, and the report lists no payouts.
		}
		reference := op.GatewayReference(cmp.Or(op.AttemptNumberOf(r.account.ID, e.GatewayID), len(op.Attempts)))
		m := match{
			owner: e.Owner, Type: e.Type, Reference: reference, Amount: e.Amount, OccurredAt: e.OccurredAt,
			movement: &movement{Type: e.Type, GatewayID: e.GatewayID}, differs: ledger.MissingAtGateway,
		}
		if err := r.review(ctx, op, r.newFinding(m, op.ID), recordNothing); err != nil {
			return err
		}
	}
	return nil
}
