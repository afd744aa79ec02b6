package test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// paidInDollars returns a succeeded payment of USD 100.
func (s *shop) paidInDollars(orderID string, metadata map[string]string) string {
	s.t.Helper()
	order := merchant.NewOrder(orderID, merchant.Card("saved-card"))
	order.Amount, order.Currency, order.Metadata = "100", "USD", metadata
	return s.await(s.accepted(order.Pay("key-"+orderID)), "succeeded").ID
}

// seenDispute opens a dispute at the gateway, and waits until the API lists it.
func (s *shop) seenDispute(paymentID string, amount int64) merchant.Dispute {
	s.t.Helper()
	_, err := stack.Simulator.DisputePart(simulator.Target{Reference: paymentID}, simulator.PartOptions{Amount: amount})
	require.NoError(s.t, err)
	var found []merchant.Dispute
	s.eventually("the dispute is listed", func() bool {
		found = s.list[merchant.Dispute]("/v1/disputes?payment_id=" + paymentID)
		return len(found) > 0
	})
	return found[0]
}

// seenDashboardRefund makes a refund at the gateway, and waits until the API lists it as succeeded.
func (s *shop) seenDashboardRefund(paymentID string, amount int64) merchant.Payment {
	s.t.Helper()
	_, err := stack.Simulator.RefundInDashboard(simulator.Target{Reference: paymentID}, simulator.PartOptions{Amount: amount})
	require.NoError(s.t, err)
	var found []merchant.Payment
	s.eventually("the refund is listed", func() bool {
		found = s.list[merchant.Payment]("/v1/refunds?status=succeeded&payment_id=" + paymentID)
		return len(found) > 0
	})
	return found[0]
}

// listedEntries gives the type and amount of each entry that a query lists.
func (s *shop) listedEntries(query string) (entries []string) {
	s.t.Helper()
	for _, entry := range s.list[merchant.LedgerEntry]("/v1/ledger_entries?" + query) {
		entries = append(entries, entry.Type+" "+entry.Amount)
	}
	return entries
}

// insertEntries books entries of IDR 1 to IDR count on the account itself. Two share each second, from the start of 2020.
func (s *shop) insertEntries(entryType string, count int) {
	s.t.Helper()
	s.sql(`INSERT INTO ledger_entries (id, tenant_id, account_id, type, amount, currency, object_id, gateway_id, occurred_at)
		SELECT 'ent_' || md5($2 || $3 || n), $1, $2, $3, -100 * n, 'IDR', '', n, '2020-01-01T00:00:00Z'::timestamptz + n / 2 * interval '1s'
		FROM generate_series(1, $4::bigint) n`, s.ID, s.AccountID, entryType, count)
}

func TestDisputesAndEntriesAreListedForTheirTenantAlone(t *testing.T) {
	s := stripeShop(t)
	won, open := s.paidInDollars("INV-1", nil), s.paidInDollars("INV-2", nil)
	refund := s.seenDashboardRefund(won, 10_50)
	assert.Equal(t, []string{"gateway", "INV-1", won}, []string{refund.Origin, refund.OrderID, refund.PaymentID})
	dispute := s.seenDispute(won, 30_00)
	assert.Equal(t, []string{"open", "30", "USD", "INV-1"}, []string{dispute.Status, dispute.Amount, dispute.Currency, dispute.OrderID})
	assert.NotZero(t, dispute.DueBy)
	assert.Equal(t, "30", s.payment(won).AmountDisputed)
	later := s.seenDispute(open, 0)
	s.act(stack.Simulator.WinDispute, won)
	s.eventually("the dispute is won", func() bool {
		return s.decode[merchant.Dispute](s.do(get("/v1/disputes/"+dispute.ID)), http.StatusOK).Status == "won"
	})

	assert.Equal(t, []merchant.Dispute{later}, s.list[merchant.Dispute]("/v1/disputes?status=open"))
	paged := s.list[merchant.Dispute]("/v1/disputes?limit=1")
	require.Len(t, paged, 2)
	assert.Equal(t, []string{later.ID, dispute.ID}, []string{paged[0].ID, paged[1].ID})
	assert.ElementsMatch(t, []string{"charge 100", "refund -10.50", "dispute -30", "dispute 30"}, s.listedEntries("payment_id="+won))
	assert.Subset(t, s.events(won), []string{"dispute.opened", "dispute.won"})
	assert.Len(t, s.list[merchant.Event]("/v1/events?type=dispute.opened"), 2)
	assert.Contains(t, s.timeline(won).String(), "dispute "+dispute.ID+" for USD 30 is won")
	assert.Contains(t, s.timeline(refund.ID)[0].Detail, "a refund of USD 10.50 was made at the gateway, outside Sekali")

	entry := s.list[merchant.LedgerEntry]("/v1/ledger_entries?type=refund")[0]
	assert.Equal(t, []string{refund.ID, won, s.AccountID}, []string{entry.ObjectID, entry.PaymentID, entry.GatewayAccount})
	other := newShop(t)
	assert.Empty(t, other.list[merchant.Dispute]("/v1/disputes?payment_id="+won))
	assert.Empty(t, other.listedEntries("payment_id="+won))
	assert.Empty(t, other.listedEntries("gateway_account="+s.AccountID))
	other.refused(get("/v1/disputes/"+dispute.ID), http.StatusNotFound, "not_found")
	other.refused(get("/v1/disputes?cursor="+dispute.ID), http.StatusBadRequest, "invalid_request")
	other.refused(get("/v1/ledger_entries?cursor="+entry.ID), http.StatusBadRequest, "invalid_request")
}

func TestEntriesOfSeveralAccountsArePagedInOrderAndFiltered(t *testing.T) {
	s := parallelShop(t)
	xendit := s.addAccount("xendit", 2)
	s.insertEntries("fee", 9)
	xendit.insertEntries("withdrawal", 4)

	all := s.list[merchant.LedgerEntry]("/v1/ledger_entries")
	require.Len(t, all, 13)
	assert.True(t, slices.IsSortedFunc(all, func(a, b merchant.LedgerEntry) int { return b.OccurredAt.Compare(a.OccurredAt) }))
	assert.Equal(t, all, s.list[merchant.LedgerEntry]("/v1/ledger_entries?limit=2"))
	assert.Len(t, s.listedEntries("type=fee"), 9)
	assert.Len(t, s.listedEntries("gateway_account="+xendit.AccountID), 4)
	for _, times := range []string{
		"occurred_after=2020-01-01T00:00:01Z&occurred_before=2020-01-01T07:00:02%2B07:00",
		"created_after=2020-01-01T00:00:01Z&created_before=2020-01-01T00:00:02Z",
	} {
		assert.ElementsMatch(t, []string{"fee -2", "fee -3", "withdrawal -2", "withdrawal -3"}, s.listedEntries(times))
	}
	for path, param := range map[string]string{
		"/v1/ledger_entries?type=sale":                 "type",
		"/v1/ledger_entries?account=1":                 "account",
		"/v1/ledger_entries?occurred_after=2020-01-01": "occurred_after",
		"/v1/disputes?status=succeeded":                "status",
		"/v1/disputes?cursor=1":                        "cursor",
		"/v1/ledger_entries?occurred_after=2020-01-01T00:00:00Z&created_after=2020-01-01T00:00:00Z": "created_after",
	} {
		assert.Equal(t, param, s.refused(get(path), http.StatusBadRequest, "invalid_request").Param, path)
	}
}
