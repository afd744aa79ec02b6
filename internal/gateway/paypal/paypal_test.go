package paypal

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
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
	credentials = `{"client_id":"id","client_secret":"hush","webhook_id":"WH"}`
	reference   = "pay_aaaaaaaaaaaaaaaaaaaaaaaaaa-1"
	usd42       = `"amount":{"currency_code":"USD","value":"42.00"}`
)

var (
	dollars = money.Major(42, "USD")
	card    = operation.Details{Method: operation.Method{Type: operation.Card}}
)

func callOn(kind operation.Kind, move operation.LaterCall) gateway.Call {
	return gateway.Call{
		Kind: kind, LaterCall: move, Reference: reference, Key: "key", Amount: dollars, Details: card, Token: "vault7",
		OrderID: "INV/2027/0042", Version: operation.RequestVersion,
		Target: operation.Target{ID: "O1", Handle: "H1", Status: operation.Authorized, Amount: dollars},
	}
}

func openURL(t testing.TB, provider gateway.Provider, baseURL, credentials string) gateway.Gateway {
	g, err := provider.Open(gateway.Account{BaseURL: baseURL, Credentials: []byte(credentials), Now: time.Now})
	require.NoError(t, err)
	return g
}

func listen(t testing.TB, answer func(*http.Request) (int, string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body := answer(r)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// serve issues tokens, and leaves the rest to answer.
func serve(t testing.TB, answer func(*http.Request) (int, string)) gateway.Gateway {
	return openURL(t, Provider(), listen(t, func(r *http.Request) (int, string) {
		if r.URL.Path == "/v1/oauth2/token" {
			return 200, `{"access_token":"A21","expires_in":32400}`
		}
		return answer(r)
	}), credentials)
}

func answering(t testing.TB, status int, body string) gateway.Gateway {
	return serve(t, func(*http.Request) (int, string) { return status, body })
}

func orderJSON(status, payments string) string {
	return fmt.Sprintf(`{"id":"O1","status":%q,"purchase_units":[{%s,"custom_id":%q,"payments":{%s}}]}`, status, usd42, reference, payments)
}

func listed(kind, id, status string) string {
	return fmt.Sprintf(`%q:[{"id":%q,"status":%q,%s}]`, kind, id, status, usd42)
}

func issue(name string) string {
	return `{"name":"UNPROCESSABLE_ENTITY","details":[{"issue":"` + name + `","description":"vault7 A21 hush"}]}`
}

func TestAmountsOnTheWire(t *testing.T) {
	for given, wired := range map[string]string{
		"USD 42": "42.00", "EUR 0.05": "0.05", "GBP 7.5": "7.50", "JPY 100": "100", "HUF 1500": "1500", "TWD 30": "30",
		"HUF 10.50": "", "TWD 0.01": "", "IDR 15000": "", "ISK 5": "", "KWD 1": "",
	} {
		code, value, _ := strings.Cut(given, " ")
		m, err := money.Parse(value, money.Currency(code))
		require.NoError(t, err)
		written, err := writeAmount(m)
		_, refusal := Provider().Offer(m, card)
		assert.Equal(t, wired, string(written.Value), given)
		assert.Equal(t, []bool{wired == "", wired == ""}, []bool{err != nil, refusal != nil}, given)
	}
}

func TestWhatAChargesReplyMeans(t *testing.T) {
	for _, tc := range []struct {
		status     int
		body, want string
	}{
		{201, orderJSON("COMPLETED", listed("captures", "C1", "COMPLETED")), "answered succeeded C1"},
		{201, orderJSON("COMPLETED", listed("captures", "C1", "DECLINED")), "answered failed C1 declined"},
		{201, orderJSON("COMPLETED", listed("captures", "C1", "PENDING")), "answered pending C1"},
		{200, orderJSON("COMPLETED", listed("captures", "C1", "REFUNDED")), "answered succeeded C1"},
		{200, orderJSON("COMPLETED", listed("captures", "C1", "REFUNDED")+","+listed("refunds", "R1", "COMPLETED")), "answered succeeded C1"},
		{200, orderJSON("COMPLETED", listed("authorizations", "H1", "CREATED")+","+listed("captures", "C1", "DECLINED")), "answered authorized H1"},
		{200, orderJSON("COMPLETED", listed("authorizations", "H1", "CAPTURED")), "unknown"},
		{200, orderJSON("CREATED", ""), "unknown"},
		{202, orderJSON("APPROVED", ""), "unknown"},
		{201, orderJSON("COMPLETED", ""), "unknown"},
		{201, orderJSON("COMPLETED", listed("captures", "C1", "NEW")), "unknown"},
		{422, issue("INSTRUMENT_DECLINED"), "answered failed declined"},
		{422, `{"links":[{"rel":"payer-action","href":"https://3ds.example"}],` + issue("PAYER_ACTION_REQUIRED")[1:], "answered pending https://3ds.example"},
		{400, `{"details":[{"issue":"INVALID_PARAMETER_VALUE","field":"/payment_source/card/vault_id"}]}`, "refused invalid_token"},
		{422, issue("TOKEN_ID_NOT_FOUND"), "refused invalid_token"},
		{422, issue("PAYMENT_DENIED"), "answered failed declined"},
		{422, issue("A_NEW_RULE"), "refused gateway_refused"},
		{422, issue("ORDER_ALREADY_CAPTURED"), "conflict"},
		{422, `{"details":[{"issue":"INSTRUMENT_DECLINED"},{"issue":"DUPLICATE_INVOICE_ID"}]}`, "conflict"},
		{422, issue("DUPLICATE_INVOICE_ID"), "conflict"},
		{422, issue("ORDER_COMPLETION_IN_PROGRESS"), "unknown"},
		{409, issue("PREVIOUS_REQUEST_IN_PROGRESS"), "unknown"},
		{500, issue("INSTRUMENT_DECLINED"), "unknown"},
		{403, `<html>`, "unknown"},
		{429, `{"name":"RATE_LIMIT_REACHED"}`, "not_sent"},
	} {
		reply := answering(t, tc.status, tc.body).Send(t.Context(), callOn(operation.Charge, chargeCall))
		tr := reply.Transaction
		got := fmt.Sprintln(reply.Outcome, reply.Code, tr.Status, tr.Handle, tr.NeedsCall, tr.Failure.Code, tr.NextAction.URL)
		assert.Equal(t, strings.Fields(tc.want), strings.Fields(got), tc.body)
		assert.NotRegexp(t, "vault7|A21|hush", reply.Detail+tr.Failure.Message)
	}
}

func TestCloseSaysExpiredOnlyWhenNoCaptureCanLand(t *testing.T) {
	for _, g := range []gateway.Gateway{answering(t, 200, orderJSON("APPROVED", "")), answering(t, 404, issue("INVALID_RESOURCE_ID"))} {
		closed, err := g.Close(t.Context(), gateway.Query{}, "O1")
		require.NoError(t, err)
		assert.Equal(t, operation.Expired, closed.Status)
		_, err = g.Close(t.Context(), gateway.Query{LaterCallInDoubt: true}, "O1")
		require.ErrorIs(t, err, errCaptureInDoubt)
	}
	closed, err := answering(t, 200, orderJSON("COMPLETED", listed("captures", "C1", "PENDING"))).Close(t.Context(), gateway.Query{}, "O1")
	require.NoError(t, err)
	assert.True(t, closed.AwaitsGateway)
}

func TestOneTokenServesAnAccountUntilItIsRefused(t *testing.T) {
	var issued, valid atomic.Int64
	url := listen(t, func(r *http.Request) (int, string) {
		switch _, secret, basic := r.BasicAuth(); {
		case secret == "hush":
			valid.Store(issued.Add(1))
			return 200, fmt.Sprintf(`{"access_token":"T%d","expires_in":32400}`, valid.Load())
		case secret == "down":
			return 500, `{"name":"INTERNAL_SERVER_ERROR"}`
		case basic, r.Header.Get("Authorization") != fmt.Sprint("Bearer T", valid.Load()):
			return 401, `{"error":"invalid_client"}`
		default:
			return 200, orderJSON("CREATED", "")
		}
	})
	provider := Provider()
	for round := range int64(2) {
		var readers sync.WaitGroup
		for range 8 {
			g := openURL(t, provider, url, credentials)
			readers.Go(func() {
				found, err := g.Read(t.Context(), gateway.Query{KnownIDs: []string{"O1"}})
				assert.NoError(t, err)
				assert.Len(t, found, 1)
			})
		}
		readers.Wait()
		assert.Equal(t, round+1, issued.Load())
		valid.Store(0)
	}
	for secret, want := range map[string]operation.Outcome{"wrong": operation.Refused, "down": operation.NotSent} {
		g := openURL(t, provider, url, strings.Replace(credentials, "hush", secret, 1))
		assert.Equal(t, want, g.Send(t.Context(), callOn(operation.Charge, "")).Outcome)
	}
}

func TestWhichErrorsAreAboutTheAccount(t *testing.T) {
	for _, tc := range []struct {
		status    int
		body      string
		move      operation.LaterCall
		ofAccount bool
	}{
		{401, issue("INVALID_ACCOUNT_STATUS"), "", true},
		{403, issue("PERMISSION_DENIED"), "", true},
		{422, issue("PAYEE_ACCOUNT_RESTRICTED"), "", true},
		{422, issue("NOT_ENABLED_FOR_CARD_PROCESSING"), chargeCall, true},
		{403, issue("PERMISSION_DENIED"), chargeCall, false},
		{422, issue("CURRENCY_NOT_SUPPORTED"), "", false},
	} {
		reply := answering(t, tc.status, tc.body).Send(t.Context(), callOn(operation.Charge, tc.move))
		assert.Equal(t, operation.Refused, reply.Outcome, tc.body)
		assert.Equal(t, tc.ofAccount, reply.AccountRefused, tc.body)
	}
}

func TestOnlyTheRefusalOfANewAccessTokenRefusesTheAccount(t *testing.T) {
	g := serve(t, func(r *http.Request) (int, string) {
		if r.Method == http.MethodGet {
			return 200, orderJSON("CREATED", "")
		}
		return 401, `{"error":"invalid_token"}`
	})
	_, err := g.Read(t.Context(), gateway.Query{KnownIDs: []string{"O1"}})
	require.NoError(t, err)
	assert.Equal(t, operation.NotSent, g.Send(t.Context(), callOn(operation.Charge, "")).Outcome)
	assert.True(t, g.Send(t.Context(), callOn(operation.Charge, "")).AccountRefused)
}

func TestCheckNoticesARevokedSecretWhileItsAccessTokenStillWorks(t *testing.T) {
	var tokenStatus atomic.Int64
	g := openURL(t, Provider(), listen(t, func(r *http.Request) (int, string) {
		switch {
		case r.Method == http.MethodGet:
			return 200, orderJSON("CREATED", "")
		case tokenStatus.Load() == 0:
			return 200, `{"access_token":"A21","expires_in":32400}`
		default:
			return int(tokenStatus.Load()), `{"error":"invalid_client"}`
		}
	}), credentials)
	require.NoError(t, g.Check(t.Context()))
	_, err := g.Read(t.Context(), gateway.Query{KnownIDs: []string{"O1"}})
	require.NoError(t, err)

	tokenStatus.Store(401)
	require.ErrorIs(t, g.Check(t.Context()), gateway.ErrAccountRefused)
	tokenStatus.Store(503)
	err = g.Check(t.Context())
	require.Error(t, err)
	assert.NotErrorIs(t, err, gateway.ErrAccountRefused)
}

func TestA404FromTheTokenCallIsNotAMissingOrder(t *testing.T) {
	g := openURL(t, Provider(), listen(t, func(*http.Request) (int, string) { return 404, `{"name":"NOT_FOUND"}` }), credentials)
	_, err := g.Read(t.Context(), gateway.Query{KnownIDs: []string{"O1"}})
	require.ErrorIs(t, err, gateway.ErrAccountRefused)
	_, err = g.Close(t.Context(), gateway.Query{}, "O1")
	require.Error(t, err)
}

func TestAnOrderWithNoKnownIDIsNotReportedAsNotFound(t *testing.T) {
	_, err := answering(t, 500, "").Read(t.Context(), gateway.Query{Kind: operation.Charge, Reference: reference})
	require.ErrorIs(t, err, gateway.ErrNoStatusCall)
}

func readBack(t *testing.T, details operation.Details, order string) operation.Transaction {
	found, err := answering(t, 200, order).Read(t.Context(), gateway.Query{KnownIDs: []string{"O1"}, Details: details})
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

func TestARefundThatTheOrderDoesNotListIsDoubtedAndNotAReversal(t *testing.T) {
	for refunds, doubted := range map[string]bool{
		`"refunds":[]`: true, `"refunds":[{"id":"R1"}]`: true, listed("refunds", "R1", "FAILED"): true,
		listed("refunds", "R1", "PENDING"): false, listed("refunds", "R1", "COMPLETED"): false,
	} {
		got := readBack(t, card, orderJSON("COMPLETED", listed("captures", "C1", "REFUNDED")+","+refunds))
		assert.Equal(t, operation.Succeeded, got.Status, refunds)
		assert.Equal(t, doubted, got.GatewayUnsure, refunds)
	}
}
