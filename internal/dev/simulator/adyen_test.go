package simulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	adyenPayments = "/v72/payments"
	adyenManual   = `,"additionalData":{"manualCapture":"true"}`
	adyenItem     = "notificationItems.0.NotificationRequestItem."
)

func newAdyen(t *testing.T) *client {
	c := newClient(t, "adyen")
	c.header.Set("X-API-Key", c.credentials.at("api_key"))
	return c
}

func (c *client) adyenBody(fields string) string {
	return fmt.Sprintf(`{"merchantAccount":%q,%s}`, c.credentials.at("merchant_account"), fields)
}

func (c *client) adyenOrder(token, more string) string {
	return c.adyenBody(fmt.Sprintf(`"reference":"pay_a-1","amount":{"currency":"EUR","value":20000},"returnUrl":"http://shop.test",
		"paymentMethod":{"type":"scheme","storedPaymentMethodId":%q},"shopperReference":"s","recurringProcessingModel":"CardOnFile"%s`, token, more))
}

func (c *client) modify(psp, kind, reference string, value int) document {
	fields := fmt.Sprintf(`"reference":%q`, reference)
	if value > 0 {
		fields += fmt.Sprintf(`,"amount":{"currency":"EUR","value":%d}`, value)
	}
	return c.post(adyenPayments+"/"+psp+"/"+kind, "", c.adyenBody(fields))
}

// notified waits for an event and returns some of its fields.
func (c *client) notified(event string, fields ...string) string {
	c.t.Helper()
	for i := range fields {
		fields[i] = adyenItem + fields[i]
	}
	return c.webhook(adyenItem+"eventCode", event).at(fields...)
}

func TestAdyenOnlyTheKeyGuardsAPayment(t *testing.T) {
	c := newAdyen(t)
	slow := c.fault(simulator.Fault{Kind: simulator.ProcessSlowly, Delay: never})
	first := make(chan document)
	go func() { first <- c.post(adyenPayments, "k", c.adyenOrder("ok", "")) }()
	c.awaitFirstRequest(simulator.ResultWaiting)
	for _, want := range []string{"409 704", "422 704"} {
		assert.Equal(t, want, c.post(adyenPayments, "k", c.adyenOrder("ok", "")).says("errorCode"))
	}
	assert.NoError(t, c.Release(slow))
	paid := <-first
	assert.Equal(t, paid.raw, c.post(adyenPayments, "k", c.adyenOrder("deny", "")).raw, "whatever the body")
	assert.Equal(t, http.StatusNotFound, c.get(adyenPayments+"/"+paid.at("pspReference")).status)
	c.advance(7 * 24 * time.Hour)
	c.post(adyenPayments, "k", c.adyenOrder("ok", ""))
	assert.Equal(t, "charge 20000, charge 20000", c.ledger())
}

func adyenRefusals(t *testing.T, c *client) {
	for change, want := range map[[2]string]string{
		{"returnUrl", "return_url"}: "400 702", {"20000", "200.5"}: "400 702", {"20000", "0"}: "422 137",
		{"EUR", "eur"}: "422 138", {"ECOM", "POS"}: "403 901", {`"ok"`, `"invalid"`}: "422 800",
		{"shop.test", "shop.test/é"}: "422 702",
	} {
		body := strings.Replace(c.adyenOrder("ok", ""), change[0], change[1], 1)
		assert.Equal(t, want, c.post(adyenPayments, "", body).says("errorCode"))
	}
	assert.Equal(t, "422 167", c.modify("UNKNOWN", "cancels", "c", 0).says("errorCode"))
	assert.Equal(t, "200 Refused", c.post(adyenPayments, "", c.adyenOrder("deny", "")).says("resultCode"))
	assert.Equal(t, "false", c.notified("AUTHORISATION", "success"))
	assert.Equal(t, "nothing", c.ledger())

	broken := c.adyenOrder("ok", `,"additionalData":{"RequestedTestErrorResponseCode":"IOEXCEPTION_RECEIVED"}`)
	for range 2 {
		assert.Equal(t, "500 903", c.post(adyenPayments, "k", broken).says("errorCode"))
	}
	assert.Equal(t, "charge 20000", c.ledger())
}

func adyenModifications(t *testing.T, c *client) {
	psp := c.post(adyenPayments, "", c.adyenOrder("ok", adyenManual)).at("pspReference")
	assert.Equal(t, "201 received", c.modify(psp, "captures", "cap-1", 20_001).says("status"))
	assert.Equal(t, "false cap-1", c.notified("CAPTURE", "success", "merchantReference"))
	capture := c.modify(psp, "captures", "cap-2", 15_000).at("pspReference")
	assert.Equal(t, "true pay_a-1 "+psp, c.notified("CAPTURE", "success", "merchantReference", "originalReference"))
	c.modify(psp, "cancels", "can-1", 0)
	assert.Equal(t, "false", c.notified("CANCELLATION", "success"))

	for event, undo := range map[string]func(simulator.Target) (simulator.Transaction, error){
		"REFUND_FAILED": c.FailTransfer, "REFUNDED_REVERSED": c.ReverseTransfer,
	} {
		refund := c.modify(psp, "refunds", "ref_a-1", 6_000).at("pspReference")
		c.advance(time.Second)
		assert.Equal(t, "true 6000", c.notified("REFUND", "success", "amount.value"))
		c.must(undo(reference("ref_a")))
		assert.Equal(t, "true "+refund, c.notified(event, "success", "pspReference"))
	}
	c.must(c.Reverse(reference("pay_a")))
	assert.Equal(t, "true "+capture, c.notified("CAPTURE_FAILED", "success", "pspReference"))
	assert.Equal(t, "hold 20000, charge 15000, refund 6000, refund_return 6000, refund 6000, refund_return 6000, reversal 15000", c.ledger())
}

func adyenCancels(t *testing.T, c *client) {
	cancel := func() string {
		assert.Equal(t, "201 received", c.post("/v72/cancels", "", c.adyenBody(`"paymentReference":"pay_a-1"`)).says("status"))
		return c.notified("TECHNICAL_CANCEL", "success", "originalReference")
	}
	assert.Equal(t, "false -", cancel(), "and it does not block the payment that follows")
	psp := c.post(adyenPayments, "", c.adyenOrder("ok", adyenManual)).at("pspReference")
	assert.Equal(t, "true "+psp, cancel())

	psp = c.post(adyenPayments, "", c.adyenOrder("ok", adyenManual)).at("pspReference")
	c.advance(24 * time.Hour)
	assert.Equal(t, "false "+psp, cancel())
	c.modify(psp, "reversals", "rev-1", 0)
	assert.Contains(t, c.notified("CANCEL_OR_REFUND", "additionalData"), "modification.action:cancel")
	assert.Equal(t, "hold 20000, release 20000, hold 20000, release 20000", c.ledger())
}

func adyenRedirects(t *testing.T, c *client) {
	redirect := c.post(adyenPayments, "", c.adyenOrder("3ds", ""))
	assert.Equal(t, "RedirectShopper -", redirect.at("resultCode", "pspReference"))
	psp := c.pay("pay_a").ID
	assert.Equal(t, "true "+psp, c.notified("AUTHORISATION", "success", "pspReference"))
	assert.Equal(t, "Authorised", c.post(adyenPayments+"/details", "", `{"details":{"redirectResult":"`+psp+`"}}`).at("resultCode"))
	c.must(c.Dispute(reference("pay_a")))
	assert.Equal(t, psp, c.notified("CHARGEBACK", "originalReference"))

	c.post(adyenPayments, "", c.adyenOrder("3ds", ""))
	c.post(adyenPayments, "", c.adyenOrder("ok", adyenManual))
	c.advance(28 * 24 * time.Hour)
	c.notified("OFFER_CLOSED")
	c.notified("EXPIRE")
}

func adyenRetries(t *testing.T, c *client) {
	psp := c.post(adyenPayments, "", c.adyenOrder("retried", adyenManual)).at("pspReference")
	c.modify(psp, "captures", "cap-1", 20_000)
	c.notified("CAPTURE_FAILED")
	c.modify(psp, "refunds", "ref_a-1", 6_000)
	c.notified("REFUND_FAILED")
	c.advance(time.Second)
	assert.Equal(t, "true", c.notified("REFUND", "success"))
	assert.Equal(t, "hold 20000, charge 20000, refund 6000", c.ledger())
}

func adyenThreeDS(t *testing.T, c *client) {
	const asked = `,"authenticationData":{"attemptAuthentication":"always"}`
	assert.Equal(t, "200 scheme", c.post("/v72/paymentMethods", "", c.adyenBody(`"channel":"Web"`)).says("paymentMethods.0.type"))
	assert.Equal(t, "Authorised", c.post(adyenPayments, "", c.adyenOrder("ok", asked)).at("resultCode"))
	assert.Equal(t, "RedirectShopper", c.post(adyenPayments, "", c.adyenOrder("ok", asked+`,"browserInfo":{}`)).at("resultCode"))
}

// adyenScenarios also run under the check against Adyen's OpenAPI files.
var adyenScenarios = map[string]func(*testing.T, *client){
	"refusals": adyenRefusals, "modifications": adyenModifications, "cancels": adyenCancels, "redirects": adyenRedirects,
	"retries": adyenRetries, "3ds": adyenThreeDS,
}

func TestAdyen(t *testing.T) {
	t.Parallel()
	for name, scenario := range adyenScenarios {
		t.Run(name, func(t *testing.T) { scenario(t, newAdyen(t)) })
	}
}
