package store

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
)

const watchInterval = time.Second

// Watch keeps a short outage short, until ctx ends. It replaces connections
// that are dead or read-only, and ends the sessions of hosts that went silent.
func (s *Store) Watch(ctx context.Context) {
	failed := false
	for ticks := time.Tick(watchInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		err := s.endSilentSessions(ctx)
		if failed && err == nil {
			s.renew() // A connection that was opened during the outage may be read-only for good.
		}
		failed = err != nil
	}
}

// silentSessions finds our sessions that wait for a client in the middle of a
// transaction, and so keep its locks. One that waits for the rest of a batch counts
// as active, and before PostgreSQL 17 no timeout of the server applies to it.
// A restore's COPY also waits for its client, and is left alone. The only
// transaction of ours that is ever idle after a write is a migration.
const silentSessions = `
	FROM pg_stat_activity
	WHERE datname = current_database() AND usename = session_user AND wait_event = 'ClientRead'
		AND pid NOT IN (SELECT pid FROM pg_stat_progress_copy)
		AND (state = 'active' AND state_change < now() - interval '2 s'
			OR state = 'idle in transaction' AND state_change < now() - interval '10 s'
				AND backend_xid IS NOT NULL AND application_name = current_setting('application_name'))`

// endSilentSessions is always safe, because PostgreSQL rolls their transactions
// back. It fails on a read-only connection, by way of an update that changes nothing.
func (s *Store) endSilentSessions(ctx context.Context) error {
	ended, err := s.collect(ctx, &s.side, pgx.RowTo[bool],
		"WITH writable AS (UPDATE master_key SET id = id WHERE false) SELECT pg_terminate_backend(pid)"+silentSessions)
	if len(ended) > 0 {
		slog.WarnContext(ctx, "ended database sessions whose host went silent in the middle of a transaction", "sessions", len(ended))
	}
	return err
}

// Ready checks that the database takes a write. Callers at about the same time share one check.
func (s *Store) Ready(ctx context.Context) error {
	_, err := s.writable.get(ctx, struct{}{})
	return err
}

// tryWrite commits a real change, since only that also fails when the disk is
// full or no synchronous replica answers. It skips a row that another process is writing.
func (s *Store) tryWrite(ctx context.Context, _ []struct{}) (map[struct{}]bool, error) {
	_, err := s.collect(ctx, &s.side, pgx.RowTo[bool],
		"UPDATE master_key SET id = id WHERE only_row IN (SELECT only_row FROM master_key FOR UPDATE SKIP LOCKED) RETURNING true")
	return map[struct{}]bool{{}: true}, err
}
