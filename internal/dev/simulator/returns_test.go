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

// control posts to a control that names the payment pay_a, and returns the HTTP status.
func (c *client) control(name string, amount int64) int {
	body := `{"reference":"pay_a"}`
	if amount != 0 {
		body = fmt.Sprintf(`{"reference":"pay_a","amount":%d}`, amount)
	}
	return c.do(http.MethodPost, "/_sim/"+name, "", body).HTTP
}

func settledCard(c *client, d dialect) {
	d.charge(c, "ok")
	c.advance(time.Hour)
	_, _ = c.Settle(reference("pay_a")) // Only Midtrans has not settled yet.
}

func TestADashboardRefundTakesAPartOrAllThatIsLeft(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, c *client, d dialect) {
		settledCard(c, d)
		assert.Equal(t, 400, c.control("dashboard-refund", -1))
		assert.Equal(t, 409, c.control("dashboard-refund", c.payment().Amount+1))
		assert.Equal(t, 200, c.control("dashboard-refund", 500))
		assert.Equal(t, 200, c.control("dashboard-refund", 0))
		assert.Equal(t, 409, c.control("dashboard-refund", 0))
		c.advance(time.Minute)
		paid := c.payment()
		assert.Equal(t, simulator.StateRefunded, paid.State)
		assert.Empty(t, paid.Refunds[0].Key)
		assert.True(t, strings.HasSuffix(c.ledger(), fmt.Sprint("refund 500, refund ", paid.Amount-500)), c.ledger())
	})
}

func TestAWonDisputeGivesTheMoneyBackAndAllowsRefundsAgain(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, c *client, d dialect) {
		settledCard(c, d)
		assert.Equal(t, 409, c.control("win-dispute", 0))
		assert.Equal(t, 200, c.control("dispute", 500))
		assert.Equal(t, 409, c.control("dashboard-refund", 100))
		assert.Equal(t, 200, c.control("win-dispute", 0))
		assert.Equal(t, 409, c.control("lose-dispute", 0))
		assert.Equal(t, 409, c.control("dispute", 0))
		assert.True(t, strings.HasSuffix(c.ledger(), "chargeback 500, chargeback_return 500"), c.ledger())
		assert.Less(t, d.refund(c, c.payment(), "ref_a-1").status, 300)
		assert.Len(t, c.payment().Refunds, 1)
	})
}

func TestALostDisputeTakesNothingMore(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, c *client, d dialect) {
		settledCard(c, d)
		assert.Equal(t, 200, c.control("dispute", 500))
		before := c.ledger()
		assert.Equal(t, 200, c.control("lose-dispute", 0))
		assert.Equal(t, simulator.DisputeLost, c.payment().Dispute.State)
		assert.Equal(t, before, c.ledger())
	})
}

func TestStripeShowsADashboardRefundAndADisputesResult(t *testing.T) {
	c := newStripe(t)
	id := dialects["stripe"].charge(c, "ok").at("id")
	c.control("dashboard-refund", 500)
	assert.Equal(t, "500 map[]", c.webhook("type", "refund.created").at("data.object.amount", "data.object.metadata"))
	c.control("dispute", 700)
	opened := c.webhook("type", "charge.dispute.created")
	assert.Equal(t, fmt.Sprint("700 ", c.payment().Dispute.DueBy.Unix()), opened.at("data.object.amount", "data.object.evidence_details.due_by"))
	c.control("win-dispute", 0)
	assert.Equal(t, "won", c.webhook("type", "charge.dispute.closed").at("data.object.status"))
	assert.Equal(t, "won 2", c.get("/v1/disputes?payment_intent="+id).at("data.0.status", "data.0.balance_transactions.#"))
	shown := c.get(stripeIntents + "/" + id + "?expand[]=latest_charge.refunds")
	assert.Equal(t, "true 500", shown.at("latest_charge.disputed", "latest_charge.refunds.data.0.amount"))

	c.header.Set("Authorization", "Bearer sk_test_no-disputes")
	assert.Equal(t, 403, c.get("/v1/disputes?payment_intent="+id).status)
}

func paypalReturns(t *testing.T, c *client) {
	order := paypalOrders + "/" + dialects["paypal"].charge(c, "ok").at("id")
	list := "/v1/customer/disputes?disputed_transaction_id=" + c.payment().Aliases[1]
	assert.Equal(t, "200 -", c.get(list).says("items"))
	c.control("dashboard-refund", 500)
	c.advance(time.Minute)
	assert.Equal(t, "5.00 pay_a-1", c.webhook("event_type", "PAYMENT.CAPTURE.REFUNDED").at("resource.amount.value", "resource.custom_id"))
	c.control("dispute", 700)
	assert.Equal(t, "WAITING_FOR_SELLER_RESPONSE 7.00", c.get(list).at("items.0.status", "items.0.dispute_amount.value"))
	c.control("lose-dispute", 0)
	id := c.webhook("event_type", "CUSTOMER.DISPUTE.RESOLVED").at("resource.dispute_id")
	assert.Equal(t, "RESOLVED_BUYER_FAVOUR", c.get("/v1/customer/disputes/"+id).at("dispute_outcome.outcome_code"))
	const reversal = "purchase_units.0.payments.refunds.1."
	assert.Equal(t, "PARTIALLY_REFUNDED 7.00 Payment reversed", c.get(order).at(paypalCapture+"status", reversal+"amount.value", reversal+"note_to_payer"))
}

func TestPayPalRefusesDisputesToAnAppWithoutThatFeature(t *testing.T) {
	c := newPayPal(t)
	c.credentials.raw = string(simulator.NewMerchant("paypal", "no-disputes").Credentials)
	c.logIn()
	assert.Equal(t, 403, c.get("/v1/customer/disputes?disputed_transaction_id=C1").status)
}
