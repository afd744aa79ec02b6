package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// checkOldBooks runs before any worker starts, so only the migration can have made the entries.
func (u *upgraded) checkOldBooks(t *testing.T) {
	var paid, wrong int
	require.NoError(t, connect(t, u.own).QueryRow(t.Context(), `
		SELECT count(*), count(*) FILTER (WHERE format_of(progress) > 1 OR NOT EXISTS (
			SELECT FROM ledger_entries e WHERE e.object_id = o.id AND e.type = o.kind AND e.occurred_at = o.paid_at))
		FROM operations o WHERE status = 'succeeded' AND kind IN ('charge', 'refund', 'payout')`).Scan(&paid, &wrong))
	assert.Greater(t, paid, 5)
	assert.Zero(t, wrong, "each needs an entry at its time of payment, and a row that the older binary can still write")
}

// checkBooks first reconciles, because the older binary did not store the amount of a dispute.
func (u *upgraded) checkBooks(t *testing.T) {
	mustRun(t, u.own, u.env, "reconcile", "--since", "2020-01-01", "--rate", "1000")
	db := connect(t, u.own)
	for _, scene := range u.Scenes {
		if name := scene.String(); name == "adyen: charge, disputed" || name == "midtrans: review, contradicted" {
			continue // The first needs Adyen's report. The second is booked on an operator's word, and its review is still open.
		}
		var want, booked int64
		for _, movement := range u.sim.Ledger(scene.filter()).Movements {
			change := movement.BalanceChange()
			amount, err := money.Parse(simulator.Movement{Amount: max(change, -change), Decimals: movement.Decimals}.Major(), money.Currency(movement.Currency))
			require.NoError(t, err)
			if change < 0 {
				amount = amount.Negated()
			}
			want += amount.Minor
		}
		require.NoError(t, db.QueryRow(t.Context(), "SELECT coalesce(sum(amount), 0) FROM ledger_entries WHERE tenant_id = $1", scene.Tenant.ID).Scan(&booked))
		assert.Equal(t, want, booked, scene)
	}
}

func TestPaymentThatAnOlderProcessRecordsAfterTheMigrationIsBooked(t *testing.T) {
	s := parallelShop(t)
	id := s.create(savedCard()).ID
	older := id[:len(id)-4] + "aaaa"
	s.sql(`
		INSERT INTO operations (id, tenant_id, idempotency_key, kind, live, order_id, amount, currency, details, created_at, status, progress, updated_at, paid_at)
		SELECT $2, tenant_id, 'older', kind, live, 'older', amount, currency, details, created_at, status,
			replace((progress::jsonb - 'format' - 'booked')::text, progress #>> '{main,id}', 'older')::json, updated_at, paid_at
		FROM operations WHERE id = $1`, id, older)
	s.sql(writeInFormat1, older)
	s.eventually("the sweep books it", func() bool { return s.kept(older) == s.kept(id) })
}

func TestBookingAnOldRowLateKeepsTheNewerStatusOfItsDispute(t *testing.T) {
	s := stripeShop(t)
	id := s.paidInDollars("INV-1", nil)
	s.seenDispute(id, 0)
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	old, err := db.Operation(t.Context(), s.ID, operation.ID(id))
	require.NoError(t, err)
	old.AdoptOldBooks()

	s.act(stack.Simulator.WinDispute, id)
	isWon := func() bool { return len(s.list[merchant.Dispute]("/v1/disputes?status=won")) == 1 }
	s.eventually("the dispute is won", isWon)
	require.NoError(t, db.Book(t.Context(), store.Unbooked{Operations: []*operation.Operation{old}}))
	assert.True(t, isWon())
	assert.ElementsMatch(t, []string{"dispute 100", "dispute -100", "charge 100"}, s.listedEntries("payment_id="+id))
}
