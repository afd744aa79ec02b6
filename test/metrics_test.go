package test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// logLine is what these tests read of a line of the log.
type logLine struct {
	Msg, Address, Route, Tenant, ID string
	Status                          int
	RequestID                       string `json:"request_id"`
	TraceID                         string `json:"trace_id"`
}

// logged waits for a process to write a line.
func (s *shop) logged(process *devstack.Process, wanted func(logLine) bool) (found logLine) {
	s.t.Helper()
	s.eventually("the line is logged", func() bool {
		text, err := os.ReadFile(process.LogPath)
		require.NoError(s.t, err)
		for line := range bytes.Lines(text) {
			if found = (logLine{}); json.Unmarshal(line, &found) == nil && wanted(found) {
				return true
			}
		}
		return false
	})
	return found
}

// ownProcess starts a `sekali serve` with further settings, for one test.
func (s *shop) ownProcess(settings ...string) *devstack.Process {
	process, err := stack.Serve(s.t.Context(), settings)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, process.Stop()) })
	return process
}

// stuck makes a payment that stays uncertain until the test ends.
// lose says whether its request or its reply is lost.
func (s *shop) stuck(order merchant.Order, lose simulator.FaultKind) string {
	s.t.Helper()
	s.mute()
	s.fault(simulator.Fault{Kind: lose})
	fault := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	s.t.Cleanup(func() { _ = stack.Simulator.RemoveFault(fault) })
	id := s.send(order.Pay("key-2").Waiting(60), http.StatusAccepted).ID
	s.await(id, "uncertain")
	return id
}

func (s *shop) scrape(process *devstack.Process) string {
	s.t.Helper()
	address := s.logged(process, func(l logLine) bool { return l.Msg == "serving metrics" }).Address
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%s", text)
	return string(text)
}

// sample returns the value of one series, or -1.
func sample(metrics, series string) float64 {
	_, rest, _ := strings.Cut(metrics, "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return -1
	}
	return value
}

func TestMetricsTellWhatHappenedAndBackEveryAlert(t *testing.T) {
	s := parallelShop(t)
	process := s.ownProcess("SEKALI_METRICS_LISTEN=127.0.0.1:0")
	s = s.via(process)
	s.payThrough(process, func(request merchant.Request) merchant.Request { return request })
	id := s.stuck(savedCard(), simulator.ResetAfter)
	s.refused(get("/metrics"), http.StatusNotFound, "not_found")
	s.refused(merchant.Request{Method: "INVENTED", Path: "/v1/payments"}, http.StatusMethodNotAllowed, "method_not_allowed")

	metrics := s.scrape(process)
	for _, series := range []string{
		`sekali_events_total{gateway="midtrans",type="payment.succeeded"}`,
		`sekali_gateway_calls_total{call="send",gateway="midtrans",outcome="answered"}`,
		`sekali_gateway_call_duration_seconds_sum{call="send",gateway="midtrans"}`,
		`sekali_http_requests_total{code="202",route="POST /v1/payments"}`,
		`sekali_http_requests_total{code="405",route="unmatched"}`,
		"sekali_uncertain_operations", "sekali_uncertain_operations_oldest_seconds", "sekali_database_up",
	} {
		assert.Positive(t, sample(metrics, series), series)
	}
	assert.Contains(t, metrics, "\ntemporal_request_total{")
	for _, unbounded := range []string{s.ID, id, "INVENTED"} {
		assert.NotContains(t, metrics, unbounded)
	}

	rules, err := os.ReadFile("../deploy/alerts.yml")
	require.NoError(t, err)
	manual, err := os.ReadFile("../docs/monitoring.md")
	require.NoError(t, err)
	names := regexp.MustCompile(`sekali_\w+`)
	for _, name := range names.FindAllString(string(rules)+string(manual), -1) {
		assert.Contains(t, metrics, "\n"+name)
	}
	for _, reasons := range regexp.MustCompile(`reason=~"(.*?)"`).FindAllStringSubmatch(string(rules), -1) {
		for reason := range strings.SplitSeq(reasons[1], "|") {
			assert.Contains(t, metrics, `sekali_review_queue{reason="`+reason+`"}`)
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		assert.Contains(t, string(manual), "| `"+alert[1]+"` |")
	}
}

// payThrough returns a card payment that the process itself sent. Until its
// worker has started, another's takes the work.
func (s *shop) payThrough(process *devstack.Process, prepare func(merchant.Request) merchant.Request) (id string) {
	s.t.Helper()
	tries := 0
	s.eventually("the process sends a payment itself", func() bool {
		tries++
		order := merchant.NewOrder("private-order-"+strconv.Itoa(tries), merchant.Card("saved-private-card"))
		order.Customer.Email = "private@example.com"
		id = s.via(process).send(prepare(order.Pay("private-key-"+strconv.Itoa(tries)).Waiting(60)), http.StatusCreated).ID
		s.history(s.workflowID(id))
		text, err := os.ReadFile(process.LogPath)
		require.NoError(s.t, err)
		return regexp.MustCompile(`"payment.succeeded".*` + id).Match(text)
	})
	return id
}

// The gauges span tenants, so exact values need a database of their own.
func TestGaugesMeasureEachBacklog(t *testing.T) {
	s := parallelShop(t)
	s.sql("CREATE SCHEMA gauges")
	for _, table := range []string{"tenants", "gateway_accounts", "operations", "polls", "callbacks", "webhook_endpoints", "webhook_deliveries"} {
		s.sql("CREATE TABLE gauges." + table + " (LIKE " + table + " INCLUDING DEFAULTS)")
	}
	t.Cleanup(func() { _, _ = database.Exec(context.Background(), "DROP SCHEMA gauges CASCADE") })
	db, err := store.Open(stack.DatabaseURL + "&search_path=gauges")
	require.NoError(t, err)
	defer db.Close()
	noon := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	gauges, err := db.Gauges(t.Context(), noon)
	require.NoError(t, err)
	assert.Zero(t, gauges.Uncertain)
	assert.Empty(t, gauges.Reviews)

	s.sql(`
		INSERT INTO gauges.tenants (id, name, live) VALUES ('a', '', false), ('b', '', false);
		INSERT INTO gauges.operations (tenant_id, kind, status, review_reason, due_at, progress,
			id, idempotency_key, live, order_id, amount, currency, details, created_at, updated_at)
		SELECT t, kind, status, reason, due::timestamptz, progress::json, '', '', false, '', 1, 'IDR', '{}', '2026-01-01', '2026-01-01' FROM (VALUES
			('a', 'charge', 'uncertain', 'unresolved', '2027-01-01 12:01Z', '{"changed_at": "2027-01-01T11:40:00Z"}'),
			('b', 'capture', 'uncertain', 'unresolved', '2027-01-01 11:55Z', '{"changed_at": "2027-01-01T11:50:00Z"}'),
			('b', 'charge', 'pending', '', '2027-01-01 11:58Z', '{"notices": [{}]}'),
			('b', 'charge', 'pending', '', '2027-01-01 11:59:59Z', '{"notices": [{}]}'),
			('b', 'payout', 'succeeded', 'disputed', NULL, '{}')) v (t, kind, status, reason, due, progress);
		INSERT INTO gauges.polls (operation_id, tenant_id, account_id, due_at) VALUES
			('1', 'a', 'x', '2027-01-01 11:54Z'), ('2', 'a', 'x', '2027-01-01 11:59:59Z'), ('3', 'b', 'y', '2027-01-01 11:59Z');
		INSERT INTO gauges.callbacks (account_id, key, tenant_id, reference, transaction_id, label, needs_review, first_at, last_at)
		VALUES ('', '', 'a', '', '', '', true, now(), now()), ('', '', 'a', '', '', '', false, now(), now());
		INSERT INTO gauges.webhook_endpoints (id, tenant_id, url, event_types, enabled, created_at, sealed_secret)
		VALUES ('on', 'a', '', '{}', true, now(), ''), ('off', 'a', '', '{}', false, now(), '');
		INSERT INTO gauges.webhook_deliveries (endpoint_id, operation_id, sequence, failures, due_at) VALUES
			('on', '', 1, 0, '2027-01-01 11:59Z'), ('on', '', 2, 0, NULL), ('on', '', 3, 2, '2027-01-01 13:00Z'), ('off', '', 1, 0, '2027-01-01 10:00Z')`)
	gauges, err = db.Gauges(t.Context(), noon)
	require.NoError(t, err)
	assert.Equal(t, store.Backlog{Count: 2, Oldest: 20 * time.Minute}, gauges.Uncertain)
	assert.Equal(t, store.Backlog{Count: 2, Oldest: 5 * time.Minute}, gauges.Overdue)
	assert.Equal(t, store.Backlog{Count: 2, Oldest: 6 * time.Minute}, gauges.LatePolls)
	assert.Equal(t, store.Backlog{Count: 1, Oldest: 2 * time.Minute}, gauges.Callbacks)
	assert.Equal(t, store.Backlog{Count: 1, Oldest: time.Minute}, gauges.FirstWebhooks)
	assert.Equal(t, store.Backlog{Count: 1}, gauges.WebhookRetries)
	assert.EqualValues(t, map[operation.Reason]int64{"unresolved": 1, "disputed": 1, "unknown_reference": 1}, gauges.Reviews)
}

func withHeaders(request merchant.Request, pairs ...string) merchant.Request {
	header := http.Header{}
	maps.Copy(header, request.Header)
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	request.Header = header
	return request
}

func TestLogNamesTheRequestAndItsPayment(t *testing.T) {
	s := parallelShop(t)
	response := s.do(withHeaders(savedCard().Pay("key-1").Waiting(60), "X-Request-Id", "checkout-"+s.ID))
	id := s.decode[merchant.Payment](response, http.StatusCreated).ID
	assert.Equal(t, "checkout-"+s.ID, response.Header.Get("X-Request-Id"))
	assert.Equal(t,
		logLine{Msg: "request", Route: "POST /v1/payments", Status: http.StatusCreated, Tenant: s.ID, ID: id, RequestID: "checkout-" + s.ID},
		s.logged(stack.API, func(l logLine) bool { return l.Msg == "request" && l.RequestID == "checkout-"+s.ID }))

	for _, unfit := range []string{"", "two words", strings.Repeat("a", 101)} {
		made := s.do(withHeaders(get(merchant.Path(id)), "X-Request-Id", unfit)).Header.Get("X-Request-Id")
		require.Regexp(t, `^req_[a-z2-7]{26}$`, made)
		assert.Equal(t, id, s.logged(stack.API, func(l logLine) bool { return l.RequestID == made }).ID)
	}
}

func TestAWorkerServesMetricsOnAnAddressOfItsOwn(t *testing.T) {
	s := parallelShop(t)
	worker, err := stack.Worker(t.Context(), []string{"SEKALI_METRICS_LISTEN=127.0.0.1:0"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, worker.Stop()) }()
	assert.Positive(t, sample(s.scrape(worker), "sekali_database_up"))

	taken := s.logged(worker, func(l logLine) bool { return l.Msg == "serving metrics" }).Address
	rival, err := stack.Worker(t.Context(), []string{"SEKALI_METRICS_LISTEN=" + taken})
	if err == nil {
		<-rival.Done()
		err = errors.New(rival.LogTail())
	}
	assert.ErrorContains(t, err, "SEKALI_METRICS_LISTEN")
}
