package test

import (
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestOneTenantsSlowReadsLeaveConnectionsForOthers(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{})
	flooder := shopOn(t, own)
	tenant, err := own.NewTenant(t.Context(), "bystander")
	require.NoError(t, err)
	bystander := flooder.withKey(tenant.APIKey)

	// Reads of the stats hang for as long as this lock is held.
	conn, err := pgx.Connect(t.Context(), own.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK daily_counts")
	require.NoError(t, err)
	hanging := func() (count int) {
		require.NoError(t, conn.QueryRow(t.Context(), `
			SELECT count(*) FROM pg_locks
			WHERE relation = 'daily_counts'::regclass AND mode = 'AccessShareLock' AND NOT granted`).Scan(&count))
		return count
	}
	var flood sync.WaitGroup
	for range 100 {
		flood.Go(func() {
			assert.Contains(t, []int{http.StatusOK, http.StatusServiceUnavailable}, flooder.do(get("/v1/idempotency/stats")).Status)
		})
	}
	const share = 8
	flooder.eventually("the flood has filled its share", func() bool { return hanging() >= share })

	assert.Equal(t, http.StatusOK, bystander.do(get("/v1/payments")).Status)
	assert.Equal(t, share, hanging())
	assert.Equal(t, "succeeded", bystander.create(savedCard()).Status)
	_, err = conn.Exec(t.Context(), "ROLLBACK")
	assert.NoError(t, err)
	flood.Wait()
}

// It is not parallel, because its sends must all start within one gateway timeout.
func TestOneTenantsSlowSendsLeavePlacesForOthers(t *testing.T) {
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_GATEWAY_TIMEOUT=2m"}})
	flooder, bystander, sim := shopOn(t, own), shopOnAt(t, own, "midtrans"), own.Simulator
	slow, err := sim.AddFault(simulator.Fault{
		Kind: simulator.ProcessSlowly, Merchant: flooder.ServerKey, Call: simulator.CallCharge, Delay: 2 * patience, Times: simulator.Always,
	})
	require.NoError(t, err)
	held := func() int { return len(sim.Requests(simulator.Filter{Merchant: flooder.ServerKey})) }
	const share = 256
	var last string
	for i := range share + 10 {
		last = flooder.accepted(cardPayment(strconv.Itoa(i)).Waiting(0))
		if i == share-1 {
			flooder.eventually("the flood has filled its share", func() bool { return held() >= share })
		}
	}
	flooder.awaitInTimeline(last, "too many calls to this gateway are still open")

	assert.Equal(t, "succeeded", bystander.send(cardPayment("card").Waiting(60), http.StatusCreated).Status)
	id := bystander.create(transfer("bca")).ID
	_, err = sim.Pay(simulator.Target{Reference: id}, simulator.PayOptions{})
	require.NoError(t, err)
	bystander.await(id, "succeeded")
	assert.Equal(t, share, held())
	require.NoError(t, sim.Release(slow))
	require.NoError(t, sim.RemoveFault(slow))
}
