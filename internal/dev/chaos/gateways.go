package chaos

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// gateway is a provider as its own documents describe it. Nothing here is
// taken from the adapters, whose declarations are part of what is tested.
type gateway struct {
	name, currency string
	// priceStep is the least difference between two prices.
	priceStep int64
	channels  []option[channel]
	// fallback is how a payer tries again once an order is free.
	fallback channel
	payers   []option[payer]
	// reviewedPayers do what nobody can prevent, and must end in review.
	reviewedPayers []payer
	refunds        check.Guard
	// alsoCalls is the further call that a payment takes, if any.
	alsoCalls simulator.Call
	// replays500 says that a 500 becomes its key's lasting answer.
	replays500 bool
	// transfersFail says that it reports the failure of a refund which it had accepted.
	transfersFail bool
	// readsOnlyByID says that it cannot find a payment by our reference, so only a callback leads to one that a restore lost.
	readsOnlyByID bool
}

// channel is one way to pay.
type channel struct {
	method merchant.Method
	guard  check.Guard
	// singleUse makes the card's token unique, since the gateway takes it once.
	singleUse bool
	// reverses marks a channel whose bank can take a settlement back.
	reverses bool
	// inert marks one that cannot be paid unless its code is shown, and that has no other protection.
	inert bool
	// wholeRefunds marks one that refunds no part of a payment.
	wholeRefunds bool
	// noRefunds marks a wallet that refunds nothing.
	noRefunds bool
}

// byPayout reports whether money cannot go back the way that it came.
func (c channel) byPayout() bool {
	return c.noRefunds || slices.Contains([]string{"virtual_account", "store", "online_banking"}, c.method.Type)
}

// showsCode reports whether the payer can pay only with a code or an address that Sekali passes on.
func (c channel) showsCode() bool { return c.method.Type != "card" && c.method.Wallet != "ovo" }

var gateways = []option[*gateway]{{35, &midtrans}, {23, &xendit}, {14, &adyen}, {14, &stripe}, {14, &paypal}}

const day = 24 * time.Hour

func wallet(name string) merchant.Method { return merchant.Method{Type: "ewallet", Wallet: name} }

func challenged(token string) merchant.Method {
	return merchant.Method{Type: "card", Token: token, ThreeDS: true}
}

// gatewayLatency keeps requests in flight for long enough that kills meet them.
const gatewayLatency = 30 * time.Millisecond

var (
	midtransKeyed   = check.Guard{KeyWindow: 5 * time.Minute, UniqueReference: true}
	midtransKeyless = check.Guard{UniqueReference: true}
	// A saved token can be charged any number of times, so only Sekali stands
	// between a fault and a second charge.
	midtransCard = channel{method: merchant.Card("saved-card"), guard: midtransKeyed}
)

var midtrans = gateway{
	name: "midtrans", currency: "IDR", priceStep: 500,
	fallback: midtransCard, payers: expiringPayers, refunds: check.Guard{KeyWindow: 7 * day},
	reviewedPayers: []payer{{act: paysLate}, {act: paysBothWays}, {act: paysWrongAmount}, {act: getsSecondCode}},
	// No token is invalid: one refused after a lost send stays uncertain until
	// its review, which is due later than a run ends.
	channels: []option[channel]{
		{45, midtransCard},
		{4, channel{method: merchant.Card("card"), guard: midtransKeyed, singleUse: true}},
		{5, channel{method: merchant.Card("saved-deny"), guard: midtransKeyed}},
		{4, channel{method: challenged("saved-card"), guard: midtransKeyed}},
		{10, channel{method: merchant.Method{Type: "qris"}, guard: midtransKeyed}},
		{8, channel{method: merchant.VirtualAccount("bca"), guard: midtransKeyed}},
		{4, channel{method: merchant.VirtualAccount("mandiri"), guard: midtransKeyed, reverses: true}},
		{4, channel{method: merchant.VirtualAccount("permata"), guard: midtransKeyless, reverses: true}},
		{4, channel{method: wallet("gopay"), guard: midtransKeyed}},
		{2, channel{method: wallet("shopeepay"), guard: midtransKeyed, wholeRefunds: true}},
		{2, channel{method: wallet("ovo"), guard: midtransKeyed, wholeRefunds: true}},
		{2, channel{method: merchant.Method{Type: "store", Store: "alfamart"}, guard: midtransKeyed}},
		{2, channel{method: merchant.Method{Type: "store", Store: "indomaret"}, guard: midtransKeyless, reverses: true}},
		{2, channel{method: merchant.Method{Type: "online_banking", Bank: "cimb_clicks"}, guard: midtransKeyless}},
	},
}

var (
	// Xendit documents a key for payouts, which never expires, and for nothing else.
	xenditPayout = check.Guard{KeyWindow: 100 * 365 * day}
	xenditCard   = channel{method: merchant.Card("pt-card")}
)

var xendit = gateway{
	name: "xendit", currency: "IDR", priceStep: 500, transfersFail: true,
	fallback: xenditCard, payers: expiringPayers, reviewedPayers: []payer{{act: paysLate}, {act: paysBothWays}},
	channels: []option[channel]{
		{35, xenditCard},
		{4, channel{method: merchant.Card("pt-deny")}},
		{5, channel{method: challenged("pt-3ds")}},
		{4, channel{method: wallet("ovo"), noRefunds: true}},
		{16, channel{method: merchant.Method{Type: "qris"}, inert: true}},
		{12, channel{method: merchant.VirtualAccount("bca"), inert: true}},
		{8, channel{method: merchant.VirtualAccount("bni"), inert: true}},
		{7, channel{method: wallet("dana"), inert: true}},
		{3, channel{method: wallet("linkaja"), inert: true, wholeRefunds: true}},
		{6, channel{method: merchant.Method{Type: "store", Store: "alfamart"}, inert: true}},
	},
}

var (
	adyenKeyed = check.Guard{KeyWindow: 7 * day, Unreadable: true, Unclosable: true}
	adyenCard  = channel{method: merchant.Card("shopper:card"), guard: adyenKeyed}
)

var adyen = gateway{
	name: "adyen", currency: "IDR", priceStep: 500, alsoCalls: simulator.CallCapture, replays500: true, transfersFail: true,
	fallback: adyenCard, payers: declinablePayers, refunds: adyenKeyed,
	channels: []option[channel]{
		{90, adyenCard},
		{10, channel{method: merchant.Card("shopper:deny"), guard: adyenKeyed}},
	},
}

var (
	// An intent that was declined can be confirmed again, so its state is no guard.
	stripeKeyed = check.Guard{KeyWindow: day}
	stripeCard  = channel{method: merchant.Card("pm_card"), guard: stripeKeyed}
)

var stripe = gateway{
	name: "stripe", currency: "IDR", priceStep: 500, alsoCalls: simulator.CallCreate, replays500: true, transfersFail: true,
	fallback: stripeCard, payers: declinablePayers, refunds: stripeKeyed,
	channels: []option[channel]{
		{72, stripeCard},
		{8, channel{method: merchant.Card("pm_deny"), guard: stripeKeyed}},
		{20, channel{method: challenged("pm_card_3ds"), guard: stripeKeyed}},
	},
}

var (
	// An order is captured once. The guard on invoice_id is a setting, and so no promise.
	paypalOrder = check.Guard{KeyWindow: 6 * time.Hour, State: true, Unclosable: true}
	paypalCard  = channel{method: merchant.Card("vaulted-card"), guard: paypalOrder}
)

var paypal = gateway{
	name: "paypal", currency: "USD", priceStep: 1, alsoCalls: simulator.CallCreate, readsOnlyByID: true,
	fallback: paypalCard, payers: payers, refunds: check.Guard{KeyWindow: 45 * day},
	channels: []option[channel]{
		{52, paypalCard},
		{8, channel{method: merchant.Card("vaulted-deny"), guard: paypalOrder}},
		{40, channel{method: merchant.Method{Type: "paypal"}, guard: paypalOrder}},
	},
}
