package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Every due time in this file uses the database's clock, which all processes share.

// queueDeliveries adds a delivery of one event for each enabled endpoint whose filter matches the event.
func queueDeliveries(batch *pgx.Batch, op *operation.Operation, sequence int, eventType string) {
	batch.Queue(`
		INSERT INTO webhook_deliveries (endpoint_id, operation_id, sequence)
		SELECT id, $2, $3 FROM webhook_endpoints
		WHERE tenant_id = $1 AND enabled AND (event_types = '{}' OR event_types && ARRAY[$4, split_part($4, '.', 1) || '.*'])`,
		op.Tenant, op.ID, sequence, eventType)
}

// DeliveryQueue is one of the two queues of pending deliveries. Its value is the SQL condition of the queue's partial index.
type DeliveryQueue string

const (
	FirstAttempts DeliveryQueue = "due_at IS NOT NULL AND failures = 0"
	Retries       DeliveryQueue = "due_at IS NOT NULL AND failures > 0"
)

// DueEndpoints lists the enabled endpoints with a delivery that has been due for at least the duration late.
func (s *Store) DueEndpoints(ctx context.Context, queue DeliveryQueue, late time.Duration) ([]EndpointKey, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[EndpointKey], earliestOfEach("endpoint_id", "webhook_deliveries WHERE "+string(queue))+`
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
	// SealedPrevious is the secret from before a rotation. It is nil unless that secret still signs.
	SealedPrevious []byte
	Failures       int
	LeaseEnd       time.Time
}

// LeaseDeliveries leases due deliveries, oldest first. slots gives the most to lease for each endpoint ID. A delivery becomes due
// again if its result is not recorded before the lease ends.
func (s *Store) LeaseDeliveries(ctx context.Context, queue DeliveryQueue, slots map[string]int, lease time.Duration) ([]LeasedDelivery, error) {
	var endpoints []string
	var limits []int
	for endpoint, limit := range slots {
		endpoints, limits = append(endpoints, endpoint), append(limits, limit)
	}
	// LIMIT 1 keeps the planner from joining the whole of events.
	return s.queryAll(ctx, pgx.RowToStructByPos[LeasedDelivery], `
		WITH taken AS (
			UPDATE webhook_deliveries SET due_at = now() + $3::interval WHERE ctid = ANY (ARRAY(
				SELECT due.ctid FROM unnest($1::text[], $2::integer[]) room (id, free), LATERAL (
					SELECT ctid FROM webhook_deliveries WHERE endpoint_id = room.id AND `+string(queue)+` AND due_at <= now()
					ORDER BY due_at LIMIT room.free FOR UPDATE SKIP LOCKED) due
				WHERE (SELECT enabled FROM webhook_endpoints WHERE id = room.id)))
			RETURNING endpoint_id, operation_id, sequence, failures, due_at)
		SELECT w.tenant_id, w.id, e.*, w.url, w.sealed_secret, CASE WHEN w.previous_until > now() THEN w.sealed_previous END,
			taken.failures, taken.due_at
		FROM taken JOIN webhook_endpoints w ON w.id = taken.endpoint_id,
			LATERAL (`+selectEvent+`WHERE operation_id = taken.operation_id AND sequence = taken.sequence LIMIT 1) e`,
		replan, endpoints, limits, lease)
}

// DeliveryResult is the result of one attempt to send a leased delivery.
type DeliveryResult struct {
	Delivery LeasedDelivery
	Attempt  DeliveryAttempt
	Status   DeliveryStatus
	// RetryIn applies while the status is pending.
	RetryIn time.Duration
	// EndpointGone is set for an HTTP 410 reply, and disables the endpoint.
	EndpointGone bool
}

const attemptsKept = 30

// RecordDeliveryResults records the results in one commit. If a redelivery or a newer lease has replaced a result's lease, the
// attempt is added to the delivery's list, but the status and the due time do not change.
func (s *Store) RecordDeliveryResults(ctx context.Context, results []DeliveryResult) error {
	batch := &pgx.Batch{}
	for _, r := range results {
		// The lease is compared outside WHERE, so the planner can only pick the primary key.
		batch.Queue(`
			UPDATE webhook_deliveries SET
				attempts = CASE WHEN jsonb_array_length(attempts) < $8 THEN attempts ELSE attempts - 0 END || $7::jsonb,
				status = CASE WHEN due_at = $4 THEN $5 ELSE status END,
				failures = CASE WHEN due_at = $4 AND $5 <> 'succeeded' THEN failures + 1 ELSE failures END,
				due_at = CASE WHEN due_at IS DISTINCT FROM $4 THEN due_at WHEN $5 = 'pending' THEN now() + $6::interval END
			WHERE endpoint_id = $1 AND operation_id = $2 AND sequence = $3`,
			r.Delivery.ID, r.Delivery.OperationID, r.Delivery.Sequence, r.Delivery.LeaseEnd, r.Status, r.RetryIn, r.Attempt, attemptsKept)
		if r.EndpointGone {
			batch.Queue("UPDATE webhook_endpoints SET enabled = false WHERE id = $1 AND enabled", r.Delivery.ID)
		}
	}
	return s.commit(ctx, batch)
}
