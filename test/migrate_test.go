package test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/engine/workflowclient"
)

func TestMigrationsStartTogetherAndAnUnknownSchemaIsRefused(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Bare: true})
	refuses := func(command, message string) {
		out, err := sekaliWith(t, own, nil, strings.Fields(command)...)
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

	conn := connect(t, own)
	var repeats int
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version").Scan(&repeats))
	assert.Zero(t, repeats)
	_, err := conn.Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	require.NoError(t, err)
	for _, command := range []string{"serve", "worker", "migrate"} {
		refuses(command, "upgrade sekali")
	}
	refuses("migrate --down-to 3", "go back with the binary that migrated it")
}

func connect(t *testing.T, on *devstack.Stack) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), on.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close(context.Background())) })
	return conn
}

func schemaVersion(t *testing.T, on *devstack.Stack) (version int) {
	require.NoError(t, connect(t, on).QueryRow(t.Context(), "SELECT max(version_id) FROM goose_db_version").Scan(&version))
	return version
}

func TestSchemaGoesBackForAnOlderBinaryAndForwardAgain(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{})
	s := shopOn(t, own)
	payment := s.create(savedCard())
	waiting := s.decode[merchant.Payment](s.until(merchant.NewOrder("INV-2", merchant.VirtualAccount("bca")).Pay("key-2"), true), http.StatusCreated).ID
	canceled := s.decode[merchant.Payment](s.until(merchant.NewOrder("INV-3", merchant.VirtualAccount("bca")).Pay("key-3"), true), http.StatusCreated).ID
	s.decode[merchant.Payment](s.until(merchant.Cancel(canceled, "key-4"), true), http.StatusOK)
	require.NoError(t, own.API.Stop())
	newest := schemaVersion(t, own)
	for version, message := range map[string]string{"2": "no release has", "0": "no release has", "-1": "no release has", "999": "cannot go down"} {
		out, err := sekaliWith(t, own, nil, "migrate", "--down-to", version)
		assert.Error(t, err, version)
		assert.Contains(t, out, message, version)
	}
	require.Equal(t, newest, schemaVersion(t, own))

	for range 2 {
		mustRun(t, own, nil, "migrate", "--down-to", "3")
		require.Equal(t, 3, schemaVersion(t, own))
	}
	conn := connect(t, own)
	_, err := conn.Exec(t.Context(), writeInFormat1, payment.ID)
	require.NoError(t, err)
	var dueAt time.Time
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT due_at FROM operations WHERE id = $1", waiting).Scan(&dueAt))
	assert.WithinDuration(t, time.Now(), dueAt, time.Hour, "the older binary's sweep makes the next poll, long before the expiry")
	var hasWork bool
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT due_at IS NOT NULL FROM operations WHERE id = $1", canceled).Scan(&hasWork))
	assert.False(t, hasWork, "that sweep would wake an ended payment for ever")

	mustRun(t, own, nil, "migrate")
	require.NoError(t, own.API.Start(t.Context()))
	assert.Equal(t, payment, s.payment(payment.ID))
}

func TestInstallWaitsForANamespaceThatWasJustCreated(t *testing.T) {
	t.Parallel()
	const namespace = "just-created"
	own := ownStack(t, devstack.Options{Bare: true})
	fresh, err := client.Dial(client.Options{HostPort: own.TemporalAddress, Namespace: namespace})
	require.NoError(t, err)
	defer fresh.Close()
	dispatcher := workflowclient.New(fresh, namespace)
	require.Error(t, dispatcher.CheckAttributes(t.Context()), "Temporal now remembers that there is no such namespace")

	_, err = fresh.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	require.NoError(t, dispatcher.Install(t.Context(), 0))
	assert.NoError(t, dispatcher.CheckSchedules(t.Context()))

	require.NoError(t, fresh.ScheduleClient().GetHandle(t.Context(), "sekali-reconcile").Delete(t.Context()))
	assert.ErrorContains(t, dispatcher.CheckSchedules(t.Context()), "sekali-reconcile does not exist; `sekali migrate` creates it")
}

// A busy Temporal can lose a task of a schedule's own workflow. It then answers
// no question about that schedule for longer than one call may take.
func TestCommandsWaitForAScheduleThatAnswersLate(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Bare: true})
	mustRun(t, own, nil, "migrate")
	proxy := temporalProxy(own)
	for _, command := range []string{"doctor", "migrate"} {
		var stalled atomic.Bool
		front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/DescribeSchedule") && !stalled.Swap(true) {
				<-r.Context().Done()
				return
			}
			proxy.ServeHTTP(w, r)
		}))
		front.Config.Protocols = plainHTTP2()
		front.Start()
		t.Cleanup(front.Close)
		out, err := sekaliWith(t, own, []string{"SEKALI_TEMPORAL_ADDRESS=" + front.Listener.Addr().String(), "SEKALI_SWEEP_INTERVAL=5s"}, command)
		assert.NoError(t, err, "%s: %s", command, out)
		assert.True(t, stalled.Load(), command)
	}
}
