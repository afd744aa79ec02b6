package paypal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/operation"
)

func written(t *testing.T, version int, move operation.LaterCall, details operation.Details) string {
	call := callOn(operation.Charge, move)
	call.Version, call.Details = version, details
	r, err := requestFor(call)
	require.NoError(t, err)
	return string(r.body)
}

var awkwardWallet = operation.Details{
	Method: operation.Method{Type: operation.PayPal}, Description: "Kopi\n\u200bsusu", ReturnURL: "https://shop.example/é ok",
}

func TestAPaymentFromBeforeTheUpgradeIsResentWithItsFirstBytes(t *testing.T) {
	assert.Equal(t, `{"intent":"CAPTURE","purchase_units":[{`+usd42+`,"custom_id":"`+reference+`","invoice_id":"pay_aaaaaaaaaaaaaaaaaaaaaaaaaa",`+
		"\"description\":\"Kopi \u200bsusu\"}],"+`"payment_source":{"paypal":{"experience_context":{"return_url":"https://shop.example/é ok",`+
		`"cancel_url":"https://shop.example/é ok","user_action":"PAY_NOW","shipping_preference":"NO_SHIPPING"}}}}`, written(t, 0, "", awkwardWallet))
	assert.Contains(t, written(t, 0, chargeCall, operation.Details{Method: card.Method, ReturnURL: "a://b"}), `"return_url":"a://b"`)
}

func TestTheOrderIDLeadsTheDescription(t *testing.T) {
	assert.Contains(t, written(t, 1, "", awkwardWallet), `"description":"INV/2027/0042 Kopi susu"`)
	assert.Contains(t, written(t, 1, "", card), `"description":"INV/2027/0042"`)
	long := operation.Details{Method: card.Method, Description: strings.Repeat("日", 200)}
	assert.Contains(t, written(t, 1, "", long), `"description":"INV/2027/0042 `+strings.Repeat("日", 37)+`"`)
}

func TestAReturnAddressIsFittedLeftOutOrRefused(t *testing.T) {
	assert.Contains(t, written(t, 1, "", awkwardWallet), `"return_url":"https://shop.example/%C3%A9%20ok"`)
	for _, address := range []string{"a://b", "https://shop.example/" + strings.Repeat("é", 700)} {
		details := operation.Details{Method: card.Method, ReturnURL: address}
		_, refusal := Provider().Offer(dollars, details)
		assert.Nil(t, refusal)
		assert.JSONEq(t, `{"payment_source":{"card":{"vault_id":"vault7"}}}`, written(t, 1, chargeCall, details))

		details.Method.ThreeDS = true
		_, refusal = Provider().Offer(dollars, details)
		require.NotNil(t, refusal)
		assert.Equal(t, "return_url", refusal.Param)
	}
}
