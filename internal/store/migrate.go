package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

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
		return fmt.Errorf("migrate the database down: %w", err)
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

// MasterKeyID returns the ID of the key that the database's secrets are sealed under. If the database has no key yet, it stores and
// returns ours.
func (s *Store) MasterKeyID(ctx context.Context, ours []byte) ([]byte, error) {
	if _, err := s.exec(ctx, "INSERT INTO master_key (id) VALUES ($1) ON CONFLICT DO NOTHING", ours); err != nil {
		return nil, err
	}
	return s.queryOne(ctx, pgx.RowTo[[]byte], "SELECT id FROM master_key")
}
