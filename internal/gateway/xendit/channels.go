package xendit

import (
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const (
	idr money.Currency = "IDR"

	day     = 24 * time.Hour
	million = 1_000_000
	billion = 1_000 * million
	// longestExpiry is ours, for the codes whose expiry Xendit lets us set.
	longestExpiry = 180 * day
	// shortestExpiry keeps expires_at from having passed when it arrives. A
	// shorter expires_in is met by closing the payment.
	shortestExpiry = time.Minute
)

// channel is all that differs between the ways to pay.
type channel struct {
	name string
	// code is Xendit's channel_code.
	code                 string
	minRupiah, maxRupiah int64
	expiry               time.Duration
	refunds              gateway.Refunds
	// action is what the payer is asked to do.
	action operation.ActionType
}

var channels = []channel{
	{"card", "CARDS", 5_000, 200 * million, 10 * time.Minute, gateway.RefundsWithin(365 * day), operation.ActionRedirect},
	{"qris", "QRIS", 1, 10 * million, 2 * day, gateway.Refunds{}, operation.ActionQR},

	virtualAccount("bca", 10_000, 50*million),
	virtualAccount("bni", 1, 50*billion),
	virtualAccount("bri", 1, 50*billion),
	virtualAccount("mandiri", 1, 50*billion),
	virtualAccount("permata", 1, 9_999_999_999),
	virtualAccount("cimb", 1, 50*million),
	virtualAccount("bsi", 1, 50*billion),
	virtualAccount("bjb", 1, 2*billion),
	virtualAccount("bnc", 10_000, 50*billion),
	virtualAccount("bss", 1, 50*billion),
	virtualAccount("hana", 1, 50*billion),
	virtualAccount("muamalat", 10_000, 50*billion),

	{"ewallet/dana", "DANA", 100, 20 * million, day, gateway.RefundsWithin(30 * day), operation.ActionRedirect},
	// OVO refunds only payments from a linked account, and ours are one-off.
	{"ewallet/ovo", "OVO", 100, 20 * million, 55 * time.Second, gateway.Refunds{}, operation.ActionApproveInApp},
	{"ewallet/shopeepay", "SHOPEEPAY", 1, 20 * million, 30 * time.Minute, gateway.RefundsWithin(365 * day), operation.ActionRedirect},
	{"ewallet/gopay", "GOPAY", 1, 50 * million, 30 * time.Minute, gateway.RefundsWithin(45 * day), operation.ActionRedirect},
	{"ewallet/linkaja", "LINKAJA", 100, 10 * million, 30 * time.Minute, gateway.Refunds{Full: true, Window: 30 * day}, operation.ActionRedirect},
	{"ewallet/astrapay", "ASTRAPAY", 100, 20 * million, 30 * time.Minute, gateway.Refunds{}, operation.ActionRedirect},

	{"store/alfamart", "ALFAMART", 10_000, 5 * million, day, gateway.Refunds{}, operation.ActionStore},
	{"store/indomaret", "INDOMARET", 10_000, 5 * million, day, gateway.Refunds{}, operation.ActionStore},
}

// refundingIssuers are the only issuers whose QRIS payments Xendit refunds. Jenius, BTPN and SMBC are one bank.
var refundingIssuers = []string{"bsi", "btpn", "cimb", "dana", "gopay", "jenius", "ovo", "permata", "shopeepay", "smbc"}

// qrisRefunds leaves it to Xendit to refuse a payment whose issuer it did not name.
func qrisRefunds() map[string]gateway.Refunds {
	byIssuer := map[string]gateway.Refunds{"": gateway.RefundsWithin(7 * day)}
	for _, issuer := range refundingIssuers {
		byIssuer[issuer] = gateway.RefundsWithin(7 * day)
	}
	return byIssuer
}

func virtualAccount(bank string, minRupiah, maxRupiah int64) channel {
	return channel{
		name: "virtual_account/" + bank, code: strings.ToUpper(bank) + "_VIRTUAL_ACCOUNT",
		minRupiah: minRupiah, maxRupiah: maxRupiah, expiry: day, action: operation.ActionBankTransfer,
	}
}

// channelOf returns the zero channel for a method that Xendit does not offer.
func channelOf(method operation.Method) channel {
	for _, c := range channels {
		if c.name == method.Channel() {
			return c
		}
	}
	return channel{}
}

func (c channel) card() bool { return c.code == "CARDS" }

// disputable reports whether Xendit's Disputes API covers the channel.
func (c channel) disputable() bool { return c.card() || c.action == operation.ActionQR }

func (c channel) setsExpiry() bool {
	return c.action == operation.ActionBankTransfer || c.action == operation.ActionStore
}

// declaration claims neither a key nor a unique reference. Xendit documents no
// key, and does not promise that two card charges which arrive together collide.
func (c channel) declaration() gateway.Channel {
	pushed := c.action == operation.ActionApproveInApp
	declared := gateway.Channel{
		Name:           c.name,
		Limits:         []gateway.Limit{{Min: money.Major(c.minRupiah, idr), Max: money.Major(c.maxRupiah, idr)}},
		Rules:          operation.Rules{UnpayableUntilShown: !c.card() && !pushed, DefaultExpiry: c.expiry},
		MaxExpiry:      c.expiry,
		ManualCapture:  c.card(),
		NeedsPhone:     pushed,
		NeedsReturnURL: c.action == operation.ActionRedirect && !c.card(),
		ThreeDSReturns: c.card(),
		Check:          c.check,
		Refunds:        c.refunds,
	}
	if c.action == operation.ActionQR {
		declared.RefundsByIssuer = qrisRefunds()
	}
	if c.setsExpiry() {
		declared.MaxExpiry = longestExpiry
	}
	return declared
}

// payoutBanks are the codes that become a channel_code as "ID_" and upper case.
var payoutBanks = []string{
	"bca", "bni", "bri", "mandiri", "permata", "cimb", "bsi", "bjb", "bnc", "btn", "danamon", "dbs",
	"dki", "hana", "hsbc", "jago", "maybank", "mega", "muamalat", "ocbc", "panin", "seabank", "sinarmas", "uob",
}

func payoutChannels() []gateway.Channel {
	declared := make([]gateway.Channel, len(payoutBanks))
	for i, bank := range payoutBanks {
		declared[i] = gateway.Channel{
			Name: bank, Limits: []gateway.Limit{{Min: money.Major(1, idr)}}, Rules: operation.Rules{KeyWindow: operation.Forever},
			Check: checkRecipient,
		}
	}
	return declared
}
