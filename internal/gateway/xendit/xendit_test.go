package xendit

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const (
	reference   = "att-9q4x"
	credentials = `{"secret_key":"xnd_development_key","callback_token":"hook-token","for_user_id":"sub-1"}`
	notFound    = `{"error_code":"DATA_NOT_FOUND","message":"no"}`

	listRequests = "GET /v3/payment_requests?limit=50&reference_id=" + reference
	listPayouts  = "GET /v2/payouts?limit=50&reference_id=" + reference
	listBooked   = "GET /transactions?limit=50&reference_id=" + reference
)

var (
	rp82000     = money.Major(82_000, idr)
	destination = operation.Destination{Bank: "bca", AccountNumber: "0123456789", AccountName: "Sari Dewi"}
	card        = operation.Method{Type: operation.Card}
	hold        = operation.Target{Reference: reference, ID: "pr-1", Handle: "py-1", Status: operation.Authorized}
)

type canned struct {
	status int
	body   string
}

// fake serves canned replies by request line, or the one under "", or a 404.
type fake struct {
	gateway.Gateway
	last atomic.Pointer[received]
}

type received struct {
	line, body string
	header     http.Header
}

func newFake(tb testing.TB, replies map[string]canned) *fake {
	f := &fake{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		line := r.Method + " " + r.RequestURI
		f.last.Store(&received{line, string(content), r.Header})
		reply := cmp.Or(replies[line], replies[""], canned{404, notFound})
		w.WriteHeader(reply.status)
		_, _ = io.WriteString(w, reply.body)
	}))
	tb.Cleanup(server.Close)
	var err error
	f.Gateway, err = Provider().Open(gateway.Account{BaseURL: server.URL, Credentials: []byte(credentials)})
	require.NoError(tb, err)
	return f
}

func callOf(kind operation.Kind, details operation.Details, target operation.Target) gateway.Call {
	return gateway.Call{
		Kind: kind, Reference: reference, Key: "key-1", Amount: rp82000, Details: details, Target: target, OrderID: "INV-1",
		Token: "pt-secret", AcceptedAt: time.Date(2027, 3, 4, 2, 0, 0, 0, time.UTC),
	}
}

func charge(details operation.Details) gateway.Call {
	return callOf(operation.Charge, details, operation.Target{})
}

// ours is an object under our reference, with further fields.
func ours(fields string) string {
	return `{"reference_id":"` + reference + `","currency":"IDR","request_amount":82000,"amount":"82000.00",` + fields + `}`
}

func TestOpenRefusesAKeyOfTheWrongKind(t *testing.T) {
	for key, live := range map[string]bool{"xnd_development_a": true, "xnd_production_a": false, "xnd_public_development_a": false} {
		_, err := Provider().Open(gateway.Account{Live: live, Credentials: []byte(`{"secret_key":"` + key + `","callback_token":"t"}`)})
		require.ErrorContains(t, err, "secret_key")
		assert.NotContains(t, err.Error(), key)
	}
	_, err := Provider().Open(gateway.Account{Credentials: []byte(`{"secret_key":"xnd_development_a","callback_token":" "}`)})
	require.EqualError(t, err, "credentials: callback_token is required")
}

func TestAnOperationOfTheFirstReleaseKeepsItsBytes(t *testing.T) {
	const create, start = "POST /v3/payment_requests", `{"reference_id":"att-9q4x","type":"PAY","country":"ID","currency":"IDR","request_amount":82000,`
	wallet := func(code string) operation.Method { return operation.Method{Type: operation.EWallet, Wallet: code} }
	for _, tc := range []struct {
		call       gateway.Call
		line, body string
	}{
		{charge(operation.Details{Method: card, ManualCapture: true}), create,
			start + `"capture_method":"MANUAL","payment_token_id":"pt-secret","channel_code":"CARDS","channel_properties":{"skip_three_ds":true}}`},
		{charge(operation.Details{Method: operation.Method{Type: operation.QRIS}, Description: "Kopi"}), create,
			start + `"channel_code":"QRIS","channel_properties":{},"description":"Kopi"}`},
		{charge(operation.Details{Method: operation.Method{Type: operation.VirtualAccount, Bank: "bni"}}), create,
			start + `"channel_code":"BNI_VIRTUAL_ACCOUNT","channel_properties":{"display_name":"Online payment","expires_at":"2027-03-05T02:00:00Z"}}`},
		{charge(operation.Details{Method: operation.Method{Type: operation.RetailStore, Store: "alfamart"}, Customer: operation.Customer{Name: "PT. Sari"}, ExpiresIn: 5}), create,
			start + `"channel_code":"ALFAMART","channel_properties":{"payer_name":"PT. Sari","expires_at":"2027-03-04T02:01:00Z"}}`},
		{charge(operation.Details{Method: wallet("ovo"), Customer: operation.Customer{Phone: "08123456789"}}), create,
			start + `"channel_code":"OVO","channel_properties":{"account_mobile_number":"+628123456789"}}`},
		{charge(operation.Details{Method: wallet("dana"), ReturnURL: "https://shop.example/"}), create,
			start + `"channel_code":"DANA","channel_properties":{"success_return_url":"https://shop.example/","failure_return_url":"https://shop.example/"}}`},
		{callOf(operation.Capture, operation.Details{}, hold), "POST /v3/payments/py-1/capture", `{"capture_amount":82000}`},
		{callOf(operation.Cancel, operation.Details{}, hold), "POST /v3/payments/py-1/cancel", ""},
		{callOf(operation.Cancel, operation.Details{}, operation.Target{ID: "pr-1", Status: operation.Pending}), "POST /v3/payment_requests/pr-1/cancel", ""},
		{callOf(operation.Refund, operation.Details{Reason: "requested by customer"}, hold), "POST /v3/refunds",
			`{"reference_id":"att-9q4x","amount":82000,"payment_id":"py-1","reason":"REQUESTED_BY_CUSTOMER"}`},
		{callOf(operation.Payout, operation.Details{Destination: destination}, operation.Target{}), "POST /v2/payouts",
			`{"reference_id":"att-9q4x","currency":"IDR","amount":82000,"channel_code":"ID_BCA","channel_properties":{"account_number":"0123456789","account_holder_name":"Sari Dewi"}}`},
	} {
		f := newFake(t, nil)
		f.Send(t.Context(), tc.call)
		sent := f.last.Load()
		assert.Equal(t, tc.line, sent.line)
		assert.Equal(t, tc.body, sent.body)
		assert.Equal(t, "sub-1", sent.header.Get("For-User-Id"))
		want := [2]string{"", "2024-11-11"}
		if tc.call.Kind == operation.Payout {
			want = [2]string{"key-1", ""}
		}
		assert.Equal(t, want, [2]string{sent.header.Get("Idempotency-Key"), sent.header.Get("Api-Version")})
	}
}

func TestErrorReplies(t *testing.T) {
	failure := func(status int, code string) canned {
		return canned{status, `{"error_code":"` + code + `","message":"pt-secret xnd_development_key"}`}
	}
	unknown := operation.Reply{Outcome: operation.Unknown}
	ofAccount := operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, AccountRefused: true}
	for reply, want := range map[canned]operation.Reply{
		failure(400, "API_VALIDATION_ERROR"):           {Outcome: operation.Refused, Code: operation.GatewayRefused},
		failure(400, "INVALID_TOKEN"):                  {Outcome: operation.Refused, Code: operation.InvalidToken},
		failure(400, "RECIPIENT_ACCOUNT_NUMBER_ERROR"): {Outcome: operation.Refused, Code: operation.InvalidDestination},
		failure(400, "REFUND_AMOUNT_EXCEEDED"):         {Outcome: operation.Refused, Code: operation.PaymentEnded, ReadFirst: true},
		failure(400, "PAYMENT_REQUEST_RATE_LIMITED"):   {Outcome: operation.NotSent},
		failure(429, "RATE_LIMIT_EXCEEDED"):            {Outcome: operation.NotSent},
		failure(400, "DUPLICATE_ERROR"):                {Outcome: operation.Conflict},
		failure(409, "DATA_NOT_FOUND"):                 {Outcome: operation.Conflict},
		failure(409, "STILL_PROCESSING_ERROR"):         unknown,
		failure(400, "SOMETHING_NEW"):                  {Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true},
		failure(403, "UNAUTHORIZED_SENDER_IP"):         ofAccount,
		failure(401, "INVALID_API_KEY"):                ofAccount,
		failure(403, "INVALID_MERCHANT_SETTINGS"):      ofAccount,
		failure(400, "TEMPORARILY_UNAVAILABLE"):        {Outcome: operation.NotSent},
		failure(400, "REFERENCE_ALREADY_TAKEN"):        unknown,
		failure(409, "API_VALIDATION_ERROR"):           {Outcome: operation.Conflict},
		failure(503, "TEMPORARILY_UNAVAILABLE"):        unknown,
		{403, "<html>"}:                                unknown,
		{400, `{"error_code":"INVALID_VALUE_ERROR","message":"reference_id already exists"}`}: {Outcome: operation.Conflict},
		failure(503, "CHANNEL_UNAVAILABLE"):                                                   unknown,
		failure(200, "API_VALIDATION_ERROR"):                                                  unknown,
		{429, "<html>"}:                                                                       unknown,

		{201, ours(`"payment_request_id":"pr-1","status":"NEW"`)}:                                         unknown,
		{201, `{"payment_request_id":"pr-1","reference_id":"x","request_amount":1,"status":"SUCCEEDED"}`}: unknown,
	} {
		got := newFake(t, map[string]canned{"": reply}).Send(t.Context(), charge(operation.Details{Method: card}))
		assert.NotRegexp(t, "pt-secret|xnd_", got.Detail)
		got.Detail = ""
		assert.Equal(t, want, got, reply)
	}
}

func TestReadingAPayout(t *testing.T) {
	for fields, want := range map[string]operation.Transaction{
		`"status":"REQUESTED"`:                         {Status: operation.Pending, AwaitsGateway: true},
		`"status":"REVERSED"`:                          {Status: operation.Reversed},
		`"status":"SUCCEEDED","channel_code":"ID_BNI"`: {Status: operation.Succeeded, WrongRecipient: true},
		`"status":"SUCCEEDED","channel_properties":{"account_number":"1","account_holder_name":"Sari Dewi"}`: {Status: operation.Succeeded, WrongRecipient: true},
		`"status":"FAILED","failure_code":"UNKNOWN_BANK_NETWORK_ERROR"`:                                      {Status: operation.Pending, AwaitsGateway: true, GatewayUnsure: true},
		`"status":"FAILED"`: {Status: operation.Pending, AwaitsGateway: true, GatewayUnsure: true},
		`"status":"FAILED","failure_code":"INSUFFICIENT_BALANCE"`: {Status: operation.Failed, UndoesSuccess: true,
			Failure: operation.Failure{Code: operation.InsufficientBalance, Message: "Xendit reports INSUFFICIENT_BALANCE"}},
	} {
		payout := ours(`"id":"disb-1","channel_code":"ID_BCA","channel_properties":{"account_number":"0123456789","account_holder_name":"SARI DEWI"},` + fields)
		want.ID, want.Amount = "disb-1", rp82000
		for _, list := range []string{"[" + payout + "]", `{"data":[` + payout + `,{"reference_id":"att-9q4x2"}]}`} {
			found, err := newFake(t, map[string]canned{listPayouts: {200, list}}).Read(t.Context(),
				gateway.Query{Kind: operation.Payout, Reference: reference, Details: operation.Details{Destination: destination}})
			require.NoError(t, err)
			assert.Equal(t, []operation.Transaction{want}, found, fields)
		}
	}
}
