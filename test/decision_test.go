package test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
)

// paidLate returns a payment that was paid after it had expired.
func (s *shop) paidLate() string {
	id := s.create(qris()).ID
	s.act(stack.Simulator.Expire, id)
	s.await(id, "expired")
	s.pay(id, simulator.PayOptions{AfterExpiry: true})
	return s.awaitReview(id, "late_success").ID
}

func TestChargebackThatOnlyResolvesOwnReadFindsStaysInTheQueue(t *testing.T) {
	s := parallelShop(t)
	id := s.paidLate()
	s.mute()
	s.act(stack.Simulator.Dispute, id)

	s.commandFails("may not have seen: disputed", resolving(id, "succeeded")...)
	assert.Equal(t, []operation.Reason{operation.Disputed, operation.LateSuccess}, s.queue().Data[0].Reasons)
	s.refused(merchant.Refund{PaymentID: id}.Send("refund"), http.StatusConflict, "invalid_state")

	s.command(resolving(id, "succeeded")...)
	assert.Empty(t, s.queue().Data)
	var closed string
	require.NoError(t, database.QueryRow(t.Context(),
		"SELECT string_agg(concat_ws(' ', reason, operator, outcome, why), '; ' ORDER BY number) FROM reviews WHERE operation_id = $1", id).Scan(&closed))
	assert.Equal(t, "late_success Sari succeeded ticket 42; disputed Sari succeeded ticket 42", closed)
}

func TestOfTwoOperatorsAtOnceOneDecidesAndTheOtherIsToldWho(t *testing.T) {
	s := parallelShop(t)
	id := s.paidLate()
	operators, results := []string{"Sari", "Budi"}, make([]error, 2)
	var both sync.WaitGroup
	for i, name := range operators {
		both.Go(func() {
			_, results[i] = stack.Sekali(t.Context(), append(resolving(id, "succeeded"), "--operator", name)...)
		})
	}
	both.Wait()
	winner := slices.Index(results, nil)
	require.GreaterOrEqual(t, winner, 0, "%v", results)
	assert.ErrorContains(t, results[1-winner], operators[winner]+" already resolved "+id+" as succeeded")
}

func TestUnsentPayoutStopsWhenTheOneThatItReplacedSucceedsLate(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	s.fault(simulator.Fault{Kind: simulator.ErrorAfter, Call: simulator.CallPayout})
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallPayout, Times: simulator.Always})
	blind := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	s.mute()
	first := s.await(s.accepted(merchant.NewPayout("WD-1").Send("first")), "uncertain").ID
	s.command(resolving(first, "failed")...)
	replacement := s.accepted(merchant.NewPayout("WD-1").Send("second"))

	require.NoError(t, stack.Simulator.RemoveFault(blind))
	s.eventually("the first payout is found", func() bool { return s.printed[review.Result]("review", "recheck", first).Status == "succeeded" })
	stack.Simulator.ClearFaults(s.filter())
	assert.Equal(t, "order_conflict", s.await(replacement, "failed").Failure.Code)
	assert.Equal(t, 1, s.moved(simulator.MovementPayout))
}

func TestUnsentRefundStopsWhenItsPaymentIsDisputed(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "midtrans")
	id := s.paid("midtrans")
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallRefund, Times: simulator.Always})
	refund := s.accepted(merchant.Refund{PaymentID: id}.Send("refund"))
	s.act(stack.Simulator.Dispute, id)
	assert.Equal(t, "payment_in_review", s.await(refund, "failed").Failure.Code)
	assert.Zero(t, s.moved(simulator.MovementRefund))
}

func TestNothingClaimsThatAdyenWasRead(t *testing.T) {
	s := adyenShop(t)
	paid := s.paid("adyen")
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallRefund, Times: simulator.Always})
	id := s.await(s.accepted(merchant.Refund{PaymentID: paid}.Send("refund")), "uncertain").ID
	s.abandon(id, id)
	const silence = "Adyen cannot be asked, and has sent nothing"
	for _, args := range [][]string{{"review", "recheck", id}, resolving(id, "failed")} {
		result := s.printed[review.Result](args...)
		assert.False(t, result.GatewayRead)
		assert.Contains(t, result.Message, silence)
	}
	assert.Contains(t, s.timeline(id).String(), silence)
	assert.NotContains(t, s.timeline(id).String(), "not found")
}

func TestSeveralStuckPaymentsAreDecidedTogether(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Times: simulator.Always})
	args := resolving("pay_"+strings.Repeat("a", 26), "failed")
	for _, name := range []string{"a", "b"} {
		id := s.await(s.accepted(cardPayment(name)), "uncertain").ID
		s.abandon(id, id)
		args = append(args, id)
	}
	s.commandFails("there is no payment", args...)
	assert.Len(t, s.list[merchant.Payment]("/v1/payments?status=failed"), 2, "one wrong ID stops none of the others")
}

// awaitFilter waits until Temporal UI's filter lists just these operations of the shop.
func (s *shop) awaitFilter(ids ...string) {
	s.t.Helper()
	request := &workflowservice.ListWorkflowExecutionsRequest{Namespace: stack.Namespace, Query: fmt.Sprintf("NeedsReview=true AND Tenant=%q", s.ID)}
	s.eventually(fmt.Sprint("the filter lists ", ids), func() bool {
		response, err := temporal.ListWorkflow(s.t.Context(), request)
		require.NoError(s.t, err)
		var listed []string
		for _, info := range response.GetExecutions() {
			listed = append(listed, strings.Split(info.GetExecution().GetWorkflowId(), "/")[1])
		}
		return slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(ids)))
	})
}

func TestTemporalsFilterEqualsTheQueue(t *testing.T) {
	s := parallelShop(t)
	late := s.paidLate()
	order := merchant.NewOrder("INV-2", merchant.Card("saved-card"))
	order.Capture = "manual"
	held := s.send(order.Pay("held"), http.StatusCreated).ID
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallCapture, Times: simulator.Always})
	s.send(merchant.Capture(held, "", "capture").Waiting(60), http.StatusAccepted)
	s.abandon(string(s.printed[review.Result]("review", "recheck", held).OpenAmendment.ID), held)
	require.Len(t, s.queue().Data, 2)
	s.awaitFilter(late, held)

	s.command(resolving(late, "succeeded")...)
	s.awaitFilter(held)
	s.act(stack.Simulator.Dispute, late)
	s.awaitFilter(late, held)
	s.command(resolving(late, "succeeded")...)
	s.command(resolving(held, "failed")...)
	s.awaitFilter()
}

func TestRefusedChangeOfStatusHaltsOnlyThatOperation(t *testing.T) {
	s := parallelShop(t)
	id := s.create(qris()).ID
	// No code asks for an illegal change, so the guard's refusal is staged for this one row.
	trigger := "refuse_" + id
	s.sql(`CREATE FUNCTION ` + trigger + `() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF NOT EXISTS (SELECT FROM notes WHERE operation_id = OLD.id AND kind = 'mended') THEN NEW.status = 'processing'; END IF;
		RETURN NEW; END $$`)
	s.sql("CREATE TRIGGER a_" + trigger + " BEFORE UPDATE ON operations FOR EACH ROW WHEN (OLD.id = '" + id + "' AND NEW.status <> OLD.status) EXECUTE FUNCTION " + trigger + "()")
	s.pay(id, simulator.PayOptions{})
	assert.Equal(t, "pending", s.awaitReview(id, "halted").Status)
	assert.Contains(t, s.timeline(id).String(), "cannot go from pending to processing")
	assert.Contains(t, s.logs(), "an operation is halted")
	s.awaitFilter(id)
	s.await(s.accepted(cardPayment("other")), "succeeded")

	s.sql("INSERT INTO notes VALUES ($1, 0, 'mended', '', 1, now(), now())", id)
	s.command(resolving(id, "succeeded")...)
	assert.Empty(t, s.await(id, "succeeded").Review.Reason)
}

func TestUndecodableRowHaltsAndResumesOnceMended(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Times: simulator.Always})
	id := s.submit(savedCard())
	s.sql(`UPDATE operations SET version = version + 1, details = '{"method": 7}' WHERE id = $1`, id)
	s.awaitFilter(id)
	assert.Equal(t, operation.Halted, s.queue().Data[0].Reason)

	stack.Simulator.ClearFaults(s.filter())
	s.sql(`UPDATE operations SET version = version + 1, details = '{"method": {"type": "card"}}' WHERE id = $1`, id)
	s.command(resolving(id, s.payment(id).Status)...)
	s.await(id, "succeeded")
	assert.Equal(t, 1, s.charges())
}
