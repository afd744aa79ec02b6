package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// Difference is one difference between a settlement report and the books.
type Difference struct {
	// ID is derived from the difference itself, so that it is stored and reviewed once.
	ID      string
	Tenant  string
	Account string
	// Owner is the payment or payout that the money belongs to, or else the unknown ID in the reference.
	Owner     operation.ID
	Kind      ledger.DifferenceKind
	Reference string
	// GatewayID is stored only in the queue's item for an unknown reference.
	GatewayID string
	// OperationID is empty if the reference names no operation. The review queue then has the item UnknownReferenceID.
	OperationID        operation.ID
	UnknownReferenceID string
	// ReviewNumber is the operation's review that shows the difference.
	ReviewNumber int
	// ClearedBy names the movement or row that clears the difference when a later report matches it. It may be empty.
	ClearedBy string
	// Amount is the report's amount, or the booked amount if no report has the movement.
	Amount     money.Money
	OccurredAt time.Time
}

const differenceColumns = `id, tenant_id, account_id, owner_id, kind, reference, operation_id,
	CASE WHEN operation_id = '' THEN ` + unknownReferenceID + ` ELSE '' END, review_number, cleared_by, amount, currency, occurred_at`

func (d *Difference) columns() []any {
	return []any{
		&d.ID, &d.Tenant, &d.Account, &d.Owner, &d.Kind, &d.Reference, &d.OperationID,
		&d.UnknownReferenceID, &d.ReviewNumber, &d.ClearedBy, &d.Amount.Minor, &d.Amount.Currency, &d.OccurredAt,
	}
}

// OpenDifferences lists, oldest first, up to limit of a tenant's differences whose money moved from `from` and before until. It also
// returns how many there are in all. An empty account means every account. A difference is open until an operator resolves its
// review, or a later report clears it.
func (s *Store) OpenDifferences(ctx context.Context, tenant, account string, from, until time.Time, limit int) (open []Difference, total int, err error) {
	open, err = s.queryAll(ctx, func(row pgx.CollectableRow) (d Difference, err error) {
		err = row.Scan(append(d.columns(), &total)...)
		return d, err
	}, "SELECT "+differenceColumns+`, count(*) OVER () FROM settlement_differences d
		WHERE tenant_id = $1 AND $2 IN ('', account_id) AND occurred_at >= $3 AND occurred_at < $4 AND cleared_at IS NULL
			AND (EXISTS (SELECT FROM reviews WHERE operation_id = d.operation_id AND number = d.review_number AND closed_at IS NULL)
				OR EXISTS (SELECT FROM callbacks WHERE account_id = d.account_id AND key = d.id AND needs_review))
		ORDER BY occurred_at, id LIMIT $5`, replan, tenant, account, from, until, limit)
	return open, total, err
}

// AddDifferences stores the differences that are new. One that has no operation also gets an item in the review queue.
func (s *Store) AddDifferences(ctx context.Context, differences []Difference, now time.Time) error {
	if len(differences) == 0 {
		return nil
	}
	batch := &pgx.Batch{}
	for _, d := range differences {
		batch.Queue(`
			INSERT INTO settlement_differences VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
			ON CONFLICT (id) DO UPDATE SET review_number = $8 WHERE settlement_differences.review_number <> $8`,
			d.ID, d.Tenant, d.Account, d.Owner, d.Kind, d.Reference, d.OperationID, d.ReviewNumber, d.ClearedBy,
			d.Amount.Minor, d.Amount.Currency, d.OccurredAt)
		if d.OperationID == "" {
			batch.Queue(`
				INSERT INTO callbacks (account_id, key, tenant_id, reference, transaction_id, label, needs_review, first_at, last_at)
				VALUES ($1, $2, $3, $4, $5, $6, true, $7, $7) ON CONFLICT DO NOTHING`,
				d.Account, d.ID, d.Tenant, d.Reference, d.GatewayID, d.Amount.String()+" in a settlement report", now)
		}
	}
	return s.commit(ctx, batch)
}

// ClearableDifferences lists an account's differences about some owners that a report can still clear.
func (s *Store) ClearableDifferences(ctx context.Context, account string, owners []operation.ID) ([]Difference, error) {
	return s.queryAll(ctx, func(row pgx.CollectableRow) (d Difference, err error) {
		err = row.Scan(d.columns()...)
		return d, err
	}, "SELECT "+differenceColumns+` FROM settlement_differences
		WHERE owner_id = ANY (ARRAY(SELECT unnest($2::text[]))) AND cleared_at IS NULL AND cleared_by <> '' AND account_id = $1`, account, owners)
}

// ClearDifference marks a difference as cleared. If it has no operation, it also leaves the review queue.
func (s *Store) ClearDifference(ctx context.Context, d Difference, now time.Time) error {
	batch := &pgx.Batch{}
	batch.Queue("UPDATE settlement_differences SET cleared_at = $2 WHERE id = $1", d.ID, now)
	batch.Queue("UPDATE callbacks SET needs_review = false WHERE account_id = $1 AND key = $2", d.Account, d.ID)
	return s.commit(ctx, batch)
}
