package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/internal/operation"
)

const maxTimelineRows = 1000

// Note is a line of an operation's timeline, with how often it happened.
type Note struct {
	OperationID operation.ID
	Phase       int
	Kind        string
	Detail      string
	Times       int64
	FirstAt     time.Time
	LastAt      time.Time
}

func queueNote(batch *pgx.Batch, n Note) {
	// The detail is part of the key, so it is cut to fit an index entry.
	batch.Queue(`
		INSERT INTO notes AS n (operation_id, phase, kind, detail, times, first_at, last_at)
		VALUES ($1, $2, $3, left($4, 600), $5, $6, $7)
		ON CONFLICT (operation_id, phase, kind, detail) DO UPDATE
		SET times = n.times + excluded.times, last_at = greatest(n.last_at, excluded.last_at)`,
		n.OperationID, n.Phase, n.Kind, n.Detail, n.Times, n.FirstAt, n.LastAt)
}

// AddNotes stores notes that change no operation.
func (s *Store) AddNotes(ctx context.Context, notes []Note) error {
	batch := &pgx.Batch{}
	for _, note := range notes {
		queueNote(batch, note)
	}
	return s.commit(ctx, batch)
}

// NotesOf lists one operation's notes.
func (s *Store) NotesOf(ctx context.Context, id operation.ID) ([]Note, error) {
	return s.queryAll(ctx, pgx.RowToStructByPos[Note], `
		SELECT operation_id, phase, kind, detail, times, first_at, last_at
		FROM notes WHERE operation_id = $1 ORDER BY first_at LIMIT $2`, id, maxTimelineRows)
}
