package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sekali/sekali/internal/operation"
)

// Position is a point in a list that is sorted by time and then by ID. The zero Position comes before every row.
type Position struct {
	At time.Time `json:"at"`
	ID string    `json:"id"`
}

// InReview lists flagged payments, refunds and payouts of one tenant or of all, oldest first.
func (s *Store) InReview(ctx context.Context, tenant string, after Position, limit int) ([]*operation.Operation, error) {
	return s.queryAll(ctx, scanForOperators, selectOperation+`
		WHERE id = ANY (ARRAY(
			SELECT id FROM operations
			WHERE review_reason <> '' AND kind NOT IN ('capture', 'cancel') AND ($1 = '' OR tenant_id = $1) AND (created_at, id) > ($2, $3)
			ORDER BY created_at, id LIMIT $4))
		ORDER BY created_at, id`, replan, tenant, after.At, after.ID, limit)
}

// scanForOperators is like scanOperation, but also returns a row that cannot be decoded, because operators must see it.
func scanForOperators(row pgx.CollectableRow) (*operation.Operation, error) {
	op, undecodable, err := scanColumns(row)
	if undecodable != nil {
		op.Attempts = []operation.Attempt{{}}
	}
	return op, err
}

func queueReviews(batch *pgx.Batch, op *operation.Operation) {
	for _, r := range op.Reviews {
		batch.Queue(`
			INSERT INTO reviews VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
			ON CONFLICT (operation_id, number) DO UPDATE SET closed_in = $8, closed_at = $9, operator = $10, outcome = $11, why = $12, told_to = $13`,
			op.ID, r.Number, r.Reason, r.Related, r.FactID, r.OpenedIn, r.OpenedAt, r.ClosedIn, nullIfZero(r.ClosedAt), r.Operator, r.Outcome, r.Why, r.ShownTo)
	}
}

// Halt flags an operation that cannot be changed in the ordinary way, and hides it from the sweep. Halting a capture or cancel
// halts its payment too, because the review queue shows the payment. The result is false if they were already halted.
func (s *Store) Halt(ctx context.Context, tenant string, id operation.ID, cause string, now time.Time) (halted bool, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`
		UPDATE operations SET version = version + 1, review_reason = $3, review_related = '', due_at = NULL, updated_at = $4
		WHERE id IN ($1, (SELECT payment_id FROM operations WHERE id = $1 AND kind IN ('capture', 'cancel')))
			AND tenant_id || '' = $2 AND review_reason <> $3`, id, tenant, operation.Halted, now,
	).Exec(func(tag pgconn.CommandTag) error { halted = tag.RowsAffected() > 0; return nil })
	queueNote(batch, Note{OperationID: id, Kind: "review", Detail: "halted: " + cause, Times: 1, FirstAt: now, LastAt: now})
	err = s.commit(ctx, batch)
	return halted, err
}

// UnknownReferencePrefix starts the ID of an UnknownReference.
const UnknownReferencePrefix = "cbk_"

// UnknownReference summarizes one account's callbacks about a reference that has Sekali's form but names no operation.
type UnknownReference struct {
	Position
	Tenant        string
	Provider      string
	Reference     string
	TransactionID string
	// Label is the gateway's own word for the status, from the latest callback.
	Label string
	// Reports counts the distinct callbacks. LatestAt is when the newest callback first arrived.
	Reports  int64
	LatestAt time.Time
}

// unknownReferenceID is the expression of the index callbacks_by_review_id.
const unknownReferenceID = "unknown_reference_id(account_id, reference)"

// selectUnknownReferences summarizes the references whose IDs are in an SQL array, oldest first.
func selectUnknownReferences(ids string) string {
	return `
	SELECT * FROM (
		SELECT DISTINCT ON (account_id, reference) min(first_at) OVER (PARTITION BY account_id, reference) AS at,
			` + unknownReferenceID + ` AS id, c.tenant_id, provider, reference, transaction_id, label,
			count(*) OVER (PARTITION BY account_id, reference), first_at
		FROM callbacks c JOIN gateway_accounts a ON a.id = account_id
		WHERE needs_review AND ` + unknownReferenceID + " = ANY (" + ids + `) ORDER BY account_id, reference, first_at DESC) unknown
	ORDER BY at, id`
}

// UnknownReferences lists the unknown references that nobody has dismissed, oldest first.
func (s *Store) UnknownReferences(ctx context.Context, tenant string, after Position, limit int) ([]UnknownReference, error) {
	// A reference's first callback gives its place in the queue. OFFSET 0 makes PostgreSQL look for an earlier one by index.
	return s.queryAll(ctx, pgx.RowToStructByPos[UnknownReference], selectUnknownReferences(`ARRAY(
		SELECT id FROM (SELECT *, `+unknownReferenceID+` AS id FROM callbacks WHERE needs_review) queued
		WHERE $1 IN ('', tenant_id) AND (first_at, id) > ($2, $3) AND NOT EXISTS (
			SELECT FROM callbacks
			WHERE needs_review AND `+unknownReferenceID+` = queued.id AND (first_at, key) < (queued.first_at, queued.key) OFFSET 0)
		ORDER BY first_at, id LIMIT $4)`), replan, tenant, after.At, after.ID, limit)
}

// UnknownReference returns one unknown reference that nobody has dismissed.
func (s *Store) UnknownReference(ctx context.Context, id string) (UnknownReference, error) {
	if !searchable(id) {
		return UnknownReference{}, ErrNotFound
	}
	return s.queryOne(ctx, pgx.RowToStructByPos[UnknownReference], selectUnknownReferences("ARRAY[$1]"), replan, id)
}

// Dismiss removes an unknown reference's callbacks, up to unknown.LatestAt, from the review queue. Only a newer callback keeps the
// reference in the queue or puts it back. Dismiss returns ErrNotFound if someone else dismissed them first.
func (s *Store) Dismiss(ctx context.Context, unknown UnknownReference, operator, reason string, now time.Time) error {
	_, err := s.queryOne(ctx, pgx.RowTo[bool], `
		UPDATE callbacks SET needs_review = false, dismissed_by = $2, dismissed_why = $3, dismissed_at = $4
		WHERE needs_review AND first_at <= $5 AND `+unknownReferenceID+" = $1 RETURNING true", unknown.ID, operator, reason, now, unknown.LatestAt)
	return err
}

// Dismissal is who last dismissed an unknown reference, and why.
type Dismissal struct{ Operator, Reason string }

// Dismissal returns the latest dismissal of the unknown reference with this ID.
func (s *Store) Dismissal(ctx context.Context, id string) (Dismissal, error) {
	if !searchable(id) {
		return Dismissal{}, ErrNotFound
	}
	return s.queryOne(ctx, pgx.RowToStructByPos[Dismissal], `
		SELECT dismissed_by, dismissed_why FROM callbacks
		WHERE dismissed_at IS NOT NULL AND `+unknownReferenceID+" = $1 ORDER BY dismissed_at DESC LIMIT 1", id)
}
