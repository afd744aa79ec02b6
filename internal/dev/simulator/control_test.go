package simulator_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/dev/simulator/engine"
)

func TestControlsWorkOverHTTP(t *testing.T) {
	t.Parallel()
	s := setup(t)
	control := func(method, path, body string, want int) string {
		t.Helper()
		a := s.do(method, "/_sim/"+path, "", body)
		require.Equal(t, want, a.HTTP, a.Raw)
		assert.NotContains(t, a.Raw, serverKey)
		return a.Raw
	}
	control("POST", "faults", `{"kind":"error_after","merchant":"`+serverKey+`","for":"1m"}`, 200)
	assert.Equal(t, "502", s.charge("pay_a-1", permata).Code)
	assert.Regexp(t, `(?s)"applied": 1.*"for": "1m0s"`, control("GET", "faults", "", 200))
	control("DELETE", "faults/1", "", 200)
	assert.Equal(t, "200 capture", s.charge("pay_b-1", card("secret-token")).outcome())

	number := s.status("pay_a-1").Permata
	control("POST", "pay", `{"code":"`+number+`","amount":19000}`, 200)
	assert.Equal(t, "19000.00", s.status("pay_a-1").Gross)
	control("POST", "resend-callback", `{"reference":"pay_a","version":1}`, 200)
	control("POST", "duplicate", `{"reference":"pay_a"}`, 200)
	control("POST", "pay", `{"reference":"pay_a"}`, 200)
	assert.Contains(t, control("GET", "ledger?reference=pay_a&merchant="+serverKey, "", 200), `"charges": 2`)
	assert.NotContains(t, control("GET", "requests", "", 200), "secret-token")

	control("POST", "advance-clock", `{"by":"24h"}`, 200)
	assert.Contains(t, control("GET", "transactions?reference=pay_b", "", 200), `"state": "settled"`)

	control("POST", "pay", `{"reference":"pay_a"}`, http.StatusConflict)
	control("POST", "pay", `{"reference":"pay_c"}`, http.StatusNotFound)
	control("POST", "pay", `{}`, http.StatusBadRequest)
	control("POST", "faults", `{"kind":"lose_reply","refrence":"pay_a"}`, http.StatusBadRequest)
	control("DELETE", "faults?refrence=pay_a", "", http.StatusBadRequest)
	control("POST", "faults/9/release", "", http.StatusNotFound)

	control("POST", "settings", `{"merchant":"`+serverKey+`","latency":"30ms"}`, 200)
	began := time.Now()
	s.status("pay_a-1")
	assert.GreaterOrEqual(t, time.Since(began), 30*time.Millisecond)
}

func TestTargetPrefersAWholeReferenceAndStaysWithItsMerchant(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.charge("o-1", bni)
	other := s.charge("o-10", bni)
	assert.Equal(t, "o-1", s.pay("o-1").Reference)
	_, err := s.Pay(simulator.Target{Merchant: serverKey + "2", TransactionID: other.ID}, simulator.PayOptions{})
	assert.ErrorIs(t, err, simulator.ErrNotFound)
}

func TestRequestLogShowsWhatEachSendDid(t *testing.T) {
	t.Parallel()
	s := setup(t)
	first := s.post("charge", "k", cardOrder)
	s.post("charge", "k", cardOrder)
	s.status(first.ID)

	log := s.Requests(simulator.Filter{Merchant: serverKey, Reference: "o-"})
	require.Len(t, log, 3)
	assert.Equal(t, simulator.LoggedRequest{
		ReceivedAt: start, FinishedAt: start, Provider: "midtrans", Merchant: engine.MerchantID(serverKey),
		Call: simulator.CallCharge, Reference: "o-1", TransactionID: first.ID, IdempotencyKey: "k",
		BodyHash: log[1].BodyHash, Result: simulator.ResultProcessed, Code: "200",
	}, log[0])
	assert.Equal(t, simulator.ResultReplayed, log[1].Result)
	assert.NotEqual(t, log[0].BodyHash, log[2].BodyHash)
}

func TestStateSurvivesARestart(t *testing.T) {
	t.Parallel()
	options := simulator.Options{StateFile: filepath.Join(t.TempDir(), "simulator.json")}
	before := setupWith(t, options)
	first := before.post("charge", "k", order("o-1", 20_000, card("tok")))
	number := before.charge("o-2", permata).Permata
	before.charge("o-3", gopay)
	require.NoError(t, before.Close())

	after := setupWith(t, options)
	assert.Equal(t, first.Raw, after.post("charge", "k", order("o-1", 20_000, card("tok"))).Raw)
	assert.Equal(t, "411", after.charge("o-4", card("tok")).Code)
	after.must(after.Pay(simulator.Target{Code: number}, simulator.PayOptions{}))
	after.advance(15 * time.Minute)
	assert.Equal(t, "expire", after.status("o-3").Status)
	assert.Equal(t, "charge 20000, charge 20000", after.ledger())
}

func TestDamagedStateFileIsReported(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "simulator.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"records":[{}]}`), 0o600))
	_, err := simulator.New(simulator.Options{StateFile: path})
	assert.ErrorContains(t, err, path)
}

func TestManualListsEveryFault(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/simulator.md")
	require.NoError(t, err)
	for _, kind := range simulator.FaultKinds() {
		assert.Contains(t, string(manual), "`"+string(kind)+"`")
	}
}

// BenchmarkCharge leaves out the network. Its time should not grow with the
// faults that are waiting for other payments.
func BenchmarkCharge(b *testing.B) {
	for _, waiting := range []int{0, 50_000} {
		b.Run(fmt.Sprint(waiting, " faults"), func(b *testing.B) {
			s := setup(b)
			for i := range waiting {
				s.fault(simulator.Fault{Kind: simulator.LoseReply, Merchant: serverKey, Reference: fmt.Sprint("pay_", i, "x")})
			}
			var last *httptest.ResponseRecorder
			for i := 0; b.Loop(); i++ {
				id := fmt.Sprint("pay_", i, "-1")
				request := httptest.NewRequest(http.MethodPost, "/midtrans/v2/charge", strings.NewReader(order(id, 20_000, card(id))))
				request.SetBasicAuth(serverKey, "")
				request.Header.Set("Idempotency-Key", id)
				last = httptest.NewRecorder()
				s.ServeHTTP(last, request)
			}
			var a answer
			require.NoError(b, json.Unmarshal(last.Body.Bytes(), &a))
			assert.Equal(b, "200 capture", a.outcome())
		})
	}
}
