package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Claim is an idempotency key that has been used.
type Claim struct {
	Fingerprint []byte
	ObjectID    string
	// Answer is nil until the status first becomes definite, and again after PruneAnswers.
	Answer []byte
}

// FindClaim returns the claim on a tenant's key.
func (s *Store) FindClaim(ctx context.Context, tenant, key string) (Claim, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Claim], `
		SELECT fingerprint, object_id, answer FROM idempotency_keys WHERE tenant_id = $1 AND key = $2`, tenant, key)
}

// Holder is the operation that holds an order or a payout's reference.
type Holder struct {
	ID     operation.ID
	Status operation.Status
}

var orderHolder = "SELECT rival_id AS id, rival_status AS status FROM (" + firstOtherHolder("$1", "$2", "$3", "$6") + ") rival"

// Admit claims an operation's key and creates the operation, together with any writes that its acceptance causes. If another
// operation holds the order, Admit creates nothing and returns that holder, unless op.OrderHeldBy already names it. If the key is
// already claimed, Admit returns ErrStale.
func (s *Store) Admit(ctx context.Context, op *operation.Operation, fingerprint []byte, writes []Write) (Holder, error) {
	var holder Holder
	batch := &pgx.Batch{}
	if op.PaymentID == "" {
		batch.Queue(lockOrder, op.Tenant, op.OrderID)
	}
	created := false
	batch.Queue(`
		WITH holder AS (`+orderHolder+` WHERE rival_id <> $17),
		claim AS (
			INSERT INTO idempotency_keys (tenant_id, key, fingerprint, object_id)
			SELECT $1, $4, $5, $6 WHERE NOT EXISTS (SELECT FROM holder)
			ON CONFLICT DO NOTHING RETURNING 1),
		created AS (
			INSERT INTO operations (tenant_id, order_id, kind, idempotency_key, id, live, amount, currency,
				details, sealed_token, status, progress, created_at, updated_at, due_at, payment_id)
			SELECT $1, $2, $3, $4, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14, $14, nullif($15, '') FROM claim)
		SELECT EXISTS (SELECT FROM claim), coalesce((SELECT id FROM holder), ''), coalesce((SELECT status FROM holder), ''),
			(SELECT stale() WHERE $16 AND NOT EXISTS (SELECT FROM claim))`,
		op.Tenant, op.OrderID, op.Kind, op.Key, fingerprint, op.ID, op.Live, op.Amount.Minor, op.Amount.Currency,
		op.Details, op.SealedToken, op.Status, progressOf(op), op.CreatedAt, op.PaymentID, len(writes) > 0, op.OrderHeldBy.ID,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&created, &holder.ID, &holder.Status, nil) })
	queueWrites(batch, writes, nil)
	err := s.commit(ctx, batch)
	if err == nil && !created && holder.ID == "" {
		err = ErrStale
	}
	return holder, err
}

// PruneAnswers drops up to limit stored answers older than before. Their keys stay claimed.
func (s *Store) PruneAnswers(ctx context.Context, before time.Time, limit int) (int64, error) {
	return s.exec(ctx, `
		UPDATE idempotency_keys SET answer = NULL WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM idempotency_keys WHERE answer IS NOT NULL AND answered_at < $1
			ORDER BY answered_at LIMIT $2))`, before, limit)
}
