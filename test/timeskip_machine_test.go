package test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	sdktemporal "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/api"
	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/worker"
	"github.com/sekali/sekali/workflows"
)

// timeMachine runs the real workflow and activities on real PostgreSQL, in
// Temporal's test environment, whose clock skips each wait. Sekali and the
// gateway both tell the time by that clock. The gateway sends no callbacks.
type timeMachine struct {
	t   *testing.T
	app *app.App
	api *shop
	sim *simulator.Simulator

	apiURL, gatewayURL string

	env atomic.Pointer[testsuite.TestWorkflowEnvironment]
	// visits are what is still to be done, by time since the start.
	visits map[time.Duration]func(merchant.Payment)
	// runs counts the workflow's runs.
	runs int
}

func newTimeMachine(t *testing.T) *timeMachine {
	t.Parallel()
	m := &timeMachine{t: t, visits: map[time.Duration]func(merchant.Payment){}}
	m.newEnvironment(time.Now())
	now := func() time.Time { return m.env.Load().Now() }
	var err error
	m.sim, err = simulator.New(simulator.Options{Now: now})
	require.NoError(t, err)
	gateway := httptest.NewServer(m.sim)
	t.Cleanup(gateway.Close)
	t.Cleanup(func() { assert.NoError(t, m.sim.Close()) })

	// With a database of its own and a namespace that does not exist, no real worker touches its payment.
	m.app, err = app.New(config.Config{
		RateLimit:   1000,
		DatabaseURL: ownDatabase(t), MasterKey: stack.MasterKey, TemporalAddress: stack.TemporalAddress, TemporalNamespace: "absent",
		GatewayTimeout: 30 * time.Second, ResponseRetention: 30 * aDay,
	}, now)
	require.NoError(t, err)
	t.Cleanup(m.app.Close)
	m.app.Committer.RememberEnding = func(context.Context, *operation.Operation) error { return nil } // It would need that namespace.
	m.app.Refresher.Workflows, m.app.Poller.Workflows = signals{m: m}, signals{m: m}
	require.NoError(t, m.app.Store.Migrate(t.Context()))
	server := httptest.NewServer(api.Handler(m.app))
	t.Cleanup(server.Close)
	m.apiURL, m.gatewayURL = server.URL, gateway.URL
	m.api = m.addShop("midtrans")
	return m
}

func (m *timeMachine) addShop(provider string) *shop {
	t, at := m.t, simulator.NewMerchant(provider, rand.Text())
	issued, err := m.app.Tenants.Create(t.Context(), "shop", false)
	require.NoError(t, err)
	tenant, err := m.app.Tenants.Find(t.Context(), issued.ID)
	require.NoError(t, err)
	_, err = m.app.Accounts.Add(t.Context(), tenant, account.Settings{Provider: provider, BaseURL: m.gatewayURL + at.Path, Credentials: at.Credentials})
	require.NoError(t, err)
	s := &shop{t: t, api: merchant.Client{URL: m.apiURL, APIKey: issued.APIKey}}
	s.ID, s.ServerKey = issued.ID, at.Key
	return s
}

func ownDatabase(t *testing.T) string {
	name := "skip_" + strings.ToLower(rand.Text())
	_, err := database.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return databaseURL(t, stack, name)
}

func databaseURL(t *testing.T, on *devstack.Stack, name string) string {
	address, err := url.Parse(on.DatabaseURL)
	require.NoError(t, err)
	address.Path = name
	return address.String()
}

func (m *timeMachine) newEnvironment(start time.Time) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(patience)
	env.SetStartTime(start)
	// With the default of one second, a busy machine passes for a deadlock.
	env.SetWorkerOptions(sdkworker.Options{DeadlockDetectionTimeout: patience})
	m.env.Store(env)
}

// at shows the payment to visit, that long after it was accepted.
func (m *timeMachine) at(after time.Duration, visit func(merchant.Payment)) { m.visits[after] = visit }

// stop ends a workflow that would poll for ever.
func (m *timeMachine) stop() { m.env.Load().CancelWorkflow() }

// run takes a payment through every run of its workflow, and returns it.
func (m *timeMachine) run(order merchant.Order) merchant.Payment {
	accepted := m.api.send(order.Pay("key-1").Waiting(0), http.StatusAccepted)
	input := workflows.Input{Tenant: m.api.ID, ID: operation.ID(accepted.ID)}
	for {
		env := m.env.Load()
		worker.Register(env, m.app)
		for after, visit := range m.visits {
			env.RegisterDelayedCallback(func() {
				delete(m.visits, after)
				visit(m.api.payment(accepted.ID))
			}, accepted.CreatedAt.Add(after).Sub(env.Now()))
		}
		m.pollInTime(env)
		m.runs++
		env.ExecuteWorkflow(workflows.OperationWorkflow, input)
		err := env.GetWorkflowError()
		next, continued := errors.AsType[*workflow.ContinueAsNewError](err)
		if !continued {
			require.True(m.t, err == nil || sdktemporal.IsCanceledError(err), "%v", err)
			require.Empty(m.t, m.visits, "the workflow ended early")
			return m.api.payment(accepted.ID)
		}
		require.NoError(m.t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &input))
		m.newEnvironment(env.Now())
	}
}

// pollInTime does the work of the poller's loop, which knows only real time.
func (m *timeMachine) pollInTime(env *testsuite.TestWorkflowEnvironment) {
	ctx, db, farAhead := m.t.Context(), m.app.Store, env.Now().Add(365*aDay)
	wait := 10 * time.Second // No new poll is due sooner.
	accounts, err := db.AccountsWithDuePolls(ctx, farAhead)
	assert.NoError(m.t, err)
	for _, account := range accounts {
		polls, err := db.DuePolls(ctx, account, farAhead, store.Poll{}, 1)
		if assert.NoError(m.t, err) && len(polls) > 0 {
			if wait = polls[0].At.Sub(env.Now()); wait <= 0 {
				_, err = m.app.Poller.Poll(ctx, polls[0])
				assert.NoError(m.t, err)
			}
		}
	}
	env.RegisterDelayedCallback(func() { m.pollInTime(env) }, max(wait, time.Second))
}

// signals passes the signals of the poller to the test environment.
type signals struct {
	workflowclient.Scheduler
	m *timeMachine
}

func (s signals) InBackground(ctx context.Context, work func(context.Context)) { work(ctx) }

func (s signals) Wake(_ context.Context, _ *operation.Operation, signal string) error {
	s.m.env.Load().SignalWorkflow(signal, nil)
	return nil
}

func (s signals) WakeIfOpen(ctx context.Context, _ workflows.Ref) error {
	return s.Wake(ctx, nil, workflows.WakeSignal)
}

func (m *timeMachine) fault(fault simulator.Fault) {
	_, err := m.sim.AddFault(fault)
	require.NoError(m.t, err)
}

func (m *timeMachine) charges() int { return m.sim.Ledger(simulator.Filter{}).Charges }

func (m *timeMachine) requests(call simulator.Call) []simulator.LoggedRequest {
	return slices.DeleteFunc(m.sim.Requests(simulator.Filter{}), func(r simulator.LoggedRequest) bool { return r.Call != call })
}
