package intake_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/operation"
)

func parsed(t *testing.T, pairs ...string) intake.Request {
	t.Helper()
	request, err := intake.ParsePayment([]byte(payment(pairs...)))
	require.NoError(t, err, pairs)
	return request
}

func TestAPhoneNumberIsReadAsItWasPasted(t *testing.T) {
	for _, pasted := range []string{
		`\u202d+62 812\u20113456\u20117890\u202c`, `\u200e+62\u00a0812\u202f3456\u20097890`, `\u2066(+62) 812\u20133456\u22127890\u2069`,
		`＋６２　８１２－３４５６ー７８９０`, `+٦٢٨١٢٣٤٥٦٧٨٩٠`, `\ufeff+62812\u200b3456\u00ad7890\r\n`, `tel:+62-812\t3456-7890`,
	} {
		assert.Equal(t, "+6281234567890", parsed(t, "customer", `{"phone":"`+pasted+`"}`).Details.Customer.Phone, pasted)
	}
}

func TestAPayersDetailIsFittedOrLeftOut(t *testing.T) {
	for customer, want := range map[string]operation.Customer{
		`{"name":"Sari\r\n\tDewi\u0000"}`:                   {Name: "Sari Dewi"},
		`{"name":` + long(256) + `}`:                        {Name: strings.Repeat("é", 255)},
		`{"email":"Sari <sari@example.com>"}`:               {Email: "sari@example.com"},
		`{"email":"mailto:sari@example.com"}`:               {Email: "sari@example.com"},
		`{"email":"\u200b ｓａｒｉ＠example.com"}`:               {Email: "sari@example.com"},
		`{"email":"sari","phone":"-"}`:                      {},
		`{"email":"a@b.id, c@d.id","phone":"12345"}`:        {},
		`{"email":"a\u0000@b.id","phone":"0812345/081234"}`: {},
		`{"phone":"\u202e0987654321"}`:                      {},
		`{"email":"` + strings.Repeat("(", 1<<20) + `"}`:    {},
	} {
		assert.Equal(t, want, parsed(t, "customer", customer).Details.Customer, "%.80s", customer)
	}
}

func TestAnAppsLinkNeedsNoHost(t *testing.T) {
	for _, link := range []string{"tokocontoh://", "tokocontoh://?order=1", "tokocontoh:///paid", "com.example.app:/paid", "Toko://paid"} {
		assert.Equal(t, link, parsed(t, "return_url", `"`+link+`"`).Details.ReturnURL)
		assert.Equal(t, link, parsed(t, "return_url", `"\u202a`+link+`\u202c "`).Details.ReturnURL)
	}
}

func TestPastedCodesAndAmountsMeanTheSameAsTypedOnes(t *testing.T) {
	assert.Equal(t, parsed(t), parsed(t, "amount", `"\u200e５０００００"`, "currency", `"IDR\u200b"`,
		"method", `{"type":"\ufeffvirtual_account","bank":"ＢＣＡ\u00a0"}`))

	payout, err := intake.ParsePayout([]byte(`{"reference":"PO-1","amount":"1","currency":"IDR",
		"destination":{"bank":"\u200bBCA","account_number":"\u202d１２３\u2013456\u202f7890\u202c","account_name":"Sari\tDewi"}}`))
	require.NoError(t, err)
	assert.Equal(t, operation.Destination{Bank: "bca", AccountNumber: "1234567890", AccountName: "Sari Dewi"}, payout.Details.Destination)
}

// Cleaning these would change their stored fingerprints, and turn a repeat into a 422.
func TestTextThatWasAcceptedUncleanedStaysAsItWas(t *testing.T) {
	request := parsed(t, "order_id", `"ＩＮＶ\u2013１"`, "return_url", `"https://shop.example/ａ\u200b"`,
		"customer", `{"name":"\u200eSari\u00a0 Dewi","email":"\u200bsari@example.com"}`,
		"method", `{"type":"online_banking","bank":"klikbca","user_id":"ｓari\u200b"}`)
	assert.Equal(t, "ＩＮＶ\u2013１", request.OrderID)
	assert.Equal(t, "https://shop.example/ａ\u200b", request.Details.ReturnURL)
	assert.Equal(t, operation.Customer{Name: "\u200eSari\u00a0 Dewi", Email: "\u200bsari@example.com"}, request.Details.Customer)
	assert.Equal(t, "ｓari\u200b", request.Details.Method.UserID)
}
