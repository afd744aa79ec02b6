package store

import (
	"context"
	"errors"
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
	// Position tells the event from one with the same sequence that a restore
	// lost. It is zero for an event with a short ID, as older versions made.
	Position int64
}

// queueEvents must come last in its batch. A writer shares the tenant's event
// lock from taking a position until it commits, and so must wait for nothing else.
func queueEvents(batch *pgx.Batch, writes []Write) {
	for _, write := range writes {
		op, types := write.Op, write.Op.Journal.Events()
		for i, eventType := range types {
			sequence := op.Events - len(types) + i + 1
			queueDeliveries(batch, op, sequence, eventType)
			batch.Queue(`
				INSERT INTO events (tenant_id, operation_id, sequence, type, created_at, data)
				SELECT $1, $2, $3, $4, $5, $6 FROM pg_advisory_xact_lock_shared(2, hashtext($1))`,
				op.Tenant, op.ID, sequence, eventType, op.UpdatedAt, write.Object)
		}
	}
}

// EventFilter narrows a list of events. A zero field matches everything.
type EventFilter struct {
	PaymentID operation.ID
	Type      string
}

const selectEvent = "SELECT operation_id, sequence, id_position, type, created_at, data FROM events "

// Events lists a tenant's events, oldest first, after the one that cursor
// names. No event can later appear before the last one returned.
func (s *Store) Events(ctx context.Context, tenant string, f EventFilter, cursor EventKey, limit int) ([]Event, error) {
	after, err := s.cursorPosition(ctx, tenant, cursor)
	if err != nil {
		return nil, err
	}
	// Taking the lock alone for an instant waits out the commits under way, so
	// each of the tenant's positions below a fresh one is committed or never will be.
	horizon, err := s.queryOne(ctx, pgx.RowTo[int64],
		"SELECT next_event_position($1) FROM pg_advisory_xact_lock(2, hashtext($1))", tenant)
	if err != nil {
		return nil, err
	}
	if after >= horizon {
		return nil, ErrNotFound // a cursor from the future would skip events
	}
	return s.queryAll(ctx, pgx.RowToStructByPos[Event], selectEvent+`
		WHERE tenant_id = $1 AND position > $2 AND position < $3
			AND ($4 = '' OR operation_id = ANY (ARRAY(SELECT id FROM operations WHERE payment_id = $4) || $4))
			AND ($5 = '' OR type = $5)
		ORDER BY position LIMIT $6`, replan, tenant, after, horizon, f.PaymentID, f.Type, limit)
}

// cursorPosition returns the position after which a list goes on, even if a
// restore has lost the cursor's event. Another tenant's event is not found.
func (s *Store) cursorPosition(ctx context.Context, tenant string, cursor EventKey) (int64, error) {
	if cursor == (EventKey{}) {
		return 0, nil
	}
	type place struct {
		Tenant               string
		Position, IDPosition int64
	}
	stored, err := s.queryOne(ctx, pgx.RowToStructByPos[place],
		"SELECT tenant_id, position, id_position FROM events WHERE operation_id = $1 AND sequence = $2", cursor.OperationID, cursor.Sequence)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return 0, err
	}
	exact := err == nil && stored.IDPosition == cursor.Position
	switch {
	case exact && stored.Tenant == tenant:
		return stored.Position, nil
	case exact, !cursor.OperationID.Valid():
		return 0, ErrNotFound
	case cursor.Position != 0:
		return cursor.Position, nil
	case stored.Tenant == tenant:
		// The short ID is that of a lost event, or is how an older process showed
		// this one. Going back to the last short ID is safe in both cases.
		return s.queryOne(ctx, pgx.RowTo[int64],
			"SELECT coalesce(max(position), 0) FROM events WHERE tenant_id = $1 AND id_position = 0 AND position < $2", tenant, stored.Position)
	default:
		// A lost event with a short ID came after all the short IDs that are left. A
		// tenant whose first event has a long ID has none, which spares the search.
		return s.queryOne(ctx, pgx.RowTo[int64], `
			SELECT position FROM events WHERE tenant_id = $1 AND id_position = 0 AND NOT event_ids_are_short()
				AND (SELECT id_position = 0 FROM events WHERE tenant_id = $1 ORDER BY position LIMIT 1)
			ORDER BY position DESC LIMIT 1`, tenant)
	}
}

// EventsOf lists one operation's events in order.
func (s *Store) EventsOf(ctx context.Context, id operation.ID) ([]Event, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Event], selectEvent+"WHERE operation_id = $1 ORDER BY sequence", id)
}
