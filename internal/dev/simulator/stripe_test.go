package simulator_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	stripeIntents = "/v1/payment_intents"
	stripeOrder   = "amount=20000&currency=usd&allowed_payment_method_types[]=card&metadata[ref]=pay_a-1"
)

func newStripe(t *testing.T) *client {
	c := newClient(t, "stripe")
	c.header.Set("Authorization", "Bearer "+c.credentials.at("secret_key"))
	c.header.Set("Content-Type", "application/x-www-form-urlencoded")
	return c
}

// intent creates one and returns its path.
func (c *client) intent(more string) string {
	return stripeIntents + "/" + c.post(stripeIntents, "", stripeOrder+more).at("id")
}

func TestStripeReplaysADeclineYetTheIntentCanStillBePaid(t *testing.T) {
	c := newStripe(t)
	intent := c.intent("")
	declined := c.post(intent+"/confirm", "k", "payment_method=pm_deny")
	assert.Equal(t, "402 card_declined requires_payment_method", declined.says("error.code", "error.payment_intent.status"))
	assert.Equal(t, "400 idempotency_error", c.post(intent+"/confirm", "k", "payment_method=pm_ok").says("error.type"))
	assert.Equal(t, "200 succeeded", c.post(intent+"/confirm", "k2", "payment_method=pm_ok").says("status"))
	replay := c.post(intent+"/confirm", "k", "payment_method=pm_deny")
	assert.Equal(t, declined.raw, replay.raw)
	assert.Equal(t, "true", replay.header.Get("Idempotent-Replayed"))

	c.advance(24 * time.Hour)
	assert.Equal(t, "400 payment_intent_unexpected_state", c.post(intent+"/confirm", "k2", "payment_method=pm_ok").says("error.code"))
	assert.Equal(t, "400 payment_intent_unexpected_state", c.post(intent+"/cancel", "", "").says("error.code"))
	assert.Equal(t, "charge 20000", c.ledger())
}

func TestStripeKeepsAnswering500WhetherOrNotItCharged(t *testing.T) {
	c := newStripe(t)
	for kind, want := range map[simulator.FaultKind]string{
		simulator.ErrorAfter: "succeeded", simulator.ErrorBefore: "requires_confirmation",
	} {
		c.fault(simulator.Fault{Kind: kind, Code: 500, Reference: "pay_a"})
		intent := c.intent("&payment_method=pm_ok")
		for range 2 {
			assert.Equal(t, "500 api_error", c.post(intent+"/confirm", string(kind), "").says("error.type"))
		}
		assert.Equal(t, want, c.get(intent).at("status"))
	}
}

func TestStripeRefusesBadRequests(t *testing.T) {
	c := newStripe(t)
	for change, want := range map[[2]string]string{
		{"allowed_", ""}:    "parameter_unknown payment_method_types[]",
		{"20000", "200.00"}: "parameter_invalid_integer amount",
		{"20000", "49"}:     "amount_too_small amount",
		{"usd", "xyz"}:      "- currency",
		{"20000&currency=usd", "20001&currency=isk"}: "- amount",
		{"usd", "usd&return_url=x"}:                  "- return_url",
		{"usd", "usd&payment_method=pm_invalid"}:     "resource_missing payment_method",
	} {
		body := strings.Replace(stripeOrder, change[0], change[1], 1)
		assert.Equal(t, "400 "+want, c.post(stripeIntents, "k", body).says("error.code", "error.param"))
	}
	c.header.Set("Authorization", "Bearer sk_live_x")
	assert.Equal(t, 401, c.post(stripeIntents, "", stripeOrder).status)
	assert.Empty(t, c.Transactions(simulator.Filter{}))
}

func TestStripeChallengeCaptureRefundAndDispute(t *testing.T) {
	c := newStripe(t)
	intent := c.intent("&capture_method=manual&payment_method=pm_3ds")
	assert.Equal(t, "redirect_to_url", c.post(intent+"/confirm", "", "return_url=http://shop.test").at("next_action.type"))
	c.pay("pay_a")
	held := c.webhook("type", "payment_intent.amount_capturable_updated")
	signature := held.header.Get("Stripe-Signature")
	timestamp, _, _ := strings.Cut(strings.TrimPrefix(signature, "t="), ",")
	mac := hmac.New(sha256.New, []byte(c.credentials.at("webhook_secret")))
	mac.Write([]byte(timestamp + "." + held.raw))
	assert.Contains(t, signature, fmt.Sprintf(",v1=%x,", mac.Sum(nil)))

	assert.Equal(t, "20000 15000", c.post(intent+"/capture", "", "amount_to_capture=15000").at("amount", "amount_received"))
	owner := "payment_intent=" + held.at("data.object.id")
	refund := "/v1/refunds/" + c.post("/v1/refunds", "", owner+"&amount=6000&metadata[ref]=ref_a-1").at("id")
	c.advance(time.Second)
	assert.Equal(t, "succeeded ref_a-1", c.get("/v1/refunds?"+owner).at("data.0.status", "data.0.metadata.ref"))
	c.must(c.FailTransfer(reference("ref_a-1")))
	c.webhook("type", "refund.failed")
	assert.Equal(t, "failed", c.get(refund).at("status"))

	c.must(c.Dispute(reference("pay_a")))
	assert.Equal(t, "15000", c.webhook("type", "charge.dispute.created").at("data.object.amount"))
	assert.Equal(t, "succeeded true", c.get(intent+"?expand[]=latest_charge").at("status", "latest_charge.disputed"))
	assert.Equal(t, "400 charge_disputed", c.post("/v1/refunds", "", owner).says("error.code"))
	assert.Equal(t, "hold 20000, charge 15000, refund 6000, refund_return 6000, chargeback 15000", c.ledger())
}

func TestStripeSearchLagsBehindItsList(t *testing.T) {
	c := newStripe(t)
	c.intent("")
	c.intent("")
	search := stripeIntents + "/search?query=" + url.QueryEscape("metadata['ref']:'pay_a-1'")
	assert.Equal(t, "1 true", c.get(stripeIntents+"?limit=1").at("data.#", "has_more"))
	assert.Equal(t, "200 0", c.get(search).says("data.#"))
	c.advance(time.Minute)
	assert.Equal(t, "200 2", c.get(search).says("data.#"))
}
