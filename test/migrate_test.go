package test

import (
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sekali/sekali/internal/devstack"
	"github.com/sekali/sekali/internal/dispatch"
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

func TestInstallWaitsForANamespaceThatWasJustCreated(t *testing.T) {
	t.Parallel()
	const namespace = "just-created"
	own := ownStack(t, devstack.Options{Bare: true})
	fresh, err := client.Dial(client.Options{HostPort: own.TemporalAddress, Namespace: namespace})
	require.NoError(t, err)
	defer fresh.Close()
	dispatcher := dispatch.New(fresh, namespace)
	require.Error(t, dispatcher.CheckAttributes(t.Context()), "Temporal now remembers that there is no such namespace")

	_, err = fresh.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	require.NoError(t, dispatcher.Install(t.Context(), 0))
	assert.NoError(t, dispatcher.CheckSchedules(t.Context()))
}
