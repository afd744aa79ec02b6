package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/store"
)

// command runs sekali and returns what it printed.
func (s *shop) command(args ...string) string {
	s.t.Helper()
	out, err := stack.Sekali(s.t.Context(), args...)
	require.NoError(s.t, err)
	return string(out)
}

func (s *shop) printed[T any](args ...string) (result T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.command(append(args, "--json")...)), &result))
	return result
}

func (s *shop) commandFails(message string, args ...string) {
	s.t.Helper()
	_, err := stack.Sekali(s.t.Context(), args...)
	require.ErrorContains(s.t, err, message)
}

func (s *shop) queue(args ...string) review.Page {
	s.t.Helper()
	return s.printed[review.Page](append([]string{"review", "list", "--tenant", s.ID}, args...)...)
}

func resolving(id, outcome string) []string {
	return []string{"review", "resolve", id, "--outcome", outcome, "--operator", "Sari", "--reason", "ticket 42"}
}

// abandon ages an operation whose sends all fail, until nothing more may be sent and it needs review.
func (s *shop) abandon(id, flagged string) {
	s.t.Helper()
	s.sql("UPDATE operations SET created_at = created_at - interval '25 hours', version = version + 1, due_at = now() WHERE id = $1", id)
	s.eventually(flagged+" needs review, with no request at the gateway", func() bool {
		var idle bool
		require.NoError(s.t, database.QueryRow(s.t.Context(), `
			SELECT review_reason <> '' AND NOT jsonb_path_exists(progress::jsonb, '$.attempts[*].sends[*] ? (!exists(@.outcome))')
			FROM operations WHERE id = $1`, id).Scan(&idle))
		return idle && s.payment(flagged).Review.Reason == "unresolved"
	})
}

func TestResolveEndsAPaymentThatTheGatewayCannotFind(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Times: simulator.Always})
	id := s.submit(savedCard())
	s.await(id, "uncertain")
	s.abandon(id, id)
	items := s.queue().Data
	require.Len(t, items, 1)
	assert.Equal(t, []string{id, s.ID, "uncertain", "unresolved"}, []string{items[0].ID, items[0].Tenant, items[0].Status, string(items[0].Reason)})
	assert.True(t, s.printed[review.Result]("review", "recheck", id).GatewayRead)

	s.commandFails("operator must not be empty", append(resolving(id, "failed"), "--operator", " ")...)
	s.commandFails("no control characters", append(resolving(id, "failed"), "--reason", "\x1b[2J")...)
	s.commandFails("outcome must be", resolving(id, "paid")...)
	s.commandFails("there is no payment", resolving("INV-1", "failed")...)
	s.commandFails("there is no tenant", "review", "list", "--tenant", "shop")

	s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	assert.Contains(t, s.command(resolving(id, "failed")...), "the gateway could not be read")
	assert.Equal(t, "resolved_by_operator", s.payment(id).Failure.Code)
	assert.Contains(t, s.timeline(id).String(), "Sari resolved it as failed: ticket 42 (the gateway could not be read)")
	assert.Empty(t, s.queue().Data)
	s.history(s.workflowID(id))
	assert.Zero(t, s.charges())
}

func TestResolveReadsFirstAndCannotOverruleTheGateway(t *testing.T) {
	s := parallelShop(t)
	id := s.create(qris()).ID
	s.act(stack.Simulator.Expire, id)
	s.await(id, "expired")
	s.pay(id, simulator.PayOptions{AfterExpiry: true, Silent: true})

	s.commandFails("is succeeded by the gateway's word", resolving(id, "expired")...)
	assert.Equal(t, "late_success", s.payment(id).Review.Reason)
	result := s.printed[review.Result](resolving(id, "Succeeded")...)
	assert.Equal(t, "succeeded", result.Status)
	assert.Empty(t, s.payment(id).Review.Reason)
}

func TestResolvingAPaymentEndsItsStuckCapture(t *testing.T) {
	t.Parallel()
	for _, outcome := range []string{"failed", "authorized"} {
		t.Run(outcome, func(t *testing.T) {
			s := parallelShop(t)
			order := savedCard()
			order.Capture = "manual"
			id := s.create(order).ID
			s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallCapture, Times: simulator.Always})
			s.send(merchant.Capture(id, "", "capture-1").Waiting(60), http.StatusAccepted)
			s.abandon(string(s.printed[review.Result]("review", "recheck", id).OpenAmendment.ID), id)
			items := s.queue().Data
			require.Len(t, items, 1, "the capture is not listed on its own")
			assert.Equal(t, id, items[0].ID)

			s.commandFails("is still authorized", resolving(id, "succeeded")...)
			s.commandFails("is still authorized", resolving(id, "canceled")...)
			assert.Equal(t, "authorized", s.printed[review.Result](resolving(id, outcome)...).Status)
			assert.Empty(t, s.queue().Data)
			stack.Simulator.ClearFaults(s.filter())
			assert.Equal(t, "succeeded", s.send(merchant.Capture(id, "", "capture-2").Waiting(60), http.StatusOK).Status)
			assert.Equal(t, 1, s.charges())
		})
	}
}

func TestRefundsPayoutsAndUnknownCallbacksShareTheQueue(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	paid := s.create(qris()).ID
	s.pay(paid, simulator.PayOptions{})
	s.await(paid, "succeeded")
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallRefund, Times: simulator.Always})
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallPayout, Times: simulator.Always})
	refund := s.send(merchant.Refund{PaymentID: paid}.Send("refund").Waiting(60), http.StatusAccepted).ID
	payout := s.send(merchant.NewPayout("PO-1").Send("payout").Waiting(60), http.StatusAccepted).ID
	s.abandon(refund, refund)
	s.abandon(payout, payout)
	midtrans := s.addAccount("midtrans", 1)
	lost := merchant.Payment{Attempts: []merchant.Attempt{{Reference: "pay_" + strings.Repeat("a", 26) + "-1", TransactionID: "t-7"}}}
	midtrans.callBack(lost, "201", "pending", midtrans.ServerKey, http.StatusOK)
	midtrans.callBack(lost, "200", "settlement", midtrans.ServerKey, http.StatusOK)

	first := s.queue("--limit", "2")
	require.Len(t, first.Data, 2)
	assert.Equal(t, []string{refund, payout}, []string{first.Data[0].ID, first.Data[1].ID})
	s.command(resolving(refund, "failed")...)
	s.command(resolving(payout, "succeeded")...)
	assert.Equal(t, []string{"failed", "succeeded"}, []string{s.payment(refund).Status, s.payment(payout).Status})

	rest := s.queue("--cursor", *first.NextCursor)
	require.Len(t, rest.Data, 1)
	callback := rest.Data[0]
	assert.Equal(t, []string{"callback", "settlement", lost.Attempts[0].Reference}, []string{callback.Object, callback.Status, callback.OrderID})
	s.sql("UPDATE callbacks SET label = $2 WHERE account_id = $1", midtrans.AccountID, "\x1b[2J\tpaid\u202e")
	assert.Contains(t, s.command("review", "list", "--tenant", s.ID), `"\x1b[2J\tpaid\u202e"`)
	s.commandFails("must be dismissed", resolving(callback.ID, "failed")...)
	s.command(resolving(callback.ID, "dismissed")...)
	midtrans.callBack(lost, "200", "settlement", midtrans.ServerKey, http.StatusOK)
	assert.Empty(t, s.queue().Data, "a repeat of a dismissed callback stays dismissed")
}

func TestSearchFindsAPaymentByWhateverThePayerQuotes(t *testing.T) {
	s := parallelShop(t)
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	order := transfer("bca")
	order.OrderID = "INV/'%/" + s.ID
	payment := s.create(order)
	s.pay(payment.ID, simulator.PayOptions{})
	s.await(payment.ID, "succeeded")

	found := func(text string) (ids []string) {
		result, err := review.Service{Store: db}.Search(t.Context(), "", text)
		require.NoError(t, err)
		for _, op := range result.Operations {
			ids = append(ids, string(op.ID))
		}
		return ids
	}
	number, attempt := payment.NextAction.AccountNumber, payment.Attempts[0]
	for _, text := range []string{
		payment.ID, " " + strings.ToUpper(payment.ID) + "\n", attempt.Reference, order.OrderID, attempt.TransactionID, number, number[:4] + " " + number[4:],
	} {
		assert.Contains(t, found(text), payment.ID, text)
	}
	for _, text := range []string{"", "%", "a\x00", "\xff", strings.Repeat("9", 10_000)} {
		assert.Empty(t, found(text))
	}
}

func TestUnknownReferencesArePagedOnceEachByTheirFirstCallback(t *testing.T) {
	s := parallelShop(t)
	// Reference 1 has a dismissed callback, reference 2 has two first callbacks, and references 2 and 3 have later ones.
	s.sql(`
		INSERT INTO callbacks (account_id, key, tenant_id, reference, transaction_id, label, needs_review, first_at, last_at)
		SELECT $1, label, $2, reference, '', label, label <> 'a', to_timestamp(at), to_timestamp(at) FROM (VALUES
			('1', 1, 'a'), ('2', 2, 'b'), ('2', 2, 'c'), ('3', 3, 'd'), ('2', 4, 'e'), ('1', 5, 'f'), ('4', 5, 'g'), ('3', 6, 'h')
		) callback (reference, at, label)`, s.AccountID, s.ID)
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()

	all, err := db.UnknownReferences(t.Context(), s.ID, store.Position{}, 10)
	require.NoError(t, err)
	var lines []string
	var after store.Position
	for _, unknown := range all {
		lines = append(lines, fmt.Sprintf("%s at %d: %d reports, last %s", unknown.Reference, unknown.At.Unix(), unknown.Reports, unknown.Label))
		assert.Equal(t, fmt.Sprintf("cbk_%.13x", sha256.Sum256([]byte(s.AccountID+unknown.Reference))), unknown.ID)
		page, err := db.UnknownReferences(t.Context(), s.ID, after, 1)
		require.NoError(t, err)
		assert.Equal(t, []store.UnknownReference{unknown}, page)
		after = unknown.Position
	}
	require.Len(t, lines, 4)
	assert.Equal(t, []string{"2 at 2: 3 reports, last e", "3 at 3: 2 reports, last h"}, lines[:2])
	assert.ElementsMatch(t, []string{"1 at 5: 1 reports, last f", "4 at 5: 1 reports, last g"}, lines[2:])
}
