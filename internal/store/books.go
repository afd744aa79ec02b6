package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
)

const insertEntry = "INSERT INTO ledger_entries (id, tenant_id, account_id, type, amount, currency, object_id, payment_id, gateway_id, occurred_at)"

// queueBooks stores the ledger entries and the disputes that an operation's Journal has. isNewest says that the same transaction
// checks the operation's version. Without that check, a dispute's stored status may be newer than this one, so it stays.
func queueBooks(batch *pgx.Batch, op *operation.Operation, isNewest bool) {
	for _, entry := range op.Journal.Entries {
		queueEntry(batch, entry)
	}
	if !op.Journal.DisputesChanged {
		return
	}
	for _, dispute := range op.Disputes {
		batch.Queue("INSERT INTO disputes VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET status = $4 WHERE $6",
			dispute.ID, op.Tenant, op.ID, dispute.Report.Status, dispute.CreatedAt, isNewest)
	}
}

func queueEntry(batch *pgx.Batch, e ledger.Entry) {
	batch.Queue(insertEntry+" VALUES ($1, $2, $3, $4, $5, $6, $7, nullif($8, ''), $9, $10) ON CONFLICT DO NOTHING",
		e.ID, e.Tenant, e.Account, e.Type, e.Amount.Minor, e.Amount.Currency, e.ObjectID, e.PaymentID, e.GatewayID, e.OccurredAt)
}

// Unbooked is a page of the operations that a binary without books has written.
type Unbooked struct {
	Operations []*operation.Operation
	// Last is set if no page follows.
	Last      bool
	positions []int64
}

// Unbooked returns the next page of operations whose entries may be missing. Loading an operation has put those into its Journal.
func (s *Store) Unbooked(ctx context.Context, limit int) (page Unbooked, err error) {
	page.positions, err = s.queryAll(ctx, pgx.RowTo[int64], "SELECT position FROM unbooked_operations ORDER BY position LIMIT $1", limit)
	if page.Last = len(page.positions) < limit; err != nil || len(page.positions) == 0 {
		return page, err
	}
	// A row that cannot be decoded has no entries. It gets them when it is repaired and written again.
	page.Operations, err = s.queryAll(ctx, scanForOperators, selectOperation+`
		WHERE id = ANY (ARRAY(SELECT operation_id FROM unbooked_operations WHERE position = ANY ($1)))`, replan, page.positions)
	return page, err
}

// Book stores the entries of a page, and takes the page off the list. It leaves the operations' rows as they are, so an older
// process can still write them.
func (s *Store) Book(ctx context.Context, page Unbooked) error {
	batch := &pgx.Batch{}
	for _, op := range page.Operations {
		queueBooks(batch, op, false)
	}
	batch.Queue("DELETE FROM unbooked_operations WHERE position = ANY (ARRAY(SELECT unnest($1::bigint[])))", page.positions)
	return s.commit(ctx, batch)
}
