package devstack

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// BackUp writes a backup of Sekali's database to a file, with the command of
// docs/backup.md. The stack's processes may keep running.
func (s *Stack) BackUp(ctx context.Context, file string) error {
	return s.runPostgresClient(ctx, "pg_dump", sekaliDatabase, "--format=custom", "--file", file)
}

// Restore replaces Sekali's database with a backup, with the command of
// docs/backup.md, and leaves Temporal alone. Stop the sekali processes first:
// PostgreSQL refuses to replace a database that has a connection.
func (s *Stack) Restore(ctx context.Context, file string) error {
	return s.runPostgresClient(ctx, "pg_restore", adminDatabase, "--clean", "--if-exists", "--create", "--exit-on-error", file)
}

// PostgresBinDir returns the folder that holds the programs of the stack's version of PostgreSQL.
func (s *Stack) PostgresBinDir(ctx context.Context) (string, error) {
	major, err := (&cluster{home: filepath.Join(s.Dir, postgresDir)}).dataMajor()
	if err != nil {
		return "", err
	}
	install, err := newPostgresFinder(ctx, nil).find(ctx, major)
	if err != nil {
		return "", err
	}
	// The running server holds a lease of its own on a download.
	return install.binDir, install.release()
}

func (s *Stack) runPostgresClient(ctx context.Context, program, database string, args ...string) error {
	binDir, err := s.PostgresBinDir(ctx)
	if err != nil {
		return err
	}
	server := cluster{port: s.state.Ports.Postgres, password: s.state.PostgresPassword}
	args = append([]string{"--dbname", server.url(database)}, args...)
	if _, err := output(exec.CommandContext(ctx, filepath.Join(binDir, program), args...)); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}
