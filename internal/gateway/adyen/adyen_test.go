package adyen

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// The key is that of Adyen's published example.
const testCredentials = `{"api_key": "AQE-secret", "merchant_account": "TestMerchant",
	"hmac_key": "44782DEF547AAA06C910C43932B1EB0C71FC68D9D0C057550C48EC2ACF6BA056"}`

var (
	price  = money.Major(42, "EUR")
	charge = gateway.Call{Kind: operation.Charge, Reference: "pay-1", Key: "key", Amount: price, Token: "shop:7:STORED1", OrderID: "INV/2027/0042"}
)

func openAt(t testing.TB, url string) *client {
	adapter, err := open(gateway.Account{BaseURL: url, Credentials: []byte(testCredentials)})
	require.NoError(t, err)
	return adapter.(*client)
}

func serving(t *testing.T, handler http.HandlerFunc) *client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return openAt(t, server.URL)
}

func TestAmountsAreInAdyensUnits(t *testing.T) {
	for want, m := range map[amount]money.Money{
		{"ISK", 279000}: money.Major(2790, "ISK"), {"CLP", 100}: money.Major(1, "CLP"),
		{"IDR", 15000}: money.Major(15000, "IDR"), {"CVE", 7}: money.Major(7, "CVE"),
		{"JPY", 500}: money.Major(500, "JPY"), {"EUR", 4250}: {Minor: 4250, Currency: "EUR"}, {"KWD", 1234}: {Minor: 1234, Currency: "KWD"},
	} {
		got, err := amountOf(m)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		text, err := wire.Encode(got)
		require.NoError(t, err)
		back, err := wire.Decode[reportedAmount](text)
		require.NoError(t, err)
		assert.Equal(t, m, back.money())
	}
	for _, r := range []reportedAmount{{"ISK", "279050"}, {"IDR", "9223372036854775807"}, {"BIF", "5"}, {"EUR", "-5"}, {"EUR", "1.5"}} {
		assert.Zero(t, r.money(), r)
	}
	for _, m := range []money.Money{{Minor: 1500050, Currency: "IDR"}, money.Major(5, "BIF")} {
		_, refusal := Provider().Offer(m, operation.Details{Method: operation.Method{Type: operation.Card}})
		assert.NotNil(t, refusal, m)
	}
	for _, limit := range limits() {
		_, err := money.ParseCurrency(string(limit.Min.Currency))
		require.NoError(t, err, limit.Min.Currency)
	}
}

func TestALiveAccountNeedsItsCompanysAddress(t *testing.T) {
	const host = "https://1797a-Shop-checkout-live.adyenpayments.com"
	for _, typed := range []string{host, host + "/checkout", host + "/checkout/v72"} {
		got, err := baseURL(gateway.Account{Live: true, BaseURL: typed})
		require.NoError(t, err)
		assert.Equal(t, host+"/checkout/v72", got)
	}
	_, err := baseURL(gateway.Account{Live: true})
	require.ErrorContains(t, err, "needs the base URL")
	_, err = baseURL(gateway.Account{BaseURL: host})
	require.ErrorContains(t, err, "test mode")
}

func TestWhatEachAnswerProves(t *testing.T) {
	for _, c := range []struct {
		status    int
		transient string
		body      string
		outcome   operation.Outcome
		ends      operation.Status
	}{
		{200, "", `{"resultCode":"Authorised","pspReference":"P1"}`, operation.Acknowledged, operation.Authorized},
		{200, "", `{"resultCode":"Refused","pspReference":"P1"}`, operation.Acknowledged, operation.Failed},
		{200, "", `{"resultCode":"Received"}`, operation.Acknowledged, operation.Pending},
		{200, "", `{"resultCode":"Authorised"}`, operation.Unknown, ""},
		{200, "", `{"resultCode":"Authorised","pspReference":"P1","merchantReference":"other"}`, operation.Unknown, ""},
		{200, "", `{"resultCode":"Success","pspReference":"P1"}`, operation.Unknown, ""},
		{409, "true", `{"errorCode":"704"}`, operation.Unknown, ""},
		{422, "", `{"errorCode":"704"}`, operation.Unknown, ""},
		{422, "", `{"errorCode":"800","message":"no STORED1 for AQE-secret"}`, operation.Refused, ""},
		{402, "", `{"errorCode":"999","message":"A new rule"}`, operation.Refused, ""},
		{422, "", `{"errorCode":"999","message":"Payment already processed"}`, operation.Unknown, ""},
		{409, "", `{"errorCode":"999"}`, operation.Conflict, ""},
		{403, "", `<html>`, operation.Unknown, ""},
		{429, "", `{"errorCode":"705"}`, operation.NotSent, ""},
		{500, "", `{"errorCode":"905","errorType":"configuration"}`, operation.Refused, ""},
		{500, "", `{"errorCode":"903","errorType":"internal"}`, operation.Unknown, ""},
		{503, "true", `{"errorCode":"703"}`, operation.NotSent, ""},
	} {
		reply := serving(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Transient-Error", c.transient)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}).Send(t.Context(), charge)
		assert.Equal(t, c.outcome, reply.Outcome, c.body)
		assert.Equal(t, c.ends, reply.Transaction.Status, c.body)
		assert.NotRegexp(t, "STORED1|secret", reply.Detail)
	}
}

func TestATokenMustNameItsShopper(t *testing.T) {
	c := serving(t, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
	for _, token := range []string{"STORED1", ":STORED1", "shopper:"} {
		call := charge
		call.Token = token
		assert.Equal(t, operation.InvalidToken, c.Send(t.Context(), call).Code)
	}
}

func TestRequestsAgreeWithAdyensOpenAPIFile(t *testing.T) {
	data, err := os.ReadFile("../../../../shared/providers/specs/adyen/CheckoutService-v72.json")
	if os.IsNotExist(err) {
		t.Skip("Adyen's OpenAPI file is not in this repository, and ../shared/providers/specs/adyen is absent")
	}
	require.NoError(t, err)
	spec, err := openapi3.NewLoader().LoadFromData(data)
	require.NoError(t, err)

	paths := make(chan string, 1)
	c := serving(t, func(_ http.ResponseWriter, r *http.Request) {
		path := strings.Replace(strings.TrimPrefix(r.URL.Path, apiVersion), "P1", "{paymentPspReference}", 1)
		paths <- path
		schema := spec.Paths.Value(path).Post.RequestBody.Value.Content.Get(r.Header.Get("Content-Type")).Schema.Value
		var body map[string]any
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		if method, ok := body["paymentMethod"]; ok {
			assert.NoError(t, spec.Components.Schemas["CardDetails"].Value.VisitJSON(method))
			assert.Equal(t, "shop:7", body["shopperReference"])
		}
		assert.NoError(t, schema.VisitJSON(body), path)
		delete(body, "merchantAccount")
		assert.Error(t, schema.VisitJSON(body), "the check can fail")
	})
	full, named := charge, operation.Target{Reference: "pay-1", ID: "P1"}
	full.Version = operation.RequestVersion
	full.Details = operation.Details{Customer: operation.Customer{Email: "a@shop.example"}, ReturnURL: "https://shop.example/"}
	for _, want := range []struct {
		path string
		call gateway.Call
	}{
		{"/payments", charge}, {"/payments", full},
		{"/captures", gateway.Call{Kind: operation.Charge, LaterCall: captureCall, Amount: price, Target: named}},
		{"/captures", gateway.Call{Kind: operation.Capture, Amount: price, Target: named}},
		{"/refunds", gateway.Call{Kind: operation.Refund, Reference: "ref-1", Amount: price, Target: named}},
		{"}/cancels", gateway.Call{Kind: operation.Cancel, Target: named}},
		{"/cancels", gateway.Call{Kind: operation.Cancel, Target: operation.Target{Reference: "pay-1", ID: "pay-1"}}},
	} {
		c.Send(t.Context(), want.call)
		require.Len(t, paths, 1)
		assert.Regexp(t, want.path+"$", <-paths)
	}
	_ = c.Check(t.Context()) // The reply is empty.
	require.Len(t, paths, 1)
	assert.Equal(t, "/paymentMethods", <-paths)
}

func TestWhichErrorsAreAboutTheAccount(t *testing.T) {
	for _, c := range []struct {
		status    int
		body      string
		ofAccount bool
	}{
		{401, `{"errorCode":"000","errorType":"security"}`, true},
		{403, `{"errorCode":"901","errorType":"security"}`, true},
		{403, `{"errorCode":"010","errorType":"security"}`, true},
		{500, `{"errorCode":"905","errorType":"configuration"}`, true},
		{403, `{"errorCode":"803","errorType":"security"}`, false},
		{422, `{"errorCode":"137","errorType":"validation"}`, false},
		{500, `{"errorCode":"903","errorType":"internal"}`, false},
		{401, `<html>`, false},
	} {
		adapter := serving(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		assert.Equal(t, c.ofAccount, adapter.Send(t.Context(), charge).AccountRefused, c.body)
		err := adapter.Check(t.Context())
		require.Error(t, err)
		assert.Equal(t, c.ofAccount, errors.Is(err, gateway.ErrAccountRefused), c.body)
	}
}

func TestCheckTriesTheKeyAndTheMerchantAccount(t *testing.T) {
	sim, err := simulator.New(simulator.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(sim)
	t.Cleanup(func() { server.Close(); assert.NoError(t, sim.Close()) })
	merchant := simulator.NewMerchant("adyen", "shop")
	check := func(old, wrong string) error {
		adapter, err := open(gateway.Account{BaseURL: server.URL + merchant.Path, Credentials: []byte(strings.Replace(string(merchant.Credentials), old, wrong, 1))})
		require.NoError(t, err)
		return adapter.Check(t.Context())
	}
	require.NoError(t, check("", ""))
	require.ErrorIs(t, check("AQE", "BAD"), gateway.ErrAccountRefused)
	require.ErrorIs(t, check("ECOM", "POS"), gateway.ErrAccountRefused)
	assert.Empty(t, sim.Transactions(simulator.Filter{}))
	assert.Equal(t, "TestMerchant", Provider().Merchant([]byte(testCredentials)))
}

// written returns the body of a charge, or nothing if none was sent.
func written(t *testing.T, version int, details operation.Details) string {
	bodies := make(chan []byte, 1)
	call := charge
	call.Version, call.Details = version, details
	serving(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}).Send(t.Context(), call)
	if len(bodies) == 0 {
		return ""
	}
	return string(<-bodies)
}

func TestThreeDSIsRefusedAndNeverSent(t *testing.T) {
	details := operation.Details{Method: operation.Method{Type: operation.Card, ThreeDS: true}, ReturnURL: "https://shop.example/"}
	_, refusal := Provider().Offer(price, details)
	require.NotNil(t, refusal)
	assert.Equal(t, "method.three_ds", refusal.Param)
	assert.Empty(t, written(t, 1, details))
}

func TestAPaymentFromBeforeTheUpgradeIsResentWithItsFirstBytes(t *testing.T) {
	details := operation.Details{Method: operation.Method{ThreeDS: true}, Customer: operation.Customer{Email: "é@shop"}, ReturnURL: "https://shop.example/é"}
	assert.Equal(t, `{"merchantAccount":"TestMerchant","reference":"pay-1","amount":{"currency":"EUR","value":4200},`+
		`"paymentMethod":{"type":"scheme","storedPaymentMethodId":"STORED1"},"shopperReference":"shop:7","shopperEmail":"é@shop",`+
		`"shopperInteraction":"ContAuth","recurringProcessingModel":"CardOnFile","returnUrl":"https://shop.example/é",`+
		`"additionalData":{"manualCapture":"true"},"authenticationData":{"attemptAuthentication":"always"}}`, written(t, 0, details))
}

func TestThePayersDetailsAreFittedOrLeftOut(t *testing.T) {
	fitted := written(t, 1, operation.Details{Customer: operation.Customer{Email: "sari@shop.example"}, ReturnURL: "toko://é"})
	for _, field := range []string{`"merchantOrderReference":"INV/2027/0042"`, `"shopperEmail":"sari@shop.example"`, `"returnUrl":"toko://%C3%A9"`} {
		assert.Contains(t, fitted, field)
	}
	unfit := written(t, 1, operation.Details{Customer: operation.Customer{Email: "é@shop"}, ReturnURL: "https://shop.example/" + strings.Repeat("a", 1024)})
	assert.NotContains(t, unfit, "shopperEmail")
	assert.Contains(t, unfit, noReturnURL)
}
