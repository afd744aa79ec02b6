package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Count is how often requests or callbacks had one outcome on one UTC day.
type Count struct {
	Day     time.Time
	Outcome string
	Times   int64
}

type TenantCount struct {
	Tenant string
	Count
}

// AddCounts adds to the daily counts.
func (s *Store) AddCounts(ctx context.Context, counts []TenantCount) error {
	batch := &pgx.Batch{}
	for _, c := range counts {
		batch.Queue(`
			INSERT INTO daily_counts AS c (tenant_id, day, outcome, times) VALUES ($1, $2, $3, $4)
			ON CONFLICT (tenant_id, day, outcome) DO UPDATE SET times = c.times + excluded.times`, c.Tenant, c.Day, c.Outcome, c.Times)
	}
	return s.commit(ctx, batch)
}

// Counts lists one tenant's counts from a day on, or the sums of every tenant's.
func (s *Store) Counts(ctx context.Context, tenant string, from time.Time) ([]Count, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Count], `
		SELECT day, outcome, sum(times)::bigint FROM daily_counts
		WHERE ($1 = '' OR tenant_id = $1) AND day >= $2 GROUP BY day, outcome`, replan, tenant, from)
}

// queueConflicts records each send that a gateway rejected as a duplicate. For most operations it adds no statement.
func queueConflicts(batch *pgx.Batch, op *operation.Operation) {
	for _, attempt := range op.Attempts {
		for _, send := range attempt.AllSends() {
			if send.Outcome == operation.Conflict {
				batch.Queue(`
					INSERT INTO gateway_conflicts (operation_id, sent_at, tenant_id, provider) VALUES ($1, $2, $3, $4)
					ON CONFLICT DO NOTHING`, op.ID, send.At, op.Tenant, attempt.Provider)
			}
		}
	}
}

// GatewayConflicts is how many sends one gateway rejected as duplicates.
type GatewayConflicts struct {
	Gateway   string `json:"gateway"`
	Conflicts int64  `json:"conflicts"`
}

// Conflicts counts the rejected duplicates since a time, for each gateway at which the tenant has an account. An empty tenant means
// all tenants.
func (s *Store) Conflicts(ctx context.Context, tenant string, from time.Time) ([]GatewayConflicts, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[GatewayConflicts], `
		SELECT provider, sum(times) FROM (
			SELECT provider, 0 AS times FROM gateway_accounts WHERE $1 = '' OR tenant_id = $1
			UNION ALL
			SELECT provider, 1 FROM gateway_conflicts WHERE ($1 = '' OR tenant_id = $1) AND sent_at >= $2) each
		GROUP BY provider ORDER BY provider`, replan, tenant, from)
}
