package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3/lock"
)

const (
	migrationLockRetry   = time.Second
	migrationLockTimeout = 10 * time.Minute
)

// migrationLock lets one process migrate at a time. A separate transaction holds the lock, because a pooler would pass a session
// lock on to other clients. The lock has the same ID as goose's session lock, so it also excludes older binaries.
type migrationLock struct {
	pool   *pool
	holder pgx.Tx
}

// Lock polls instead of blocking, so that waiting processes do not use the pooler sessions that the migrating process needs.
func (l *migrationLock) Lock(ctx context.Context, _ *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, migrationLockTimeout)
	defer cancel()
	for {
		if locked, err := l.try(ctx); locked || err != nil {
			return err
		}
		select {
		case <-time.After(migrationLockRetry):
		case <-ctx.Done():
			return fmt.Errorf("wait for another process to finish migrating: %w", ctx.Err())
		}
	}
}

func (l *migrationLock) try(ctx context.Context) (locked bool, err error) {
	// The simple protocol and this isolation level leave no snapshot open. A migration that builds an index concurrently would wait
	// for an open snapshot.
	l.holder, err = l.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return false, err
	}
	err = l.holder.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '0', true)",
		pgx.QueryExecModeSimpleProtocol, lock.DefaultLockID).Scan(&locked, nil)
	if !locked {
		_ = l.holder.Rollback(ctx) // A connection that cannot roll back is closed.
	}
	return locked, err
}

func (l *migrationLock) Unlock(ctx context.Context, _ *sql.DB) error { return l.holder.Rollback(ctx) }
