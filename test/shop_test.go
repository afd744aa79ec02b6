package test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enums "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// patience bounds every wait. It is no measure of speed.
const patience = 90 * time.Second

// shop is one tenant, with its own merchant at the gateway.
type shop struct {
	t testing.TB
	devstack.Tenant
	api merchant.Client
}

// parallelShop marks the test as parallel and gives it a tenant.
func parallelShop(t *testing.T) *shop {
	t.Parallel()
	return newShop(t)
}

func newShop(t testing.TB) *shop {
	tenant, err := stack.NewTenant(t.Context(), "shop")
	require.NoError(t, err)
	return &shop{t: t, Tenant: tenant, api: merchant.Client{URL: stack.URL, APIKey: tenant.APIKey}}
}

// via returns the same shop calling another process.
func (s *shop) via(process *devstack.Process) *shop {
	other := *s
	other.api.URL = process.URL
	return &other
}

// withKey returns the same shop calling with another API key.
func (s *shop) withKey(key string) *shop {
	other := *s
	other.api.APIKey = key
	return &other
}

// savedCard can be charged any number of times, so only Sekali prevents a second charge.
func savedCard() merchant.Order { return merchant.NewOrder("INV-1", merchant.Card("saved-card")) }

func transfer(bank string) merchant.Order {
	return merchant.NewOrder("INV-1", merchant.VirtualAccount(bank))
}

func qris() merchant.Order { return merchant.NewOrder("INV-1", merchant.Method{Type: "qris"}) }

func (s *shop) do(request merchant.Request) merchant.Response {
	s.t.Helper()
	response, err := s.api.Do(s.t.Context(), request)
	require.NoError(s.t, err)
	return response
}

func (s *shop) decode[T any](response merchant.Response, status int) T {
	s.t.Helper()
	require.Equal(s.t, status, response.Status, "%s", response.Body)
	value, err := merchant.Decode[T](response)
	require.NoError(s.t, err)
	return value
}

// send expects a payment in reply, with the given HTTP status.
func (s *shop) send(request merchant.Request, status int) merchant.Payment {
	s.t.Helper()
	return s.decode[merchant.Payment](s.until(request, status != http.StatusAccepted && request.Key != ""), status)
}

// until follows the client's one rule if an answer is wanted, since a busy machine can outlast any wait.
func (s *shop) until(request merchant.Request, answered bool) (response merchant.Response) {
	s.t.Helper()
	s.eventually("the request is answered", func() bool {
		response = s.do(request)
		return !answered || response.Header.Get("Retry-After") == ""
	})
	return response
}

// create expects the gateway to answer at once.
func (s *shop) create(order merchant.Order) merchant.Payment {
	s.t.Helper()
	return s.send(order.Pay("key-1").Waiting(60), http.StatusCreated)
}

// submit returns the ID of an accepted payment, whether or not it is answered yet.
func (s *shop) submit(order merchant.Order) string {
	s.t.Helper()
	response := s.do(order.Pay("key-1").Waiting(0))
	require.Contains(s.t, []int{http.StatusCreated, http.StatusAccepted}, response.Status, "%s", response.Body)
	return s.decode[merchant.Payment](response, response.Status).ID
}

func (s *shop) refused(request merchant.Request, status int, code string) merchant.Problem {
	s.t.Helper()
	response := s.do(request)
	problem := s.decode[merchant.Problem](response, status)
	require.Equal(s.t, "application/problem+json", response.Header.Get("Content-Type"))
	require.Equal(s.t, code, problem.Code)
	require.Equal(s.t, status, problem.Status)
	return problem
}

func get(path string) merchant.Request { return merchant.Request{Method: http.MethodGet, Path: path} }

func refresh(id string) merchant.Request {
	return merchant.Request{Method: http.MethodPost, Path: "/v1/payments/" + id + "/refresh"}
}

// payment also fetches a refund or a payout, whose fields are mostly the same.
func (s *shop) payment(id string) merchant.Payment {
	s.t.Helper()
	return s.send(get(merchant.Path(id)), http.StatusOK)
}

func (s *shop) await(id, status string) merchant.Payment {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		payment := s.payment(id)
		if payment.Status == status {
			return payment
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s is %s and did not become %s\n%s", id, payment.Status, status, s.timeline(id))
		}
	}
}

func (s *shop) eventually(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func (s *shop) timeline(id string) merchant.Timeline {
	s.t.Helper()
	return s.list[merchant.Entry](merchant.Path(id) + "/timeline")
}

func (s *shop) list[T any](path string) []T {
	s.t.Helper()
	all, err := s.api.List[T](s.t.Context(), path)
	require.NoError(s.t, err)
	return all
}

func (s *shop) events(id string) []string {
	s.t.Helper()
	var types []string
	for _, event := range s.list[merchant.Event]("/v1/events?payment_id=" + id) {
		types = append(types, event.Type)
	}
	return types
}

func (s *shop) fault(fault simulator.Fault) int {
	s.t.Helper()
	fault.Merchant = s.ServerKey
	id, err := stack.Simulator.AddFault(fault)
	require.NoError(s.t, err)
	return id
}

// mute stops the gateway's callbacks, so that a test sees Sekali find out by itself.
func (s *shop) mute() {
	require.NoError(s.t, stack.Simulator.Configure(s.ServerKey, simulator.Settings{NoCallbacks: true}))
}

func (s *shop) unmute() {
	require.NoError(s.t, stack.Simulator.Configure(s.ServerKey, simulator.Settings{CallbackURL: stack.URL + s.CallbackPath}))
}

// act does something to a payment at the gateway, as a payer or a bank would.
func (s *shop) act(action func(simulator.Target) (simulator.Transaction, error), id string) {
	s.t.Helper()
	_, err := action(simulator.Target{Reference: id})
	require.NoError(s.t, err)
}

func (s *shop) pay(id string, options simulator.PayOptions) {
	s.t.Helper()
	_, err := stack.Simulator.Pay(simulator.Target{Reference: id}, options)
	require.NoError(s.t, err)
}

func (s *shop) resendCallback(target simulator.Target, version int) {
	s.t.Helper()
	deliveries, err := stack.Simulator.ResendCallback(target, version)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, deliveries[0].Status)
}

func (s *shop) filter() simulator.Filter { return simulator.Filter{Merchant: s.ServerKey} }

func (s *shop) charges() int { return stack.Simulator.Ledger(s.filter()).Charges }

// calls lists the requests that the gateway got, in order.
func (s *shop) calls() []simulator.Call {
	var calls []simulator.Call
	for _, request := range stack.Simulator.Requests(s.filter()) {
		calls = append(calls, request.Call)
	}
	return calls
}

func (s *shop) requests(call simulator.Call) []simulator.LoggedRequest {
	var matching []simulator.LoggedRequest
	for _, request := range stack.Simulator.Requests(s.filter()) {
		if request.Call == call {
			matching = append(matching, request)
		}
	}
	return matching
}

func (s *shop) workflowID(id string) string { return s.ID + "/" + id }

// history waits for a workflow to close and returns its events.
func (s *shop) history(workflowID string) []*historypb.HistoryEvent {
	s.t.Helper()
	s.eventually(workflowID+" exists", func() bool {
		_, err := temporal.DescribeWorkflow(s.t.Context(), workflowID, "")
		return err == nil
	})
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var events []*historypb.HistoryEvent
	for iter := temporal.GetWorkflowHistory(ctx, workflowID, "", true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); iter.HasNext(); {
		event, err := iter.Next()
		require.NoError(s.t, err)
		events = append(events, event)
	}
	return events
}

func count(events []*historypb.HistoryEvent, kind enums.EventType) int {
	n := 0
	for _, event := range events {
		if event.GetEventType() == kind {
			n++
		}
	}
	return n
}

func (s *shop) sql(statement string, args ...any) {
	s.t.Helper()
	_, err := database.Exec(s.t.Context(), statement, args...)
	require.NoError(s.t, err)
}

// issued is what the administration commands print.
type issued struct {
	ID           string `json:"id"`
	APIKey       string `json:"api_key"`
	CallbackPath string `json:"callback_path"`
}

func (s *shop) sekali(args ...string) issued {
	s.t.Helper()
	out, err := stack.Sekali(s.t.Context(), append(args, "--json")...)
	require.NoError(s.t, err)
	var result issued
	require.NoError(s.t, json.Unmarshal(out, &result))
	return result
}

func (s *shop) file(content string) string {
	path := filepath.Join(s.t.TempDir(), "file")
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// addAccount gives the shop a further merchant at a gateway, and returns the shop as that merchant.
func (s *shop) addAccount(provider string, priority int) *shop {
	s.t.Helper()
	tenant, err := stack.AddAccount(s.t.Context(), s.Tenant, provider, priority)
	require.NoError(s.t, err)
	return &shop{t: s.t, Tenant: tenant, api: s.api}
}

// shopAt returns a new shop whose only account is at the provider, and whose key has every scope.
func shopAt(t testing.TB, provider string) *shop {
	t.Helper()
	tenant, err := stack.NewTenantAt(t.Context(), provider, provider)
	require.NoError(t, err)
	return &shop{t: t, Tenant: tenant, api: merchant.Client{URL: stack.URL, APIKey: tenant.APIKey}}
}

// moved counts one kind of movement in the gateway's ledger.
func (s *shop) moved(kind simulator.MovementKind) int {
	n := 0
	for _, movement := range stack.Simulator.Ledger(s.filter()).Movements {
		if movement.Kind == kind {
			n++
		}
	}
	return n
}

// logs returns what every sekali process has logged.
func (s *shop) logs() string {
	paths, err := filepath.Glob(filepath.Join(stack.LogDir(), "serve*"))
	require.NoError(s.t, err)
	require.NotEmpty(s.t, paths)
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(s.t, err)
		all = append(all, text...)
	}
	return string(all)
}
