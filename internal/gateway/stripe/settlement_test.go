package stripe

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
)

func readReport(t *testing.T, c *client) (gateway.SettlementPage, error) {
	return c.ReadSettlement(t.Context(), time.Now().Add(-time.Hour), time.Now(), "txn_0")
}

func balanceList(category string, amount, fee int, more string) string {
	return fmt.Sprintf(`{"has_more":false,"data":[{"id":"txn_1","created":1800000000,"currency":"usd","reporting_category":%q,
		"amount":%d,"fee":%d,%s}]}`, category, amount, fee, more)
}

func source(id, currency string, amount, captured int) string {
	return fmt.Sprintf(`"source":{"id":%q,"currency":%q,"amount":%d,"amount_captured":%d,"payment_intent":"pi_1"}`, id, currency, amount, captured)
}

func TestWhatABalanceTransactionMeans(t *testing.T) {
	const taxed = `"fee_details":[{"type":"stripe_fee","amount":100},{"type":"tax","amount":11}],`
	for body, want := range map[string]string{
		balanceList("charge", 3300, 111, taxed+source("ch_1", "jpy", 5000, 5000)):           "charge JPY 5000, USD -1, USD -0.11: pi_1 pi_1",
		balanceList("charge", 5000, 0, source("ch_1", "usd", 5000, 2000)):                   "charge USD 20, USD 0, USD 0: pi_1 pi_1",
		balanceList("partial_capture_reversal", -3000, -87, source("re_1", "usd", 3000, 0)): "fee USD 0.87, USD 0, USD 0: pi_1 pi_1",
		balanceList("partial_capture_reversal", -3000, 0, source("re_1", "usd", 3000, 0)):   "",
		balanceList("refund", -1100, 0, source("re_1", "eur", 1000, 0)):                     "refund EUR -10, USD 0, USD 0: re_1 pi_1",
		balanceList("refund_failure", 1100, 0, source("re_1", "eur", 1000, 0)):              "reversal EUR 10, USD 0, USD 0: re_1 pi_1",
		balanceList("dispute", -1000, 1500, source("du_1", "usd", 1000, 0)):                 "dispute USD -10, USD -15, USD 0: du_1 pi_1",
		balanceList("dispute", 0, 1500, source("du_1", "eur", 1000, 0)):                     "fee USD -15, USD 0, USD 0: du_1 pi_1",
		balanceList("dispute_reversal", 1000, -1500, source("du_1", "usd", 1000, 0)):        "dispute USD 10, USD 15, USD 0: du_1 pi_1",
		balanceList("fee", -200, 0, `"source":null`):                                        "fee USD -2, USD 0, USD 0:  ",
		balanceList("tax", -22, 0, `"source":null`):                                         "tax USD -0.22, USD 0, USD 0:  ",
		balanceList("payout_reversal", 900, 0, `"source":{"id":"po_1"}`):                    "withdrawal USD 9, USD 0, USD 0: po_1 ",
		balanceList("topup", 900, 0, `"source":{"id":"tu_1"}`):                              "adjustment USD 9, USD 0, USD 0: tu_1 ",
	} {
		page, err := readReport(t, answering(t, 200, body))
		require.NoError(t, err, body)
		var got string
		for _, r := range page.Rows {
			got += fmt.Sprintf("%s %s, %s, %s: %s %s", r.Type, r.Amount, r.Fee, r.Tax, r.GatewayID, r.PaymentGatewayID)
		}
		assert.Equal(t, want, got)
	}
}

func TestAnUnreadableBalanceTransactionFailsItsPage(t *testing.T) {
	for body, want := range map[string]string{
		`{"data":[]}`:                                                "not a page",
		`{"has_more":true,"data":[]}`:                                "not a page",
		balanceList("charge", 100, 0, `"source":"ch_1"`):             `"txn_1" at Stripe: the ID or amount of its source`,
		balanceList("fee", 100, 0, `"amount":1.5`):                   "its amount or fee",
		balanceList("fee", 100, 0, `"fee_details":[{"type":"tax"}]`): "its amount or fee",
		balanceList("fee", 100, 0, `"created":null`):                 "its ID, time or category",
	} {
		_, err := readReport(t, answering(t, 200, body))
		require.ErrorContains(t, err, want, body)
	}
}
