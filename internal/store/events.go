package store

import (
	"context"
	"encoding/json"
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

// EventKey names an event by its operation and its sequence number in that operation, counted from 1.
type EventKey struct {
	OperationID operation.ID
	Sequence    int
	// Position distinguishes the event from an event with the same sequence that a restore lost. It is zero for an event with a
	// short ID, which is the form that older versions made.
	Position int64
}

// queueEvents must come last in its batch. A writer holds the tenant's event lock, in shared mode, from taking a position until it
// commits. So the writer must not wait for any other lock in that time.
func queueEvents(batch *pgx.Batch, writes []Write) {
	for _, write := range writes {
		for _, event := range write.Events {
			queueDeliveries(batch, write.Op, event.Sequence, event.Type)
			batch.Queue(`
				INSERT INTO events (tenant_id, operation_id, sequence, type, created_at, data)
				SELECT $1, $2, $3, $4, $5, $6 FROM pg_advisory_xact_lock_shared(2, hashtext($1))`,
				write.Op.Tenant, event.OperationID, event.Sequence, event.Type, event.CreatedAt, event.Data)
		}
	}
}

// EventFilter narrows a list of events. A zero field matches everything.
type EventFilter struct {
	PaymentID operation.ID
	Type      string
}

const selectEvent = "SELECT operation_id, sequence, id_position, type, created_at, data FROM events "

// Events lists a tenant's events, oldest first, starting after the event that cursor names. No event can later appear before the
// last event that is returned.
func (s *Store) Events(ctx context.Context, tenant string, f EventFilter, cursor EventKey, limit int) ([]Event, error) {
	after, err := s.cursorPosition(ctx, tenant, cursor)
	if err != nil {
		return nil, err
	}
	// Taking the event lock exclusively waits for the commits that are under way. After that, each of the tenant's positions below
	// the horizon is either committed or will never be committed.
	horizon, err := s.queryOne(ctx, pgx.RowTo[int64],
		"SELECT next_event_position($1) FROM pg_advisory_xact_lock(2, hashtext($1))", tenant)
	if err != nil {
		return nil, err
	}
	if after >= horizon {
		return nil, ErrNotFound // A cursor beyond the horizon would skip events.
	}
	return s.queryAll(ctx, pgx.RowToStructByPos[Event], selectEvent+`
		WHERE tenant_id = $1 AND position > $2 AND position < $3
			AND ($4 = '' OR operation_id = ANY (ARRAY(SELECT id FROM operations WHERE payment_id = $4) || $4))
			AND ($5 = '' OR type = $5)
		ORDER BY position LIMIT $6`, replan, tenant, after, horizon, f.PaymentID, f.Type, limit)
}

// cursorPosition returns the position after which a list continues, even if a restore has lost the cursor's event. It returns
// ErrNotFound for another tenant's event.
func (s *Store) cursorPosition(ctx context.Context, tenant string, cursor EventKey) (int64, error) {
	if cursor == (EventKey{}) {
		return 0, nil
	}
	type storedEvent struct {
		Tenant               string
		Position, IDPosition int64
	}
	stored, err := s.queryOne(ctx, pgx.RowToStructByPos[storedEvent],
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
		// Either the short ID names a lost event, or an older process showed the stored event with a short ID. In both cases it is
		// safe to go back to the last event that has a short ID.
		return s.queryOne(ctx, pgx.RowTo[int64],
			"SELECT coalesce(max(position), 0) FROM events WHERE tenant_id = $1 AND id_position = 0 AND position < $2", tenant, stored.Position)
	default:
		// A lost event with a short ID came after all the remaining events with short IDs. If a tenant's first event has a long ID,
		// the tenant has no short IDs, and the query skips the search.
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

// LastPayerAction returns what a payer was last asked to do. A payment's row loses the payer's code when the payment ends, so
// LastPayerAction reads the event that announced the code.
func (s *Store) LastPayerAction(ctx context.Context, id operation.ID) (operation.NextAction, error) {
	var announced struct {
		NextAction operation.NextAction `json:"next_action"`
	}
	data, err := s.queryOne(ctx, pgx.RowTo[[]byte],
		"SELECT data FROM events WHERE operation_id = $1 AND type || '' = 'payment.pending' ORDER BY sequence DESC LIMIT 1", id)
	if errors.Is(err, ErrNotFound) {
		return operation.NextAction{}, nil
	} else if err == nil {
		err = json.Unmarshal(data, &announced)
	}
	return announced.NextAction, err
}
