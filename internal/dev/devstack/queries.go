package devstack

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Database runs the benchmark's own queries. It keeps its connections open, because opening one costs more than a query.
type Database struct{ pool *pgxpool.Pool }

// OpenDatabase connects to Sekali's database. The caller must close it.
func (s *Stack) OpenDatabase(ctx context.Context) (Database, error) {
	pool, err := pgxpool.New(ctx, s.DatabaseURL)
	return Database{pool}, err
}

func (d Database) Close() { d.pool.Close() }

// NoLongerPending returns the IDs of those operations whose status is not pending.
func (d Database) NoLongerPending(ctx context.Context, ids []string) ([]string, error) {
	rows, _ := d.pool.Query(ctx, // CollectRows returns the query's error.
		"SELECT id FROM unnest($1::text[]) AS w (id) WHERE (SELECT status FROM operations WHERE id = w.id) <> 'pending'", ids)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// PollsDue counts a tenant's polls that are due in a period.
func (d Database) PollsDue(ctx context.Context, tenant string, from, until time.Time) (n int, err error) {
	err = d.pool.QueryRow(ctx, "SELECT count(*) FROM polls WHERE tenant_id = $1 AND due_at BETWEEN $2 AND $3", tenant, from, until).Scan(&n)
	return n, err
}

// Settle does what autovacuum and checkpoints would have done, if copied payments had come in over hours.
func (d Database) Settle(ctx context.Context) error {
	_, err := d.pool.Exec(ctx, "VACUUM ANALYZE operations, polls")
	if err == nil {
		_, err = d.pool.Exec(ctx, "CHECKPOINT")
	}
	return err
}
