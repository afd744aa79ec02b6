package devstack

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Version says how far one operation has come in the database.
type Version struct {
	ID      string
	Commits int64
	Events  int
}

// FinalVersions ends every session of Sekali's database, so that no commit can
// still land, and lists the operations in the order in which they were accepted.
// Stop the sekali processes first.
func (s *Stack) FinalVersions(ctx context.Context) ([]Version, error) {
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`); err != nil {
		return nil, err
	}
	rows, _ := conn.Query(ctx, `SELECT id, version, (SELECT count(*) FROM events WHERE operation_id = o.id)
		FROM operations o ORDER BY created_at`) // CollectRows returns its error.
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Version])
}
