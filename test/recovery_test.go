package test

import (
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enums "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// cutOffServe starts a `sekali serve` whose Temporal hangs up on every connection.
func cutOffServe(t *testing.T) *devstack.Process {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", devstack.Address(0))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	process, err := stack.Serve(t.Context(), []string{"SEKALI_TEMPORAL_ADDRESS=" + listener.Addr().String()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, process.Stop()) })
	return process
}

func TestClaimWhoseWorkflowNeverStartedIsHealedByARepeat(t *testing.T) {
	s := parallelShop(t)
	id := s.via(cutOffServe(t)).submit(savedCard())
	s.sql("UPDATE operations SET due_at = NULL, version = version + 1 WHERE id = $1", id) // keeps the sweep out of it
	assert.Equal(t, "succeeded", s.create(savedCard()).Status)
	assert.Equal(t, 1, s.charges())
}

func TestClaimWhoseWorkflowNeverStartedIsHealedByTheSweep(t *testing.T) {
	s := parallelShop(t)
	payment := s.via(cutOffServe(t)).send(savedCard().Pay("key-1"), http.StatusAccepted)
	s.await(payment.ID, "succeeded")
	assert.Equal(t, 1, s.charges())
}

func TestCallbackThatWasNeverSignalledIsDeliveredByTheSweep(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	payment := s.create(savedCard())
	s.act(stack.Simulator.Settle, payment.ID)
	s.act(stack.Simulator.Reverse, payment.ID)
	s.via(cutOffServe(t)).callBack(payment, "202", "deny", s.ServerKey, http.StatusOK)
	s.await(payment.ID, "reversed")
}

func TestDatabaseThatRefusesTheRecordLosesNoPayment(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	// Version 1 is the permit, so the first write to fail is the charge's result.
	s.sql(fmt.Sprintf("ALTER TABLE operations ADD CONSTRAINT outage CHECK (tenant_id <> '%s' OR version <= 1) NOT VALID", s.ID))
	id := s.submit(savedCard())
	s.eventually("the sender has given up its reply", func() bool {
		description, err := temporal.DescribeWorkflow(t.Context(), s.workflowID(id), "")
		if err != nil {
			return false
		}
		pending := description.RawResponse.GetPendingActivities()
		return len(pending) > 0 && pending[0].GetAttempt() > 1
	})
	assert.Equal(t, "processing", s.payment(id).Status)

	s.sql("ALTER TABLE operations DROP CONSTRAINT outage")
	s.await(id, "succeeded")
	assert.Len(t, s.requests(charge), 1)
	assert.Equal(t, 1, s.charges())
}

func TestTerminatedWorkflowIsPickedUpByTheSweep(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	payment := s.create(transfer("bca"))
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), s.workflowID(payment.ID), "", "an operator's mistake"))
	s.pay(payment.ID, simulator.PayOptions{})
	s.await(payment.ID, "succeeded")
	assert.Equal(t, 1, count(s.history(s.workflowID(payment.ID)+"/follow-up"), enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED))
}

func TestResetWorkflowSendsNothingAgain(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	s.history(s.workflowID(id))
	const firstTaskCompleted = 4
	_, err := temporal.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: stack.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: s.workflowID(id)},
		Reason: "an operator's mistake", WorkflowTaskFinishEventId: firstTaskCompleted,
	})
	require.NoError(t, err)
	rerun := s.history(s.workflowID(id))
	assert.Equal(t, 1, count(rerun, enums.EVENT_TYPE_WORKFLOW_TASK_FAILED), "this is the run that the reset made")
	assert.Len(t, s.requests(charge), 1)
}

func TestUncertainPaymentGoesToReviewWithoutItsWorkflow(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetAfter})
	outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	id := s.await(s.submit(savedCard()), "uncertain").ID
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), s.workflowID(id), "", "an operator's mistake"))
	s.sql("UPDATE operations SET created_at = created_at - interval '16 minutes', version = version + 1 WHERE id = $1", id)

	s.eventually("it is in review", func() bool { return s.payment(id).Review.Reason == "unresolved" })
	assert.Equal(t, "uncertain", s.payment(id).Status)
	s.eventually("Temporal UI can find it", func() bool {
		found, err := temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{
			Query: `Tenant = "` + s.ID + `" AND OrderId = "INV-1" AND Gateway = "midtrans" AND PaymentStatus = "uncertain" AND NeedsReview = true`,
		})
		return err == nil && found.GetCount() > 0
	})

	require.NoError(t, stack.Simulator.RemoveFault(outage))
	assert.Empty(t, s.await(id, "succeeded").Review.Reason)
}

func TestDatabaseRefusesAnIllegalChangeOfStatus(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	_, err := database.Exec(t.Context(), "UPDATE operations SET status = 'failed', version = version + 1 WHERE id = $1", id)
	assert.ErrorContains(t, err, "cannot go from succeeded to failed")
}

func TestRecheckSignalReadsNowAndTheWorkflowExplainsItself(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetBefore})
	stuck := s.await(s.submit(savedCard()), "uncertain").ID
	s.eventually("the current details say why", func() bool {
		answer, err := temporal.QueryWorkflow(t.Context(), s.workflowID(stuck), "", "__temporal_workflow_metadata")
		var metadata sdkpb.WorkflowMetadata
		return err == nil && answer.Get(&metadata) == nil &&
			regexp.MustCompile(`(?s)no readable reply.*not found.*never: this gateway would not.*read the status at`).MatchString(metadata.GetCurrentDetails())
	})

	order := merchant.NewOrder("INV-2", merchant.Card("held"))
	order.Capture = "manual"
	held := s.send(order.Pay("key-2").Waiting(60), http.StatusCreated).ID // it is not polled for a minute
	s.act(stack.Simulator.Expire, held)
	require.NoError(t, temporal.SignalWorkflow(t.Context(), s.workflowID(held), "", "recheck", "any text"))
	s.await(held, "expired")
	assert.True(t, slices.ContainsFunc(s.history(s.workflowID(held)), func(event *historypb.HistoryEvent) bool {
		return event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == "Recheck"
	}))
}
