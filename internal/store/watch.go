package store

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
)

const watchInterval = time.Second

// Watch speeds up recovery from an outage, and runs until ctx ends. It replaces connections that are dead or read-only, and ends
// the sessions of hosts that went silent.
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
			s.reconnect() // A connection that was opened during the outage may stay read-only.
		}
		failed = err != nil
	}
}

// silentSessions finds Sekali's sessions that wait for their client in the middle of a transaction, and so keep its locks. A
// session that waits for the rest of a batch has the state "active", and before PostgreSQL 17 no server timeout ends it. A
// restore's COPY also waits for its client, and is excluded. Among Sekali's transactions, only a migration is ever idle after a
// write.
const silentSessions = `
	FROM pg_stat_activity
	WHERE datname = current_database() AND usename = session_user AND wait_event = 'ClientRead'
		AND pid NOT IN (SELECT pid FROM pg_stat_progress_copy)
		AND (state = 'active' AND state_change < now() - interval '2 s'
			OR state = 'idle in transaction' AND state_change < now() - interval '10 s'
				AND backend_xid IS NOT NULL AND application_name = current_setting('application_name'))`

// endSilentSessions is always safe, because PostgreSQL rolls back the transaction of a session that is ended. The UPDATE changes
// nothing. Its purpose is to make the statement fail on a read-only connection.
func (s *Store) endSilentSessions(ctx context.Context) error {
	ended, err := s.queryAllOn(ctx, &s.sidePool, pgx.RowTo[bool],
		"WITH writable AS (UPDATE master_key SET id = id WHERE false) SELECT pg_terminate_backend(pid)"+silentSessions)
	if len(ended) > 0 {
		slog.WarnContext(ctx, "ended database sessions whose host went silent in the middle of a transaction", "sessions", len(ended))
	}
	return err
}

// Ready checks that the database accepts a write. Callers at about the same time share one check.
func (s *Store) Ready(ctx context.Context) error {
	_, err := s.writable.get(ctx, struct{}{})
	return err
}

// tryWrite commits a real change, because only a real commit fails when the disk is full or no synchronous replica replies. It
// skips the row if another process is writing it.
func (s *Store) tryWrite(ctx context.Context, _ []struct{}) (map[struct{}]bool, error) {
	_, err := s.queryAllOn(ctx, &s.sidePool, pgx.RowTo[bool],
		"UPDATE master_key SET id = id WHERE only_row IN (SELECT only_row FROM master_key FOR UPDATE SKIP LOCKED) RETURNING true")
	return map[struct{}]bool{{}: true}, err
}

// Durable reports whether PostgreSQL flushes a commit before it acknowledges it.
func (s *Store) Durable(ctx context.Context) (bool, error) {
	return s.queryOne(ctx, pgx.RowTo[bool], "SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'")
}
