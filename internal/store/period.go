package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Period names the payments, refunds and payouts accepted from From and before Until.
type Period struct {
	// Tenant is empty for every tenant.
	Tenant string    `json:"tenant,omitempty"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
}

// PeriodEntry is an operation's position in a period, with its tenant.
type PeriodEntry struct {
	Position
	Tenant string
}

// eachTenantAndKind lets a query over all tenants use the index that begins with the tenant and the kind.
const (
	eachTenantAndKind = " FROM tenants t CROSS JOIN unnest('{charge,refund,payout}'::text[]) k(kind) CROSS JOIN LATERAL "
	inPeriod          = " FROM operations WHERE tenant_id = t.id AND kind = k.kind AND created_at >= $2 AND created_at < $3 "
	ofTenant          = " WHERE $1 IN ('', t.id) "
)

// CountPeriod returns the number of operations in a period.
func (s *Store) CountPeriod(ctx context.Context, p Period) (int, error) {
	return s.queryOne(ctx, pgx.RowTo[int],
		"SELECT coalesce(sum(n), 0)::bigint"+eachTenantAndKind+"(SELECT count(*) AS n"+inPeriod+") o"+ofTenant, p.Tenant, p.From, p.Until)
}

// ListPeriod lists a period's operations after a position, oldest first.
func (s *Store) ListPeriod(ctx context.Context, p Period, after Position, limit int) ([]PeriodEntry, error) {
	if after.At.After(p.From) {
		p.From = after.At
	}
	return s.queryAll(ctx, pgx.RowToStructByPos[PeriodEntry], "SELECT o.created_at, o.id, t.id"+eachTenantAndKind+
		"(SELECT created_at, id"+inPeriod+"AND (created_at, id) > ($4, $5) ORDER BY created_at, id LIMIT $6) o"+ofTenant+
		"ORDER BY 1, 2 LIMIT $6", p.Tenant, p.From, p.Until, after.At, after.ID, limit)
}

// MissingOperations returns those of the IDs that name no operation.
func (s *Store) MissingOperations(ctx context.Context, ids []operation.ID) ([]operation.ID, error) {
	return s.queryAll(ctx, pgx.RowTo[operation.ID],
		"SELECT asked FROM unnest($1::text[]) asked WHERE NOT EXISTS (SELECT FROM operations WHERE id = asked)", ids)
}

// EachOperation visits a period's operations of some kinds, oldest first, and keeps only one in memory at a time. All rows come
// from one snapshot, so a payment's refunded amount agrees with its refunds. If byPaidAt is set, the period applies to the time of
// payment instead of the time of acceptance.
func (s *Store) EachOperation(ctx context.Context, p Period, kinds []operation.Kind, byPaidAt bool, visit func(*operation.Operation) error) error {
	column := "created_at"
	if byPaidAt {
		column = "paid_at"
	}
	ctx, stop := context.WithCancel(ctx)
	rows, _ := s.pool.Query(ctx, selectOperation+`
		WHERE ($1 = '' OR tenant_id = $1) AND kind = ANY ($2) AND `+column+" >= $3 AND "+column+" < $4 ORDER BY "+column+", id",
		replan, p.Tenant, kinds, p.From, p.Until) // rows.Err reports the error
	defer rows.Close()
	defer stop() // This must run before Close, which would otherwise read every remaining row.
	for rows.Next() {
		op, err := scanOperation(rows)
		if err != nil {
			return classify(err)
		}
		if err := visit(op); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}
