package devstack

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
)

// SetReadOnly makes Sekali's database refuse writes, or take them again.
// Turning it on ends every connection to that database, as a failover does.
// A connection that is opened meanwhile stays read-only for as long as it lives.
func (s *Stack) SetReadOnly(ctx context.Context, on bool) error {
	conn, err := pgx.Connect(ctx, strings.Replace(s.DatabaseURL, "/"+sekaliDatabase+"?", "/"+adminDatabase+"?", 1))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if !on {
		_, err = conn.Exec(ctx, "ALTER DATABASE "+sekaliDatabase+" RESET default_transaction_read_only")
		return err
	}
	if _, err = conn.Exec(ctx, "ALTER DATABASE "+sekaliDatabase+" SET default_transaction_read_only = on"); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", sekaliDatabase)
	return err
}
