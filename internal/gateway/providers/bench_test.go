package providers

import (
	"encoding/json/v2"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
)

const (
	patience = 30 * time.Second
	pause    = 5 * time.Millisecond
	// tokenPrefix starts every card token, so that a leak of any can be seen.
	tokenPrefix = "pm_secret"
)

// bench is one adapter on a simulator of its own.
type bench struct {
	t        *testing.T
	provider gateway.Provider
	adapter  gateway.Gateway
	sim      *simulator.Simulator
	merchant simulator.Merchant
	server   *httptest.Server
	account  gateway.Account
	secrets  []string
	serial   int

	// echo makes the gateway quote each request's secrets in its messages.
	echo atomic.Bool
	// requests counts what reached the gateway, and written is the last that was not a GET.
	requests atomic.Int64
	written  atomic.Pointer[string]

	inbox     chan delivery
	delivered []delivery
	callbacks []gateway.Callback
}

// delivery is a callback as it arrived.
type delivery struct {
	header http.Header
	body   []byte
}

var secretField = regexp.MustCompile(`key|secret|token`)

func newBench(t *testing.T, provider gateway.Provider) *bench {
	sim, err := simulator.New(simulator.Options{})
	require.NoError(t, err)
	b := &bench{
		t: t, provider: provider, sim: sim, merchant: simulator.NewMerchant(provider.Name, "conformance"),
		inbox: make(chan delivery, 256), secrets: []string{tokenPrefix},
	}
	var credentials map[string]string
	require.NoError(t, json.Unmarshal(b.merchant.Credentials, &credentials))
	for name, value := range credentials {
		if secretField.MatchString(name) {
			b.secrets = append(b.secrets, value)
		}
	}
	b.server = httptest.NewServer(b)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			b.inbox <- delivery{r.Header, body}
		}
	}))
	t.Cleanup(func() {
		assert.NoError(t, sim.Close())
		b.server.Close()
		receiver.Close()
	})
	require.NoError(t, sim.Configure(b.merchant.Key, simulator.Settings{CallbackURL: receiver.URL}))
	b.account = gateway.Account{BaseURL: b.server.URL + b.merchant.Path, Credentials: b.merchant.Credentials, CallbackURL: receiver.URL, Now: time.Now}
	b.adapter = b.open(b.account)
	return b
}

func (b *bench) open(account gateway.Account) gateway.Gateway {
	adapter, err := b.provider.Open(account)
	require.NoError(b.t, err)
	return adapter
}

var (
	messageField = regexp.MustCompile(`"\w*(message|description)":\s*"`)
	tokenForm    = regexp.MustCompile(tokenPrefix + `\d+`)
)

// ServeHTTP watches the way to the simulator.
func (b *bench) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	request := string(dump)
	if b.requests.Add(1); r.Method != http.MethodGet {
		b.written.Store(&request)
	}
	if !b.echo.Load() {
		b.sim.ServeHTTP(w, r)
		return
	}
	user, password, _ := r.BasicAuth()
	quoted := tokenForm.FindString(request)
	for _, secret := range b.secrets[1:] {
		if strings.Contains(request+user+password, secret) {
			quoted += " " + secret
		}
	}
	reply := httptest.NewRecorder()
	b.sim.ServeHTTP(reply, r)
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_, _ = w.Write(messageField.ReplaceAll(reply.Body.Bytes(), []byte("${0}"+quoted+" ")))
}

// deadAddress refuses connections. It is the near end of a connection to our
// own server, so no other process can take the port meanwhile.
func (b *bench) deadAddress() string {
	conn, err := new(net.Dialer).DialContext(b.t.Context(), "tcp", b.server.Listener.Addr().String())
	require.NoError(b.t, err)
	b.t.Cleanup(func() { _ = conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

func (b *bench) noSecretIn(texts ...string) {
	for _, secret := range b.secrets {
		assert.NotContains(b.t, strings.Join(texts, " "), secret)
	}
}

func (b *bench) inject(kind simulator.FaultKind, code int, calls ...simulator.Call) {
	for _, call := range calls {
		_, err := b.sim.AddFault(simulator.Fault{Kind: kind, Call: call, Code: code, Times: simulator.Always})
		require.NoError(b.t, err)
	}
}

func (b *bench) advance(by time.Duration) {
	_, err := b.sim.AdvanceClock(b.merchant.Key, by)
	require.NoError(b.t, err)
}

// booked lists the ledger's movements, holds aside: some gateways place one on
// the way to every charge.
func (b *bench) booked() []simulator.MovementKind {
	var kinds []simulator.MovementKind
	for _, movement := range b.sim.Ledger(simulator.Filter{}).Movements {
		if movement.Kind != simulator.MovementHold {
			kinds = append(kinds, movement.Kind)
		}
	}
	return kinds
}

// heard verifies the callbacks that have arrived, and returns all so far.
func (b *bench) heard() []gateway.Callback {
	for len(b.inbox) > 0 {
		d := <-b.inbox
		callbacks, err := b.adapter.Verify(b.t.Context(), d.header, d.body)
		require.NoError(b.t, err, "a genuine callback")
		b.callbacks = append(b.callbacks, callbacks...)
		if len(callbacks) > 0 {
			b.delivered = append(b.delivered, d)
		}
	}
	return b.callbacks
}

// until polls on the test's own goroutine, where a failed requirement can stop it.
func (b *bench) until(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pause) {
		require.True(b.t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}
