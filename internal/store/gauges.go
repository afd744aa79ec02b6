package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

const (
	// gaugeCap is the highest count that is measured, so that measuring a large backlog does not make an outage worse.
	gaugeCap = 20_000
	// gaugeGrace is how late a step may be while its workflow is healthy.
	gaugeGrace = 3 * time.Second
)

// Backlog is the number of items that wait, and how long the oldest item has waited.
type Backlog struct {
	Count  int64
	Oldest time.Duration
}

// Gauges is the work that is waiting, across tenants.
type Gauges struct {
	Uncertain, Overdue, LatePolls Backlog
	// Callbacks are the overdue operations that have a hint which no read has confirmed yet. The JSON calls hints "notices".
	Callbacks Backlog
	// A delivery's wait is counted from its due time.
	FirstWebhooks, WebhookRetries Backlog
	Reviews                       map[operation.Reason]int64
	// RefusedAccounts counts the enabled accounts that their gateways refuse.
	RefusedAccounts int64
}

// Gauges reads only partial indexes, so its cost depends on the size of the backlog and not on the size of the tables.
func (s *Store) Gauges(ctx context.Context, now time.Time) (Gauges, error) {
	var g Gauges
	batch := &pgx.Batch{}
	// The query in waiting selects one row for each item. Its column "since" is when the item began to wait.
	measure := func(into *Backlog, waiting string, args ...any) {
		batch.Queue(`SELECT count(*), greatest($1 - min(since), '0') FROM (`+waiting+`) waiting`, append([]any{now}, args...)...).
			QueryRow(func(row pgx.Row) error { return row.Scan(&into.Count, &into.Oldest) })
	}
	// The index by status begins with the tenant and the kind, so the query looks up each pair of tenant and kind.
	measure(&g.Uncertain, `
		SELECT since FROM tenants t, unnest($2::text[]) kinds (kind), LATERAL (
			SELECT (progress->>'changed_at')::timestamptz AS since FROM operations
			WHERE tenant_id = t.id AND kind = kinds.kind AND status = 'uncertain' ORDER BY created_at LIMIT $3) found`,
		[]operation.Kind{operation.Charge, operation.Capture, operation.Cancel, operation.Refund, operation.Payout}, gaugeCap)
	const overdue = "SELECT due_at AS since, progress FROM operations WHERE due_at < $2 ORDER BY due_at LIMIT $3"
	measure(&g.Overdue, overdue, now.Add(-gaugeGrace), gaugeCap)
	measure(&g.Callbacks, "SELECT since FROM ("+overdue+") late WHERE progress->'notices' IS NOT NULL", now.Add(-gaugeGrace), gaugeCap)
	measure(&g.LatePolls, pollHeads+`
		SELECT since FROM heads, LATERAL (
			SELECT due_at AS since FROM polls WHERE account_id = heads.account_id AND due_at < $2 ORDER BY due_at LIMIT $3) late`,
		now.Add(-gaugeGrace), gaugeCap)
	for queue, into := range map[DeliveryQueue]*Backlog{FirstAttempts: &g.FirstWebhooks, Retries: &g.WebhookRetries} {
		measure(into, `
			SELECT due_at AS since FROM webhook_endpoints w, LATERAL (
				SELECT due_at FROM webhook_deliveries WHERE endpoint_id = w.id AND `+string(queue)+` ORDER BY due_at LIMIT $2) owed
			WHERE w.enabled`, gaugeCap)
	}
	// Captures and cancels are not counted, because they also flag their payment, and the review queue shows the payment.
	batch.Queue(`
		SELECT coalesce(json_object_agg(reason, n), '{}') FROM (
			SELECT reason, count(*) AS n FROM (
				SELECT review_reason AS reason FROM operations WHERE review_reason <> '' AND kind NOT IN ($1, $2)
				UNION ALL SELECT $3 FROM callbacks WHERE needs_review GROUP BY account_id, reference) flagged
			GROUP BY reason) counted`, operation.Capture, operation.Cancel, operation.UnknownReference).
		QueryRow(func(row pgx.Row) error { return row.Scan(&g.Reviews) })
	batch.Queue("SELECT count(*) FROM gateway_accounts WHERE enabled AND refusal IS NOT NULL").
		QueryRow(func(row pgx.Row) error { return row.Scan(&g.RefusedAccounts) })
	err := s.commit(ctx, batch)
	return g, err
}
