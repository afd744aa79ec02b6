package test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/store"
)

var statementLine = regexp.MustCompile(`<th scope="row">([^<]+)</th><td class="number">([^<]+)<`)

// statementOn returns the lines of a Books page that has one currency.
func statementOn(page string) map[string]string {
	lines := map[string]string{}
	for _, line := range statementLine.FindAllStringSubmatch(page, -1) {
		lines[line[1]] = strings.ReplaceAll(line[2], "\u202f", " ")
	}
	return lines
}

// insertDifference stores a difference of USD 99 under a payment's first review, which must be open.
func (s *shop) insertDifference(paymentID string) {
	s.sql(`INSERT INTO settlement_differences
		(id, tenant_id, account_id, owner_id, kind, reference, operation_id, review_number, cleared_by, amount, currency, occurred_at)
		VALUES ($3, $1, $2, $3, 'amount', $3 || '-1', $3, 1, '', 9900, 'USD', now())`, s.ID, s.AccountID, paymentID)
}

func TestConsoleShowsTheBooksOfAPeriodAndAnAccount(t *testing.T) {
	s := stripeShop(t)
	paid := s.paidInDollars("<b>INV-1", nil)
	refund := s.seenDashboardRefund(paid, 10_50)
	dispute := s.seenDispute(paid, 30_00)
	s.insertDifference(paid)
	xendit := s.addAccount("xendit", 2)
	xendit.insertEntries("fee", 100)
	xendit.insertEntries("withdrawal", 3)

	books := "/books?tenant=" + s.ID
	page := s.console(books, nil, http.StatusOK)
	assert.Equal(t, map[string]string{
		"Gross": "100.00", "Refunds": "-10.50", "Disputes": "-30.00", "Fees": "0.00", "Tax": "0.00", "Net": "59.50",
		"Payouts": "0.00", "Withdrawals": "0.00", "Other adjustments": "0.00", "Change in gateway balance": "59.50",
	}, statementOn(page))
	for _, text := range []string{dispute.ID, dispute.DueBy.Format("Due 2 Jan 2006, 15:04"), paid + "-1", "The report has another amount"} {
		assert.Contains(t, page, text)
	}
	assert.NotContains(t, page, "<b>")
	link := regexp.MustCompile(`href="(/books/entries.csv[^"]+)"`).FindStringSubmatch(page)
	require.NotNil(t, link)
	assert.Len(t, s.csvRows(s.console(html.UnescapeString(link[1]), nil, http.StatusOK)), 3)

	page = s.console(books+"&account="+xendit.AccountID, nil, http.StatusOK)
	assert.Contains(t, page, "No money moved")
	assert.NotContains(t, page, paid)
	january := books + "&from=2020-01-01"
	assert.Subset(t, statementOn(s.console(january, nil, http.StatusOK)),
		map[string]string{"Fees": "-5 050", "Net": "-5 050", "Withdrawals": "-6", "Change in gateway balance": "-5 056"})
	assert.Contains(t, s.console(january+"&time_zone=America/New_York", nil, http.StatusOK), "No money moved")
	assert.Contains(t, s.console("/books", nil, http.StatusOK), "Choose a tenant")
	for _, bad := range []string{"&to=2019-12-31", "&to=2021-01-01", "&to=31/01/2020", "&time_zone=WIB"} {
		s.console(january+bad, nil, http.StatusBadRequest)
	}
	s.console(books+"&account="+newShop(t).AccountID, nil, http.StatusNotFound)

	page = s.console("/operations/"+paid, nil, http.StatusOK)
	for _, text := range []string{dispute.GatewayID, "USD\u00a030 disputed", "made at the gateway", "USD\u00a0-10.50", "USD\u00a0-30"} {
		assert.Contains(t, page, text)
	}
	page = s.console("/operations/"+refund.ID, nil, http.StatusOK)
	assert.Contains(t, page, "The gateway, outside Sekali")
	assert.NotContains(t, page, "USD\u00a0-30")
	payout := s.await(s.accepted(merchant.NewPayout("PO-1").Send("payout")), "succeeded").ID
	assert.Contains(t, s.console("/operations/"+payout, nil, http.StatusOK), "IDR\u00a0-150\u202f000")
}

func TestEachEntryIsSummedOnceHoweverThePeriodIsSplit(t *testing.T) {
	s := parallelShop(t)
	s.insertEntries("fee", 20)
	s.addAccount("xendit", 2).insertEntries("withdrawal", 7)
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()

	// The period leaves out the first entry of each account, and the last fee.
	from := time.Date(2020, time.January, 1, 0, 0, 1, 0, time.UTC)
	for _, partSize := range []int{0, 1, 2, 5, 1000} {
		for account, want := range map[string]map[ledger.Type]int64{
			"": {ledger.Fee: -189_00, ledger.Withdrawal: -27_00}, s.AccountID: {ledger.Fee: -189_00},
		} {
			sums, err := db.SumEntries(t.Context(), s.ID, account, from, from.Add(9*time.Second), partSize)
			require.NoError(t, err)
			got := map[ledger.Type]int64{}
			for _, sum := range sums {
				got[sum.Type] += sum.Amount.Minor
			}
			assert.Equal(t, want, got, "parts of %d", partSize)
		}
	}
}
