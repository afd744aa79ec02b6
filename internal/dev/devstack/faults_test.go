package devstack_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/dev/devstack"
)

// binDir is where `make test` has built the binaries.
func binDir(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("SEKALI_BIN_DIR")
	if dir == "" {
		t.Skip("needs the binaries: run `make test`, or set SEKALI_BIN_DIR")
	}
	return dir
}

// queryText runs one statement on a connection of its own.
func queryText(t *testing.T, databaseURL, statement string) (result string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	rows, err := conn.Query(t.Context(), statement)
	require.NoError(t, err)
	_, err = pgx.ForEachRow(rows, []any{&result}, func() error { return nil })
	require.NoError(t, err)
	return result
}

func TestKilledServersComeBackWithTheirData(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	stack, err := devstack.Start(ctx, devstack.Options{Dir: t.TempDir(), BinDir: binDir(t), FreePorts: true, Bare: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, stack.Stop()) }()
	temporal, err := client.DialContext(ctx, client.Options{HostPort: stack.TemporalAddress, Namespace: stack.Namespace})
	require.NoError(t, err)
	defer temporal.Close()

	require.Equal(t, "on on", queryText(t, stack.DatabaseURL, "SELECT current_setting('fsync') || ' ' || current_setting('synchronous_commit')"))
	queryText(t, stack.DatabaseURL, "CREATE TABLE kept AS SELECT 'committed' AS word")
	run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "kept", TaskQueue: "nobody-polls"}, "Kept")
	require.NoError(t, err)

	for _, server := range []*devstack.Process{stack.Postgres, stack.Temporal} {
		killed := server.PID()
		require.NoError(t, server.Kill())
		require.ErrorContains(t, stack.Wait(ctx), server.Name+" exited (signal: killed)")
		require.NoError(t, server.Start(ctx))
		require.NotEqual(t, killed, server.PID())

		require.Equal(t, "committed", queryText(t, stack.DatabaseURL, "SELECT word FROM kept"))
		require.Eventually(t, func() bool {
			return temporal.SignalWorkflow(ctx, run.GetID(), run.GetRunID(), "still-there", nil) == nil
		}, time.Minute, 50*time.Millisecond, "Temporal takes writes again after %s was killed", server.Name)
	}

	require.NoError(t, stack.Temporal.Signal(syscall.SIGSTOP))
	require.NoError(t, stack.Stop(), "a paused process stops too")
	require.ErrorContains(t, stack.Postgres.Start(ctx), "the stack has stopped")
}

func TestAddedProcessesRestartInPlaceAndStopWithTheStack(t *testing.T) {
	ctx := t.Context()
	stack, err := devstack.Start(ctx, devstack.Options{Dir: t.TempDir(), BinDir: binDir(t), FreePorts: true, NoServe: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, stack.Stop()) }()
	require.Nil(t, stack.API)

	first, err := stack.Serve(ctx, nil)
	require.NoError(t, err)
	require.Equal(t, stack.URL, first.URL, "the first serve is the one that gets callbacks")
	second, err := stack.Serve(ctx, nil, "--no-worker")
	require.NoError(t, err)
	require.NotEqual(t, first.URL, second.URL)
	worker, err := stack.Worker(ctx, nil)
	require.NoError(t, err)

	killed := second.PID()
	require.NoError(t, second.Kill())
	require.NoError(t, second.Restart(ctx))
	require.NotEqual(t, killed, second.PID())

	tenant, err := stack.NewTenant(ctx, "another")
	require.NoError(t, err)
	require.NotEqual(t, stack.Tenant.ServerKey, tenant.ServerKey)
	require.Contains(t, tenant.CallbackPath, tenant.AccountID)

	require.NoError(t, stack.Stop())
	for _, p := range []*devstack.Process{first, second, worker, stack.Temporal, stack.Postgres} {
		require.ErrorIs(t, p.Signal(syscall.Signal(0)), os.ErrProcessDone, p.Name)
	}
}
