package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// DeliveryStatus is the status of a Delivery.
type DeliveryStatus string

const (
	DeliveryPending   DeliveryStatus = "pending"
	DeliverySucceeded DeliveryStatus = "succeeded"
	DeliveryFailed    DeliveryStatus = "failed"
)

// Delivery is one event for one endpoint, with the attempts to send it.
type Delivery struct {
	EventKey
	Type     string
	Status   DeliveryStatus
	QueuedAt time.Time
	DueAt    *time.Time
	Attempts []DeliveryAttempt
}

// DeliveryAttempt is one request to an endpoint. It has either an HTTP status or an error.
type DeliveryAttempt struct {
	At         time.Time `json:"at"`
	DurationMS int64     `json:"duration_ms"`
	HTTPStatus int       `json:"http_status,omitempty"`
	Error      string    `json:"error,omitempty"`
}

const deliveryColumns = " d.operation_id, d.sequence, e.id_position, e.type, d.status, d.queued_at, d.due_at, d.attempts "

const selectDelivery = "SELECT" + deliveryColumns + "FROM webhook_deliveries d JOIN events e USING (operation_id, sequence) "

// Delivery returns the delivery of one event. The caller must check that the tenant owns the endpoint.
func (s *Store) Delivery(ctx context.Context, endpoint string, event EventKey) (Delivery, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Delivery],
		selectDelivery+"WHERE d.endpoint_id = $1 AND d.operation_id = $2 AND d.sequence = $3 AND e.id_position = $4",
		replan, endpoint, event.OperationID, event.Sequence, event.Position)
}

// Deliveries lists an endpoint's deliveries, newest first, starting after the delivery that cursor names. The caller must check
// that the tenant owns the endpoint.
func (s *Store) Deliveries(ctx context.Context, endpoint string, status DeliveryStatus, cursor EventKey, limit int) ([]Delivery, error) {
	var last Delivery
	if cursor != (EventKey{}) {
		var err error
		if last, err = s.Delivery(ctx, endpoint, cursor); err != nil {
			return nil, err
		}
	}
	return s.queryAll(ctx, pgx.RowToStructByPos[Delivery], selectDelivery+`
		WHERE d.endpoint_id = $1 AND d.queued_at > '-infinity' AND ($2 = '' OR d.status = $2)
			AND ($3::timestamptz IS NULL OR (d.queued_at, d.operation_id, d.sequence) < ($3, $4, $5))
		ORDER BY d.queued_at DESC, d.operation_id DESC, d.sequence DESC LIMIT $6`,
		replan, endpoint, status, nullIfZero(last.QueuedAt), cursor.OperationID, cursor.Sequence, limit)
}

// Redeliver makes any event of a tenant due now at one of the tenant's endpoints, with a new schedule of retries.
func (s *Store) Redeliver(ctx context.Context, endpoint EndpointKey, event EventKey) (Delivery, error) {
	return s.queryOne(ctx, pgx.RowToStructByPos[Delivery], `
		WITH e AS (
			SELECT operation_id, sequence, id_position, type FROM events
			WHERE operation_id = $3 AND sequence = $4 AND id_position = $5 AND tenant_id || '' = $1),
		d AS (
			INSERT INTO webhook_deliveries (endpoint_id, operation_id, sequence)
			SELECT w.id, operation_id, sequence FROM e, webhook_endpoints w WHERE w.tenant_id = $1 AND w.id = $2
			ON CONFLICT (endpoint_id, operation_id, sequence) DO UPDATE SET status = 'pending', failures = 0, due_at = now()
			RETURNING *)
		SELECT`+deliveryColumns+"FROM d, e", endpoint.Tenant, endpoint.ID, event.OperationID, event.Sequence, event.Position)
}

// PruneDeliveries deletes up to limit deliveries that are older than retention, and up to limit pending deliveries of deleted
// endpoints. It keeps an old delivery that is still pending for an enabled endpoint.
func (s *Store) PruneDeliveries(ctx context.Context, retention time.Duration, limit int) (int64, error) {
	const endpoint = "SELECT FROM webhook_endpoints w WHERE w.id = endpoint_id"
	return s.exec(ctx, `
		DELETE FROM webhook_deliveries WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM webhook_deliveries
			WHERE queued_at < now() - $1::interval AND (due_at IS NULL OR NOT EXISTS (`+endpoint+` AND w.enabled))
			LIMIT $2 FOR UPDATE SKIP LOCKED
		) || ARRAY(
			SELECT ctid FROM webhook_deliveries
			WHERE (`+string(FirstAttempts)+` OR `+string(Retries)+`) AND NOT EXISTS (`+endpoint+`)
			LIMIT $2 FOR UPDATE SKIP LOCKED))`, replan, retention, limit)
}
