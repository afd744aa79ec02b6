package devstack

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Age makes an operation older and overdue, so that Sekali's next look at it
// applies the deadlines that are too long to wait for. It changes no status.
func (s *Stack) Age(ctx context.Context, id string, by time.Duration) error {
	conn, err := pgx.Connect(ctx, s.DatabaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `UPDATE operations
		SET created_at = created_at - $2::interval, due_at = due_at - $2::interval, version = version + 1 WHERE id = $1`, id, by)
	return err
}
