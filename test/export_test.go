package test

import (
	"encoding/csv"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// exported returns the rows of an export, each by column name.
func (s *shop) exported(args ...string) []map[string]string {
	s.t.Helper()
	return s.csvRows(s.command(append([]string{"export", "--tenant", s.ID}, args...)...))
}

func (s *shop) csvRows(out string) []map[string]string {
	s.t.Helper()
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(out, "\uFEFF"))).ReadAll()
	require.NoError(s.t, err)
	var rows []map[string]string
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestExportIsSafeInASpreadsheetAndKeepsToTheTimeZone(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	order := qris()
	order.OrderID, order.Description = "=1+1", `kopi "tubruk", 2`
	paid := s.create(order).ID
	s.pay(paid, simulator.PayOptions{})
	s.await(paid, "succeeded")
	refund := s.send(merchant.Refund{PaymentID: paid}.Send("refund").Waiting(60), http.StatusCreated).ID
	s.await(refund, "succeeded")
	payout := merchant.NewPayout("PO-1")
	payout.Destination.AccountNumber = "0012345678"
	s.send(payout.Send("payout").Waiting(60), http.StatusCreated)

	rows := s.exported("--since", "1d")
	require.Len(t, rows, 3)
	assert.Subset(t, rows[0], map[string]string{
		"id": paid, "order_id": "'=1+1", "description": order.Description, "amount": "150000", "amount_refunded": "150000", "status": "succeeded",
	})
	assert.Subset(t, rows[1], map[string]string{"id": refund, "object": "refund", "payment_id": paid, "origin": "api"})
	assert.Subset(t, rows[2], map[string]string{"object": "payout", "account_number": "'0012345678"})
	assert.Len(t, s.exported("--since", "1d", "--objects", "refunds,payouts"), 2)

	s.sql("UPDATE operations SET created_at = '2020-01-31T17:00:00Z', version = version + 1 WHERE id = $1", paid)
	january := []string{"--since", "2020-01-01", "--until", "2020-01-31"}
	assert.Len(t, s.exported(january...), 1)
	assert.Empty(t, s.exported(append(january, "--paid")...))
	assert.Empty(t, s.exported(append(january, "--time-zone", "Asia/Jakarta")...))
	assert.Equal(t, "2020-02-01T00:00:00+07:00", s.exported("--since", "2020-02-01", "--time-zone", "Asia/Jakarta")[0]["created_at"])

	path := filepath.Join(t.TempDir(), "january.csv")
	assert.JSONEq(t, `{"rows": 1}`, s.command(append([]string{"export", "--tenant", s.ID, "--json", "-o", path}, january...)...))
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(written), paid)
}
