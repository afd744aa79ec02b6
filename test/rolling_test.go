package test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/devstack"
	"github.com/sekali/sekali/internal/devstack/merchant"
	"github.com/sekali/sekali/internal/simulator"
)

var soak = flag.Duration("soak", 0, "keep up the rolling restarts for this long, and check that memory stays flat")

// fleet is several servers behind a client that follows the one rule.
type fleet struct {
	own     *devstack.Stack
	servers []*devstack.Process
	turn    atomic.Int64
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
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=5s"}})
	s := shopOn(t, own)
	// So slow that every restart meets calls under way.
	settings := simulator.Settings{Latency: 500 * time.Millisecond, CallbackURL: own.URL + own.Tenant.CallbackPath}
	require.NoError(t, own.Simulator.Configure(own.Tenant.ServerKey, settings))
	full, err := own.Serve(t.Context(), nil)
	require.NoError(t, err)
	front, err := own.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	worker, err := own.Worker(t.Context(), nil)
	require.NoError(t, err)
	f := &fleet{own: own, servers: []*devstack.Process{own.API, full, front}}

	var paid atomic.Int64
	var over atomic.Bool
	load, ctx := errgroup.WithContext(t.Context())
	clients := 6
	if *soak > 0 {
		clients = 24
	}
	for range clients {
		load.Go(func() (err error) {
			for err == nil && !over.Load() {
				err = f.checkout(ctx)
				paid.Add(2)
			}
			return err
		})
	}
	// The first server is never restarted, so that a leak would show in it.
	var peaks []uint64
	for began := time.Now(); ctx.Err() == nil && (peaks == nil || time.Since(began) < *soak); {
		for _, process := range []*devstack.Process{full, worker, front} {
			time.Sleep(2*time.Second + *soak/100)
			assert.NoError(t, process.Restart(t.Context()))
		}
		peaks = append(peaks, own.API.Memory())
		t.Logf("%4.0f s: %d restarts, %d payments, at most %d MB resident", time.Since(began).Seconds(), 3*len(peaks), paid.Load(), peaks[len(peaks)-1]>>20)
	}
	over.Store(true)
	require.NoError(t, load.Wait())

	s.eventually("every transfer shows as paid", func() bool { return len(s.list[merchant.Payment]("/v1/payments?status=pending")) == 0 })
	events := map[string]int64{}
	for _, event := range s.list[merchant.Event]("/v1/events?limit=1000") {
		events[event.Type]++
	}
	assert.Equal(t, map[string]int64{"payment.pending": paid.Load() / 2, "payment.succeeded": paid.Load()}, events)
	assert.EqualValues(t, paid.Load(), own.Simulator.Ledger(simulator.Filter{}).Charges)
	if *soak > 0 {
		assert.InEpsilon(t, peaks[len(peaks)/3], peaks[len(peaks)-1], 0.15, "memory after a third of the run, and at its end")
	}
}
