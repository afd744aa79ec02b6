package midtrans

import (
	"math"
	"time"
)

const day = 24 * time.Hour

// The channels, as named in the simulator's transactions.
const (
	channelCard       = "card"
	channelBCA        = "bca_va"
	channelBNI        = "bni_va"
	channelBRI        = "bri_va"
	channelCIMB       = "cimb_va"
	channelPermata    = "permata_va"
	channelMandiri    = "mandiri_bill"
	channelQRIS       = "qris"
	channelGoPay      = "gopay"
	channelShopeePay  = "shopeepay"
	channelOVO        = "ovo"
	channelIndomaret  = "indomaret"
	channelAlfamart   = "alfamart"
	channelCIMBClicks = "cimb_clicks"
	channelKlikBCA    = "klikbca"
)

const (
	acquirerGoPay  = "gopay"
	acquirerShopee = "airpay shopee"
	unlimited      = math.MaxInt64 / 2 // Leaves room to add a fee.
	qrFormat       = "00020101021226610014COM.GO-JEK.WWW0118936009##############53033605802ID5909SIMULATOR6007JAKARTA6304####"
)

// channel is what differs between payment methods, response shapes aside.
type channel struct {
	paymentType string
	min, max    int64
	expiry      time.Duration
	// maxExpiry bounds custom_expiry when set; fixedExpiry ignores it.
	maxExpiry   time.Duration
	fixedExpiry bool
	// keyless channels ignore Idempotency-Key.
	keyless    bool
	codeFormat string
	// refundWindow is zero where there are no refunds.
	refundWindow   time.Duration
	fullRefundOnly bool
}

var channels = map[string]channel{
	channelCard: {
		paymentType: "credit_card", min: 10_000, max: 999_999_999,
		expiry: 10 * time.Minute, fixedExpiry: true, refundWindow: 183 * day,
	},
	channelBCA:  {paymentType: "bank_transfer", min: 10_000, max: 20e9, expiry: day, codeFormat: "12345###########"},
	channelBNI:  {paymentType: "bank_transfer", min: 1, max: unlimited, expiry: day, codeFormat: "988#############"},
	channelBRI:  {paymentType: "bank_transfer", min: 1, max: 20e9, expiry: day, codeFormat: "88608#############"},
	channelCIMB: {paymentType: "bank_transfer", min: 1, max: 250e6, expiry: day, codeFormat: "2810############"},
	channelPermata: {
		paymentType: "bank_transfer", min: 1, max: 9_999_999_999, expiry: day, keyless: true, codeFormat: "8778############",
	},
	channelMandiri: {paymentType: "echannel", min: 1, max: 50e9, expiry: day, codeFormat: "9###########"},
	channelQRIS: {
		paymentType: "qris", min: 1, max: 10e6, expiry: 15 * time.Minute, codeFormat: qrFormat, refundWindow: 7 * day,
	},
	channelGoPay: {
		paymentType: "gopay", min: 1, max: 20e6, expiry: 15 * time.Minute, maxExpiry: 7 * day, refundWindow: 45 * day,
	},
	channelShopeePay: {
		paymentType: "shopeepay", min: 1, max: 20e6, expiry: 15 * time.Minute, maxExpiry: 5 * day,
		refundWindow: 365 * day, fullRefundOnly: true,
	},
	channelOVO: {
		paymentType: "ovo", min: 1, max: 99_999_999, expiry: 65 * time.Second, fixedExpiry: true,
		refundWindow: 7 * day, fullRefundOnly: true,
	},
	channelIndomaret:  {paymentType: "cstore", min: 10_000, max: 5e6, expiry: day, keyless: true, codeFormat: "2#############"},
	channelAlfamart:   {paymentType: "cstore", min: 1, max: 5e6, expiry: day, codeFormat: "7###############"},
	channelCIMBClicks: {paymentType: "cimb_clicks", min: 1, max: unlimited, expiry: 2 * time.Hour, keyless: true},
	channelKlikBCA:    {paymentType: "bca_klikbca", min: 1, max: unlimited, expiry: 2 * time.Hour, keyless: true},
}

var bankChannels = map[string]string{
	"bca": channelBCA, "bni": channelBNI, "bri": channelBRI, "cimb": channelCIMB, "permata": channelPermata,
}

var storeChannels = map[string]string{"indomaret": channelIndomaret, "alfamart": channelAlfamart}

// soleChannels are the payment types that need nothing more to name a channel.
var soleChannels = map[string]string{
	"credit_card": channelCard, "permata": channelPermata, "echannel": channelMandiri, "qris": channelQRIS,
	"gopay": channelGoPay, "shopeepay": channelShopeePay, "ovo": channelOVO,
	"cimb_clicks": channelCIMBClicks, "bca_klikbca": channelKlikBCA,
}
