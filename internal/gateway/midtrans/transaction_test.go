package midtrans

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

func TestStatusTable(t *testing.T) {
	type want = operation.Transaction
	declined := func(message string) want {
		return want{Status: operation.Failed, UndoesSuccess: true, Failure: operation.Failure{Code: operation.Declined, Message: message}}
	}
	for _, tc := range []struct {
		method        operation.Method
		status, fraud string
		want          want
	}{
		{card, "capture", "accept", want{Status: operation.Succeeded}},
		{card, "capture", "", want{Status: operation.Succeeded}},
		{card, "authorize", "accept", want{Status: operation.Authorized}},
		{card3DS, "capture", "challenge", want{Status: operation.Pending, AwaitsGateway: true}},
		{card3DS, "authorize", "CHALLENGE", want{Status: operation.Pending, AwaitsGateway: true}},
		{card, "pending", "accept", want{Status: operation.Pending, AwaitsGateway: true}},
		{card3DS, "pending", "accept", want{Status: operation.Pending}},
		{qris, "PENDING", "", want{Status: operation.Pending}},
		{qris, "settlement", "accept", want{Status: operation.Succeeded}},
		{qris, "refund", "", want{Status: operation.Succeeded}},
		{qris, "partial_refund", "", want{Status: operation.Succeeded}},
		{card, "chargeback", "", want{Status: operation.Succeeded, Disputed: true}},
		{card, "partial_chargeback", "", want{Status: operation.Succeeded, Disputed: true}},
		{bank("permata"), "deny", "accept", declined("denied by the bank or wallet")},
		{card, "deny", "deny", declined("denied by the fraud check")},
		{card, "cancel", "challenge", want{Status: operation.Canceled, UndoesSuccess: true}},
		{qris, "cancel", "", want{Status: operation.Canceled}},
		{wallet("ovo"), "expire", "", want{Status: operation.Expired}},
		{card, "failure", "", want{Status: operation.Failed,
			Failure: operation.Failure{Code: operation.ProcessingError, Message: "the gateway could not process the payment"}}},
	} {
		reply := answerTo(tc.method, 200, ours(`"status_code":"200","transaction_status":"`+tc.status+`","fraud_status":"`+tc.fraud+`"`))
		tc.want.ID, tc.want.Amount = "tx-1", rp75000
		assert.Equal(t, operation.Acknowledged, reply.Outcome)
		assert.Equal(t, tc.want, reply.Transaction, "%s %s/%s", tc.method.Channel(), tc.status, tc.fraud)
	}
}

func TestAmountLeavesOutOnlyAnExplainedFee(t *testing.T) {
	const info = `"extra_info":{"gross_amount_info":{"original_amount":"20000","customer_imposed_payment_fee":141}}`
	for fields, want := range map[string]money.Money{
		`"gross_amount":"20141.00","metadata":{` + info + `}`:                                      {Minor: 2_000_000, Currency: "IDR"},
		`"gross_amount":"20141.00","metadata":"note",` + info:                                      {Minor: 2_000_000, Currency: "IDR"},
		`"gross_amount":"20142.00",` + info:                                                        {Minor: 2_014_200, Currency: "IDR"},
		`"gross_amount":"20141.00","extra_info":{"gross_amount_info":{"original_amount":"20000"}}`: {Minor: 2_014_100, Currency: "IDR"},
		`"gross_amount":20141`:                                                                     {Minor: 2_014_100, Currency: "IDR"},
		`"gross_amount":"42.50","currency":"usd"`:                                                  {Minor: 4250, Currency: "USD"},
	} {
		reply := answerTo(card, 200, `{"order_id":"att-7k2m","transaction_id":"tx-1",`+captured+`,`+fields+`}`)
		assert.Equal(t, want, reply.Transaction.Amount, fields)
	}
}

func TestTimesAreJakartaTime(t *testing.T) {
	const times = `"status_code":"200","transaction_status":"settlement","transaction_time":"2027-03-04 06:00:00",` +
		`"settlement_time":"2027-03-05 16:00:00","expiry_time":"2027-03-06 09:15:00"`

	transfer := answerTo(bank("bca"), 200, ours(times)).Transaction
	assert.Equal(t, time.Date(2027, 3, 5, 9, 0, 0, 0, time.UTC), transfer.PaidAt)
	assert.Equal(t, time.Date(2027, 3, 6, 2, 15, 0, 0, time.UTC), transfer.ExpiresAt)
	assert.Equal(t, time.Date(2027, 3, 3, 23, 0, 0, 0, time.UTC), answerTo(card, 200, ours(times)).Transaction.PaidAt)
}

func TestOddOptionalFieldsDoNotHideAPayment(t *testing.T) {
	for _, fields := range []string{
		`"expiry_time":"tomorrow","transaction_time":1700000000,"settlement_time":"0001-01-01 00:00:00"`,
		`"brand_new":{"a":[1,2]},"currency":null`,
		`"actions":"none","va_numbers":{},"refunds":[1,null,{"refund_key":[]}],"metadata":[],"extra_info":7`,
		`"validation_messages":{"a":"b"},"status_message":false,"redirect_url":{}`,
		`"currency":"IDR","currency":"IDR"`,
		"\"channel_response_message\":\"caf\xe9\"",
	} {
		reply := answerTo(card, 200, ours(captured+","+fields))
		require.Equal(t, operation.Acknowledged, reply.Outcome, fields)
		assert.Equal(t, operation.Transaction{ID: "tx-1", Status: operation.Succeeded, Amount: rp75000}, reply.Transaction, fields)
	}
}
