package test

import (
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/devstack"
)

func TestMigrationsStartTogetherAndAnUnknownSchemaIsRefused(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Bare: true})
	refuses := func(command, message string) {
		out, err := sekaliWith(t, own, nil, command)
		assert.Error(t, err, command)
		assert.Contains(t, out, message, command)
	}
	refuses("serve", "run `sekali migrate`")

	var together sync.WaitGroup
	for range 4 {
		together.Go(func() {
			out, err := sekaliWith(t, own, nil, "migrate")
			assert.NoError(t, err, out)
		})
	}
	together.Wait()
	mustRun(t, own, nil, "doctor")

	conn, err := pgx.Connect(t.Context(), own.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var repeats int
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version").Scan(&repeats))
	assert.Zero(t, repeats)
	_, err = conn.Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	require.NoError(t, err)
	for _, command := range []string{"serve", "worker", "migrate"} {
		refuses(command, "upgrade sekali")
	}
}
