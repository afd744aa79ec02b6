package test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/settlement"
)

var (
	reportRows = flag.Int("report-rows", 0, "store this many payments, then time the import of a report that has them all")
	reportXLSX = flag.Bool("report-xlsx", false, "save that report as XLSX")
)

func TestLargeReportImportsQuicklyInConstantMemory(t *testing.T) {
	if *reportRows == 0 {
		t.Skip("it takes minutes and gigabytes: pass -report-rows 1000000")
	}
	s, started := settlingShop{shopAt(t, "midtrans"), "midtrans"}, time.Now()
	s.copyPaidPayment(s.sell("model"), *reportRows)
	path := s.writeLargeReport(*reportRows)
	if *reportXLSX {
		path = saveAsXLSX(t, path)
		// A child's peak memory starts at its parent's, so forget what the workbook has needed.
		debug.FreeOSMemory()
		require.NoError(t, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o600))
	}
	t.Logf("stored %d payments in %s", *reportRows, time.Since(started).Round(time.Second))

	for _, want := range []struct {
		name   string
		booked int
	}{{"first import", *reportRows}, {"repeat", 0}} {
		cmd := exec.CommandContext(t.Context(), filepath.Join(binDir(), "sekali"), "settlement", "import", "--json", "--gateway-account", s.AccountID, path)
		cmd.Env, cmd.Stderr, started = append(os.Environ(), stack.Environ()...), os.Stderr, time.Now()
		postgresCPU := stack.Postgres.CPU()
		out, err := cmd.Output()
		require.NoError(t, err)
		took, peakMB := time.Since(started), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10
		load, err := os.ReadFile("/proc/loadavg")
		require.NoError(t, err)
		ownCPU := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		t.Logf("%s: %.1f s, peak memory %d MB, CPU %.1f s in sekali and %.1f s in PostgreSQL, load averages %.16s",
			want.name, took.Seconds(), peakMB, ownCPU.Seconds(), (stack.Postgres.CPU() - postgresCPU).Seconds(), load)

		var report settlement.Report
		require.NoError(t, json.Unmarshal(out, &report))
		assert.Equal(t, []int{*reportRows, *reportRows / 50, want.booked}, []int{report.Matched, report.OtherSystems, report.Booked})
		assert.False(t, report.Partial)
		assert.True(t, peakMB < 200 || *reportXLSX, "a CSV file needs constant memory")
	}
}

// copyPaidPayment stores n copies of a payment, each with its ledger entry, 2.5 s apart up to now.
func (s settlingShop) copyPaidPayment(model string, n int) {
	s.sql(`
		WITH model AS MATERIALIZED (SELECT *, progress->'main'->>'id' AS txn FROM operations WHERE id = $1),
		copies AS MATERIALIZED (
			SELECT i, 'pay_' || translate(left(md5($1 || i), 26), '0189', 'wxyz') AS new_id, md5(i::text)::uuid::text AS new_txn,
				now() - ($3 - i) * interval '2.5 s' AS at
			FROM generate_series(1, $3::int) i),
		entries AS (
			INSERT INTO ledger_entries (id, tenant_id, account_id, type, amount, currency, object_id, payment_id, gateway_id, occurred_at)
			SELECT 'ent_' || translate(left(md5(new_id), 26), '0189', 'wxyz'), tenant_id, $2, 'charge', amount, currency, new_id, new_id, new_txn, at
			FROM copies, model)
		INSERT INTO operations (id, tenant_id, idempotency_key, kind, live, order_id, amount, currency, details, created_at,
			status, progress, updated_at, paid_at, search_terms)
		SELECT new_id, tenant_id, new_id, kind, live, 'LOAD-' || i, amount, currency, details, at,
			status, replace(progress::text, txn, new_txn)::json, at, at, ARRAY[new_txn]
		FROM copies, model`, model, s.AccountID, n)
	s.sql("VACUUM ANALYZE operations, ledger_entries")
	s.sql("CHECKPOINT")
}

// writeLargeReport gives each of the first n payments a row with a fee, and adds a row of another system to every 50.
func (s settlingShop) writeLargeReport(n int) string {
	file, err := os.Create(filepath.Join(s.t.TempDir(), "report.csv"))
	require.NoError(s.t, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "Date & Time,Order ID,Transaction ID,Transaction Type,Status,Amount,Fee")
	rows, _ := database.Query(s.t.Context(), // ForEachRow reports the error
		"SELECT occurred_at, object_id, gateway_id FROM ledger_entries WHERE tenant_id = $1 ORDER BY occurred_at LIMIT $2", s.ID, n)
	var at time.Time
	var id, transaction string
	written := 0
	_, err = pgx.ForEachRow(rows, []any{&at, &id, &transaction}, func() error {
		const row = "%s,%s-1,%s,Payment,settlement,150000,-4440\n"
		fmt.Fprintf(out, row, at.Format(time.RFC3339), id, transaction)
		if written++; written%50 == 0 {
			fmt.Fprintf(out, row, at.Format(time.RFC3339), "TILL", fmt.Sprint("till-", written))
		}
		return nil
	})
	require.NoError(s.t, err)
	require.NoError(s.t, out.Flush())
	return file.Name()
}
