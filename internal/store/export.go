package store

import (
	"context"

	"github.com/sekali/sekali/internal/operation"
)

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
