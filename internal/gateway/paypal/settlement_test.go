package paypal

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
)

var reportStart = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func readReport(t *testing.T, g gateway.Gateway, days int, cursor string) (gateway.SettlementPage, error) {
	return g.(gateway.SettlementReader).ReadSettlement(t.Context(), reportStart, reportStart.AddDate(0, 0, days), cursor)
}

// searchResult has one transaction. Further fields replace those that it has by default.
func searchResult(code, value, more string) string {
	return fmt.Sprintf(`{"total_pages":1,"transaction_details":[{"transaction_info":{"transaction_id":"T1","paypal_reference_id":"C1",
		"transaction_status":"S","transaction_initiation_date":"2027-01-01T07:00:00+0700","transaction_event_code":%q,
		"transaction_amount":{"currency_code":"USD","value":%q}%s}}]}`, code, value, more)
}

func TestWhatASearchResultMeans(t *testing.T) {
	for body, want := range map[string]string{
		searchResult("T0006", "42.00", `,"fee_amount":{"currency_code":"USD","value":"-1.52"}`): "charge 42 -1.52 /T1",
		searchResult("T0005", "42.00", `,"transaction_status":"V"`):                             "charge 42 0 /T1",
		searchResult("T0006", "42.00", `,"transaction_status":"P"`):                             "",
		searchResult("T0006", "42.00", `,"transaction_status":"D"`):                             "",
		searchResult("T1107", "-5.00", `,"paypal_reference_id_type":"ODR"`):                     "refund -5 0 T1/",
		searchResult("T1107", "-5.00", ""):                                                      "refund -5 0 T1/C1",
		searchResult("T1107", "5.00", ""):                                                       "reversal 5 0 C1/",
		searchResult("T0006", "-42.00", ""):                                                     "payout -42 0 T1/",
		searchResult("T1106", "-42.00", ""):                                                     "reversal -42 0 /C1",
		searchResult("T1201", "-42.00", ""):                                                     "dispute -42 0 /C1",
		searchResult("T1202", "42.00", ""):                                                      "dispute 42 0 /C1",
		searchResult("T0106", "-20.00", ""):                                                     "fee -20 0 /C1",
		searchResult("T0403", "-9.00", ""):                                                      "withdrawal -9 0 T1/",
		searchResult("T2103", "-9.00", ""):                                                      "adjustment -9 0 T1/",
		searchResult("T1300", "42.00", ""):                                                      "",
		searchResult("T1111", "42.00", ""):                                                      "",
	} {
		page, err := readReport(t, answering(t, 200, body), 1, "")
		require.NoError(t, err, body)
		var got string
		for _, r := range page.Rows {
			got += fmt.Sprintf("%s %s %s %s/%s", r.Type, r.Amount.Decimal(), r.Fee.Decimal(), r.GatewayID, r.PaymentGatewayID)
			assert.Equal(t, reportStart, r.OccurredAt)
		}
		assert.Equal(t, want, got, body)
	}
}

func TestAnUnreadableSearchResultFailsItsPage(t *testing.T) {
	for body, want := range map[string]string{
		searchResult("T0006", "42,00", ""):                                    `"T1" at PayPal: its amount or fee`,
		searchResult("T0006", "42.00", `,"fee_amount":{}`):                    "its amount or fee",
		searchResult("T0006", "42.00", `,"transaction_initiation_date":null`): "status or time",
		`{}`:                "200",
		`{"total_pages":2}`: "200",
	} {
		_, err := readReport(t, answering(t, 200, body), 1, "")
		require.ErrorContains(t, err, want, body)
	}
}

func TestTheSearchSplitsAPeriodIntoWindowsThatPayPalAccepts(t *testing.T) {
	windows := make(chan string, 16)
	g := serve(t, func(r *http.Request) (int, string) {
		query := r.URL.Query()
		window := query.Get("start_date") + " " + query.Get("end_date")
		if windows <- window + " " + query.Get("page"); window == "2027-01-01T00:00:00Z 2027-01-31T23:59:59Z" {
			return 400, `{"name":"RESULTSET_TOO_LARGE","message":"too many"}`
		}
		return 200, `{"total_pages":2,"transaction_details":[],"last_refreshed_datetime":"2027-02-10T00:00:00+0000"}`
	})
	page, err := readReport(t, g, 100, "")
	for err == nil && page.Next != "" {
		page, err = readReport(t, g, 100, page.Next)
	}
	require.NoError(t, err)
	close(windows)
	var asked []string
	for window := range windows {
		asked = append(asked, window)
	}
	assert.Equal(t, []string{
		"2027-01-01T00:00:00Z 2027-01-31T23:59:59Z 1",
		"2027-01-01T00:00:00Z 2027-01-16T11:59:59Z 1", "2027-01-01T00:00:00Z 2027-01-16T11:59:59Z 2",
		"2027-01-16T12:00:00Z 2027-02-16T11:59:59Z 1", "2027-01-16T12:00:00Z 2027-02-16T11:59:59Z 2",
	}, asked, "no window begins after the report's last refresh")
	assert.Equal(t, time.Date(2027, 2, 10, 0, 0, 0, 0, time.UTC), page.CompleteUntil)
}

func TestAPeriodThatTheReportHasNotReachedIsEmptyAndIncomplete(t *testing.T) {
	page, err := readReport(t, answering(t, 404, `{"name":"INVALID_REQUEST","message":"Data for the given start date is not available."}`), 1, "")
	require.NoError(t, err)
	assert.Equal(t, gateway.SettlementPage{CompleteUntil: reportStart}, page)

	_, err = readReport(t, answering(t, 404, `{"name":"RESOURCE_NOT_FOUND","message":"no"}`), 1, "")
	require.Error(t, err, "any other 404 is a failure")
}
