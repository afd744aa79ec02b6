package store

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/sekali/sekali/internal/operation"
)

var selectOperation = `
	SELECT id, tenant_id, idempotency_key, kind, live, order_id, coalesce(payment_id, ''), amount, currency, details, sealed_token,
		created_at, status, review_reason, review_related, progress, updated_at, paid_at, version,
		coalesce(rival_id, ''), coalesce(rival_paid, false), (SELECT json_agg(r ORDER BY number) FROM reviews r WHERE operation_id = o.id)
	FROM operations o LEFT JOIN LATERAL (` + firstOtherHolder("o.tenant_id", "o.order_id", "o.kind", "o.id") + `) rival ON true `

func scanOperation(row pgx.CollectableRow) (*operation.Operation, error) {
	op, undecodable, err := scanColumns(row)
	return op, cmp.Or(err, undecodable)
}

// scanColumns returns what it could read of a row, even if its JSON cannot be decoded.
func scanColumns(row pgx.CollectableRow) (_ *operation.Operation, undecodable, err error) {
	var op operation.Operation
	var flag operation.Flag
	var details, progress []byte
	err = row.Scan(&op.ID, &op.Tenant, &op.Key, &op.Kind, &op.Live, &op.OrderID, &op.PaymentID, &op.Amount.Minor, &op.Amount.Currency,
		&details, &op.SealedToken, &op.CreatedAt, &op.Status, &flag.Reason, &flag.Related,
		&progress, &op.UpdatedAt, (*zeronull.Timestamptz)(&op.PaidAt), &op.Version, &op.OrderHeldBy.ID, &op.OrderHeldBy.Paid, &op.Reviews)
	if err != nil {
		return nil, nil, err
	}
	return &op, decodeColumns(&op, flag, details, progress), nil
}

// Operation returns one of a tenant's operations, with the payment that it acts on.
func (s *Store) Operation(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error) {
	if !id.Valid() {
		return nil, ErrNotFound
	}
	// The tenant is compared outside the index, so that the planner can only pick the primary key.
	op, err := s.queryOne(ctx, scanOperation, selectOperation+"WHERE id = $1 AND tenant_id || '' = $2", id, tenant)
	if err == nil && op.PaymentID != "" {
		op.Payment, err = s.Operation(ctx, tenant, op.PaymentID)
	}
	return op, err
}

// PaymentWithTransaction returns the tenant's payment that has a transaction with this ID at an account.
func (s *Store) PaymentWithTransaction(ctx context.Context, tenant, account, transactionID string) (*operation.Operation, error) {
	found, err := s.Search(ctx, SearchQuery{Tenant: tenant, Terms: []string{transactionID}, Limit: maxTimelineRows})
	for _, op := range found {
		if op.Kind == operation.Charge && op.ReferenceOf(account, transactionID) != "" {
			return s.Operation(ctx, tenant, op.ID)
		}
	}
	return nil, cmp.Or(err, ErrNotFound)
}

// PastProcessing returns the IDs of those operations that are no longer processing.
func (s *Store) PastProcessing(ctx context.Context, ids []operation.ID) ([]operation.ID, error) {
	// The subquery hides the number of IDs from the planner, so that one plan serves every call.
	return s.queryAll(ctx, pgx.RowTo[operation.ID], `
		SELECT id FROM operations WHERE id = ANY (ARRAY(SELECT unnest($1::text[]))) AND status <> 'processing'`, ids)
}

// OperationsOn lists a payment's captures, cancels and refunds, oldest first.
func (s *Store) OperationsOn(ctx context.Context, payment *operation.Operation) ([]*operation.Operation, error) {
	ops, err := s.queryAll(ctx, scanOperation, selectOperation+"WHERE payment_id = $1 ORDER BY created_at LIMIT $2", payment.ID, maxTimelineRows)
	for _, op := range ops {
		op.Payment = payment
	}
	return ops, err
}

// Write is one changed operation, with the values that its commit needs.
type Write struct {
	Op *operation.Operation
	// DueAt is when the workflow's next step is due, and PollAt is when the next poll is due. Each is zero when there is none.
	DueAt, PollAt time.Time
	// ByWorkflow says that the operation's own workflow makes the change.
	ByWorkflow bool
	// Object is the operation as users see it, for its stored answer.
	Object []byte
	Events []Event
}

// Save commits changed operations and the callback, if any, that changed them. A payment must come before its capture, cancel or
// refund in writes. Save returns ErrStale if anyone has committed one of the operations since it was read.
func (s *Store) Save(ctx context.Context, writes []Write, callback *Callback) error {
	batch := &pgx.Batch{}
	queueWrites(batch, writes, callback)
	return s.commit(ctx, batch)
}

func queueWrites(batch *pgx.Batch, writes []Write, callback *Callback) {
	for _, write := range writes {
		queueWrite(batch, write)
	}
	if callback != nil {
		queueCallback(batch, callback)
	}
	queueEvents(batch, writes)
}

func queueWrite(batch *pgx.Batch, write Write) {
	op, flag := write.Op, write.Op.Reviews.MostSerious()
	if op.Journal.OrderContested {
		queueOrderGuard(batch, op)
	}
	if op.Journal.Created {
		batch.Queue(`
			INSERT INTO operations (id, tenant_id, idempotency_key, kind, live, order_id, payment_id, amount, currency, details, status, progress,
				created_at, updated_at)
			VALUES ($1, $2, '', $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $12)`,
			op.ID, op.Tenant, op.Kind, op.Live, op.OrderID, op.PaymentID, op.Amount.Minor, op.Amount.Currency, op.Details, op.Status, progressOf(op), op.CreatedAt)
	}
	// This update has no condition on the version, because the trigger guard_operation (migrations/00001_payments.sql) checks it. Unless the
	// new version is the stored one plus 1, the whole batch fails with ErrStale. So only one of two racing writers commits. Search terms are
	// added and never removed, because a payer's code leaves the progress column once it has been paid.
	batch.Queue(`
		UPDATE operations SET version = $2, status = $3, review_reason = $4, review_related = $5, progress = $6,
			updated_at = $7, paid_at = $8, due_at = $9, sealed_token = CASE WHEN $10 THEN sealed_token END,
			search_terms = CASE WHEN $11::text[] = '{}' OR search_terms @> $11 THEN search_terms ELSE search_terms || $11 END
		WHERE id = $1`,
		op.ID, op.Version+1, op.Status, flag.Reason, flag.Related, progressOf(op),
		op.UpdatedAt, nullIfZero(op.PaidAt), nullIfZero(write.DueAt), op.SealedToken != nil, searchTerms(op))
	queuePoll(batch, write)
	queueConflicts(batch, op)
	queueBooks(batch, op, true)
	if op.Journal.ReviewsChanged {
		queueReviews(batch, op)
	}
	if op.Journal.StoreAnswer {
		batch.Queue("UPDATE idempotency_keys SET answer = $3, answered_at = $4 WHERE tenant_id = $1 AND key = $2",
			op.Tenant, op.Key, write.Object, op.AnsweredAt)
	}
	for _, note := range op.Journal.Notes {
		queueNote(batch, Note{OperationID: op.ID, Phase: note.Phase, Kind: note.Kind, Detail: note.Detail, Times: 1, FirstAt: note.At, LastAt: note.At})
	}
}

// Filter narrows a list of operations. A zero field matches everything.
type Filter struct {
	Kind          operation.Kind
	OrderID       string
	PaymentID     operation.ID
	Status        operation.Status
	NeedsReview   *bool
	CreatedAfter  time.Time
	CreatedBefore time.Time
	PaidAfter     time.Time
	PaidBefore    time.Time
}

// Operations lists a tenant's operations, newest first, starting after the operation that cursor names.
func (s *Store) Operations(ctx context.Context, tenant string, f Filter, cursor operation.ID, limit int) ([]*operation.Operation, error) {
	var cursorAt time.Time
	if cursor != "" {
		last, err := s.Operation(ctx, tenant, cursor)
		if err != nil {
			return nil, err
		}
		cursorAt = last.CreatedAt
	}
	// An operation is never paid before it is created. The extra condition on created_at lets paid_before skip every newer row.
	return s.queryAll(ctx, scanOperation, selectOperation+`
		WHERE tenant_id = $1 AND kind = $2 AND ($3 = '' OR order_id = $3) AND ($4 = '' OR status = $4)
			AND ($5::boolean IS NULL OR $5 = (review_reason <> ''))
			AND ($6::timestamptz IS NULL OR created_at >= $6) AND ($7::timestamptz IS NULL OR created_at < $7)
			AND ($8::timestamptz IS NULL OR paid_at >= $8) AND ($9::timestamptz IS NULL OR paid_at < $9 AND created_at < $9)
			AND ($10::timestamptz IS NULL OR (created_at, id) < ($10, $11)) AND ($13 = '' OR payment_id = $13)
		ORDER BY created_at DESC, id DESC LIMIT $12`,
		replan, tenant, f.Kind, f.OrderID, f.Status, f.NeedsReview, nullIfZero(f.CreatedAfter), nullIfZero(f.CreatedBefore),
		nullIfZero(f.PaidAfter), nullIfZero(f.PaidBefore), nullIfZero(cursorAt), cursor, limit, f.PaymentID)
}

// OverdueOperation names an operation with work left.
type OverdueOperation struct {
	At     time.Time
	ID     operation.ID
	Tenant string
}

// Overdue lists the operations of all tenants that were due before a time, oldest first, starting after a cursor.
func (s *Store) Overdue(ctx context.Context, before time.Time, after OverdueOperation, limit int) ([]OverdueOperation, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[OverdueOperation], `
		SELECT due_at, id, tenant_id FROM operations
		WHERE due_at < $1 AND (due_at, id) > ($2, $3) ORDER BY due_at, id LIMIT $4`, before, after.At, after.ID, limit)
}
