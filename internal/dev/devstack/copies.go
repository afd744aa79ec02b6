package devstack

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Models names three ended payments of one tenant.
type Models struct {
	Tenant, Paid, Expired, Declined string
}

// CopyPayments gives a tenant n more payments, each with its key and an event.
// They are copies of the models, 2.5 s apart up to now: of each hundred, 89
// are paid, 10 expired and one declined, and one in a thousand needs review.
// Number i has order LOAD-i, transaction txn-i and account number 9000000000+i.
func (s *Stack) CopyPayments(ctx context.Context, m Models, n int) error {
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	const batch = 100_000
	for first := 1; first <= n; first += batch {
		last := min(first+batch-1, n)
		copied, err := conn.Exec(ctx, copyPayments, m.Tenant, m.Paid, m.Expired, m.Declined, first, last, n)
		if err != nil {
			return err
		}
		if copied.RowsAffected() != int64(last-first+1) {
			return fmt.Errorf("only %d of payments %d to %d were made", copied.RowsAffected(), first, last)
		}
	}
	// As autovacuum and checkpoints would have, over a month.
	if _, err = conn.Exec(ctx, "VACUUM ANALYZE operations, idempotency_keys, events"); err == nil {
		_, err = conn.Exec(ctx, "CHECKPOINT")
	}
	return err
}

const copyPayments = `
	WITH model AS MATERIALIZED (
		SELECT o.*, progress->'main'->>'id' AS txn, fingerprint, e.type, e.data
		FROM operations o JOIN idempotency_keys k ON k.tenant_id = o.tenant_id AND key = idempotency_key
		JOIN events e ON operation_id = id AND sequence = (progress->>'events')::int WHERE id IN ($2, $3, $4)),
	copies AS MATERIALIZED (
		SELECT i, 'pay_' || translate(left(md5($1 || i), 26), '0189', 'wxyz') AS new_id, now() - ($7 - i) * interval '2.5 s' AS at,
			CASE WHEN i % 100 = 1 THEN $4 WHEN i % 10 = 5 THEN $3 ELSE $2 END AS id
		FROM generate_series($5::int, $6::int) i),
	keys AS (
		INSERT INTO idempotency_keys (tenant_id, key, fingerprint, object_id)
		SELECT $1, new_id, fingerprint, new_id FROM copies JOIN model USING (id)),
	events AS (
		INSERT INTO events (operation_id, sequence, tenant_id, type, created_at, data)
		SELECT new_id, 1, $1, type, at, data FROM copies JOIN model USING (id))
	INSERT INTO operations (id, tenant_id, idempotency_key, kind, live, order_id, amount, currency, details, created_at,
		status, review_reason, progress, updated_at, paid_at, search_terms)
	SELECT new_id, $1, new_id, kind, live, 'LOAD-' || i, amount, currency, details, at,
		status, CASE WHEN i % 1000 = 0 THEN 'late_success' ELSE '' END, replace(progress::text, txn, 'txn-' || i)::json,
		at, CASE WHEN paid_at IS NOT NULL THEN at + interval '1 s' END, ARRAY['txn-' || i, (9000000000 + i)::text]
	FROM copies JOIN model USING (id)`

// Pending has what differs between a pending virtual account and its copies.
type Pending struct {
	ID            string    `json:"id"`
	TransactionID string    `json:"txn"`
	AccountNumber string    `json:"number"`
	ReadAt        time.Time `json:"read_at"`
	PollAt        time.Time `json:"poll_at"`
}

// CopyPending stores copies of a pending virtual account, each with its poll. A copy has no key, event or workflow.
func (s *Stack) CopyPending(ctx context.Context, model Pending, copies []Pending) error {
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	copied, err := conn.Exec(ctx, copyPending, model.ID, model.TransactionID, model.AccountNumber, copies)
	if err == nil && copied.RowsAffected() != int64(len(copies)) {
		err = fmt.Errorf("only %d of %d pending payments were made", copied.RowsAffected(), len(copies))
	}
	return err
}

const copyPending = `
	WITH model AS MATERIALIZED (
		SELECT o.*, p.account_id, progress::text AS stored, progress->>'read_at' AS old_read_at
		FROM operations o JOIN polls p ON p.operation_id = o.id WHERE id = $1),
	copies AS MATERIALIZED (
		SELECT * FROM json_to_recordset($4) AS (id text, txn text, number text, read_at text, poll_at timestamptz)),
	polls AS (
		INSERT INTO polls (operation_id, tenant_id, account_id, due_at) SELECT c.id, tenant_id, account_id, poll_at FROM copies c, model)
	INSERT INTO operations (id, tenant_id, idempotency_key, kind, live, order_id, amount, currency, details, created_at,
		status, progress, updated_at, due_at, search_terms)
	SELECT c.id, tenant_id, c.id, kind, live, c.id, amount, currency, details, created_at,
		status, replace(replace(replace(stored, $2, txn), $3, number), old_read_at, read_at)::json, updated_at, due_at, ARRAY[txn, number]
	FROM copies c, model`
