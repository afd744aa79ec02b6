package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// LastRestore returns when the database was last found to be a restored copy,
// which is now if nobody has noticed it before. It is 1970 if that never happened.
func (s *Store) LastRestore(ctx context.Context, now time.Time) (noticedAt time.Time, err error) {
	batch := &pgx.Batch{}
	batch.Queue("UPDATE last_restore SET identity = database_identity(), noticed_at = $1 WHERE identity <> database_identity()", now)
	// This is a statement of its own, so that it sees the update of a process that came first.
	batch.Queue("SELECT noticed_at FROM last_restore").QueryRow(func(row pgx.Row) error { return row.Scan(&noticedAt) })
	err = s.commit(ctx, batch)
	return noticedAt, err
}
