package test

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

var (
	soak          = flag.Duration("soak", 0, "keep up the rolling restarts for this long, and check that memory stays flat")
	releasedBuild = flag.String("released", "", "the path of a released sekali, to run beside this one")
)

// fleet is several servers behind a client that follows the one rule.
type fleet struct {
	*shop
	own     *devstack.Stack
	servers []*devstack.Process
	turn    atomic.Int64

	clients *errgroup.Group
	paid    atomic.Int64
	over    atomic.Bool
}

func newFleet(t *testing.T, binDir string) *fleet {
	own := ownStack(t, devstack.Options{BinDir: binDir, Env: []string{"SEKALI_SWEEP_INTERVAL=5s"}})
	f := &fleet{shop: shopOn(t, own), own: own, servers: []*devstack.Process{own.API}}
	// So slow that every restart meets calls under way.
	settings := simulator.Settings{Latency: 500 * time.Millisecond, CallbackURL: own.URL + own.Tenant.CallbackPath}
	require.NoError(t, own.Simulator.Configure(own.Tenant.ServerKey, settings))
	return f
}

func (f *fleet) addServer(args ...string) *devstack.Process {
	server, err := f.own.Serve(f.t.Context(), nil, args...)
	require.NoError(f.t, err)
	f.servers = append(f.servers, server)
	return server
}

// startClients returns a context that ends when one of them fails.
func (f *fleet) startClients(n int) (ctx context.Context) {
	f.clients, ctx = errgroup.WithContext(f.t.Context())
	for range n {
		f.clients.Go(func() (err error) {
			for err == nil && !f.over.Load() {
				err = f.checkout(ctx)
				f.paid.Add(2)
			}
			return err
		})
	}
	return ctx
}

// finish stops the clients, checks that each payment was charged once, and counts the events by type.
func (f *fleet) finish() map[string]int64 {
	f.over.Store(true)
	require.NoError(f.t, f.clients.Wait())
	f.eventually("every transfer shows as paid", func() bool { return len(f.list[merchant.Payment]("/v1/payments?status=pending")) == 0 })
	assert.EqualValues(f.t, f.paid.Load(), f.own.Simulator.Ledger(simulator.Filter{}).Charges)
	events := map[string]int64{}
	for _, event := range f.list[merchant.Event]("/v1/events?limit=1000") {
		events[event.Type]++
	}
	return events
}

func (f *fleet) pay(ctx context.Context, request merchant.Request) (merchant.Payment, error) {
	for ctx.Err() == nil {
		server := f.servers[f.turn.Add(1)%int64(len(f.servers))]
		response, err := merchant.Client{URL: server.URL, APIKey: f.own.APIKey}.Do(ctx, request)
		switch {
		case err != nil || response.Header.Get("Retry-After") != "":
			time.Sleep(20 * time.Millisecond)
		case response.Status != http.StatusCreated:
			return merchant.Payment{}, fmt.Errorf("HTTP %d: %s", response.Status, response.Body)
		default:
			return merchant.Decode[merchant.Payment](response)
		}
	}
	return merchant.Payment{}, ctx.Err()
}

// checkout makes two payments: a card that is clicked twice, and a transfer that is then paid.
func (f *fleet) checkout(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var clicks errgroup.Group
	card, name := freshPayment(), rand.Text()
	for range 2 {
		clicks.Go(func() error {
			_, err := f.pay(ctx, card)
			return err
		})
	}
	if err := clicks.Wait(); err != nil {
		return err
	}
	payment, err := f.pay(ctx, merchant.NewOrder(name, merchant.VirtualAccount("bca")).Pay(name))
	if err == nil {
		_, err = f.own.Simulator.Pay(simulator.Target{Reference: payment.Attempts[0].Reference}, simulator.PayOptions{})
	}
	return err
}

func TestRollingRestartsMakeNoPaymentUncertain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, binDir())
	full, front := f.addServer(), f.addServer("--no-worker")
	worker, err := f.own.Worker(t.Context(), nil)
	require.NoError(t, err)
	clients := 6
	if *soak > 0 {
		clients = 24
	}
	ctx := f.startClients(clients)

	// The first server is never restarted, so that a leak would show in it.
	var peaks []uint64
	for began := time.Now(); ctx.Err() == nil && (peaks == nil || time.Since(began) < *soak); {
		for _, process := range []*devstack.Process{full, worker, front} {
			time.Sleep(2*time.Second + *soak/100)
			assert.NoError(t, process.Restart(t.Context()))
		}
		peaks = append(peaks, f.own.API.Memory())
		t.Logf("%4.0f s: %d restarts, %d payments, at most %d MB resident", time.Since(began).Seconds(), 3*len(peaks), f.paid.Load(), peaks[len(peaks)-1]>>20)
	}
	events := f.finish()
	assert.Equal(t, map[string]int64{"payment.pending": f.paid.Load() / 2, "payment.succeeded": f.paid.Load(), "order.paid": f.paid.Load()}, events)
	if *soak > 0 {
		assert.InEpsilon(t, peaks[len(peaks)/3], peaks[len(peaks)-1], 0.15, "memory after a third of the run, and at its end")
	}
}

// It follows the steps of docs/deployment.md, while clients keep paying.
func TestRollingUpgradeFromAReleaseAndBack(t *testing.T) {
	if *releasedBuild == "" {
		t.Skip("it needs a released binary; run it with `make upgrade`")
	}
	installed := t.TempDir()
	install := func(binary string) {
		link := filepath.Join(installed, filepath.Base(binary))
		require.NoError(t, os.RemoveAll(link))
		require.NoError(t, os.Symlink(binary, link))
	}
	install(filepath.Join(binDir(), "sekali-temporal"))
	install(*releasedBuild)
	f := newFleet(t, installed)
	f.addServer()
	releasedSchema := strconv.Itoa(schemaVersion(t, f.own))
	f.startClients(24)
	keepPaying := func(phase string) {
		before := f.paid.Load()
		time.Sleep(10 * time.Second)
		t.Logf("%s: %d payments in 10 s", phase, f.paid.Load()-before)
	}

	// These transfers are paid with no callback, so only a poll can find their money.
	openAccount := func() string {
		name := rand.Text()
		payment, err := f.pay(t.Context(), merchant.NewOrder(name, merchant.VirtualAccount("bca")).Pay(name))
		require.NoError(t, err)
		return payment.ID
	}
	paySilently := func(id string) {
		_, err := f.own.Simulator.Pay(simulator.Target{Reference: id}, simulator.PayOptions{Silent: true})
		require.NoError(t, err)
		f.paid.Add(1)
		f.await(id, "succeeded")
	}

	keepPaying("released")
	install(filepath.Join(binDir(), "sekali"))
	mustRun(t, f.own, nil, "migrate")
	keepPaying("migrated")
	fromRelease := openAccount()
	// The first server gets the callbacks. It goes last, so that it meets rows in the new format.
	for i, server := range slices.Backward(f.servers) {
		require.NoError(t, server.Restart(t.Context()))
		keepPaying(fmt.Sprintf("%d of %d replaced", len(f.servers)-i, len(f.servers)))
	}
	paySilently(fromRelease)
	fromUpgrade := openAccount()

	for _, server := range f.servers {
		require.NoError(t, server.Stop())
	}
	mustRun(t, f.own, nil, "migrate", "--down-to", releasedSchema)
	install(*releasedBuild)
	for _, server := range f.servers {
		require.NoError(t, server.Start(t.Context()))
	}
	paySilently(fromUpgrade)
	keepPaying("gone back")

	events := f.finish()
	t.Logf("%d payments, with these events: %v", f.paid.Load(), events)
	log, err := os.ReadFile(f.own.API.LogPath)
	require.NoError(t, err)
	t.Logf("the released process logged %d refused writes", bytes.Count(log, []byte("upgrade sekali")))
	assert.Equal(t, f.paid.Load(), events["payment.succeeded"])
	assert.Zero(t, events["payment.needs_review"])
}
