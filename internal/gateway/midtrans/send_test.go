package midtrans

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const captured = `"status_code":"200","transaction_status":"capture","fraud_status":"accept"`

// answerTo classifies one reply to a charge.
func answerTo(method operation.Method, status int, body string) operation.Reply {
	call, c := charge(operation.Details{Method: method}), client{serverKey: "test-key", basicAuth: "dGVzdC1rZXk6"}
	return replyForCharge(gateway.Response{Status: status, Body: []byte(body)}, call, c.cleaner(call.Token))
}

func TestErrorCodesAsHTTPStatusOrInsideA200(t *testing.T) {
	for want, codes := range map[operation.Reply][]int{
		{Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true}:      {400, 403, 404, 405, 408, 410, 412, 413, 422, 501},
		{Outcome: operation.Refused, Code: operation.GatewayRefused, AccountRefused: true}: {401, 402},
		{Outcome: operation.Refused, Code: operation.InvalidToken, ReadFirst: true}:        {411},
		{Outcome: operation.Refused, Code: operation.TryLater}:                             {418},
		{Outcome: operation.NotSent}:                                                       {429},
		{Outcome: operation.Conflict}:                                                      {406, 409},
		{Outcome: operation.Unknown}:                                                       {300, 500, 502, 503, 504, 505},
	} {
		for _, code := range codes {
			for _, status := range []int{200, code} {
				f := newFake(t, map[string]canned{"POST /v2/charge": {status,
					`{"status_code":"` + strconv.Itoa(code) + `","status_message":"No","id":"e1","validation_messages":["a","b"]}`}})
				want.Detail = "Midtrans " + strconv.Itoa(code) + ": No; a; b"
				assert.Equal(t, want, f.Send(t.Context(), charge(operation.Details{Method: card})), "HTTP %d", status)
				assert.Len(t, f.received(), 1)
			}
		}
	}
}

func TestAnErrorsWordsCanChangeItsMeaning(t *testing.T) {
	account := operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, AccountRefused: true}
	for fields, want := range map[string]operation.Reply{
		`"400","validation_messages":["order_id has already been taken"]`:                           {Outcome: operation.Unknown},
		`"408","status_message":"Request timeout"`:                                                  {Outcome: operation.Unknown},
		`"404","status_message":"Merchant pop id is not found"`:                                     account,
		`"410","status_message":"Merchant account is deactivated."`:                                 account,
		`"409","status_message":"Merchant has sent too many transactions for the same card number"`: {Outcome: operation.Refused, Code: operation.Declined, ReadFirst: true},
	} {
		reply := answerTo(card, 200, `{"status_code":`+fields+`}`)
		reply.Detail = ""
		assert.Equal(t, want, reply, fields)
	}
}

func TestWhatIsNotMidtranssWordIsUnknown(t *testing.T) {
	for _, tc := range []struct {
		status       int
		body, detail string
	}{
		{403, `<html>Forbidden</html>`, "HTTP 403 with an unreadable body"},
		{429, `<html>Slow down</html>`, "HTTP 429 with an unreadable body"},
		{400, `{"message":"bad request"}`, "HTTP 400 with an unreadable body"},
		{502, `{"status_code":"400"}`, "HTTP 502 with an unreadable body"},
		{500, ours(captured), "HTTP 500 with an unreadable body"},
		{200, ``, "HTTP 200 with an unreadable body"},
		{200, `null`, "HTTP 200 with an unreadable body"},
		{200, ours(captured)[:80], "HTTP 200 with an unreadable body"},
		{202, ours(`"status_code":"202","transaction_status":"deny"`), "HTTP 202: an earlier request with this key is still running"},
		{200, body("other", "tx-1", captured), "reply is not for this order"},
		{200, body("tx-1", "tx-1", captured), "reply is not for this order"},
		{200, body(reference, "", captured), "reply without a usable transaction_id"},
		{200, body(reference, `tx\u0000`, captured), "reply without a usable transaction_id"},
		{200, ours(`"status_code":"200","transaction_status":"parked"`), "reply with an unknown status: parked"},
		{200, ours(`"status_code":"200","transaction_status":"capture","fraud_status":"deny"`), "reply with an unknown status: capture/deny"},
		{200, strings.Replace(ours(captured), `"75000.00"`, `null`, 1), "reply without a readable amount"},
		{200, strings.Replace(ours(captured), `75000.00`, `-75000`, 1), "reply without a readable amount"},
		{200, ours(captured + `,"currency":"RUPIAH"`), "reply without a readable amount"},
		{200, ours(`"status_code":"500","transaction_status":"failure"`), "Midtrans 500"},
	} {
		assert.Equal(t, operation.Reply{Outcome: operation.Unknown, Detail: tc.detail}, answerTo(card, tc.status, tc.body), tc.body)
	}
}

func TestARefusalThatNamesATransactionIsReadFirst(t *testing.T) {
	reply := answerTo(wallet("ovo"), 200, ours(`"status_code":"402"`))
	assert.Equal(t, operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true, Detail: "Midtrans 402"}, reply)
}

func TestEchoedSecretsAreHidden(t *testing.T) {
	echo := `tok-secret\u0000test-key\ndGVzdC1rZXk6 48111111-1114-3f0c1d52-8a41-4c7e-9b10-5d2e6a7f8c90 ` + strings.Repeat("é", 300)

	refusal := answerTo(card, 200, `{"status_code":"411","status_message":"`+echo+`"}`)
	assert.Equal(t, "Midtrans 411: *** *** *** *** "+strings.Repeat("é", 85), refusal.Detail)

	denial := answerTo(card, 200, ours(`"status_code":"202","transaction_status":"deny","channel_response_message":"`+echo+`"`))
	assert.Equal(t, "*** *** *** *** "+strings.Repeat("é", 92), denial.Transaction.Failure.Message)
}

func TestACallThatMidtransCannotTakeIsRefusedUnsent(t *testing.T) {
	f := newFake(t, nil)
	for _, spoil := range []func(*gateway.Call){
		func(c *gateway.Call) { c.Amount.Minor += 50 },
		func(c *gateway.Call) { c.Amount = money.Major(10, "USD") },
		func(c *gateway.Call) { c.Details.Method = wallet("dana") },
		func(c *gateway.Call) { c.Kind = "payout" },
	} {
		call := charge(operation.Details{Method: card})
		spoil(&call)
		assert.Equal(t, operation.Refused, f.Send(t.Context(), call).Outcome)
	}
	assert.Empty(t, f.received())
}

func TestAChargeOnAConnectionThatDiesIsSentOnceAndUnknown(t *testing.T) {
	var charges atomic.Int32
	g := openAt(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if charges.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, ours(captured))
	})
	call := charge(operation.Details{Method: card})
	require.Equal(t, operation.Acknowledged, g.Send(t.Context(), call).Outcome)

	assert.Equal(t, operation.Reply{Outcome: operation.Unknown, Detail: "connection closed"}, g.Send(t.Context(), call))
	assert.EqualValues(t, 2, charges.Load())
}

func TestATimeoutIsUnknown(t *testing.T) {
	g := openAt(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	assert.Equal(t, operation.Reply{Outcome: operation.Unknown, Detail: "timed out"}, g.Send(ctx, charge(operation.Details{Method: card})))
}

func TestARefusedConnectionIsNotSent(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	reply := openURL(t, server.URL).Send(t.Context(), charge(operation.Details{Method: card}))
	assert.Equal(t, operation.Reply{Outcome: operation.NotSent, Detail: "could not connect"}, reply)
}
