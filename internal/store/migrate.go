package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3/lock"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// oldestSchema is the schema version of the first release. The migrations up to this version cannot be undone.
const oldestSchema = 3

// Migrate brings the schema up to date. Several processes may run it at once.
func (s *Store) Migrate(ctx context.Context) error {
	provider, err := s.migrator()
	if err != nil {
		return err
	}
	defer func() { _ = provider.Close() }()
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return s.CheckSchema(ctx)
}

// MigrateDown undoes the migrations after a version, so that an older binary can start.
func (s *Store) MigrateDown(ctx context.Context, version int64) error {
	provider, err := s.migrator()
	if err != nil {
		return err
	}
	defer func() { _ = provider.Close() }()
	have, newest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case have > newest:
		return fmt.Errorf("the database schema is at version %d, newer than this binary's %d: go back with the binary that migrated it", have, newest)
	case version > have:
		return fmt.Errorf("the database schema is at version %d, so it cannot go down to %d", have, version)
	case version < oldestSchema:
		return fmt.Errorf("no release has a schema older than version %d", oldestSchema)
	}
	if _, err := provider.DownTo(ctx, version); err != nil {
		// A migration can refuse after later ones have been undone. Neither binary would start on the schema in between.
		_, upErr := provider.UpTo(ctx, have)
		return fmt.Errorf("migrate the database down: %w", errors.Join(err, upErr))
	}
	return nil
}

func (s *Store) migrator() (*goose.Provider, error) {
	files, _ := fs.Sub(migrations, "migrations") // Sub fails only for a malformed path.
	return goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(s.pool.Pool), files, goose.WithLocker(&migrationLock{pool: &s.sidePool}))
}

// CheckSchema refuses a schema other than the one that this binary was built for.
func (s *Store) CheckSchema(ctx context.Context) error {
	files, _ := migrations.ReadDir("migrations") // The build fails if the embedded directory is missing.
	migrated, err := s.queryOne(ctx, pgx.RowTo[bool], "SELECT to_regclass('goose_db_version') IS NOT NULL")
	have, want := 0, len(files)
	if migrated {
		have, err = s.queryOne(ctx, pgx.RowTo[int], "SELECT coalesce(max(version_id), 0) FROM goose_db_version")
	}
	switch {
	case err != nil:
		return err
	case have < want:
		return fmt.Errorf("the database schema is at version %d and this binary needs %d: run `sekali migrate`", have, want)
	case have > want:
		return fmt.Errorf("the database schema is at version %d, newer than this binary's %d: upgrade sekali", have, want)
	}
	return nil
}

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
