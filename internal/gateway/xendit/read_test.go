package xendit

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

var (
	none = canned{200, `{"data":[]}`}
	down = canned{500, `{"error_code":"SERVER_ERROR"}`}
)

func requestIn(status string) canned {
	return canned{200, ours(`"payment_request_id":"pr-1","status":"` + status + `"`)}
}

func paymentIn(status string) canned {
	return canned{200, ours(`"payment_request_id":"pr-1","payment_id":"py-1","status":"` + status + `"`)}
}

func listOf(objects ...string) canned {
	return canned{200, `{"data":[` + strings.Join(objects, ",") + `]}`}
}

func line(product, status string) string {
	return ours(`"product_id":"` + product + `","type":"PAYMENT","status":"` + status + `"`)
}

// scene is what each look-up answers. One that is not set answers 404.
type scene struct {
	list, request, payment, booked, disputes canned
	handles                                  []string
	// want is each transaction's status and marks, or "error".
	want string
}

func (s scene) read(t *testing.T) ([]operation.Transaction, error) {
	f := newFake(t, map[string]canned{
		listRequests: s.list, "GET /v3/payment_requests/pr-1": s.request, "GET /v3/payments/py-1": s.payment,
		listBooked: s.booked, "GET /v1/disputes?payment_id=py-1": s.disputes,
	})
	return f.Read(t.Context(), gateway.Query{
		Kind: operation.Charge, Reference: reference, Amount: rp82000, Details: operation.Details{Method: card}, KnownIDs: []string{"pr-1"}, Handles: s.handles,
	})
}

func play(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		found, err := s.read(t)
		var got []string
		for _, transaction := range found {
			got = append(got, string(transaction.Status))
			for mark, set := range map[string]bool{"doubted": transaction.GatewayUnsure, "disputed": transaction.Disputed, "undoes": transaction.UndoesSuccess} {
				if set {
					got = append(got, mark)
				}
			}
		}
		if err != nil {
			got = append(got, "error")
		}
		assert.Equal(t, s.want, strings.Join(got, " "), name)
	}
}

var ownPayment = []string{"py-1"}

func TestAPaymentSpeaksForItsRequest(t *testing.T) {
	foreign := canned{200, strings.Replace(paymentIn("SUCCEEDED").body, reference, "other", 1)}
	booked := listOf(line("py-1", "SUCCESS"))
	play(t, map[string]scene{
		"no list, but paid":           {payment: paymentIn("SUCCEEDED"), booked: booked, want: "succeeded"},
		"paid late, with a callback":  {request: requestIn("EXPIRED"), payment: paymentIn("SUCCEEDED"), booked: down, handles: []string{"../x", "py-9", "py-1"}, want: "succeeded"},
		"paid late, silently":         {request: requestIn("EXPIRED"), payment: paymentIn("SUCCEEDED"), booked: booked, want: "succeeded"},
		"another reference's payment": {request: requestIn("EXPIRED"), payment: foreign, booked: none, handles: ownPayment, want: "expired"},
		"one try failed":              {request: requestIn("REQUIRES_ACTION"), payment: paymentIn("FAILED"), handles: ownPayment, want: "pending"},
		"a hold that was released":    {request: requestIn("AUTHORIZED"), payment: paymentIn("CANCELED"), handles: ownPayment, want: "canceled"},
	})
}

func TestAnOptionalLookUpNeverHidesAGoodAnswer(t *testing.T) {
	expired := requestIn("EXPIRED")
	play(t, map[string]scene{
		"no list":                        {request: requestIn("REQUIRES_ACTION"), want: "pending"},
		"the list is down":               {list: down, request: expired, booked: none, want: "expired"},
		"the list says id, when known":   {list: listOf(ours(`"id":"pr-1","status":"PENDING"`)), request: expired, booked: none, want: "expired"},
		"the list says id, alone":        {list: listOf(ours(`"id":"pr-2","status":"REQUIRES_ACTION"`)), want: "pending"},
		"the list has another shape":     {list: listOf(ours(`"state":"?"`)), request: expired, booked: none, want: "expired"},
		"transactions are forbidden":     {request: expired, booked: canned{403, `{"error_code":"REQUEST_FORBIDDEN_ERROR"}`}, want: "expired"},
		"transactions are not offered":   {request: expired, booked: canned{400, `{"error_code":"FEATURE_NOT_AVAILABLE"}`}, want: "expired"},
		"a proxy refuses transactions":   {request: expired, booked: canned{403, `<html>`}, want: "expired"},
		"transactions are unreadable":    {request: expired, booked: canned{200, `{"rows":1}`}, want: "expired"},
		"disputes are forbidden":         {request: requestIn("SUCCEEDED"), payment: paymentIn("SUCCEEDED"), handles: ownPayment, disputes: canned{403, `{"error_code":"RESTRICTED_ACCESS"}`}, want: "succeeded"},
		"the request is down, when paid": {request: down, payment: paymentIn("SUCCEEDED"), handles: ownPayment, want: "succeeded"},
	})
}

func TestAFailedLookUpNeverPassesForNotFound(t *testing.T) {
	play(t, map[string]scene{
		"nothing":                          {list: none, booked: none},
		"no list":                          {booked: none, want: "error"},
		"a page that ignores the filter":   {list: canned{200, `{"data":[{"reference_id":"x"}],"has_more":true}`}, booked: none, want: "error"},
		"an array that ignores the filter": {list: canned{200, `[{"reference_id":"x"}]`}, booked: none, want: "error"},
		"a list without data":              {list: canned{200, `{}`}, booked: none, want: "error"},
		"an unreadable entry":              {list: listOf(ours(`"id":"pr-2","status":"NEW"`)), booked: none, want: "error"},
		"a known ID is refused":            {list: none, request: canned{400, `{"error_code":"API_VALIDATION_ERROR"}`}, booked: none, want: "error"},
		"transactions are unreadable":      {list: none, booked: canned{200, `{"rows":1}`}, want: "error"},
		"expired, transactions down":       {request: requestIn("EXPIRED"), booked: down, want: "error"},
		"expired, a claimed payment down":  {request: requestIn("EXPIRED"), payment: down, booked: none, handles: ownPayment, want: "error"},
		"held, its payment down":           {request: requestIn("AUTHORIZED"), payment: down, handles: ownPayment, want: "error"},
		"paid, the amount not yet seen":    {request: requestIn("SUCCEEDED"), payment: down, booked: none, handles: ownPayment, want: "error"},
	})
}

func TestAListThatHangsLeavesTimeForTheOtherLookUps(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == requestsPath {
			<-r.Context().Done()
		}
		_, _ = w.Write([]byte(requestIn("REQUIRES_ACTION").body))
	}))
	defer server.Close()
	adapter, err := Provider().Open(gateway.Account{BaseURL: server.URL, Credentials: []byte(credentials)})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	found, err := adapter.Read(ctx, gateway.Query{Kind: operation.Charge, Reference: reference, KnownIDs: []string{"pr-1"}})
	require.NoError(t, err)
	assert.Len(t, found, 1)
}

func TestMoneyInTheAccountsTransactionsIsNeverDropped(t *testing.T) {
	expired, succeeded, paid := requestIn("EXPIRED"), requestIn("SUCCEEDED"), paymentIn("SUCCEEDED")
	stray := line("qrpy_7", "SUCCESS")
	play(t, map[string]scene{
		"its product leads nowhere":   {request: expired, booked: listOf(stray), want: "succeeded"},
		"it has no product":           {request: expired, booked: listOf(line("", "SUCCESS")), want: "succeeded"},
		"there is no request either":  {list: none, booked: listOf(stray), want: "succeeded"},
		"its payment is down":         {request: expired, payment: down, booked: listOf(line("py-1", "SUCCESS")), want: "succeeded"},
		"its payment says failed":     {request: expired, payment: paymentIn("FAILED"), booked: listOf(line("py-1", "SUCCESS")), want: "succeeded"},
		"it names another request":    {request: expired, booked: listOf(ours(`"type":"PAYMENT","status":"SUCCESS","product_data":{"payment_request_id":"pr-2"}`)), want: "expired succeeded"},
		"it is the payment we know":   {request: succeeded, payment: paid, handles: ownPayment, booked: listOf(stray), want: "succeeded"},
		"it is a second payment":      {request: succeeded, payment: paid, booked: listOf(line("py-1", "SUCCESS"), stray), want: "succeeded doubted"},
		"its amount is unreadable":    {request: expired, booked: listOf(ours(`"type":"PAYMENT","status":"SUCCESS","amount":null`)), want: "succeeded doubted"},
		"it has failed":               {request: expired, booked: listOf(line("qrpy_7", "FAILED")), want: "expired"},
		"reversed":                    {request: succeeded, payment: paid, booked: listOf(line("py-1", "REVERSED")), want: "reversed"},
		"voided":                      {request: succeeded, payment: paid, booked: listOf(line("py-1", "VOIDED")), want: "reversed"},
		"voided after a capture":      {request: requestIn("AUTHORIZED"), payment: paid, handles: ownPayment, booked: listOf(line("py-1", "VOIDED")), want: "reversed"},
		"voided after a late payment": {request: expired, booked: listOf(line("qrpy_7", "VOIDED")), want: "expired undoes"},
		"something else was voided":   {request: succeeded, payment: paid, handles: ownPayment, booked: listOf(line("qrpy_7", "VOIDED")), want: "succeeded doubted"},
		"a chargeback":                {request: succeeded, payment: paid, handles: ownPayment, booked: listOf(ours(`"product_id":"cb-1","type":"CHARGEBACK"`)), want: "succeeded disputed"},
	})

	found, err := scene{request: expired, booked: listOf(strings.Replace(stray, "82000.00", "80000", 1))}.read(t)
	require.NoError(t, err)
	assert.Equal(t, []operation.Transaction{{ID: "pr-1", Handle: "qrpy_7", Status: operation.Succeeded, Amount: money.Major(80_000, idr)}}, found)
}

func TestOnlyThePaymentsOwnDisputeCounts(t *testing.T) {
	paid := paymentIn("SUCCEEDED")
	play(t, map[string]scene{
		"its own":   {payment: paid, handles: ownPayment, disputes: listOf(`{"id":"mi-dspt-1","payment_id":"py-1","amount":{}}`), want: "succeeded disputed"},
		"another's": {payment: paid, handles: ownPayment, disputes: listOf(`{"id":"mi-dspt-1","payment_id":"py-2"}`), want: "succeeded"},
	})
}
