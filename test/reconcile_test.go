package test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/workflows"
)

func (s *shop) reconcile(args ...string) reconcile.Report {
	s.t.Helper()
	return s.printed[reconcile.Report](append([]string{"reconcile", "--since", "1d", "--tenant", s.ID}, args...)...)
}

// paidInSilence returns a payment that we have as expired, and the gateway as settled.
func (s *shop) paidInSilence() string {
	id := s.create(qris()).ID
	s.act(stack.Simulator.Expire, id)
	s.await(id, "expired")
	s.history(s.workflowID(id))
	s.pay(id, simulator.PayOptions{AfterExpiry: true, Silent: true})
	return id
}

func (s *shop) version(id string) (version int) {
	require.NoError(s.t, database.QueryRow(s.t.Context(), "SELECT version FROM operations WHERE id = $1", id).Scan(&version))
	return version
}

func TestReconcileFindsAPaymentSettledInSilenceAfterItExpired(t *testing.T) {
	s := parallelShop(t)
	late := s.paidInSilence()
	paid := s.send(merchant.NewOrder("INV-2", merchant.Card("a")).Pay("key-2").Waiting(60), http.StatusCreated).ID
	version := s.version(paid)
	assert.Zero(t, s.reconcile("--until", "1h").Checked)

	s.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallStatus, Times: 2})
	report := s.reconcile()
	assert.Equal(t, []int{2, 0}, []int{report.Checked, report.Unchecked})
	require.Len(t, report.Differences, 1)
	difference := report.Differences[0]
	assert.EqualValues(t, late, difference.ID)
	assert.Equal(t, []string{"expired", "succeeded (review: late_success)"}, []string{difference.Before.String(), difference.After.String()})
	assert.Equal(t, []string{"payment.pending", "payment.expired", "order.paid", "payment.succeeded"}, s.events(late))
	assert.Empty(t, s.reconcile().Differences)
	assert.Equal(t, version, s.version(paid), "what agrees is not written")
}

func TestReconcileNeverCountsWhatItCouldNotRead(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	for kind, cause := range map[simulator.FaultKind]reconcile.Cause{simulator.StatusError: reconcile.ReadFailed, simulator.StatusNotFound: reconcile.NoStatus} {
		s.fault(simulator.Fault{Kind: kind, Times: simulator.Always})
		report := s.reconcile()
		assert.Equal(t, []int{0, 1}, []int{report.Checked, report.Unchecked})
		require.Len(t, report.Gaps, 1)
		assert.Equal(t, cause, report.Gaps[0].Cause)
		assert.EqualValues(t, id, report.Gaps[0].IDs[0])
		stack.Simulator.ClearFaults(s.filter())
	}
}

func TestReconcileReportsAStatusThatGoesBackwardsWithoutApplyingIt(t *testing.T) {
	s := parallelShop(t)
	id := s.create(qris()).ID
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")
	s.fault(simulator.Fault{Kind: simulator.StatusStale, Times: simulator.Always})
	assert.Contains(t, s.command("reconcile", "--since", "1h", "--tenant", s.ID), "is pending, not succeeded")
	assert.Equal(t, "succeeded", s.payment(id).Status)
}

func TestReconcileAgreesWithEachGatewayAboutOrdinaryBusiness(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"midtrans", "xendit"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, provider)
			var ids []string
			for i := range 3 {
				ids = append(ids, s.send(merchant.NewOrder(fmt.Sprint(i), qris().Method).Pay(fmt.Sprint(i)).Waiting(60), http.StatusCreated).ID)
			}
			s.pay(ids[0], simulator.PayOptions{})
			s.await(ids[0], "succeeded")
			s.await(s.send(merchant.Refund{PaymentID: ids[0]}.Send("refund").Waiting(60), http.StatusCreated).ID, "succeeded")
			s.send(merchant.Cancel(ids[1], "cancel").Waiting(60), http.StatusOK)
			report := s.reconcile()
			assert.Equal(t, 4, report.Checked)
			assert.Empty(t, report.Differences)
		})
	}
}

func TestScheduledReconciliationFindsTheSame(t *testing.T) {
	s := parallelShop(t)
	late := s.paidInSilence()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	described, err := temporal.ScheduleClient().GetHandle(ctx, "sekali-reconcile").Describe(ctx)
	require.NoError(t, err)
	assert.Equal(t, 24*time.Hour, described.Schedule.Spec.Intervals[0].Every)

	// Triggering the schedule itself would read the payments of every other test.
	action, ok := described.Schedule.Action.(*client.ScheduleWorkflowAction)
	require.True(t, ok)
	run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: action.TaskQueue}, action.Workflow,
		workflows.ReconcileInput{Hours: 1, Tenant: s.ID})
	require.NoError(t, err)
	var report reconcile.Report
	require.NoError(t, run.Get(ctx, &report))
	require.Len(t, report.Differences, 1)
	assert.EqualValues(t, late, report.Differences[0].ID)
}
