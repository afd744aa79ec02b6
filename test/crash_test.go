package test

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
)

// ownStack starts a stack that a test may break.
func ownStack(t testing.TB, opts devstack.Options) *devstack.Stack {
	opts.Dir, opts.BinDir, opts.FreePorts = t.TempDir(), cmp.Or(opts.BinDir, binDir()), true
	own, err := devstack.Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, own.Stop()) })
	return own
}

// shopOn returns the stack's demo tenant, with callbacks off so that Sekali
// must find out by itself. Only the shop's calls to the API go to that stack.
func shopOn(t testing.TB, own *devstack.Stack) *shop {
	require.NoError(t, own.Simulator.Configure(own.Tenant.ServerKey, simulator.Settings{NoCallbacks: true}))
	return &shop{t: t, Tenant: own.Tenant, api: merchant.Client{URL: own.URL, APIKey: own.APIKey}}
}

// shopOnAt returns a new tenant of the stack, with an account at the provider.
func shopOnAt(t testing.TB, own *devstack.Stack, provider string) *shop {
	tenant, err := own.NewTenantAt(t.Context(), "shop", provider)
	require.NoError(t, err)
	return &shop{t: t, Tenant: tenant, api: merchant.Client{URL: own.URL, APIKey: tenant.APIKey}}
}

// crashRig has one Sekali process, which dies at a chosen boundary.
type crashRig struct {
	*shop
	own      *devstack.Stack
	wire     *tripwire
	victim   *devstack.Process
	database *pgxpool.Pool
	temporal client.Client
}

func newCrashRig(t testing.TB, env ...string) *crashRig {
	own := ownStack(t, devstack.Options{NoServe: true, Env: env})
	// The gateway hears 200 whatever happens, so that no retry of a callback hides a lost one.
	api, err := url.Parse(own.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(api)
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	front := httptest.NewServer(forward)
	t.Cleanup(front.Close)

	r := &crashRig{shop: shopOn(t, own), own: own, wire: newTripwire(t, own.DatabaseURL)}
	r.victim, err = own.Serve(t.Context(), []string{"SEKALI_DATABASE_URL=" + r.wire.url, "SEKALI_PUBLIC_URL=" + front.URL})
	require.NoError(t, err)
	r.database, err = pgxpool.New(t.Context(), own.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(r.database.Close)
	r.temporal, err = client.Dial(client.Options{HostPort: own.TemporalAddress, Namespace: own.Namespace})
	require.NoError(t, err)
	t.Cleanup(r.temporal.Close)
	return r
}

// The marks that a payment leaves, in order.
const (
	untouched = iota
	claimed
	started
	permitted
	sent
	recorded
	callbackStored
)

var boundaries = []struct {
	name string
	mark int
	want string
}{
	{"claim", claimed, "succeeded"},
	{"start", started, "succeeded"},
	{"permit", permitted, "succeeded"},
	{"send", sent, "succeeded"},
	{"record", recorded, "succeeded"},
	{"callback", callbackStored, "reversed"},
}

// lastMark is the furthest that a payment has come.
func (r *crashRig) lastMark(id string) int {
	ctx := context.Background()
	var hasPermit, hasRecord, hasCallback bool
	err := r.database.QueryRow(ctx, `
		SELECT progress->'attempts'->0->'sends' IS NOT NULL, status = 'succeeded', EXISTS (SELECT FROM callbacks WHERE operation_id = id)
		FROM operations WHERE id = $1`, id).Scan(&hasPermit, &hasRecord, &hasCallback)
	switch {
	case err != nil:
		return untouched
	case hasCallback:
		return callbackStored
	case hasRecord:
		return recorded
	case r.own.Simulator.Ledger(simulator.Filter{Reference: id}).Charges > 0:
		return sent
	case hasPermit:
		return permitted
	}
	if _, err := r.temporal.DescribeWorkflow(ctx, r.workflowID(id), ""); err == nil {
		return started
	}
	return claimed
}

// crashAt takes a payment as far as a mark and no further. Its client never asks again after the crash.
func (r *crashRig) crashAt(mark int, key string, method merchant.Method) (id string) {
	id = string(operation.NewID(operation.Charge, r.ID, key))
	request := merchant.NewOrder(key, method).Pay(key).Waiting(60)
	reached := func() bool { return r.lastMark(id) >= mark }
	if mark == callbackStored {
		// No poll looks for a card's reversal, so only the stored callback can tell of it.
		r.send(request, http.StatusCreated)
		r.act(r.own.Simulator.Settle, id)
		r.act(r.own.Simulator.Reverse, id)
		r.wire.arm(r.victim, reached)
		_, err := r.own.Simulator.ResendCallback(simulator.Target{Reference: id}, 0)
		require.NoError(r.t, err)
	} else {
		r.wire.arm(r.victim, reached)
		// The kill cuts the request off. On a busy machine it can get 202 or 503 before that, with no workflow started.
		r.eventually("the request is cut off", func() bool {
			_, err := r.api.Do(r.t.Context(), request)
			return err != nil
		})
	}
	select {
	case <-r.victim.Done():
	case <-time.After(patience):
		require.FailNow(r.t, "the process never reached the boundary")
	}
	require.Equal(r.t, mark, r.lastMark(id), "the crash came at the boundary")
	return id
}

func TestCrashAtEachBoundaryEndsInOneCharge(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, "SEKALI_GATEWAY_TIMEOUT=5s", "SEKALI_SWEEP_INTERVAL=1h")
	ids := map[string]string{}
	for _, b := range boundaries {
		ids[b.name] = r.crashAt(b.mark, b.name, savedCard().Method)
		require.NoError(t, r.victim.Start(t.Context()))
	}
	// Until now no sweep could carry a payment past its boundary before the kill.
	_, err := r.own.Worker(t.Context(), []string{"SEKALI_SWEEP_INTERVAL=2s"})
	require.NoError(t, err)
	for _, b := range boundaries {
		id := ids[b.name]
		assert.Empty(t, r.await(id, b.want).Review.Reason, b.name)
		assert.Equal(t, 1, r.own.Simulator.Ledger(simulator.Filter{Reference: id}).Charges, b.name)
		events := slices.DeleteFunc(r.events(id), func(event string) bool { return event == "order.paid" })
		assert.Equal(t, "payment."+b.want, events[len(events)-1], b.name)
		assert.Len(t, r.list[merchant.Event]("/v1/events?type=order.paid&payment_id="+id), 1, b.name)
		assert.Len(t, r.list[merchant.Event]("/v1/events?type=payment.succeeded&payment_id="+id), 1, b.name)
	}
}

// BenchmarkCrashRecovery times a payment from kill -9 until GET shows its
// outcome, with the default settings and a process that is restarted at once.
func BenchmarkCrashRecovery(b *testing.B) {
	r := newCrashRig(b)
	measure := func(name string, mark int, method merchant.Method, want string) {
		b.Run(name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				id := r.crashAt(mark, rand.Text(), method)
				killed := time.Now()
				require.NoError(b, r.victim.Start(b.Context()))
				r.await(id, want)
				worst = max(worst, time.Since(killed))
			}
			b.ReportMetric(worst.Seconds(), "worst-s")
		})
	}
	for _, boundary := range boundaries {
		measure(boundary.name, boundary.mark, savedCard().Method, boundary.want)
	}
	measure("permit, on a channel without keys", permitted, merchant.VirtualAccount("permata"), "pending")
}
