package simulator_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

const shopeePay = `"payment_type":"shopeepay","shopeepay":{}`

func bank(name string) string {
	return `"payment_type":"bank_transfer","bank_transfer":{"bank":"` + name + `"}`
}

func TestEachChannelHasItsOwnShapeLimitAndKeySupport(t *testing.T) {
	t.Parallel()
	const tomorrow, quarter, twoHours = "2027-03-05 09:15:00", "2027-03-04 09:30:00", "2027-03-04 11:15:00"
	cases := map[string]struct {
		request, shape, expiry string
		outOfRange             int64
		keyless                bool
	}{
		"bca":          {bank("bca"), `"va_numbers":\[\{"bank":"bca","va_number":"\d+"`, tomorrow, 9_999, false},
		"bni":          {bank("bni"), `"va_numbers":\[\{"bank":"bni"`, tomorrow, 0, false},
		"bri":          {bank("bri"), `"va_numbers":\[\{"bank":"bri"`, tomorrow, 20_000_000_001, false},
		"cimb":         {bank("cimb"), `"va_numbers":\[\{"bank":"cimb"`, tomorrow, 250_000_001, false},
		"permata":      {bank("permata"), `"permata_va_number":"\d+"`, tomorrow, 10_000_000_000, true},
		"bare permata": {permata, `"payment_type":"bank_transfer"`, tomorrow, 10_000_000_000, true},
		"mandiri":      {`"payment_type":"echannel","echannel":{"bill_info1":"a","bill_info2":"b"}`, `"biller_code":"70012","bill_key":"\d+"`, tomorrow, 50_000_000_001, false},
		"qris":         {`"payment_type":"qris"`, `"acquirer":"gopay","qr_string":"0002.*generate-qr-code-v2`, quarter, 10_000_001, false},
		"gopay":        {gopay, `generate-qr-code.*deeplink-redirect.*get-status.*cancel`, quarter, 20_000_001, false},
		"shopeepay":    {shopeePay, `"actions":\[\{"name":"deeplink-redirect"`, quarter, 20_000_001, false},
		"ovo":          {`"payment_type":"ovo","ovo":{"payer_phone_number":"0812"}`, `"payer_phone_number":"0812"`, "2027-03-04 09:16:05", 100_000_000, false},
		"indomaret":    {`"payment_type":"cstore","cstore":{"store":"indomaret"}`, `"payment_code":"\d+","store":"indomaret"`, tomorrow, 9_999, true},
		"alfamart":     {`"payment_type":"cstore","cstore":{"store":"alfamart"}`, `"payment_code":"\d+","store":"alfamart"`, tomorrow, 5_000_001, false},
		"cimb clicks":  {`"payment_type":"cimb_clicks","cimb_clicks":{"description":"d"}`, `"redirect_url":"http`, twoHours, -1, true},
		"klikbca":      {`"payment_type":"bca_klikbca","bca_klikbca":{"description":"d","user_id":"u"},"customer_details":{},"item_details":[{"price":20000,"quantity":1}]`, `"redirect_url":"http`, twoHours, -1, true},
		"3ds":          {card("saved-1", `"authentication":true`), `"redirect_url":"http`, "2027-03-04 09:25:00", 9_999, false},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := setup(t)
			assert.Equal(t, "400", s.post("charge", "", order("o-1", c.outOfRange, c.request)).Code)

			first := s.post("charge", "k", order("o-1", 20_000, c.request))
			assert.Equal(t, http.StatusOK, first.HTTP)
			assert.Equal(t, "201 pending", first.outcome())
			assert.Equal(t, "20000.00", first.Gross)
			assert.Equal(t, c.expiry, first.Expiry)
			assert.Regexp(t, c.shape, first.Raw)

			if repeat := s.post("charge", "k", order("o-1", 20_000, c.request)); c.keyless {
				assert.Equal(t, "406", repeat.Code)
			} else {
				assert.Equal(t, first.Raw, repeat.Raw)
			}
			read := s.status("o-1")
			assert.Equal(t, name == "shopeepay", strings.Contains(read.Raw, `"actions"`))
			assert.Equal(t, name == "shopeepay", read.outcome() == "200 PENDING")
			assert.NotRegexp(t, "qr_string|redirect_url", read.Raw)

			assert.Equal(t, "nothing", s.ledger())
			s.pay("o")
			assert.Equal(t, "charge 20000", s.ledger())
		})
	}
}

func TestBadChargesOpenNothing(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for body, code := range map[string]string{
		`{"payment_type":`:                                                                                 "413",
		`{"payment_type":7}`:                                                                               "408",
		order("a b", 1, bni):                                                                               "400",
		order(strings.Repeat("a", 51), 1, bni):                                                             "400",
		order("o", 1, bank("danamon")):                                                                     "400",
		order("o", 1, `"payment_type":"echannel"`):                                                         "400",
		order("o", 5, bni+`,"item_details":[{"price":2,"quantity":2}]`):                                    "400",
		order("o", 5, gopay+`,"custom_expiry":{"expiry_duration":8,"unit":"day"}`):                         "400",
		order("o", 5, `"payment_type":"ovo","ovo":{"payer_phone_number":"08000404"}`):                      "404",
		order("o", 1, `"payment_type":"shopeepay"`):                                                        "400",
		order("o", 1, `"payment_type":"bca_klikbca","bca_klikbca":{"description":"d","user_id":"u"}`):      "400",
		order("o", 1, permata+`,"customer_details":{"email":"sari@localhost"}`):                            "400",
		order("o", 1, bni+`,"customer_details":{"phone":"+14155550100"}`):                                  "400",
		order("o", 20_000, bank("bca")+`,"customer_details":{"first_name":"`+strings.Repeat("a", 31)+`"}`): "400",
		order("o", 20_000, card("")):                                                                       "411",
		order("o", 20_000, card("tok-invalid")):                                                            "411",
		`{"transaction_details":{"order_id":"o","gross_amount":20000.00},` + bni + `}`:                     "400",
	} {
		assert.Equal(t, code, s.post("charge", "", body).Code, body)
	}
	assert.Equal(t, http.StatusUnauthorized, s.as("Mid-server-live").charge("o", bni).HTTP)
	assert.Empty(t, s.Transactions(simulator.Filter{}))
}

func TestErrorsTravelBothWays(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for style, want := range map[simulator.ErrorStyle][]int{
		simulator.ErrorsMixed: {200, 404}, simulator.ErrorsInBody: {200, 200}, simulator.ErrorsAsStatus: {404, 404},
	} {
		require.NoError(t, s.Configure(serverKey, simulator.Settings{Errors: style}))
		first, second := s.status("none"), s.status("none")
		assert.Equal(t, want, []int{first.HTTP, second.HTTP})
		assert.Equal(t, []string{"404", "404"}, []string{first.Code, second.Code})
	}
}

func TestTokenWordsChooseTheOutcome(t *testing.T) {
	t.Parallel()
	for token, want := range map[string][3]string{
		"tok":           {"200 capture", "accept", "charge 20000"},
		"tok-deny":      {"202 deny", "accept", "nothing"},
		"tok-fraud":     {"202 deny", "deny", "nothing"},
		"tok-failure":   {"202 failure", "accept", "nothing"},
		"tok-challenge": {"201 capture", "challenge", "hold 20000"},
	} {
		s := setup(t)
		direct := s.charge("o-1", card(token))
		assert.Equal(t, want, [3]string{direct.outcome(), direct.Fraud, s.ledger()}, token)
		assert.Equal(t, "411", s.charge("o-2", card(token)).Code, "a token is spent whatever the outcome")

		other := s.as(serverKey + "-3ds")
		other.charge("p-1", card(token, `"authentication":true`))
		other.pay("p-1")
		read := other.status("p-1")
		assert.Equal(t, want, [3]string{read.outcome(), read.Fraud, other.ledger()}, token)
	}
}

func TestSavedTokenIsReusable(t *testing.T) {
	t.Parallel()
	s := setup(t)
	saved := s.charge("o-1", card("tok", `"save_token_id":true`)).Saved
	assert.Equal(t, "200 capture", s.charge("o-2", card(saved)).outcome())
	assert.Equal(t, "200 capture", s.charge("o-3", card(saved)).outcome())
	assert.Equal(t, "406", s.charge("o-3", card(saved)).Code)
	assert.Equal(t, 3, s.Ledger(simulator.Filter{}).Charges)
}

func TestKeyReplaysAnythingForFiveMinutes(t *testing.T) {
	t.Parallel()
	s := setup(t)
	first := s.post("charge", "k", order("o-1", 20_000, card("saved-1")))
	s.advance(5*time.Minute - time.Second)
	assert.Equal(t, first.Raw, s.post("charge", "k", order("o-2", 30_000, card("saved-1"))).Raw)
	assert.Equal(t, first.Raw, s.post("o-1/cancel", "k", "").Raw)
	assert.NotEqual(t, first.ID, s.as(serverKey+"2").post("charge", "k", order("o-1", 20_000, bni)).ID)
	assert.Equal(t, "charge 20000", s.ledger())

	s.advance(time.Second)
	assert.Equal(t, "o-2", s.post("charge", "k", order("o-2", 30_000, card("saved-1"))).OrderID)
	s.DropKeys(serverKey)
	assert.Equal(t, "406", s.post("charge", "k", order("o-2", 30_000, card("saved-1"))).Code)
}

func TestKeyIsIgnoredWhenLongAndKeepsNoDecline(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for length, want := range map[int]string{46: "201", 47: "406"} {
		key := strings.Repeat("k", length)
		s.post("charge", key, order(key, 1, bni))
		assert.Equal(t, want, s.post("charge", key, order(key, 1, bni)).Code)
	}
	assert.Equal(t, "202 deny", s.post("charge", "k", order("o-1", 20_000, card("deny"))).outcome())
	assert.Equal(t, "200 capture", s.post("charge", "k", order("o-1", 20_000, card("good"))).outcome())
}

func TestOrderIDIsReusableOnceUnpaidAndClosed(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for _, end := range []func(){
		func() { assert.Equal(t, "200 cancel", s.post("o-1/cancel", "", "").outcome()) },
		func() { assert.Equal(t, "407 expire", s.post("o-1/expire", "", "").outcome()) },
		func() { s.must(s.Deny(reference("o-1"))) },
		func() { s.must(s.Fail(reference("o-1"))) },
		func() { s.advance(24 * time.Hour) },
	} {
		opened := s.charge("o-1", bni)
		require.Equal(t, "201 pending", opened.outcome())
		assert.Equal(t, opened.ID, s.status("o-1").ID, "status shows the newest")
		assert.Equal(t, "406", s.charge("o-1", gopay).Code)
		end()
	}
	oldest := s.Transactions(simulator.Filter{})[0]
	assert.Equal(t, "cancel", s.status(oldest.ID).Status)
	assert.Equal(t, "404", s.as(serverKey+"2").status(oldest.ID).Code)

	s.charge("o-1", bni)
	s.pay("o-1")
	assert.Equal(t, "406", s.charge("o-1", bni).Code)
	assert.Equal(t, "412", s.post("o-1/expire", "", "").Code)
}

func TestCustomExpiryCountsFromOrderTime(t *testing.T) {
	t.Parallel()
	s := setup(t)
	const expiry = `,"custom_expiry":{"order_time":"2027-03-04 09:00:00 +0700","expiry_duration":20,"unit":"minute"}`
	s.charge("longer", bni)
	assert.Equal(t, "2027-03-04 09:20:00", s.charge("o-1", bni+expiry).Expiry)
	s.advance(5*time.Minute - time.Second)
	assert.Equal(t, "201 pending", s.status("o-1").outcome())
	s.advance(time.Second)
	assert.Equal(t, "407 expire", s.status("o-1").outcome())
	assert.Equal(t, "201 pending", s.status("longer").outcome())
}
