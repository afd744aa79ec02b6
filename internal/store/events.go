package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

// Event is one change of an operation.
type Event struct {
	EventKey
	Type      string
	CreatedAt time.Time
	Data      []byte
}

// EventKey names an event: the nth of its operation, counted from 1.
type EventKey struct {
	OperationID operation.ID
	Sequence    int
}

// queueEvents must come last in its batch. A writer shares the tenant's event
// lock from taking a position until it commits, and so must wait for nothing else.
func queueEvents(batch *pgx.Batch, writes []Write) {
	for _, write := range writes {
		types := write.Op.Journal.Events()
		for i, eventType := range types {
			key := EventKey{OperationID: write.Op.ID, Sequence: write.Op.Events - len(types) + i + 1}
			queueEvent(batch, write.Op.Tenant, Event{EventKey: key, Type: eventType, CreatedAt: write.Op.UpdatedAt, Data: write.Object})
		}
	}
}

func queueEvent(batch *pgx.Batch, tenant string, event Event) {
	queueDeliveries(batch, tenant, event)
	batch.Queue(`
		INSERT INTO events (tenant_id, operation_id, sequence, type, created_at, data)
		SELECT $1, $2, $3, $4, $5, $6 FROM pg_advisory_xact_lock_shared(2, hashtext($1))`,
		tenant, event.OperationID, event.Sequence, event.Type, event.CreatedAt, event.Data)
}

// EventFilter narrows a list of events. A zero field matches everything.
type EventFilter struct {
	PaymentID operation.ID
	Type      string
}

const selectEvent = "SELECT operation_id, sequence, type, created_at, data FROM events "

// Events lists a tenant's events, oldest first, after the one that cursor
// names. No event can later appear before the last one returned.
func (s *Store) Events(ctx context.Context, tenant string, f EventFilter, cursor EventKey, limit int) ([]Event, error) {
	var after int64
	if cursor != (EventKey{}) {
		var err error
		after, err = s.queryOne(ctx, pgx.RowTo[int64],
			"SELECT position FROM events WHERE operation_id = $1 AND sequence = $2 AND tenant_id || '' = $3",
			cursor.OperationID, cursor.Sequence, tenant)
		if err != nil {
			return nil, err
		}
	}
	// Taking the lock alone for an instant waits out the commits under way, so
	// each of the tenant's positions below a fresh one is committed or never will be.
	horizon, err := s.queryOne(ctx, pgx.RowTo[int64],
		"SELECT nextval('events_position_seq') FROM pg_advisory_xact_lock(2, hashtext($1))", tenant)
	if err != nil {
		return nil, err
	}
	return s.queryAll(ctx, pgx.RowToStructByPos[Event], selectEvent+`
		WHERE tenant_id = $1 AND position > $2 AND position < $3
			AND ($4 = '' OR operation_id = ANY (ARRAY(SELECT id FROM operations WHERE payment_id = $4) || $4))
			AND ($5 = '' OR type = $5)
		ORDER BY position LIMIT $6`, replan, tenant, after, horizon, f.PaymentID, f.Type, limit)
}

// EventsOf lists one operation's events in order.
func (s *Store) EventsOf(ctx context.Context, id operation.ID) ([]Event, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Event], selectEvent+"WHERE operation_id = $1 ORDER BY sequence", id)
}
