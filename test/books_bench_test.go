package test

import (
	"crypto/rand"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// BenchmarkBooksCost commits one paid payment with and without its entry, in turn, into a ledger of a million entries. It compares
// the difference with the processor time of a whole payment. Two runs of the whole service would differ by more than the entry costs.
func BenchmarkBooksCost(b *testing.B) {
	s := newShop(b)
	s.sql(`
		INSERT INTO ledger_entries (id, tenant_id, account_id, type, amount, currency, object_id, payment_id, gateway_id, occurred_at)
		SELECT 'ent_' || md5($1 || n), $1, 'gwa_old', 'charge', 1, 'IDR', '', 'pay_' || md5(n::text), '', now() - n * interval '1 s'
		FROM generate_series(1, 1000000) n`, s.ID)
	payAtOnce(b, s) // This warms the stack up.
	began := time.Now()
	payAtOnce(b, s)
	wholePayment := time.Since(began) * time.Duration(runtime.NumCPU()) / paymentsInARound

	db, err := store.Open(stack.DatabaseURL)
	require.NoError(b, err)
	defer db.Close()
	id := operation.ID(s.send(cardPayment("measured"), http.StatusCreated).ID)
	s.history(s.workflowID(string(id)))
	op, err := db.Operation(b.Context(), s.ID, id)
	require.NoError(b, err)
	commit := func(withEntry bool) time.Duration {
		began := time.Now()
		if op.Booked, op.Journal = nil, (operation.Journal{}); withEntry {
			op.UpdateBooks(began)
			entry := &op.Journal.Entries[0]
			entry.ID, entry.PaymentID, entry.OccurredAt = "ent_"+rand.Text(), "pay_"+rand.Text(), began
		}
		require.NoError(b, db.Save(b.Context(), []store.Write{{Op: op}}, nil))
		op.Version++
		return time.Since(began)
	}
	var extra time.Duration
	for b.Loop() {
		extra += commit(true) - commit(false)
	}
	extra /= time.Duration(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(extra.Seconds()*1000, "ms/entry")
	b.ReportMetric(wholePayment.Seconds()*1000, "ms/payment")
	b.ReportMetric(100*extra.Seconds()/wholePayment.Seconds(), "cost-%")
}
