package simulator_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// dialect is how one provider is asked to charge a card as pay_a-1, and to refund 60 major units.
type dialect struct {
	connect func(*testing.T) *client
	charge  func(c *client, token string) document
	refund  func(c *client, paid simulator.Transaction, reference string) document
	// refunded is those 60 units in the ledger's words.
	refunded string
}

var dialects = map[string]dialect{
	"midtrans": {
		func(t *testing.T) *client {
			c := newClient(t, "midtrans")
			c.header.Set("Authorization", basic(c.credentials.at("server_key"), ""))
			return c
		},
		func(c *client, token string) document {
			return c.post("/v2/charge", "", order("pay_a-1", 20_000, card(token)))
		},
		func(c *client, _ simulator.Transaction, reference string) document {
			return c.post("/v2/pay_a-1/refund", "", fmt.Sprintf(`{"refund_key":%q,"amount":60}`, reference))
		}, "60",
	},
	"xendit": {
		newXendit,
		func(c *client, token string) document {
			return c.post(xenditRequests, "", xenditOrder("pay_a-1", xenditCard(token)))
		},
		func(c *client, paid simulator.Transaction, reference string) document {
			const body = `{"reference_id":%q,"payment_id":%q,"reason":"OTHERS","amount":60}`
			return c.post("/v3/refunds", "", fmt.Sprintf(body, reference, paid.Aliases[0]))
		}, "60",
	},
	"stripe": {
		newStripe,
		func(c *client, token string) document {
			return c.post(c.intent("")+"/confirm", "", "payment_method="+token)
		},
		func(c *client, paid simulator.Transaction, reference string) document {
			return c.post("/v1/refunds", "", "amount=6000&payment_intent="+paid.ID+"&metadata[ref]="+reference)
		}, "60.00",
	},
	"adyen": {
		newAdyen,
		func(c *client, token string) document { return c.post(adyenPayments, "", c.adyenOrder(token, "")) },
		func(c *client, paid simulator.Transaction, reference string) document {
			return c.modify(paid.ID, "refunds", reference, 6000)
		}, "60.00",
	},
	"paypal": {
		newPayPal,
		func(c *client, token string) document {
			return c.post(c.order("CAPTURE", "inv")+"/capture", "", vaulted(token))
		},
		func(c *client, paid simulator.Transaction, reference string) document {
			const body = `{"custom_id":%q,"amount":{"currency_code":"USD","value":"60.00"}}`
			return c.post("/v2/payments/captures/"+paid.Aliases[1]+"/refund", "", fmt.Sprintf(body, reference))
		}, "60.00",
	},
}

func onEveryProvider(t *testing.T, test func(*testing.T, *client, dialect)) {
	t.Parallel()
	for _, provider := range simulator.Providers() {
		require.Contains(t, dialects, provider)
		t.Run(provider, func(t *testing.T) { test(t, dialects[provider].connect(t), dialects[provider]) })
	}
}

func (c *client) payment() simulator.Transaction {
	all := c.Transactions(simulator.Filter{Merchant: c.key, Reference: "pay_a"})
	require.NotEmpty(c.t, all)
	return all[len(all)-1]
}

func TestADefaultFaultMeetsTheCallThatMovesMoney(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, c *client, d dialect) {
		c.fault(simulator.Fault{Kind: simulator.ErrorAfter, Merchant: c.key, Reference: "pay_a"})
		assert.Equal(t, 502, d.charge(c, "ok").status)
		assert.Equal(t, 1, c.Ledger(simulator.Filter{Reference: "pay_a"}).Charges)
		deliveries, err := c.ResendCallback(reference("pay_a"), 0)
		require.NoError(t, err)
		assert.Equal(t, 200, deliveries[0].Status)
	})
}

func TestTokenWordsMeanTheSameEverywhere(t *testing.T) {
	for token, want := range map[string]simulator.State{
		"x-deny": simulator.StateDenied, "x-fraud": simulator.StateDenied,
		"x-failure": simulator.StateFailed, "x-3ds": simulator.StatePending,
	} {
		t.Run(token, func(t *testing.T) {
			onEveryProvider(t, func(t *testing.T, c *client, d dialect) {
				d.charge(c, token)
				assert.Equal(t, want, c.payment().State)
				assert.Equal(t, "nothing", c.ledger())
			})
		})
	}
}

func TestARefundIsKnownByItsOwnReference(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, c *client, d dialect) {
		d.charge(c, "ok")
		c.advance(time.Hour)
		_, _ = c.Settle(reference("pay_a")) // Only Midtrans has not settled yet.
		c.fault(simulator.Fault{Kind: simulator.ErrorAfter, Call: simulator.CallRefund, Reference: "ref_b"})
		c.fault(simulator.Fault{Kind: simulator.TransferStalls, Reference: "ref_b"})
		assert.Less(t, d.refund(c, c.payment(), "ref_a-1").status, 300)
		assert.Equal(t, 502, d.refund(c, c.payment(), "ref_b-1").status)
		c.advance(time.Minute)
		states := func() string { return fmt.Sprint(c.payment().Refunds[0].State, " ", c.payment().Refunds[1].State) }
		assert.Equal(t, "settled pending", states())
		c.must(c.FailTransfer(reference("ref_a")))
		c.must(c.FinishTransfer(reference("ref_b")))
		assert.Equal(t, "failed settled", states())
		_, err := c.ReverseTransfer(reference("ref_a-1"))
		require.ErrorIs(t, err, simulator.ErrWrongState)

		var lines []string
		for _, m := range c.Ledger(simulator.Filter{Reference: "ref_a"}).Movements {
			lines = append(lines, fmt.Sprintf("%s %s %s %s", m.Kind, m.Major(), m.Reference, m.RefundReference))
		}
		assert.Equal(t, []string{"refund " + d.refunded + " pay_a-1 ref_a-1", "refund_return " + d.refunded + " pay_a-1 ref_a-1"}, lines)
		requests := c.Requests(simulator.Filter{Merchant: c.key, Reference: "ref_b"})
		require.Len(t, requests, 1)
		assert.Equal(t, "pay_a-1", requests[0].Reference)

		disputed := c.must(c.Dispute(reference("pay_a")))
		assert.Equal(t, disputed.Amount-disputed.Refunds[1].Amount, disputed.Disputed)
		d.refund(c, disputed, "ref_c-1")
		assert.True(t, strings.HasSuffix(c.ledger(), fmt.Sprint("chargeback ", disputed.Disputed)), c.ledger())
		assert.Len(t, c.Ledger(simulator.Filter{}).Movements, 5, "each once, though filed under two references")
	})
}

func TestMidtransShowsAChargeback(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.charge("o-1", card("tok"))
	s.must(s.Dispute(reference("o-1")))
	assert.Equal(t, "200 chargeback", s.status("o-1").outcome())
}

func TestRefundsAndPayoutKeysSurviveARestart(t *testing.T) {
	c := newXendit(t)
	options := simulator.Options{StateFile: filepath.Join(t.TempDir(), "state.json")}
	c.shop = setupWith(t, options).as(c.key)
	dialects["xendit"].charge(c, "ok")
	id := dialects["xendit"].refund(c, c.payment(), "ref_a-1").at("refund_id")
	payout := c.post("/v2/payouts", "k", xenditPayout("pot_a-1", "42"))
	require.NoError(t, c.Close())

	c.shop = setupWith(t, options).as(c.key)
	assert.Equal(t, payout.raw, c.post("/v2/payouts", "k", xenditPayout("pot_a-1", "42")).raw)
	c.must(c.FinishTransfer(simulator.Target{TransactionID: id}))
	c.must(c.ReverseTransfer(reference("ref_a")))
	assert.Len(t, c.Ledger(simulator.Filter{Reference: "ref_a"}).Movements, 2)
}

func TestCredentialsAreServedOverHTTP(t *testing.T) {
	c := newClient(t, "adyen")
	c.path = "/_sim"
	assert.JSONEq(t, c.credentials.raw, c.get("/credentials?provider=adyen&name=shop").raw)
	assert.Equal(t, 400, c.get("/credentials?provider=other").status)
}
