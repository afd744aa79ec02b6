package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// LastRestore returns when a process last noticed that the database is a restored copy. It returns now if this call is the first to
// notice, and a time in 1970 if the database was never restored.
func (s *Store) LastRestore(ctx context.Context, now time.Time) (noticedAt time.Time, err error) {
	batch := &pgx.Batch{}
	batch.Queue("UPDATE last_restore SET identity = database_identity(), noticed_at = $1 WHERE identity <> database_identity()", now)
	// The SELECT is a separate statement, so that it sees the update of another process that noticed the restore first.
	batch.Queue("SELECT noticed_at FROM last_restore").QueryRow(func(row pgx.Row) error { return row.Scan(&noticedAt) })
	err = s.commit(ctx, batch)
	return noticedAt, err
}
