package test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/devstack"
	"github.com/sekali/sekali/internal/devstack/merchant"
	"github.com/sekali/sekali/internal/simulator"
)

// backUp copies the stack's database, and returns the setting that points at the copy.
func backUp(t *testing.T, own *devstack.Stack) []string {
	require.NoError(t, own.API.Stop())
	conn, err := pgx.Connect(t.Context(), databaseURL(t, own, "postgres"))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE backup TEMPLATE sekali")
	require.NoError(t, err)
	return []string{"SEKALI_DATABASE_URL=" + databaseURL(t, own, "backup")}
}

// It follows the steps of docs/deployment.md.
func TestRecoveryAfterARestoreChargesNobodyTwice(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=2s"}})
	s, sim := shopOn(t, own), own.Simulator
	pending := s.create(transfer("bca")).ID
	throttle, err := sim.AddFault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	require.NoError(t, err)
	unsent := s.accepted(cardPayment("unsent"))
	restored := backUp(t, own)

	// The period that will be lost: a permit, a payer's transfer and a whole payment.
	require.NoError(t, sim.RemoveFault(throttle))
	require.NoError(t, own.API.Start(t.Context()))
	s.await(unsent, "succeeded")
	_, err = sim.Pay(simulator.Target{Reference: pending}, simulator.PayOptions{})
	require.NoError(t, err)
	lost := s.send(cardPayment("lost"), http.StatusCreated).ID
	require.NoError(t, own.API.Stop())
	_, err = sim.AdvanceClock("", 10*time.Minute) // the gateway forgets its keys
	require.NoError(t, err)
	sent := len(sim.Requests(simulator.Filter{}))

	mustRun(t, own, restored, "sending", "off")
	report := mustRun(t, own, restored, "reconcile", "--since", "1h")
	assert.Regexp(t, unsent+" .* processing +succeeded", report)
	assert.Regexp(t, pending+" .* pending +succeeded", report)
	s.eventually("Temporal has indexed the lost payment", func() bool {
		report = mustRun(t, own, restored, "lost", "--since", "1h")
		return strings.Contains(report, "succeeded")
	})
	assert.Regexp(t, `^ID .*\n`+lost+" +"+s.ID+` +\S+ +lost +midtrans +succeeded\n$`, report)

	process, err := own.Serve(t.Context(), restored)
	require.NoError(t, err)
	s = s.via(process)
	s.refused(cardPayment("lost"), http.StatusServiceUnavailable, "unavailable")
	assert.Equal(t, "succeeded", s.send(cardPayment("unsent"), http.StatusCreated).Status)
	report, _ = sekaliWith(t, own, restored, "doctor")
	assert.Regexp(t, "sending +FAILED", report)
	for _, request := range sim.Requests(simulator.Filter{})[sent:] {
		assert.Equal(t, simulator.CallStatus, request.Call, "only reads leave while sending is off")
	}

	mustRun(t, own, restored, "sending", "on")
	assert.Equal(t, lost, s.await(s.accepted(cardPayment("lost")), "succeeded").ID, "its key finds the same charge")
	assert.Equal(t, 3, sim.Ledger(simulator.Filter{}).Charges)
	s.await(s.accepted(merchant.NewOrder("new", merchant.Card("new")).Pay("new")), "succeeded")
}
