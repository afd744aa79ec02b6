package test

import (
	"crypto/rand"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// sekaliWith runs a command on a stack with some settings changed, and returns all that it printed.
func sekaliWith(t *testing.T, on *devstack.Stack, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir(), "sekali"), args...)
	cmd.Env = slices.Concat(os.Environ(), on.Environ(), env)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustRun(t *testing.T, on *devstack.Stack, env []string, args ...string) string {
	t.Helper()
	out, err := sekaliWith(t, on, env, args...)
	require.NoError(t, err, out)
	return out
}

func TestRevokedKeyIsRefusedByEveryProcess(t *testing.T) {
	s := parallelShop(t)
	key := s.sekali("key", "create", "--tenant", s.ID, "--scopes", "read")
	holder := s.withKey(key.APIKey)
	processes := []*shop{holder, holder.via(second)}
	for _, process := range processes {
		require.Equal(t, http.StatusOK, process.do(get("/v1/payments")).Status)
	}
	s.sekali("key", "revoke", key.ID)
	for _, process := range processes {
		process.refused(get("/v1/payments"), http.StatusUnauthorized, "unauthorized")
	}
	listed, err := stack.Sekali(t.Context(), "key", "list", "--tenant", s.ID)
	require.NoError(t, err)
	assert.Regexp(t, key.ID+` .* read .* true`, string(listed))
	assert.Equal(t, http.StatusOK, s.do(get("/v1/payments")).Status)
}

func TestRateLimitRefusesOneTenantAndLeavesItsKeyUnused(t *testing.T) {
	s, other := parallelShop(t), newShop(t)
	strict, err := stack.Serve(t.Context(), []string{"SEKALI_RATE_LIMIT=1"}, "--no-worker")
	require.NoError(t, err)
	defer func() { assert.NoError(t, strict.Stop()) }()
	// Only a genuine callback counts against its account.
	signature := sha512.Sum512([]byte("other-system" + "200" + "1.00" + s.ServerKey))
	genuine := fmt.Appendf(nil, `{"order_id":"other-system","status_code":"200","gross_amount":"1.00",
		"transaction_id":"a","transaction_status":"settlement","signature_key":"%x"}`, signature)
	for _, request := range []merchant.Request{
		{Method: http.MethodPost, Path: "/v1/payments", Key: "key-1"}, {Method: http.MethodPost, Path: s.CallbackPath, Body: genuine},
	} {
		s.eventually("the limit is reached", func() bool {
			response := s.via(strict).do(request)
			return response.Status == http.StatusTooManyRequests && response.Header.Get("Retry-After") != ""
		})
	}
	assert.Equal(t, http.StatusOK, other.via(strict).do(get("/v1/payments")).Status)
	assert.Equal(t, "succeeded", s.await(s.submit(savedCard()), "succeeded").Status)
}

// temporalProxy passes each call on to a stack's Temporal. It must not set FlushInterval:
// a gRPC error has only headers, and the client loses that error if they are flushed early.
func temporalProxy(on *devstack.Stack) *httputil.ReverseProxy {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: on.TemporalAddress})
	proxy.Transport = &http.Transport{Protocols: plainHTTP2()}
	return proxy
}

func plainHTTP2() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

// guardedTemporal puts TLS in front of the stack's Temporal, and lets through only
// a client with the front's own certificate or with the API key.
func guardedTemporal(s *shop, apiKey string) (address, certFile, keyFile string) {
	proxy := temporalProxy(stack)
	var front *httptest.Server
	front = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey && !slices.ContainsFunc(r.TLS.PeerCertificates, front.Certificate().Equal) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.TLS = true, &tls.Config{ClientAuth: tls.RequestClientCert}
	front.StartTLS()
	s.t.Cleanup(front.Close)
	key, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	require.NoError(s.t, err)
	return front.Listener.Addr().String(),
		s.file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))),
		s.file(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestTemporalIsReachedByMutualTLSOrAPIKey(t *testing.T) {
	s := parallelShop(t)
	address, cert, key := guardedTemporal(s, "planted-api-key")
	trusting := []string{"SEKALI_TEMPORAL_ADDRESS=" + address, "SEKALI_TEMPORAL_TLS_CA=" + cert}
	for name, credentials := range map[string][]string{
		"key":  {"SEKALI_TEMPORAL_API_KEY=planted-api-key"},
		"mtls": {"SEKALI_TEMPORAL_TLS_CERT=" + cert, "SEKALI_TEMPORAL_TLS_KEY=" + key},
	} {
		process, err := stack.Serve(t.Context(), slices.Concat(trusting, credentials), "--no-worker")
		require.NoError(t, err)
		id := s.via(process).accepted(merchant.NewOrder(name, merchant.Card(name)).Pay(name))
		s.history(s.workflowID(id)) // the sweep would have started only a follow-up
		require.NoError(t, process.Stop())
	}
	out, err := sekaliWith(t, stack, trusting, "migrate")
	assert.Error(t, err)
	assert.Contains(t, out, "401")
}

// It has a stack of its own, since every process must share the master key.
func TestSecretsAreReplacedWithAPaymentInFlight(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{})
	s := shopOn(t, own)
	run := func(env []string, args ...string) string { return mustRun(t, own, env, args...) }
	endpoint := merchant.Post("/v1/webhook_endpoints", "endpoint", map[string]string{"url": own.SimulatorURL + "/nowhere"})
	created := s.do(endpoint)
	throttle, err := own.Simulator.AddFault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	require.NoError(t, err)
	id := s.submit(savedCard()) // its token waits, sealed under the old key

	require.NoError(t, own.API.Stop())
	rotated := simulator.NewMerchant("midtrans", "rotated")
	require.NoError(t, own.Simulator.SetCredential(simulator.Credential{Key: rotated.Key, Merchant: s.ServerKey}))
	require.NoError(t, own.Simulator.SetCredential(simulator.Credential{Key: s.ServerKey, Revoked: true}))
	out, err := sekaliWith(t, own, nil, "doctor")
	assert.Error(t, err)
	assert.Regexp(t, s.AccountID+" +FAILED", out)
	run(nil, "gateway", "set-credentials", s.AccountID, "--credentials-file", s.file(string(rotated.Credentials)))

	fresh := "SEKALI_MASTER_KEY=" + base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])
	assert.Contains(t, run([]string{fresh + "," + own.MasterKey}, "master-key", "rotate", "--json"), `"resealed":4`)
	out, _ = sekaliWith(t, own, nil, "doctor")
	assert.Regexp(t, "master key +FAILED", out)
	assert.NotContains(t, run([]string{fresh}, "doctor"), "FAILED")

	require.NoError(t, own.Simulator.RemoveFault(throttle))
	process, err := own.Serve(t.Context(), []string{fresh})
	require.NoError(t, err)
	s.via(process).await(id, "succeeded")
	assert.Equal(t, string(created.Body), string(s.via(process).do(endpoint).Body))
	assert.Equal(t, 1, own.Simulator.Ledger(simulator.Filter{}).Charges)
}
