package test

import (
	"bufio"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/backoffice/stats"
	"github.com/sekali/sekali/internal/engine/duplicatecount"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

var scale = flag.Int("scale", 0, "store this many payments, then time the lists, searches, checkouts, console pages and exports")

func TestReadsStayFastAtScale(t *testing.T) {
	if *scale == 0 {
		t.Skip("it takes minutes and gigabytes: pass -scale 1000000")
	}
	s, started := newShop(t), time.Now()
	s.loadPayments(*scale)
	s.loadBooksAndCheckouts()
	s.sql(`
		INSERT INTO daily_counts SELECT 'tenant-' || tenant, current_date - age, outcome, 100
		FROM generate_series(1, 100) tenant, generate_series(1, 365) age, unnest('{accepted,replayed,in_use,mismatched}'::text[]) outcome`)
	s.sql("ANALYZE daily_counts")
	t.Logf("loaded %d payments in %s", *scale, time.Since(started).Round(time.Second))
	t.Run("routes", func(t *testing.T) { timeRoutes(t, s) })
	t.Run("desk", timeDesk)
	t.Run("books", func(t *testing.T) { timeEntriesAndDisputes(t, s) })
	t.Run("console", func(t *testing.T) { timeConsole(t, s) })
	t.Run("unknown", func(t *testing.T) { timeUnknownReferences(t, s) })
	t.Run("checkouts", func(t *testing.T) { timeCheckouts(t, s) })
	t.Run("exports", func(t *testing.T) { timeExports(t, s) })
	t.Run("memory", func(t *testing.T) { measureExport(t, s) })
}

func timed(t *testing.T, name string, call func()) {
	t.Helper()
	timedWithin(t, name, 100*time.Millisecond, call)
}

// timedWithin fails a call whose median of five is over the limit.
func timedWithin(t *testing.T, name string, limit time.Duration, call func()) {
	t.Helper()
	times := make([]time.Duration, 5)
	for i := range times {
		started := time.Now()
		call()
		times[i] = time.Since(started).Round(100 * time.Microsecond)
	}
	slices.Sort(times)
	t.Logf("median %8s  worst %8s  %s", times[2], times[4], name)
	if times[2] > limit {
		t.Fail()
	}
}

// timeAgo returns a time that is some share of the way back to the first payment.
func timeAgo(share float64) string {
	return time.Now().Add(-time.Duration(share * float64(*scale) * 2.5 * float64(time.Second))).UTC().Format(time.RFC3339)
}

func timeRoutes(t *testing.T, s *shop) {
	middle := s.list[struct{ ID string }](fmt.Sprint("/v1/payments?order_id=LOAD-", *scale/2))[0].ID
	paths := []string{
		"/v1/payments/" + middle, "/v1/payments/" + middle + "/timeline", "/v1/refunds", "/v1/refunds?payment_id=" + middle, "/v1/payouts",
		"/v1/events", "/v1/events?payment_id=" + middle, "/v1/events?type=payment.failed", "/v1/events?type=payment.disputed",
		"/v1/idempotency/stats", "/v1/idempotency/stats?days=366",
	}
	for _, filter := range []string{
		"", "cursor=" + middle, "order_id=LOAD-7", "order_id=none", "status=succeeded", "status=failed", "status=uncertain",
		"needs_review=true", "needs_review=false", "needs_review=true&status=expired", "created_after=" + timeAgo(0.5), "created_before=" + timeAgo(0.9),
		"paid_after=" + timeAgo(0.5), "paid_after=" + timeAgo(-1), "paid_before=" + timeAgo(0.5), "paid_before=" + timeAgo(0.99),
		"paid_after=" + timeAgo(0.8) + "&paid_before=" + timeAgo(0.77), "status=expired&paid_after=" + timeAgo(0.9),
	} {
		paths = append(paths, "/v1/payments?"+filter)
	}
	for _, path := range paths {
		timed(t, path, func() { assert.Equal(t, http.StatusOK, s.do(get(path)).Status, path) })
	}
}

func timeDesk(t *testing.T) {
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	desk := review.Service{Store: db}
	var id string
	timed(t, "review queue", func() {
		page, err := desk.List(t.Context(), "", "", 100)
		require.NoError(t, err)
		require.NotEmpty(t, page.Data)
		id = page.Data[0].ID
	})
	for text, want := range map[string]int{id: 1, "#load 77": 1, "TXN77": 1, "BCA 9000 0000 77": 1, "nothing at all": 0} {
		timed(t, "search "+text, func() {
			found, err := desk.Search(t.Context(), "", text)
			require.NoError(t, err)
			require.Len(t, found.Operations, want)
		})
	}
	for _, status := range operation.Statuses() {
		timed(t, "every tenant's "+string(status), func() {
			_, err := desk.InStatus(t.Context(), "", status, operation.ID(id), 50)
			require.NoError(t, err)
		})
	}
	timed(t, "stats of 100 tenants", func() {
		_, err := stats.Reader{Store: db, Now: time.Now, Duplicates: duplicatecount.NewCounter(db)}.Read(t.Context(), "", stats.DefaultDays)
		require.NoError(t, err)
	})
	timed(t, "a page for reconcile", func() {
		page, err := db.ListPeriod(t.Context(), store.Period{Until: time.Now()}, store.Position{At: time.Now().Add(-time.Hour)}, 200)
		require.NoError(t, err)
		require.Len(t, page, 200)
	})
}

// measureExport compares the export's peak memory after a tenth of its rows and near its end.
func measureExport(t *testing.T, s *shop) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir(), "sekali"), "export", "--since", "9999d", "--tenant", s.ID)
	cmd.Env = append(os.Environ(), stack.Environ()...)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	started := time.Now()
	require.NoError(t, cmd.Start())
	var peaksKB []int
	rows := 0
	for lines := bufio.NewScanner(out); lines.Scan(); rows++ {
		if rows == *scale/10 || rows == *scale/100*95 {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			require.NoError(t, err)
			peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
			require.NoError(t, err)
			peaksKB = append(peaksKB, peak)
		}
	}
	require.NoError(t, cmd.Wait())
	require.Greater(t, rows, *scale)
	t.Logf("%d lines in %s; peak memory %d kB after a tenth, %d kB near the end", rows, time.Since(started).Round(time.Second), peaksKB[0], peaksKB[1])
	assert.Less(t, peaksKB[1], peaksKB[0]*3/2)
}
