package xendit

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
)

func (f *fake) readReport(t *testing.T) (gateway.SettlementPage, error) {
	from := time.Date(2027, 3, 4, 7, 0, 0, 0, time.FixedZone("WIB", 7*60*60))
	return f.Gateway.(gateway.SettlementReader).ReadSettlement(t.Context(), from, from.Add(time.Hour), "txn_0")
}

// reporting serves one paid entry. The fields replace those that it has by default.
func reporting(t *testing.T, fields string) *fake {
	return newFake(t, map[string]canned{"": {200, `{"has_more":true,"data":[{"id":"txn_1","product_id":"py-1","type":"PAYMENT",
		"status":"SUCCESS","cashflow":"MONEY_IN","currency":"IDR","amount":82000,"created":"2027-03-04T00:10:00.000Z",` + fields + `}]}`}})
}

func TestWhatAnAccountEntryMeans(t *testing.T) {
	fee := func(status string) string {
		return `"fee":{"xendit_fee":574,"value_added_tax":63.14,"status":"` + status + `"}`
	}
	const free, charged = "txn_1 charge 82000 0 0", "txn_1 charge 82000 -574 -63.14"
	for fields, want := range map[string][]string{
		fee("COMPLETED"):                       {charged},
		fee("PENDING"):                         {free},
		`"fee":null`:                           {free},
		`"status":"PENDING"`:                   nil,
		`"status":"FAILED"`:                    nil,
		`"status":"VOIDED",` + fee("CANCELED"): {free, "txn_1/reversal reversal -82000 0 0"},
		`"status":"REVERSED",` + fee("REVERSED"): {
			charged, "txn_1/reversal reversal -82000 0 0", "txn_1/fee-reversal fee 574 0 0", "txn_1/tax-reversal tax 63.14 0 0",
		},
		`"type":"CHARGEBACK","cashflow":"MONEY_OUT","status":"REVERSED"`: {"txn_1 dispute -82000 0 0", "txn_1/reversal dispute 82000 0 0"},
		`"type":"RESERVES_HOLD","cashflow":"MONEY_OUT"`:                  {"txn_1 adjustment -82000 0 0"},
	} {
		page, err := reporting(t, fields).readReport(t)
		require.NoError(t, err, fields)
		var got []string
		for _, r := range page.Rows {
			got = append(got, fmt.Sprintf("%s %s %s %s %s", r.Key, r.Type, r.Amount.Decimal(), r.Fee.Decimal(), r.Tax.Decimal()))
		}
		assert.Equal(t, want, got, fields)
		assert.Equal(t, "txn_1", page.Next, "an entry that gives no row still moves the cursor")
	}
}

func TestTheReportAsksForEntriesThatChanged(t *testing.T) {
	f := reporting(t, `"fee":null`)
	_, err := f.readReport(t)
	require.NoError(t, err)
	assert.Equal(t, "GET /transactions?after_id=txn_0&limit=50&updated%5Bgte%5D=2027-03-04T00%3A00%3A00.000Z"+
		"&updated%5Blte%5D=2027-03-04T01%3A00%3A00.000Z", f.last.Load().line)
}

func TestAnUnreadableAccountEntryFailsItsPage(t *testing.T) {
	for fields, want := range map[string]string{
		`"amount":"82.000"`:            "its amount or fee",
		`"amount":null`:                "its amount or fee",
		`"fee":{"status":"COMPLETED"}`: "its amount or fee",
		`"cashflow":null`:              "its time or direction",
		`"status":"FROZEN"`:            "its status is unknown",
	} {
		_, err := reporting(t, fields).readReport(t)
		require.ErrorContains(t, err, `transaction "txn_1" at Xendit: `+want)
	}
	for _, body := range []string{`{}`, `{"data":[]}`, `{"data":[],"has_more":true}`} {
		_, err := newFake(t, map[string]canned{"": {200, body}}).readReport(t)
		require.Error(t, err, body)
	}
}
