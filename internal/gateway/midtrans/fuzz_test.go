package midtrans

import (
	"encoding/json/v2"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

func requireShort(t *testing.T, texts ...string) {
	for _, s := range texts {
		require.LessOrEqual(t, len(s), 200)
		require.True(t, utf8.ValidString(s), "%q", s)
		require.False(t, strings.ContainsFunc(s, unicode.IsControl), "%q", s)
	}
}

// requireStorable holds a transaction to what PostgreSQL's jsonb can keep.
func requireStorable(t *testing.T, transaction operation.Transaction) {
	requireShort(t, transaction.ID, transaction.Failure.Message)
	stored, err := json.Marshal(transaction)
	require.NoError(t, err)
	require.NotContains(t, strings.ReplaceAll(string(stored), `\\`, ""), `\u0000`)
}

func FuzzVerify(f *testing.F) {
	f.Add(notification(`"transaction_status":"settlement","settlement_time":"2027-03-04 09:15:00"`))
	f.Add(notification(`"transaction_status":"deny","channel_response_message":"\u0000\ud800"`))
	f.Add(notification(`"transaction_status":"refund","refunds":[{"refund_chargeback_id":1,"bank_confirmed_at":null}]`))
	f.Add(ours(settled))
	f.Add(`{"order_id":1.0,"status_code":2e2,"gross_amount":[]}`)
	g := openURL(f, "")
	f.Fuzz(func(t *testing.T, body string) {
		callbacks, err := g.Verify(t.Context(), nil, []byte(body))
		if err != nil {
			require.NotEqual(t, errors.Is(err, gateway.ErrMalformed), errors.Is(err, gateway.ErrUnauthentic))
			require.Empty(t, callbacks)
			return
		}
		for _, refund := range callbacks[1:] {
			require.True(t, gateway.IsOwnRefund(refund.Reference))
			requireStorable(t, refund.Report)
		}
		// The seeds hold one signature, which signs nothing but this text.
		require.True(t, strings.HasPrefix("att-7k2m20075000.00", callbacks[0].Reference))
		requireShort(t, callbacks[0].Reference, callbacks[0].Key, callbacks[0].Label)
		requireStorable(t, callbacks[0].Report)
	})
}

func FuzzChargeReply(f *testing.F) {
	for i, tc := range wireCases {
		f.Add(uint8(i), 200, ours(pending+","+tc.reply))
	}
	f.Add(uint8(0), 200, ours(captured+`,"expiry_time":"2027-03-04 09:15:00","extra_info":{"gross_amount_info":{"original_amount":"74000","customer_imposed_payment_fee":"1000"}}`))
	f.Add(uint8(0), 200, ours(`"status_code":"202","transaction_status":"deny","channel_response_message":"tok-secret"`))
	f.Add(uint8(0), 400, `{"status_code":"400","validation_messages":["test-key",1]}`)
	f.Add(uint8(0), 502, `<html>`)
	f.Fuzz(func(t *testing.T, channel uint8, status int, body string) {
		reply := answerTo(wireCases[int(channel)%len(wireCases)].details.Method, status, body)
		requireShort(t, reply.Detail)
		requireStorable(t, reply.Transaction)
		for _, secret := range []string{"tok-secret", "test-key"} {
			require.NotContains(t, reply.Detail+" "+reply.Transaction.Failure.Message, secret)
		}
		if reply.Outcome != operation.Acknowledged {
			require.Zero(t, reply.Transaction)
			require.NotEqual(t, operation.InFlight, reply.Outcome)
			return
		}
		require.NotEmpty(t, reply.Transaction.ID)
		require.NotEmpty(t, reply.Transaction.Status)
		require.NotEmpty(t, reply.Transaction.Amount.Currency)
		require.GreaterOrEqual(t, reply.Transaction.Amount.Minor, int64(0))
	})
}
