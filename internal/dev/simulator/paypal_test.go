package simulator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	paypalOrders  = "/v2/checkout/orders"
	paypalCapture = "purchase_units.0.payments.captures.0."
	paypalIssue   = "details.0.issue"
)

func newPayPal(t *testing.T) *client {
	c := newClient(t, "paypal")
	c.keyHeader = "PayPal-Request-Id"
	c.header.Set("Prefer", "return=representation")
	c.logIn()
	return c
}

func (c *client) logIn() {
	c.header.Set("Authorization", basic(c.credentials.at("client_id"), c.credentials.at("client_secret")))
	c.header.Set("Authorization", "Bearer "+c.post("/v1/oauth2/token", "", "grant_type=client_credentials").at("access_token"))
}

func paypalOrder(intent, invoice string) string {
	return fmt.Sprintf(`{"intent":%q,"purchase_units":[{"custom_id":"pay_a-1","invoice_id":%q,
		"amount":{"currency_code":"USD","value":"200.00"}}]}`, intent, invoice)
}

func vaulted(token string) string { return `{"payment_source":{"card":{"vault_id":"` + token + `"}}}` }

// order creates one and returns its path.
func (c *client) order(intent, invoice string) string {
	return paypalOrders + "/" + c.post(paypalOrders, "", paypalOrder(intent, invoice)).at("id")
}

func paypalApproval(t *testing.T, c *client) {
	order := paypalOrders + "/" + c.post(paypalOrders, "k", paypalOrder("CAPTURE", "inv")).at("id")
	assert.Equal(t, "422 ORDER_NOT_APPROVED", c.post(order+"/capture", "k", "{}").says(paypalIssue))
	c.pay("pay_a")
	c.webhook("event_type", "CHECKOUT.ORDER.APPROVED")
	assert.Equal(t, "nothing", c.ledger())
	assert.Equal(t, "200 APPROVED", c.post(paypalOrders, "k", paypalOrder("CAPTURE", "inv")).says("status"), "a replay is fresh")
	for _, want := range []string{"201 COMPLETED", "200 COMPLETED"} {
		assert.Equal(t, want, c.post(order+"/capture", "k", "{}").says(paypalCapture+"status"))
	}
	assert.Equal(t, "422 DUPLICATE_INVOICE_ID", c.post(c.order("CAPTURE", "inv")+"/capture", "", vaulted("ok")).says(paypalIssue))

	unfinished := c.order("CAPTURE", "other")
	c.advance(6 * time.Hour)
	assert.Equal(t, "422 ORDER_ALREADY_CAPTURED", c.post(order+"/capture", "k", "{}").says(paypalIssue))
	assert.Equal(t, "404 INVALID_RESOURCE_ID", c.get(unfinished).says(paypalIssue))
	c.must(c.Reverse(reference("pay_a")))
	c.webhook("event_type", "PAYMENT.CAPTURE.REVERSED")
	assert.Equal(t, "charge 20000, reversal 20000", c.ledger())
}

func paypalCards(t *testing.T, c *client) {
	for token, want := range map[string]string{
		"deny": "201 COMPLETED DECLINED -", "failure": "201 COMPLETED FAILED -", "challenge": "201 COMPLETED PENDING -",
		"fraud": "422 - - TRANSACTION_REFUSED", "invalid": "400 - - INVALID_PARAMETER_VALUE",
		"issue-PAYMENT_DENIED": "422 - - PAYMENT_DENIED",
	} {
		assert.Equal(t, want, c.post(c.order("CAPTURE", token)+"/capture", "", vaulted(token)).says("status", paypalCapture+"status", paypalIssue))
	}
	order := c.order("CAPTURE", "inv")
	assert.Equal(t, "422 PAYER_ACTION_REQUIRED payer-action", c.post(order+"/capture", "k", vaulted("3ds")).says(paypalIssue, "links.0.rel"))
	c.pay("pay_a")
	assert.Equal(t, "422 PAYER_ACTION_REQUIRED", c.post(order+"/capture", "k", "{}").says(paypalIssue))
	c.header.Del("Prefer")
	assert.Equal(t, "201 COMPLETED -", c.post(order+"/capture", "k2", "{}").says("status", "purchase_units"))
	c.must(c.Dispute(reference("pay_a")))
	assert.Equal(t, "200.00", c.webhook("event_type", "CUSTOMER.DISPUTE.CREATED").at("resource.dispute_amount.value"))
	assert.Equal(t, "charge 20000, chargeback 20000", c.ledger())
}

func paypalThreeDS(t *testing.T, c *client) {
	const result = "payment_source.card.authentication_result."
	for token, want := range map[string]string{
		"3ds": "Y Y POSSIBLE", "3ds-unenrolled": "N - NO", "3ds-unavailable": "Y U UNKNOWN", "3ds-wrongcode": "Y N NO",
	} {
		order := c.order("CAPTURE", token)
		shown := func() string {
			return c.get(order).at(result+"three_d_secure.enrollment_status", result+"three_d_secure.authentication_status", result+"liability_shift")
		}
		c.post(order+"/capture", "", vaulted(token))
		assert.Equal(t, "Y C UNKNOWN", shown())
		c.pay("pay_a")
		assert.Equal(t, want, shown())
		assert.Equal(t, "201 COMPLETED", c.post(order+"/capture", "", "{}").says(paypalCapture+"status"), "judging the result is left to the merchant")
	}
}

func paypalHolds(t *testing.T, c *client) {
	hold := func(invoice string) string {
		held := c.post(c.order("AUTHORIZE", invoice)+"/authorize", "", vaulted("ok"))
		return "/v2/payments/authorizations/" + held.at("purchase_units.0.payments.authorizations.0.id")
	}
	voided := hold("a")
	assert.Equal(t, "200 VOIDED", c.post(voided+"/void", "", "").says("status"))
	assert.Equal(t, "422 AUTHORIZATION_VOIDED", c.post(voided+"/capture", "", "{}").says(paypalIssue))
	c.webhook("event_type", "PAYMENT.AUTHORIZATION.VOIDED")

	held := hold("b")
	capture := "/v2/payments/captures/" + c.post(held+"/capture", "", `{"amount":{"currency_code":"USD","value":"150"}}`).at("id")
	assert.Equal(t, "PARTIALLY_CAPTURED", c.get(held).at("status"))
	const refund = `{"custom_id":"ref_a-1","invoice_id":"ref_a-1","amount":{"currency_code":"USD","value":"60.5"}}`
	assert.Equal(t, "201 PENDING 60.50", c.post(capture+"/refund", "k", refund).says("status", "amount.value"))
	c.advance(44 * 24 * time.Hour)
	assert.Equal(t, 401, c.get(capture).status, "the token has expired")
	c.logIn()
	assert.Equal(t, "201 COMPLETED", c.post(capture+"/refund", "k", refund).says("status"))
	assert.Equal(t, "422 DUPLICATE_INVOICE_ID", c.post(capture+"/refund", "k2", refund).says(paypalIssue))
	assert.Equal(t, "PARTIALLY_REFUNDED", c.get(capture).at("status"))
	refunded := c.webhook("event_type", "PAYMENT.CAPTURE.REFUNDED")
	assert.True(t, strings.HasSuffix(refunded.at("resource.links.1.href"), capture))
	c.must(c.FailTransfer(reference("ref_a")))
	assert.Equal(t, "FAILED", c.get("/v2/payments/refunds/"+refunded.at("resource.id")).at("status"))
	assert.Equal(t, "hold 20000, release 20000, hold 20000, charge 15000, refund 6050, refund_return 6050", c.ledger())
}

func paypalRefusals(t *testing.T, c *client) {
	for change, want := range map[[2]string]string{
		{"USD", "IDR"}: "422 INVALID_CURRENCY_CODE", {"USD", "JPY"}: "422 DECIMAL_PRECISION",
		{"200.00", "0.00"}: "422 CANNOT_BE_ZERO_OR_NEGATIVE", {`"200.00"`, "200"}: "400 INVALID_PARAMETER_SYNTAX",
		{"custom_id", "customId"}: "400 INVALID_PARAMETER_SYNTAX", {"CAPTURE", "SALE"}: "400 INVALID_PARAMETER_VALUE",
		{`"intent"`, `"payment_source":{"card":{"vault_id":"ok"}},"intent"`}:                                             "400 PAYPAL_REQUEST_ID_REQUIRED",
		{`"intent"`, `"payment_source":{"paypal":{"experience_context":{"return_url":"https://a.example/é"}}},"intent"`}: "400 INVALID_PARAMETER_SYNTAX",
	} {
		body := strings.Replace(paypalOrder("CAPTURE", "inv"), change[0], change[1], 1)
		assert.Equal(t, want, c.post(paypalOrders, "", body).says(paypalIssue))
	}
	assert.Empty(t, c.Transactions(simulator.Filter{}))
}

// paypalScenarios also run under the check against PayPal's OpenAPI files.
var paypalScenarios = map[string]func(*testing.T, *client){
	"approval": paypalApproval, "cards": paypalCards, "holds": paypalHolds, "refusals": paypalRefusals, "3ds": paypalThreeDS,
	"returns": paypalReturns,
}

func TestPayPal(t *testing.T) {
	t.Parallel()
	for name, scenario := range paypalScenarios {
		t.Run(name, func(t *testing.T) { scenario(t, newPayPal(t)) })
	}
}

func TestPayPalVerifiesOnlyTheVeryBytesThatItSent(t *testing.T) {
	c := newPayPal(t)
	c.post(c.order("CAPTURE", "inv")+"/capture", "", vaulted("ok"))
	sent := c.webhook("event_type", "PAYMENT.CAPTURE.COMPLETED")
	verify := func(webhookID, event string) string {
		h := func(name string) string { return sent.header.Get("Paypal-" + name) }
		body := fmt.Sprintf(`{"auth_algo":%q,"cert_url":%q,"transmission_id":%q,"transmission_sig":%q,"transmission_time":%q,
			"webhook_id":%q,"webhook_event":%s}`,
			h("Auth-Algo"), h("Cert-Url"), h("Transmission-Id"), h("Transmission-Sig"), h("Transmission-Time"), webhookID, event)
		return c.post("/v1/notifications/verify-webhook-signature", "", body).says("verification_status")
	}
	assert.Equal(t, "200 SUCCESS", verify(c.credentials.at("webhook_id"), sent.raw))
	assert.Equal(t, "200 FAILURE", verify(c.credentials.at("webhook_id"), strings.Replace(sent.raw, ",", ", ", 1)))
	assert.Equal(t, "200 FAILURE", verify("OTHER", sent.raw))

	var calls []string
	for _, r := range c.Requests(simulator.Filter{Merchant: c.key}) {
		calls = append(calls, string(r.Call))
	}
	assert.Equal(t, "token create charge verify verify verify", strings.Join(calls, " "))
}
