package simulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// control posts to the control API, for the shop's own merchant.
func (s *shop) control(name, fields string) answer {
	return s.do(http.MethodPost, "/_sim/"+name, "", fmt.Sprintf(`{"merchant":%q,%s}`, s.key, fields))
}

// trade makes a sale of 100,000 in the provider's own unit, refunds a part, wins a dispute, and withdraws what is left.
func (s *shop) trade(currency string) (sale simulator.Transaction) {
	for _, step := range [][2]string{
		{"settings", `"fees":{"basis_points":290,"flat":2005,"dispute":5000,"tax_basis_points":1100}`},
		{"outside-sale", `"reference":"till-1","amount":100000,"currency":"` + currency + `"`},
		{"dashboard-refund", `"reference":"till-1","amount":10000`},
		{"dispute", `"reference":"till-1","amount":20000`},
		{"win-dispute", `"reference":"till-1"`},
		{"withdraw", `"amount":0`},
	} {
		a := s.control(step[0], step[1])
		require.Equal(s.t, http.StatusOK, a.HTTP, a.Raw)
	}
	return s.Transactions(simulator.Filter{Merchant: s.key})[0]
}

func TestFeesAndAWithdrawalAreMovements(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.trade("IDR")
	s.charge("hold", card("token", `"type":"authorize"`))
	var got []string
	for _, m := range s.Ledger(simulator.Filter{}).Movements {
		got = append(got, fmt.Sprint(m.Kind, " ", m.BalanceChange()))
	}
	assert.Equal(t, []string{
		"charge 100000", "fee -4905", "tax -540", "refund -10000", "chargeback -20000", "fee -5000", "tax -550",
		"chargeback_return 20000", "withdrawal -79005", "hold 0",
	}, got)

	assert.Equal(t, http.StatusConflict, s.control("withdraw", `"amount":1`).HTTP)
	assert.Equal(t, http.StatusBadRequest, s.control("settings", `"fees":{"flat":-1}`).HTTP)
	assert.Equal(t, http.StatusBadRequest, s.control("settings", `"fees":{"basis_points":10001}`).HTTP)
	assert.Contains(t, s.control("outside-sale", `"reference":"a","amount":5,"currency":"USD"`).Raw, "does not take the currency")
	assert.Contains(t, s.as("nobody").control("withdraw", `"amount":1`).Raw, "key of a simulated account")
}

func TestMidtransReportFile(t *testing.T) {
	t.Parallel()
	s := setup(t)
	sale := s.trade("IDR")
	rows := strings.Split(s.do(http.MethodGet, "/_sim/report?merchant="+sale.Merchant, "", "").Raw, "\n")
	require.Len(t, rows, 7)
	lead := "2027-03-04 09:15:00,till-1," + sale.ID
	assert.Equal(t, []string{
		"Date & Time,Order ID,Transaction ID,Transaction Type,Channel,Status,Amount,Fee,Tax",
		lead + ",Payment,credit_card,settlement,100000,-4905,-540",
		lead + ",Refund,credit_card,success,-10000,0,0",
		lead + ",Chargeback,credit_card,success,-20000,-5000,-550",
		lead + ",Chargeback,credit_card,success,20000,0,0",
	}, rows[:5])
	assert.Regexp(t, `^2027-03-04 09:15:00,,W\d+,Withdrawal,bank_transfer,success,-79005,0,0$`, rows[5])
}

func TestAdyenReportFile(t *testing.T) {
	c := newClient(t, "adyen")
	sale := c.trade("EUR")
	file, err := c.Report(c.key)
	require.NoError(t, err)
	assert.NotContains(t, string(file), "Refunded", "the refund is still pending")
	_, err = c.FinishTransfer(simulator.Target{TransactionID: sale.ID})
	require.NoError(t, err)
	file, err = c.Report(c.key)
	require.NoError(t, err)
	payment := "," + sale.ID + ",till-1,visa,2027-03-04 03:15:00,CET,"
	for _, row := range []string{
		payment + "Settled," + sale.ID + ",EUR,,1000.00,1,EUR,,950.95,49.05,,,,visa,,1\n",
		payment + "Refunded," + sale.Refunds[0].ID + ",EUR,100.00,,1,EUR,100.00,,,",
		",EUR,200.00,,1,EUR,250.00,,50.00,",
		",,,,EUR,5.40,,,",
		",,,,EUR,790.05,,,",
	} {
		assert.Contains(t, string(file), row)
	}
	_, err = c.Report(simulator.NewMerchant("stripe", "shop").Key)
	require.ErrorContains(t, err, "through its API")
}

func TestReportAPIsEnforceTheirLimits(t *testing.T) {
	t.Run("xendit", func(t *testing.T) {
		c := newXendit(t)
		c.trade("IDR")
		assert.Equal(t, "200 2 true WITHDRAWAL REVERSED", c.get("/transactions?limit=2").says("data.#", "has_more", "data.0.type", "data.1.status"))
		assert.Equal(t, "200 0", c.get("/transactions?updated[gte]=2027-03-04T02:15:01Z").says("data.#"))
		assert.Equal(t, 400, c.get("/transactions?limit=51").status)
		assert.Equal(t, 400, c.get("/transactions?created[gte]=yesterday").status)
	})
	t.Run("stripe", func(t *testing.T) {
		c := newStripe(t)
		sale := c.trade("USD")
		const list = "/v1/balance_transactions"
		assert.Equal(t, "200 "+sale.Aliases[0]+" 5445 94555", c.get(list).says("data.4.source", "data.4.fee", "data.4.net"))
		assert.Equal(t, "200 "+sale.ID, c.get(list+"?expand[]=data.source").says("data.4.source.payment_intent"))
		assert.Equal(t, 400, c.get(list+"?limit=101").status)
	})
	t.Run("paypal", func(t *testing.T) {
		c := newPayPal(t)
		c.trade("USD")
		const search = "/v1/reporting/transactions?start_date=2027-03-04T02:00:00Z&end_date="
		const month = search + "2027-04-04T02:00:00Z"
		assert.Equal(t, "200 1 3 5", c.get(month+"&page_size=2&page=3").says("transaction_details.#", "total_pages", "total_items"))
		assert.Equal(t, 400, c.get(search+"2027-04-04T02:00:01Z").status)
		assert.Equal(t, 400, c.get(month+"&page_size=501").status)

		require.NoError(t, c.Configure(c.key, simulator.Settings{ListDelay: time.Minute}))
		assert.Equal(t, "200 0 2027-03-04T02:14:00+0000", c.get(month).says("total_items", "last_refreshed_datetime"))
		require.NoError(t, c.Configure(c.key, simulator.Settings{ListDelay: 3 * time.Hour}))
		assert.Equal(t, 404, c.get(month).status)
	})
}
