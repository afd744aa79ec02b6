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
