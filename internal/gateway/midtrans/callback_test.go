package midtrans

import (
	"crypto/sha512"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// vector is the SHA-512 of "att-7k2m", "200", "75000.00" and "test-key".
const vector = "fc0a63f911e0e4bc494780eaa59dc58a5bd079808db6723835ce6c60908d0b1d7999fd10662d9b8fbcdae95b00c2f273c03cb2cee8fbe20e69668752bbea80ea"

func notification(fields string) string {
	return ours(`"status_code":"200","signature_key":"` + vector + `",` + fields)
}

func sign(signed string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(signed+"test-key"))) }

func verified(t *testing.T, body string) gateway.Callback {
	t.Helper()
	callbacks, err := openURL(t, "").Verify(t.Context(), nil, []byte(body))
	require.NoError(t, err)
	require.Len(t, callbacks, 1)
	return callbacks[0]
}

func TestVerifyAcceptsTheKnownVector(t *testing.T) {
	callback := verified(t, notification(`"transaction_status":"settlement","fraud_status":"accept"`))

	assert.Equal(t, reference, callback.Reference)
	assert.Equal(t, "settlement", callback.Label)
	assert.Equal(t, operation.Transaction{ID: "tx-1", Status: operation.Succeeded, Amount: rp75000}, callback.Report)
	assert.Len(t, callback.Key, 32)
}

func TestVerifySignsValuesAsReceived(t *testing.T) {
	callback := verified(t, "{ \"order_id\" :\t\"a<&>\\u0062\" ,\r\n \"status_code\": 200, \"gross_amount\" : 1.0 ,"+
		`"transaction_id":"tx-1","signature_key":"`+sign("a<&>b2001.0")+`"}`)

	assert.Equal(t, "a<&>b", callback.Reference)
	assert.EqualValues(t, 100, callback.Report.Amount.Minor)
}

func TestVerifyRefusals(t *testing.T) {
	good := notification(`"transaction_status":"settlement"`)
	changed := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for body, want := range map[string]error{
		changed(reference, "att-7k2n"):     gateway.ErrUnauthentic,
		changed(`"200"`, `"201"`):          gateway.ErrUnauthentic,
		changed("75000.00", "75000"):       gateway.ErrUnauthentic,
		changed(vector, vector[:127]):      gateway.ErrUnauthentic,
		changed(vector, ""):                gateway.ErrUnauthentic,
		changed("signature_key", "other"):  gateway.ErrUnauthentic,
		notification(`"order_id":"other"`): gateway.ErrUnauthentic,
		changed("order_id", "other"):       gateway.ErrMalformed,
		changed("tx-1", "../cancel"):       gateway.ErrMalformed,
		changed("tx-1", `tx\u0000`):        gateway.ErrMalformed,
		good + "}":                         gateway.ErrMalformed,
		"[" + good + "]":                   gateway.ErrMalformed,
		"null":                             gateway.ErrMalformed,
		"":                                 gateway.ErrMalformed,
	} {
		callbacks, err := openURL(t, "").Verify(t.Context(), nil, []byte(body))
		assert.ErrorIs(t, err, want, body)
		assert.Empty(t, callbacks)
	}
}

func TestAnUnknownStatusIsStillAReasonToRead(t *testing.T) {
	callback := verified(t, notification(`"transaction_status":"Parked\u0000`+strings.Repeat("x", 500)+`"`))

	assert.Equal(t, operation.Transaction{ID: "tx-1", Amount: rp75000}, callback.Report)
	assert.Equal(t, "parked "+strings.Repeat("x", 33), callback.Label)
}

func TestOnlyACardsCancelClaimsAReversal(t *testing.T) {
	assert.True(t, verified(t, notification(`"transaction_status":"cancel","payment_type":"credit_card"`)).Report.UndoesSuccess)
	assert.False(t, verified(t, notification(`"transaction_status":"cancel","payment_type":"qris"`)).Report.UndoesSuccess)
}

func TestTheKeyTellsReportsApartButNotRepeats(t *testing.T) {
	const (
		refunded  = `"transaction_status":"partial_refund","refunds":`
		first     = `{"refund_chargeback_id":1,"refund_key":"r1"}`
		confirmed = `{"refund_chargeback_id":1,"refund_key":"r1","bank_confirmed_at":"2027-03-05 10:00:00"}`
		second    = `{"refund_chargeback_id":2,"refund_key":"r2"}`
	)
	keys := map[string]bool{}
	for _, repeats := range [][]string{
		{notification(`"transaction_status":"settlement"`), notification(` "status_message":"again", "transaction_status":"SETTLEMENT"`)},
		{strings.Replace(notification(`"transaction_status":"settlement"`), "tx-1", "tx-2", 1)},
		{body("other", "tx-1", settled+`,"signature_key":"`+sign("other20075000.00")+`"`)},
		{notification(`"transaction_status":"capture","fraud_status":"challenge"`)},
		{notification(`"transaction_status":"capture","fraud_status":"accept"`)},
		{notification(refunded + "[" + first + "]")},
		{notification(refunded + "[" + confirmed + "]")},
		{notification(refunded + "[" + confirmed + "," + second + "]"), notification(refunded + "[" + second + "," + confirmed + "]")},
	} {
		key := verified(t, repeats[0]).Key
		assert.False(t, keys[key], repeats[0])
		keys[key] = true
		for _, repeat := range repeats[1:] {
			assert.Equal(t, key, verified(t, repeat).Key, repeat)
		}
	}
}
