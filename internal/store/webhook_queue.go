package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Every due time here is by the database's clock, which all processes share.

// queueDeliveries owes the journal's event to each endpoint that wants it.
func queueDeliveries(batch *pgx.Batch, op *operation.Operation, sequence int, eventType string) {
	batch.Queue(`
		INSERT INTO webhook_deliveries (endpoint_id, operation_id, sequence)
		SELECT id, $2, $3 FROM webhook_endpoints
		WHERE tenant_id = $1 AND enabled AND (event_types = '{}' OR event_types && ARRAY[$4, split_part($4, '.', 1) || '.*'])`,
		op.Tenant, op.ID, sequence, eventType)
}

// DeliveryQueue is one half of the pending deliveries. Its value is the condition of its index.
type DeliveryQueue string

// The lanes.
const (
	FirstAttempts DeliveryQueue = "due_at IS NOT NULL AND failures = 0"
	Retries       DeliveryQueue = "due_at IS NOT NULL AND failures > 0"
)

// DueEndpoints lists the enabled endpoints with a delivery that has been due
// for at least late. It probes the index once for each endpoint with anything
// pending, so the size of a backlog costs nothing.
func (s *Store) DueEndpoints(ctx context.Context, lane DeliveryQueue, late time.Duration) ([]EndpointKey, error) {
	head := "SELECT endpoint_id, due_at FROM webhook_deliveries WHERE " + string(lane)
	const first = " ORDER BY endpoint_id, due_at LIMIT 1"
	return s.queryAll(ctx, pgx.RowToStructByPos[EndpointKey], `
		WITH RECURSIVE heads AS (
			(`+head+first+`) UNION ALL
			SELECT next.* FROM heads, LATERAL (`+head+` AND endpoint_id > heads.endpoint_id`+first+`) next)
		SELECT w.tenant_id, w.id FROM heads JOIN webhook_endpoints w ON w.id = heads.endpoint_id
		WHERE w.enabled AND heads.due_at <= now() - $1::interval ORDER BY heads.due_at`, late)
}

// NextRetry returns how long until an endpoint's next retry is due, or ErrNotFound if it has none.
func (s *Store) NextRetry(ctx context.Context, endpoint string) (time.Duration, error) {
	return s.queryOne(ctx, pgx.RowTo[time.Duration], `
		SELECT due_at - now() FROM webhook_deliveries
		WHERE endpoint_id = $1 AND `+string(Retries)+` AND (SELECT enabled FROM webhook_endpoints WHERE id = $1)
		ORDER BY due_at LIMIT 1`, endpoint)
}

// LeasedDelivery is a delivery that the caller may attempt until its lease ends.
type LeasedDelivery struct {
	EndpointKey
	Event
	URL          string
	SealedSecret []byte
	// SealedPrevious is nil unless a rotation's overlap is running.
	SealedPrevious []byte
	Failures       int
	LeaseEnd       time.Time
}

// LeaseDeliveries leases due deliveries, the longest due first: for each endpoint
// in room, at most that many. One that is not settled in time falls due again.
func (s *Store) LeaseDeliveries(ctx context.Context, lane DeliveryQueue, room map[string]int, lease time.Duration) ([]LeasedDelivery, error) {
	var endpoints []string
	var limits []int
	for endpoint, limit := range room {
		endpoints, limits = append(endpoints, endpoint), append(limits, limit)
	}
	// LIMIT 1 keeps the planner from joining the whole of events.
	return s.queryAll(ctx, pgx.RowToStructByPos[LeasedDelivery], `
		WITH taken AS (
			UPDATE webhook_deliveries SET due_at = now() + $3::interval WHERE ctid = ANY (ARRAY(
				SELECT due.ctid FROM unnest($1::text[], $2::integer[]) room (id, free), LATERAL (
					SELECT ctid FROM webhook_deliveries WHERE endpoint_id = room.id AND `+string(lane)+` AND due_at <= now()
					ORDER BY due_at LIMIT room.free FOR UPDATE SKIP LOCKED) due
				WHERE (SELECT enabled FROM webhook_endpoints WHERE id = room.id)))
			RETURNING endpoint_id, operation_id, sequence, failures, due_at)
		SELECT w.tenant_id, w.id, e.*, w.url, w.sealed_secret, CASE WHEN w.previous_until > now() THEN w.sealed_previous END,
			taken.failures, taken.due_at
		FROM taken JOIN webhook_endpoints w ON w.id = taken.endpoint_id,
			LATERAL (`+selectEvent+`WHERE operation_id = taken.operation_id AND sequence = taken.sequence LIMIT 1) e`,
		replan, endpoints, limits, lease)
}

// DeliveryResult is what came of attempting a parcel.
type DeliveryResult struct {
	Delivery LeasedDelivery
	Attempt  DeliveryAttempt
	Status   DeliveryStatus
	// RetryIn applies while the status is pending.
	RetryIn time.Duration
	// Gone disables the endpoint.
	Gone bool
}

const attemptsKept = 30

// RecordDeliveryResults records attempts in one commit. One whose lease was lost, to a
// redelivery or to time, is listed but decides nothing.
func (s *Store) RecordDeliveryResults(ctx context.Context, receipts []DeliveryResult) error {
	batch := &pgx.Batch{}
	for _, r := range receipts {
		// The lease is compared outside WHERE, which also leaves the planner only the primary key.
		batch.Queue(`
			UPDATE webhook_deliveries SET
				attempts = CASE WHEN jsonb_array_length(attempts) < $8 THEN attempts ELSE attempts - 0 END || $7::jsonb,
				status = CASE WHEN due_at = $4 THEN $5 ELSE status END,
				failures = CASE WHEN due_at = $4 AND $5 <> 'succeeded' THEN failures + 1 ELSE failures END,
				due_at = CASE WHEN due_at IS DISTINCT FROM $4 THEN due_at WHEN $5 = 'pending' THEN now() + $6::interval END
			WHERE endpoint_id = $1 AND operation_id = $2 AND sequence = $3`,
			r.Delivery.ID, r.Delivery.OperationID, r.Delivery.Sequence, r.Delivery.LeaseEnd, r.Status, r.RetryIn, r.Attempt, attemptsKept)
		if r.Gone {
			batch.Queue("UPDATE webhook_endpoints SET enabled = false WHERE id = $1 AND enabled", r.Delivery.ID)
		}
	}
	return s.commit(ctx, batch)
}
