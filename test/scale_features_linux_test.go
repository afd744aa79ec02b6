package test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

// These functions are parts of TestReadsStayFastAtScale. Each calls a feature as its users do.

// timeGet times a route of the API, which must have something to show.
func timeGet(t *testing.T, s *shop, path string) {
	t.Helper()
	timed(t, path, func() {
		response := s.do(get(path))
		require.Equal(t, http.StatusOK, response.Status, path)
		require.Contains(t, string(response.Body), `"id"`, path)
	})
}

// first returns the ID of a list's first item, without reading the later pages.
func (s *shop) first(path string) string {
	s.t.Helper()
	page := s.decode[struct{ Data []struct{ ID string } }](s.do(get(path)), http.StatusOK)
	require.NotEmpty(s.t, page.Data, path)
	return page.Data[0].ID
}

func timeCheckouts(t *testing.T, s *shop) {
	var links []link
	timed(t, "create a checkout", func() {
		name := fmt.Sprint("LINK-", len(links))
		links = append(links, s.newLink(merchant.NewCheckout(name), name))
	})
	timeGet(t, s, "/v1/checkouts/"+links[0].ID)
	timed(t, "the payer's page, with the methods", func() { links[0].shows("choosing") })
	chosen := 0
	timed(t, "choose QRIS, until the page shows the code", func() {
		links[chosen].choose(0, "qris")
		chosen++
	})
	timed(t, "the payer's page, with a QR code", func() { links[0].shows("paying") })
}

func timeEntriesAndDisputes(t *testing.T, s *shop) {
	const entries = "/v1/ledger_entries?limit=100&"
	middle, payment := s.first(entries+"occurred_before="+timeAgo(0.5)), s.first("/v1/payments?order_id=LOAD-200")
	for _, filter := range []string{
		"", "cursor=" + middle, "type=charge", "type=fee", "type=dispute", "type=withdrawal", "type=dispute&cursor=" + middle,
		"gateway_account=" + s.AccountID, "payment_id=" + payment, "payment_id=" + payment + "&type=fee",
		"occurred_after=" + timeAgo(0.5), "occurred_before=" + timeAgo(0.9), "type=charge&occurred_before=" + timeAgo(0.5),
	} {
		timeGet(t, s, entries+filter)
	}
	const disputes = "/v1/disputes?limit=100&"
	newest := s.first(disputes)
	timeGet(t, s, "/v1/disputes/"+newest)
	for _, filter := range []string{"", "cursor=" + newest, "status=open", "status=lost", "payment_id=" + payment} {
		timeGet(t, s, disputes+filter)
	}
	timedWithin(t, "sekali dispute list", time.Second, func() { assert.Contains(t, s.command("dispute", "list"), "dsp_") })
}

func timeConsole(t *testing.T, s *shop) {
	payment := s.first("/v1/payments?order_id=LOAD-200")
	for path, want := range map[string]string{
		"/?q=LOAD-200": payment, "/?q=" + url.QueryEscape("BCA 9000 0002 00"): payment, "/operations/" + payment: "dsp_",
		"/review": "LOAD-1000", "/operations?status=succeeded": "LOAD-", "/books?from=2020-01-01&to=2020-12-31&tenant=" + s.ID: "No money moved",
	} {
		timed(t, "console "+path, func() { assert.Contains(t, s.console(path, nil, http.StatusOK), want) })
	}
	var fees int64
	require.NoError(t, database.QueryRow(t.Context(), "SELECT sum(amount) FROM ledger_entries WHERE type = 'fee' AND tenant_id = $1", s.ID).Scan(&fees))
	books := fmt.Sprintf("/books?tenant=%s&from=%.10s&to=%.10s", s.ID, timeAgo(1.1), timeAgo(-0.1))
	timedWithin(t, "console "+books, 10*time.Second, func() {
		shown := statementOn(s.console(books, nil, http.StatusOK))["Fees"]
		assert.Equal(t, fmt.Sprint(fees/100), string(bytes.ReplaceAll([]byte(shown), []byte(" "), nil)))
	})
}

// timeUnknownReferences fills the review queue as far as one settlement report can, a batch of 1,000 at a time.
func timeUnknownReferences(t *testing.T, s *shop) {
	s.sql(`
		INSERT INTO callbacks (account_id, key, tenant_id, reference, transaction_id, label, needs_review, first_at, last_at)
		SELECT $1, i, $2, 'pay_' || left(md5(i::text), 26) || '-1', i, 'settlement', true, at, at
		FROM generate_series(1, $3::int) i, LATERAL (SELECT '2020-01-01'::timestamptz + i / 1000 * interval '1 s' AS at) batch`,
		s.AccountID, s.ID, min(*scale/10, 10_000))
	var ids []string
	for _, item := range s.queue().Data[:100] {
		ids = append(ids, item.ID)
	}
	for _, path := range []string{"/review", "/?q=" + ids[0]} {
		timed(t, "console "+path, func() { assert.Contains(t, s.console(path, nil, http.StatusOK), ids[0]) })
	}
	timedWithin(t, "sekali review resolve, to dismiss 20 references", time.Second, func() {
		s.command(append(resolving(ids[0], "dismissed"), ids[1:20]...)...)
		ids = ids[20:]
	})
}

func timeExports(t *testing.T, s *shop) {
	report := func(name string, export func() []byte) {
		started := time.Now()
		lines := bytes.Count(export(), []byte("\n"))
		t.Logf("%8s for %d lines: %s", time.Since(started).Round(time.Millisecond), lines, name)
		assert.Greater(t, lines, *scale*8/10, name)
	}
	for _, selection := range [][]string{{"--objects", "payments"}, {"--paid"}, {"--objects", "ledger_entries"}} {
		report(fmt.Sprint("sekali export ", selection), func() []byte {
			cmd := exec.CommandContext(t.Context(), filepath.Join(binDir(), "sekali"), "export", "--since", "9999d", "--tenant", s.ID)
			cmd.Args, cmd.Env = append(cmd.Args, selection...), append(os.Environ(), stack.Environ()...)
			out, err := cmd.Output()
			require.NoError(t, err)
			t.Logf("%s of CPU in sekali", (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Round(time.Millisecond))
			return out
		})
	}
	report("/v1/ledger_entries/export", func() []byte { return s.do(get("/v1/ledger_entries/export")).Body })
}

// loadBooksAndCheckouts adds to the payments of loadPayments. Each gets a checkout, and each paid one gets a charge and a fee. One in
// 200 has a dispute, a tenth of which are still open. One in 1,000 is followed by a withdrawal. The fees are stored in the order of
// their payments' IDs, as an import stores them.
func (s *shop) loadBooksAndCheckouts() {
	const loaded = `WITH loaded AS (
		SELECT *, substr(order_id, 6)::int AS i, 'dsp_' || substr(id, 5) AS dispute_id FROM operations
		WHERE tenant_id = $1 AND starts_with(order_id, 'LOAD-')) `
	s.sql(loaded+`
		INSERT INTO ledger_entries (id, tenant_id, account_id, type, amount, currency, object_id, payment_id, gateway_id, occurred_at)
		SELECT 'ent_' || translate(left(md5(id || type), 26), '0189', 'wxyz'), $1, $2, type, minor, currency, object, payment, 'txn-' || i, paid_at
		FROM loaded, LATERAL (VALUES ('charge', amount, id, id, 1), ('fee', -444000, id, id, 1),
			('dispute', -amount, dispute_id, id, 200), ('withdrawal', -amount, '', NULL, 1000)) entry (type, minor, object, payment, every)
		WHERE paid_at IS NOT NULL AND i % every = 0 ORDER BY CASE WHEN type <> 'fee' THEN paid_at END, id`, s.ID, s.AccountID)
	s.sql(loaded+`, added AS (
			INSERT INTO disputes SELECT dispute_id, $1, id, CASE WHEN i % 2000 = 200 THEN 'open' ELSE 'lost' END, paid_at
			FROM loaded WHERE i % 200 = 0 RETURNING *)
		UPDATE operations o SET version = version + 1, progress = (left(progress::text, -1) || ',"disputes":' || json_build_array(json_build_object(
			'id', d.id, 'of', json_build_object('attempt', 1, 'id', progress->'main'->>'id'), 'created_at', d.created_at, 'updated_at', d.created_at,
			'report', json_build_object('id', d.id, 'status', d.status, 'amount', json_build_object('minor', amount, 'currency', currency))
		)) || '}')::json
		FROM added d WHERE o.id = d.payment_id`, s.ID)
	s.sql(loaded+`
		INSERT INTO checkouts SELECT 'chk_' || substr(id, 5), $1, upper(substr(id, 5)), live, order_id, amount, currency, details, 'id',
			created_at, created_at + interval '1 day' FROM loaded`, s.ID)
	s.sql("VACUUM ANALYZE ledger_entries, disputes, checkouts")
}
