package store

import (
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

const lockOrder = "SELECT pg_advisory_xact_lock(1, hashtext($1 || '/' || $2))"

// otherHolders returns the SQL condition for the other operations, called r, that hold an order or a payout's reference. Its
// arguments are SQL expressions. Appending an empty string to a column keeps the planner from using an index on that column.
// Otherwise a plan that was made while the table was small would scan all of the tenant's payments.
func otherHolders(tenant, order, kind, id string) string {
	return fmt.Sprintf(`r.order_id = %s AND r.tenant_id || '' = %s AND r.kind || '' = %s AND r.id || '' <> %s
		AND r.payment_id || '' IS NULL AND holds_order(r.status)`, order, tenant, kind, id)
}

// firstOtherHolder selects one other holder of the order, preferably a paid holder. The SQL calls that holder "rival".
func firstOtherHolder(tenant, order, kind, id string) string {
	return `SELECT r.id AS rival_id, r.status AS rival_status, r.paid_at IS NOT NULL AS rival_paid FROM operations r
		WHERE ` + otherHolders(tenant, order, kind, id) + " ORDER BY r.paid_at IS NULL, r.id || '' LIMIT 1"
}

var (
	confirmOtherHolder = `SELECT stale() FROM (SELECT) one LEFT JOIN (` + firstOtherHolder("$1", "$2", "$3", "$4") + `) rival ON true
		WHERE (coalesce(rival_id, ''), coalesce(rival_paid, false)) <> ($5, $6)`
	outdateOtherHolders = `UPDATE operations r SET version = version + 1,
			due_at = CASE WHEN $5 AND status <> 'succeeded' THEN $6 ELSE due_at END
		WHERE ` + otherHolders("$1", "$2", "$3", "$4")
)

// queueOrderGuard guards a change to an order that two operations may hold. It gives every other holder a new version, so a permit
// or a success that was decided without knowing of this change cannot commit. That is why an ordinary payment needs no lock and no
// query for its permit or its success. The other holders' rows are locked before the check, because an operation that knows of no
// other holder commits without the order's lock.
func queueOrderGuard(batch *pgx.Batch, op *operation.Operation) {
	batch.Queue(lockOrder, op.Tenant, op.OrderID)
	batch.Queue(outdateOtherHolders, op.Tenant, op.OrderID, op.Kind, op.ID, op.Status == operation.Succeeded, op.UpdatedAt)
	batch.Queue(confirmOtherHolder, op.Tenant, op.OrderID, op.Kind, op.ID, op.OrderHeldBy.ID, op.OrderHeldBy.Paid)
}
