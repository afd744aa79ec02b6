package test

import (
	"errors"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/store"
)

// linkRig is a stack whose only worker reaches the database through a link.
type linkRig struct {
	own  *devstack.Stack
	link *devstack.Link
	// linked is the process behind the link. It gets the callbacks.
	linked *devstack.Process
}

func newLinkRig(t testing.TB, own *devstack.Stack, databaseURL string) linkRig {
	link, err := own.NewLink(databaseURL)
	require.NoError(t, err)
	linked, err := own.Serve(t.Context(), []string{link.Env})
	require.NoError(t, err)
	return linkRig{own: own, link: link, linked: linked}
}

func (r linkRig) charges(s *shop) int { return r.own.Simulator.Ledger(s.filter()).Charges }

// connect returns a connection that passes through neither the link nor a pooler.
func (r linkRig) connect(t testing.TB) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), r.own.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func (s *shop) countOn(conn *pgx.Conn, query string) (count int) {
	s.t.Helper()
	require.NoError(s.t, conn.QueryRow(s.t.Context(), query).Scan(&count))
	return count
}

func (s *shop) awaitFault(sprung <-chan struct{}) {
	s.t.Helper()
	select {
	case <-sprung:
	case <-time.After(patience):
		require.Fail(s.t, "the batch that the fault waits for never came")
	}
}

// The subtests share a stack, and so run in turn.
func TestDatabaseFaults(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{NoServe: true})
	rig := newLinkRig(t, own, own.DatabaseURL)
	t.Run("ReadOnlySpellNeedsNoRestart", rig.readOnlySpellNeedsNoRestart)
	t.Run("SilentHostLosesItsLocks", rig.silentHostLosesItsLocks)
	t.Run("PermitThatLandsLateIsRecordedAsUnused", rig.permitThatLandsLateIsRecordedAsUnused)
}

func TestBehindPgBouncer(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Bare: true})
	pooledURL, err := own.PgBouncer(t.Context())
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("needs PgBouncer")
	}
	require.NoError(t, err)
	conn := linkRig{own: own}.connect(t)
	// PgBouncer's sessions start with this default, which would let an order be paid twice.
	_, err = conn.Exec(t.Context(), `ALTER DATABASE sekali SET default_transaction_isolation = 'repeatable read';
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'sekali' AND pid <> pg_backend_pid()`)
	require.NoError(t, err)

	var migrations sync.WaitGroup
	for range 3 {
		migrations.Go(func() {
			db, err := store.Open(pooledURL)
			if assert.NoError(t, err) {
				defer db.Close()
				assert.NoError(t, db.Migrate(t.Context()))
			}
		})
	}
	migrations.Wait()
	mustRun(t, own, []string{"SEKALI_DATABASE_URL=" + pooledURL}, "migrate")
	require.Zero(t, (&shop{t: t}).countOn(conn, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), "no session keeps the migration's lock")

	rig := newLinkRig(t, own, pooledURL)
	t.Run("OrderIsPaidOnceWhateverTheDefaultIsolation", rig.orderIsPaidOnce)
	t.Run("SilentHostLosesItsLocks", rig.silentHostLosesItsLocks)
	t.Run("ReadOnlySpellNeedsNoRestart", rig.readOnlySpellNeedsNoRestart)
}

func (r linkRig) orderIsPaidOnce(t *testing.T) {
	s, conn := shopOnAt(t, r.own, "midtrans"), r.connect(t)
	// Both requests begin their transactions, and then wait for the order's lock.
	_, err := conn.Exec(t.Context(), "SELECT pg_advisory_lock(1, hashtext($1 || '/INV-1'))", s.ID)
	require.NoError(t, err)
	statuses := make(chan int, 2)
	for _, key := range []string{"key-1", "key-2"} {
		go func() { statuses <- s.until(savedCard().Pay(key).Waiting(60), true).Status }()
	}
	s.eventually("both wait", func() bool { return s.countOn(conn, "SELECT count(*) FROM pg_locks WHERE NOT granted") >= 2 })
	_, err = conn.Exec(t.Context(), "SELECT pg_advisory_unlock_all()")
	require.NoError(t, err)
	assert.ElementsMatch(t, []int{http.StatusCreated, http.StatusConflict}, []int{<-statuses, <-statuses})
	assert.Equal(t, 1, r.charges(s))

	payments := s.list[merchant.Payment]("/v1/payments")
	require.Len(t, payments, 1)
	assert.Contains(t, s.events(payments[0].ID), "payment.succeeded")
	assert.NotEmpty(t, s.timeline(payments[0].ID))
}

func (r linkRig) readOnlySpellNeedsNoRestart(t *testing.T) {
	s := shopOnAt(t, r.own, "midtrans")
	require.NoError(t, r.own.SetReadOnly(t.Context(), true))
	s.eventually("reads work on new connections", func() bool { return s.do(get("/v1/payments")).Status == http.StatusOK })
	var refill sync.WaitGroup
	for range 20 {
		refill.Go(func() { assert.Equal(t, http.StatusServiceUnavailable, s.do(freshPayment()).Status) })
	}
	refill.Wait()
	assert.Equal(t, http.StatusServiceUnavailable, s.do(get("/readyz")).Status)

	require.NoError(t, r.own.SetReadOnly(t.Context(), false))
	began := time.Now()
	s.eventually("it is ready", func() bool { return s.do(get("/readyz")).Status == http.StatusOK })
	assert.Equal(t, "succeeded", s.create(savedCard()).Status)
	assert.Equal(t, 1, r.charges(s))
	t.Logf("paid %s after the database took writes again", time.Since(began))
}

// silenceWithLocks kills the process in the middle of a write to a new payment. It
// reports whether that session has kept its locks. It has not if PostgreSQL refused
// the write as stale, or if the process ended the session before it was killed.
func (r linkRig) silenceWithLocks(s *shop, conn *pgx.Conn) (id string, locked bool) {
	id = s.create(transfer("bca")).ID
	sprung := r.link.SilenceInBatch(`"deadline"`) // This is in the payment's row, so only a write has it.
	go func() { _, _ = r.own.Simulator.Pay(simulator.Target{Reference: id}, simulator.PayOptions{}) }()
	s.awaitFault(sprung)
	require.NoError(s.t, r.linked.Kill()) // The link keeps the session's socket open.
	const writers = "SELECT count(*) FROM pg_locks WHERE relation = 'operations'::regclass AND mode = 'RowExclusiveLock'"
	for end := time.Now().Add(3 * time.Second); !locked && time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		locked = s.countOn(conn, writers) > 0
	}
	return id, locked
}

func (r linkRig) silentHostLosesItsLocks(t *testing.T) {
	s, conn := shopOnAt(t, r.own, "midtrans"), r.connect(t)
	id, locked := r.silenceWithLocks(s, conn)
	for try := 1; !locked; try++ {
		require.NoError(t, r.linked.Start(t.Context()))
		require.Less(t, try, 8, "the silent session never held its locks")
		s = shopOnAt(t, r.own, "midtrans")
		id, locked = r.silenceWithLocks(s, conn)
	}

	began := time.Now()
	require.NoError(t, r.linked.Start(t.Context()))
	s.eventually("the payment is recorded", func() bool {
		s.do(refresh(id))
		return s.payment(id).Status == "succeeded"
	})
	assert.Equal(t, 1, r.charges(s))
	t.Logf("recorded %s after the host went silent", time.Since(began))
}

// Nothing protects a resend of a Xendit card, so a permit that seems used would need a person.
func (r linkRig) permitThatLandsLateIsRecordedAsUnused(t *testing.T) {
	s := shopOnAt(t, r.own, "xendit")
	sprung := r.link.StallAtBatch(`"deadline"`, 7*time.Second) // The first write with a deadline is the permit.
	id := s.submit(savedCard())
	s.awaitFault(sprung)
	assert.Empty(t, r.own.Simulator.Requests(simulator.Filter{Reference: id}))
	s.eventually("it has succeeded", func() bool {
		response := s.do(get(merchant.Path(id)))
		return response.Status == http.StatusOK && s.decode[merchant.Payment](response, http.StatusOK).Status == "succeeded"
	})
	assert.Contains(t, s.timeline(id).String(), "the database did not confirm the permit", "the stalled commit landed")
	assert.Equal(t, 1, r.charges(s))
}

// linkedStore returns a store that reaches the shared database through a link.
func linkedStore(t *testing.T, options string) (*store.Store, *devstack.Link) {
	link, err := stack.NewLink(stack.DatabaseURL + options)
	require.NoError(t, err)
	db, err := store.Open(strings.TrimPrefix(link.Env, "SEKALI_DATABASE_URL="))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db, link
}

func pingAtOnce(t *testing.T, db *store.Store, calls int) {
	var callers sync.WaitGroup
	for range calls {
		callers.Go(func() { assert.NoError(t, db.Ping(t.Context())) })
	}
	callers.Wait()
}

func TestLineForASlowDatabaseDrainsOnTheSameConnections(t *testing.T) {
	t.Parallel()
	db, link := linkedStore(t, "&pool_max_conns=2")
	link.SetLatency(50 * time.Millisecond)
	require.NoError(t, db.Ping(t.Context()))
	pingAtOnce(t, db, 4)
	opened := link.Opened()
	link.SetLatency(300 * time.Millisecond)
	pingAtOnce(t, db, 44) // The last waits longer than one call may take.
	assert.Equal(t, opened, link.Opened())
}

func TestOneFailedCallReplacesAPoolOfDeadConnections(t *testing.T) {
	t.Parallel()
	db, link := linkedStore(t, "")
	require.NoError(t, db.Ping(t.Context()))
	link.SetLatency(100 * time.Millisecond) // so that the calls overlap, and fill the pool
	pingAtOnce(t, db, 64)
	link.SetLatency(0)
	link.Silence()
	require.ErrorIs(t, db.Ping(t.Context()), store.ErrUnavailable)
	pingAtOnce(t, db, 64)
}

// BenchmarkSlowDatabase lets 400 waiting payments finish while a round trip to the database takes 300 ms.
func BenchmarkSlowDatabase(b *testing.B) {
	own := ownStack(b, devstack.Options{NoServe: true})
	rig := newLinkRig(b, own, own.DatabaseURL)
	s, conn := shopOn(b, own), rig.connect(b)
	const payments = 400
	// The gateway turns them away until all are accepted, so that they wait to be sent again.
	throttle, err := own.Simulator.AddFault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	require.NoError(b, err)
	var clients sync.WaitGroup
	for range payments {
		clients.Go(func() {
			request := freshPayment().Waiting(0)
			s.eventually("it is accepted", func() bool { return s.do(request).Status == http.StatusAccepted })
		})
	}
	clients.Wait()
	rig.link.SetLatency(300 * time.Millisecond)
	opened, began, paid := rig.link.Opened(), time.Now(), 0
	require.NoError(b, own.Simulator.RemoveFault(throttle))
	for ; paid < payments && time.Since(began) < patience; time.Sleep(100 * time.Millisecond) {
		paid = s.countOn(conn, "SELECT count(*) FROM operations WHERE status = 'succeeded'")
	}
	b.ReportMetric(time.Since(began).Seconds(), "s")
	b.ReportMetric(float64(paid), "paid")
	b.ReportMetric(float64(rig.charges(s)), "charges")
	b.ReportMetric(float64(rig.link.Opened()-opened), "connections")
	require.NoError(b, rig.linked.Kill())
}
