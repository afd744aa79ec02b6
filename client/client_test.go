package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sekali/sekali/client"
)

// script is a server that gives its replies in turn, and then the last for ever.
type script struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func play(replies ...http.HandlerFunc) *script {
	s := &script{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Idempotency-Key"), string(body)}, " ")))
		reply := replies[min(len(s.seen), len(replies))-1]
		s.mu.Unlock()
		reply(w, r)
	}))
	return s
}

func (s *script) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func setup(t *testing.T, replies ...http.HandlerFunc) (*client.Client, *script) {
	t.Parallel()
	s := play(replies...)
	t.Cleanup(s.Close)
	c, err := client.New(s.URL+"/", "sk_test\n")
	if err != nil {
		t.Fatal(err)
	}
	return c, s
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func problem(status int, code client.Code, header ...string) http.HandlerFunc {
	return answer(status, `{"code":"`+string(code)+`","payment_id":"pay_a","payment_status":"pending"}`,
		append(header, "Content-Type", "application/problem+json")...)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func uncertain(retryAfter string) http.HandlerFunc {
	return answer(202, `{"id":"pay_a","status":"uncertain"}`, "Retry-After", retryAfter, "Location", "/v1/payments/pay_a")
}

var (
	paid  = answer(201, `{"id":"pay_a","status":"succeeded","added_later":1}`)
	order = client.PaymentParams{OrderID: "INV-1", Amount: "150000", Currency: "IDR", Method: client.Method{Type: "qris"}}
)

func TestRepeatsTheSameRequestWithTheSameKey(t *testing.T) {
	const want = `POST /v1/payments "k \"1\"" {"order_id":"INV-1","amount":"150000","currency":"IDR","method":{"type":"qris"}}`
	for name, first := range map[string]http.HandlerFunc{
		"no reply":      hangUp,
		"cut short":     answer(201, `{"id":`, "Content-Length", "100"),
		"not JSON":      answer(200, "<html>"),
		"500":           problem(500, client.CodeInternal),
		"a proxy's 502": answer(502, "<html>"),
		"a proxy's 429": answer(429, ""),
		"key in use":    problem(409, client.CodeKeyInUse, "Retry-After", "0"),
		"202":           uncertain("0"),
	} {
		t.Run(name, func(t *testing.T) {
			c, s := setup(t, first, paid)
			payment, err := c.CreatePayment(t.Context(), `k "1"`, order)
			if err != nil || payment.Status != client.Succeeded || !slices.Equal(s.requests(), []string{want, want}) {
				t.Fatalf("got %q, %v after %q", payment.Status, err, s.requests())
			}
		})
	}
}

func TestRefusalIsNotRepeated(t *testing.T) {
	for code, reply := range map[client.Code]http.HandlerFunc{
		client.CodeOrderConflict: problem(409, client.CodeOrderConflict),
		client.CodeUnauthorized:  problem(401, client.CodeUnauthorized),
		"":                       answer(301, "", "Location", "/v1/payments"),
	} {
		t.Run(string(code), func(t *testing.T) {
			c, s := setup(t, reply, paid)
			_, err := c.CreatePayment(t.Context(), "k", order)
			if !errors.Is(err, code) || errors.Is(err, client.CodeNotFound) || len(s.requests()) != 1 {
				t.Fatalf("got %v after %q", err, s.requests())
			}
		})
	}
}

func TestUnknownOutcomeNeverPassesForARefusal(t *testing.T) {
	for name, last := range map[string]http.HandlerFunc{
		"a wait past the patience": uncertain("3600"),
		"a wait as a date":         problem(503, client.CodeUnavailable, "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)),
		"a wait that overflows":    uncertain("99999999999999999999"),
		"a key revoked meanwhile":  problem(401, client.CodeUnauthorized),
		"a proxy's refusal":        answer(404, "<html>"),
	} {
		t.Run(name, func(t *testing.T) {
			c, s := setup(t, uncertain("0"), last, paid)
			payment, err := c.CreatePayment(t.Context(), "k", order)
			var unanswered *client.NoAnswerError
			if !errors.As(err, &unanswered) || errors.As(err, new(*client.Error)) || unanswered.ObjectID != "pay_a" ||
				payment.Status != client.Uncertain || len(s.requests()) != 2 {
				t.Fatalf("got %q, %v after %q", payment.Status, err, s.requests())
			}
		})
	}
}

func TestWaitsOutRetryAfter(t *testing.T) {
	c, _ := setup(t, uncertain("1"), paid)
	began := time.Now()
	if _, err := c.CreatePayment(t.Context(), "k", order); err != nil || time.Since(began) < time.Second {
		t.Fatalf("got %v after %v", err, time.Since(began))
	}
}

func TestPatienceAndContextEndACall(t *testing.T) {
	c, _ := setup(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c.Patience = 50 * time.Millisecond
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, ctx := range map[error]context.Context{context.DeadlineExceeded: t.Context(), context.Canceled: canceled} {
		if _, err := c.CreatePayment(ctx, "k", order); !errors.Is(err, want) || !errors.As(err, new(*client.NoAnswerError)) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestMistakesAreRefusedUnsent(t *testing.T) {
	c, s := setup(t, paid)
	for _, keyAndID := range [][2]string{{"", "pay_a"}, {"k\n", "pay_a"}, {"é", "pay_a"}, {strings.Repeat("k", 256), "pay_a"}, {"k", ""}} {
		if _, err := c.CancelPayment(t.Context(), keyAndID[0], keyAndID[1]); !errors.Is(err, client.CodeInvalidRequest) || len(s.requests()) > 0 {
			t.Errorf("%q: got %v", keyAndID, err)
		}
	}
	for _, urlAndKey := range [][2]string{{"", "sk"}, {"localhost:8080", "sk"}, {s.URL, ""}} {
		if _, err := client.New(urlAndKey[0], urlAndKey[1]); err == nil {
			t.Errorf("%q was accepted", urlAndKey)
		}
	}
}

func TestFollowingResumesAfterTheLastEvent(t *testing.T) {
	c, s := setup(t,
		answer(200, `{"data":[{"id":"e1","type":"payment.pending","data":{"order_id":"INV-1"}}],"next_cursor":"e1"}`),
		answer(200, `{"data":[{"id":"e2","type":"refund.failed","data":{"payment_id":"pay_a"}}],"next_cursor":null}`),
		answer(200, `{"data":[{"id":"e3","type":"newer.thing","data":{}}],"next_cursor":null}`))
	var events []client.Event
	for event, err := range c.FollowEvents(t.Context(), client.EventFilter{After: "e0"}) {
		if err != nil {
			t.Fatal(err)
		}
		if events = append(events, event); len(events) == 3 {
			break
		}
	}
	want := []string{"GET /v1/events?cursor=e0", "GET /v1/events?cursor=e1", "GET /v1/events?cursor=e2"}
	if events[0].Payment.OrderID != "INV-1" || events[1].Refund.PaymentID != "pay_a" || events[2].ID != "e3" || !slices.Equal(s.requests(), want) {
		t.Fatalf("got %+v after %q", events, s.requests())
	}
}

const (
	secret    = "whsec_c2VrYWxpLWV4YW1wbGUtc2VjcmV0"
	paidEvent = `{"id":"evt_pay_a_2","type":"order.paid","sequence":2,"data":{"order_id":"INV-1"}}`
)

// webhook sends one body under the signature of another.
func webhook(secret, signed, sent string, at time.Time) *http.Request {
	signer, _ := standardwebhooks.NewWebhook(secret)
	signature, _ := signer.Sign("evt_pay_a_2", at, []byte(signed))
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(sent))
	r.Header.Set("webhook-id", "evt_pay_a_2")
	r.Header.Set("webhook-timestamp", strconv.FormatInt(at.Unix(), 10))
	r.Header.Set("webhook-signature", signature)
	return r
}

func TestVerifierRefusesWhatSekaliDidNotJustSign(t *testing.T) {
	verifier, err := client.NewVerifier(secret)
	if err != nil {
		t.Fatal(err)
	}
	huge := paidEvent + strings.Repeat(" ", 1<<20)
	for name, r := range map[string]*http.Request{
		"altered":        webhook(secret, paidEvent, strings.Replace(paidEvent, "INV-1", "INV-2", 1), time.Now()),
		"another secret": webhook("whsec_b3RoZXI=", paidEvent, paidEvent, time.Now()),
		"stale":          webhook(secret, paidEvent, paidEvent, time.Now().Add(-time.Hour)),
		"too large":      webhook(secret, huge, huge, time.Now()),
		"unsigned":       httptest.NewRequest(http.MethodPost, "/", strings.NewReader(paidEvent)),
	} {
		if event, err := verifier.Verify(r); err == nil || event.ID != "" {
			t.Errorf("%s: got %+v, %v", name, event, err)
		}
	}
	if _, err := client.NewVerifier(""); err == nil {
		t.Error("an empty secret was accepted")
	}
}
