package simulator_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	serverKey = simulator.MidtransKeyPrefix + "shop"
	patience  = 10 * time.Second
	never     = time.Hour

	bni     = `"payment_type":"bank_transfer","bank_transfer":{"bank":"bni"}`
	permata = `"payment_type":"permata"`
	gopay   = `"payment_type":"gopay"`
)

// start is 09:15 in Jakarta. The tests' clock moves only by AdvanceClock.
var start = time.Date(2027, 3, 4, 2, 15, 0, 0, time.UTC)

func card(token string, more ...string) string {
	fields := append([]string{fmt.Sprintf(`"token_id":%q`, token)}, more...)
	return `"payment_type":"credit_card","credit_card":{` + strings.Join(fields, ",") + `}`
}

func order(id string, amount int64, channel string) string {
	return fmt.Sprintf(`{"transaction_details":{"order_id":%q,"gross_amount":%d},%s}`, id, amount, channel)
}

func reference(prefix string) simulator.Target { return simulator.Target{Reference: prefix} }

// answer is a reply or a callback, read without the simulator's own types.
type answer struct {
	HTTP int    `json:"-"`
	Raw  string `json:"-"`

	Code      string `json:"status_code"`
	Status    string `json:"transaction_status"`
	Fraud     string `json:"fraud_status"`
	ID        string `json:"transaction_id"`
	OrderID   string `json:"order_id"`
	Gross     string `json:"gross_amount"`
	Expiry    string `json:"expiry_time"`
	Signature string `json:"signature_key"`
	Saved     string `json:"saved_token_id"`
	Refunded  string `json:"refund_amount"`
	Permata   string `json:"permata_va_number"`
}

func (a answer) outcome() string { return strings.TrimSpace(a.Code + " " + a.Status) }

func readAnswer(status int, body io.Reader) (answer, error) {
	raw, err := io.ReadAll(body)
	a := answer{HTTP: status, Raw: string(raw)}
	_ = json.Unmarshal(raw, &a) // Some replies are not JSON on purpose.
	return a, err
}

// shop is a merchant with its own simulator and callback receiver.
type shop struct {
	*simulator.Simulator
	t           testing.TB
	url, key    string
	client      *http.Client
	callbackURL string
	callbacks   chan answer
}

func setup(t testing.TB) *shop { return setupWith(t, simulator.Options{}) }

func setupWith(t testing.TB, options simulator.Options) *shop {
	t.Helper()
	options.Now = func() time.Time { return start }
	options.CallbackRetryUnit = time.Microsecond
	sim, err := simulator.New(options)
	require.NoError(t, err)
	server := httptest.NewServer(sim)
	s := &shop{Simulator: sim, t: t, url: server.URL, key: serverKey, client: server.Client(), callbacks: make(chan answer, 256)}
	s.receiveWith(func(_ http.ResponseWriter, r *http.Request) {
		if a, err := readAnswer(0, r.Body); err == nil {
			s.callbacks <- a
		}
	})
	t.Cleanup(func() {
		require.NoError(t, sim.Close())
		server.Close()
	})
	return s
}

func (s *shop) receiveWith(receive http.HandlerFunc) {
	receiver := httptest.NewServer(receive)
	s.t.Cleanup(receiver.Close)
	s.callbackURL = receiver.URL
}

// as is another merchant of the same simulator.
func (s *shop) as(key string) *shop {
	other := *s
	other.key = key
	return &other
}

func (s *shop) try(ctx context.Context, method, path, key, body string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.GetBody = nil // Or net/http would resend after a reset.
	request.SetBasicAuth(s.key, "")
	request.Header.Set("X-Override-Notification", s.callbackURL)
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	return readAnswer(response.StatusCode, response.Body)
}

func (s *shop) do(method, path, key, body string) answer {
	s.t.Helper()
	a, err := s.try(s.t.Context(), method, path, key, body)
	require.NoError(s.t, err)
	return a
}

func (s *shop) post(path, key, body string) answer {
	s.t.Helper()
	return s.do(http.MethodPost, "/midtrans/v2/"+path, key, body)
}

func (s *shop) charge(id, channel string) answer {
	s.t.Helper()
	return s.post("charge", "", order(id, 20_000, channel))
}

func (s *shop) tryCharge(ctx context.Context, key, body string) (answer, error) {
	return s.try(ctx, http.MethodPost, "/midtrans/v2/charge", key, body)
}

// chargeAndHangUp gives up once the log shows the request with this result.
func (s *shop) chargeAndHangUp(key, body string, result simulator.Result) {
	s.t.Helper()
	ctx, hangUp := context.WithCancel(s.t.Context())
	failed := make(chan error)
	go func() {
		_, err := s.tryCharge(ctx, key, body)
		failed <- err
	}()
	s.awaitFirstRequest(result)
	hangUp()
	require.ErrorIs(s.t, <-failed, context.Canceled)
}

func (s *shop) awaitFirstRequest(result simulator.Result) {
	s.t.Helper()
	s.await(func() bool {
		log := s.Requests(simulator.Filter{})
		return len(log) > 0 && log[0].Result == result
	})
}

func (s *shop) await(condition func() bool) {
	s.t.Helper()
	require.Eventually(s.t, condition, patience, time.Millisecond)
}

func (s *shop) status(id string) answer {
	s.t.Helper()
	return s.do(http.MethodGet, "/midtrans/v2/"+id+"/status", "", "")
}

func (s *shop) fault(f simulator.Fault) int {
	s.t.Helper()
	id, err := s.AddFault(f)
	require.NoError(s.t, err)
	return id
}

func (s *shop) advance(by time.Duration) {
	s.t.Helper()
	_, err := s.AdvanceClock(s.key, by)
	require.NoError(s.t, err)
}

func (s *shop) must(t simulator.Transaction, err error) simulator.Transaction {
	s.t.Helper()
	require.NoError(s.t, err)
	return t
}

func (s *shop) pay(prefix string) simulator.Transaction {
	s.t.Helper()
	return s.must(s.Pay(reference(prefix), simulator.PayOptions{}))
}

func (s *shop) nextCallback() answer {
	s.t.Helper()
	select {
	case a := <-s.callbacks:
		return a
	case <-time.After(patience):
		require.FailNow(s.t, "no callback came")
		return answer{}
	}
}

// ledger writes the merchant's movements as "hold 20000, charge 15000".
func (s *shop) ledger() string {
	var lines []string
	for _, m := range s.Ledger(simulator.Filter{Merchant: s.key}).Movements {
		lines = append(lines, fmt.Sprint(m.Kind, " ", m.Amount))
	}
	return cmp.Or(strings.Join(lines, ", "), "nothing")
}
