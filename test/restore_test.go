package test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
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

// deleteWorkflow makes Temporal forget an operation's first workflow.
func (s *shop) deleteWorkflow(own *devstack.Stack, id string) {
	workflows, err := client.Dial(client.Options{HostPort: own.TemporalAddress, Namespace: own.Namespace})
	require.NoError(s.t, err)
	defer workflows.Close()
	s.eventually("its workflow is deleted", func() bool {
		_, err := workflows.WorkflowService().DeleteWorkflowExecution(s.t.Context(), &workflowservice.DeleteWorkflowExecutionRequest{
			Namespace: own.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: s.workflowID(id)},
		})
		return err == nil
	})
	s.eventually("Temporal has forgotten it", func() bool {
		_, err := workflows.DescribeWorkflow(s.t.Context(), s.workflowID(id), "")
		return err != nil
	})
}

// It follows the steps of docs/backup.md.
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

// Nobody runs a command after this restore.
func TestAfterARestoreNoRepeatIsSentBlind(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=1s"}})
	sim := own.Simulator
	workflows, err := client.Dial(client.Options{HostPort: own.TemporalAddress, Namespace: own.Namespace})
	require.NoError(t, err)
	defer workflows.Close()
	s := shopOnAt(t, own, "xendit")
	first := s.Tenant
	spare, err := own.AddAccount(t.Context(), first, "xendit", 1)
	require.NoError(t, err)
	throttle := func(account devstack.Tenant, call simulator.Call) {
		_, err := sim.AddFault(simulator.Fault{Kind: simulator.RateLimit, Merchant: account.ServerKey, Call: call, Times: simulator.Always})
		require.NoError(t, err)
	}
	card := func(name, token string) merchant.Request {
		order := merchant.NewOrder(name, merchant.Card(token))
		order.Gateway = first.AccountID
		return order.Pay(name)
	}
	paid := s.await(s.accepted(card("paid", "saved-card")), "succeeded").ID
	throttle(first, simulator.CallCharge)
	overdue, waiting := s.accepted(card("overdue", "saved-card")), s.accepted(card("waiting", "saved-card"))
	unreported, forgotten := s.accepted(card("unreported", "saved-card")), s.accepted(card("forgotten", "saved-card"))
	require.NoError(t, own.API.Stop())
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, own.BackUp(t.Context(), backup))
	backedUp := time.Now()

	// The period that will be lost.
	sim.ClearFaults(simulator.Filter{})
	throttle(first, simulator.CallPayout)
	require.NoError(t, own.API.Start(t.Context()))
	lost := map[string]merchant.Request{
		"a payout that failed over": merchant.NewPayout("WD-1").Send("payout"),
		"a refund":                  merchant.Refund{PaymentID: paid, Amount: "40000"}.Send("refund"),
		"a card with no protection": card("card", "saved-card"),
	}
	ids := []string{overdue, waiting, unreported, forgotten}
	for _, request := range lost {
		ids = append(ids, s.accepted(request))
	}
	for _, id := range ids {
		s.await(id, "succeeded")
	}
	refused := s.await(s.accepted(card("refused", "invalid")), "failed").ID
	open := s.await(s.accepted(merchant.NewOrder("open", merchant.VirtualAccount("bni")).Pay("open")), "pending")
	// Its order is then paid twice, and the later key is repeated first.
	late := merchant.NewOrder("twice", merchant.VirtualAccount("bni")).Pay("late")
	lateID := s.await(s.accepted(late), "pending").ID
	s.await(s.idOf(s.until(merchant.Cancel(lateID, "cancel"), true)), "canceled")
	twice := s.await(s.accepted(card("twice", "saved-card")), "succeeded").ID
	orphanID := s.await(s.accepted(merchant.Refund{PaymentID: twice}.Send("orphan")), "succeeded").ID
	_, err = sim.Pay(simulator.Target{Reference: lateID}, simulator.PayOptions{AfterExpiry: true})
	require.NoError(t, err)
	s.await(lateID, "succeeded")
	for _, id := range append(ids, refused, twice, orphanID) {
		require.NoError(t, workflows.GetWorkflow(t.Context(), s.workflowID(id), "").Get(t.Context(), nil))
	}
	// Temporal knows nothing of an activity that never reported.
	for _, id := range []string{unreported, forgotten} {
		s.deleteWorkflow(own, id)
	}
	require.NoError(t, own.API.Stop())
	sim.ClearFaults(simulator.Filter{})
	sim.DropKeys("")
	ledger := sim.Ledger(simulator.Filter{}).Movements
	require.Equal(t, 1, len(sim.Ledger(simulator.Filter{Merchant: spare.ServerKey}).Movements))

	require.NoError(t, own.Restore(t.Context(), backup))
	_, err = connect(t, own).Exec(t.Context(), "UPDATE operations SET created_at = created_at - interval '1 hour', version = version + 1 WHERE id = $1", overdue)
	require.NoError(t, err)
	sent := len(sim.Requests(simulator.Filter{}))
	s.eventually("the restore has taken some seconds", func() bool { return time.Since(backedUp) > 10*time.Second })
	// A read that fails must not let a restored row be sent.
	_, err = sim.AddFault(simulator.Fault{Kind: simulator.StatusError, Reference: unreported, Times: 3})
	require.NoError(t, err)
	// With no worker, each cancel comes before any workflow has looked at the row.
	alone, err := own.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	for _, id := range []string{forgotten, waiting, s.via(alone).accepted(lost["a card with no protection"].Waiting(0))} {
		assert.Contains(t, s.via(alone).refused(merchant.Cancel(id, "cancel-"+id), http.StatusConflict, "invalid_state").Detail, "may be paid already")
	}
	assert.Contains(t, mustRun(t, own, nil, "review", "recheck", overdue), "is succeeded", "an operator's read searches too")
	require.NoError(t, own.API.Start(t.Context()))
	for _, request := range lost {
		s.accepted(request)
	}
	s.accepted(card("refused", "invalid"))
	s.accepted(merchant.NewOrder("open", merchant.VirtualAccount("bni")).Pay("open"))
	for _, id := range ids {
		assert.Empty(t, s.await(id, "succeeded").Review.Reason, "%s was never called failed", id)
	}
	assert.Equal(t, open.NextAction, s.await(open.ID, "pending").NextAction, "its workflow was still running")
	s.await(refused, "failed")
	orphan := s.refused(merchant.Refund{PaymentID: twice}.Send("orphan"), http.StatusConflict, "invalid_state")
	assert.Contains(t, orphan.Detail, "before the database was restored")
	s.await(s.accepted(card("twice", "saved-card")), "succeeded")
	assert.Equal(t, "duplicate_payment", s.await(s.accepted(late), "succeeded").Review.Reason)
	s.refused(merchant.Cancel(lateID, "cancel"), http.StatusConflict, "already_paid")
	assert.Equal(t, ledger, sim.Ledger(simulator.Filter{}).Movements)
	for _, request := range sim.Requests(simulator.Filter{})[sent:] {
		assert.Equal(t, simulator.CallStatus, request.Call, "nothing was sent again")
	}
}

// No gateway knows of these cancels, and no workflow hears of the last two.
// As after a disk snapshot, the database cannot tell that it was restored.
func TestAPaymentWhoseCancelARestoreLostIsNeverCharged(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=1s"}})
	sim := own.Simulator
	paypal, adyen, midtrans := shopOnAt(t, own, "paypal"), shopOnAt(t, own, "adyen"), shopOnAt(t, own, "midtrans")
	withPayer := map[*shop]string{paypal: paypal.redirected(paypalWallet, 0).ID, adyen: adyen.create(adyenCard("3ds")).ID}
	_, err := sim.AddFault(simulator.Fault{Kind: simulator.RateLimit, Merchant: midtrans.ServerKey, Call: simulator.CallCharge, Times: simulator.Always})
	require.NoError(t, err)
	unsent := midtrans.accepted(cardPayment("unsent"))
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, own.API.Stop())
	require.NoError(t, own.BackUp(t.Context(), backup))

	require.NoError(t, own.API.Start(t.Context()))
	for s, id := range withPayer {
		s.accepted(merchant.Cancel(id, "cancel"))
		s.await(id, "canceled")
	}
	require.NoError(t, own.API.Stop())
	alone, err := own.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	neverStarted := midtrans.via(alone).accepted(cardPayment("never-started").Waiting(0))
	midtrans.deleteWorkflow(own, neverStarted)
	for _, id := range []string{unsent, neverStarted} {
		assert.Equal(t, "canceled", midtrans.via(alone).send(merchant.Cancel(id, "cancel-"+id), http.StatusOK).Status)
	}
	require.NoError(t, alone.Stop())

	require.NoError(t, own.Restore(t.Context(), backup))
	_, err = connect(t, own).Exec(t.Context(), "UPDATE last_restore SET identity = database_identity()")
	require.NoError(t, err)
	sim.ClearFaults(simulator.Filter{})
	require.NoError(t, own.API.Start(t.Context()))
	for s, id := range withPayer {
		require.Equal(t, "pending", s.payment(id).Status, "the cancel is lost")
		_, err = sim.Pay(simulator.Target{Reference: id}, simulator.PayOptions{})
		require.NoError(t, err)
		s.await(id, "canceled")
	}
	midtrans.await(unsent, "canceled")
	midtrans.send(merchant.Cancel(unsent, "cancel-"+unsent), http.StatusOK)
	midtrans.await(midtrans.accepted(cardPayment("never-started")), "canceled")
	assert.Zero(t, sim.Ledger(simulator.Filter{}).Charges)
}

func TestWithSendingOffEveryKindOfOperationIsRefused(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{})
	s := shopOnAt(t, own, "xendit")
	hold := func(name string) string {
		order := merchant.NewOrder(name, merchant.Card("saved-card"))
		order.Capture = "manual"
		return s.await(s.accepted(order.Pay(name)), "authorized").ID
	}
	requests := []merchant.Request{
		cardPayment("new"), merchant.Capture(hold("first"), "100000", "capture"), merchant.Cancel(hold("second"), "cancel"),
		merchant.Refund{PaymentID: s.await(s.accepted(cardPayment("paid")), "succeeded").ID}.Send("refund"), merchant.NewPayout("WD-1").Send("payout"),
	}
	mustRun(t, own, nil, "sending", "off")
	for _, request := range requests {
		s.refused(request, http.StatusServiceUnavailable, "unavailable")
	}
	mustRun(t, own, nil, "sending", "on")
	for _, request := range requests {
		assert.Less(t, s.until(request, true).Status, http.StatusAccepted, "the refusal did not use up the key")
	}
}

func TestARestoredPaymentWhoseCodeWasShownIsNotCanceledUnread(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=1s"}})
	s, sim := shopOn(t, own), own.Simulator
	for _, kind := range []simulator.FaultKind{simulator.ResetAfter, simulator.StatusError} {
		_, err := sim.AddFault(simulator.Fault{Kind: kind, Times: simulator.Always})
		require.NoError(t, err)
	}
	id := s.await(s.accepted(transfer("bca").Pay("key")), "uncertain").ID
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, own.API.Stop())
	require.NoError(t, own.BackUp(t.Context(), backup))

	sim.ClearFaults(simulator.Filter{})
	require.NoError(t, own.API.Start(t.Context()))
	s.await(id, "pending")
	require.NoError(t, own.API.Stop())
	_, err := sim.Pay(simulator.Target{Reference: id}, simulator.PayOptions{})
	require.NoError(t, err)

	require.NoError(t, own.Restore(t.Context(), backup))
	alone, err := own.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	assert.Contains(t, s.via(alone).refused(merchant.Cancel(id, "cancel"), http.StatusConflict, "invalid_state").Detail, "may be paid already")
	require.NoError(t, own.API.Start(t.Context()))
	assert.Empty(t, s.await(id, "succeeded").Review.Reason)
}

func TestWithTemporalDownAnOperatorStillSearchesForARestoredPayment(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=1s"}})
	s, sim := shopOn(t, own), own.Simulator
	_, err := sim.AddFault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	require.NoError(t, err)
	id := s.accepted(cardPayment("paid"))
	s.eventually("a send has been refused", func() bool { return len(sim.Requests(simulator.Filter{})) > 0 })
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, own.API.Stop())
	require.NoError(t, own.BackUp(t.Context(), backup))

	sim.ClearFaults(simulator.Filter{})
	require.NoError(t, own.API.Start(t.Context()))
	s.await(id, "succeeded")
	require.NoError(t, own.API.Stop())

	require.NoError(t, own.Restore(t.Context(), backup))
	require.NoError(t, own.Temporal.Kill())
	assert.Contains(t, mustRun(t, own, nil, "review", "recheck", id), "is succeeded")
}

// The restore here is so quick that Temporal's clock cannot tell the two acceptances apart.
func TestAKeyThatIsRepeatedSecondsAfterItWasLostIsStillRecognised(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{})
	require.NoError(t, own.API.Stop())
	alone, err := own.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	workflows, err := client.Dial(client.Options{HostPort: own.TemporalAddress, Namespace: own.Namespace})
	require.NoError(t, err)
	defer workflows.Close()
	s := shopOn(t, own).via(alone)
	id := s.accepted(cardPayment("lost").Waiting(0))
	s.eventually("its workflow has started", func() bool {
		_, err := workflows.DescribeWorkflow(t.Context(), s.workflowID(id), "")
		return err == nil
	})
	_, err = connect(t, own).Exec(t.Context(), "TRUNCATE operations, idempotency_keys CASCADE")
	require.NoError(t, err)

	require.Equal(t, id, s.accepted(cardPayment("lost").Waiting(0)))
	assert.Contains(t, s.refused(merchant.Cancel(id, "cancel"), http.StatusConflict, "invalid_state").Detail, "may be paid already")
	require.NoError(t, own.API.Start(t.Context()))
	s.await(id, "succeeded") // The cancel was refused, so Temporal must not remember it as canceled.
}

// Adyen's callback about a refund may name only the payment, as it does for a refund that is made at Adyen.
func TestARefundThatARestoreLostIsNotTakenForAnOutsideRefund(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=1s"}})
	s, sim := shopOnAt(t, own, "adyen"), own.Simulator
	paid := s.await(s.accepted(cardAt("adyen").Pay("paid")), "succeeded").ID
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, own.BackUp(t.Context(), backup))
	// The simulator puts the refund's own reference on only the first of these two callbacks.
	halves := []merchant.Request{merchant.Refund{PaymentID: paid, Amount: "75000"}.Send("a"), merchant.Refund{PaymentID: paid, Amount: "75000"}.Send("b")}
	for _, request := range halves {
		s.await(s.accepted(request), "succeeded")
	}
	moved := sim.Ledger(simulator.Filter{}).Movements
	require.NoError(t, own.API.Stop())
	require.NoError(t, own.Restore(t.Context(), backup))
	require.NoError(t, own.API.Start(t.Context()))
	repeatCallbacks := func() {
		for _, delivery := range sim.Deliveries(simulator.Filter{Reference: paid}) {
			_, err := sim.ResendCallback(simulator.Target{TransactionID: delivery.TransactionID}, delivery.Version)
			require.NoError(t, err)
		}
	}

	repeatCallbacks()
	assert.Equal(t, "unknown_reference", s.payment(paid).Review.Reason)
	s.refused(merchant.Refund{PaymentID: paid, Amount: "75001"}.Send("new key"), http.StatusConflict, "refund_exceeds_captured")
	var lost []string
	for _, half := range halves {
		// Sekali gives Temporal half a second to remember a key, and otherwise lets the refusal stand.
		var response merchant.Response
		s.eventually("the key is accepted again", func() bool {
			response = s.do(half.Waiting(0))
			return response.Status == http.StatusCreated || response.Status == http.StatusAccepted
		})
		lost = append(lost, s.decode[merchant.Payment](response, response.Status).ID)
	}
	repeatCallbacks()
	s.await(lost[0], "succeeded")
	// If Temporal remembers the other refund as pending, a resend finds it. If Temporal remembers its success, Adyen's report does.
	s.eventually("the search is over", func() bool {
		refund := s.payment(lost[1])
		return refund.Status == "succeeded" || refund.Review.Reason != ""
	})
	report, err := sim.Report(s.ServerKey)
	require.NoError(t, err)
	mustRun(t, own, nil, "settlement", "import", "--gateway-account", s.AccountID, s.file(string(report)))
	assert.Equal(t, "succeeded", s.payment(lost[1]).Status)
	assert.Len(t, s.list[merchant.Payment]("/v1/refunds?payment_id="+paid), 2)
	assert.ElementsMatch(t, []string{"charge 150000", "refund -75000", "refund -75000"}, s.listedEntries("payment_id="+paid))
	assert.Equal(t, moved, sim.Ledger(simulator.Filter{}).Movements)
}
