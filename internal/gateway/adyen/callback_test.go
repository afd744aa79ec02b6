package adyen

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const published = `{"live":"false","notificationItems":[{"NotificationRequestItem":{
	"pspReference":"7914073381342284","merchantAccountCode":"TestMerchant","merchantReference":"TestPayment-1407325143704",
	"amount":{"value":1130,"currency":"EUR"},"eventCode":"AUTHORISATION","success":"true","reason":"unsigned",
	"additionalData":{"hmacSignature":"coqCmt/IZ4E3CzPvMY8zTjQVL5hYJUiBRg8UU+iCWo0="}}}]}`

func TestThePublishedSignatureIsAccepted(t *testing.T) {
	c := openAt(t, "")
	callbacks, err := c.Verify(t.Context(), nil, []byte(published))
	require.NoError(t, err)
	require.Len(t, callbacks, 1)
	assert.True(t, callbacks[0].Signed)
	assert.Equal(t, operation.Transaction{
		ID: "7914073381342284", Status: operation.Authorized, Stage: stageAuthorized, Amount: money.Money{Minor: 1130, Currency: "EUR"},
	}, callbacks[0].Report)

	for _, field := range []string{"7914073381342284", "TestMerchant", "TestPayment", "1130", "EUR", "AUTHORISATION", "true", "coqC"} {
		_, err := c.Verify(t.Context(), nil, []byte(strings.Replace(published, field, field+"1", 1)))
		assert.ErrorIs(t, err, gateway.ErrUnauthentic, field)
	}
}

// webhook is signed, and about modification M1 of payment P1.
func (c *client) webhook(account, reference, event, success string) []byte {
	signed := signature(c.hmacKeys[0], strings.Join([]string{"M1", "P1", account, reference, "4200", "EUR", event, success}, ":"))
	return fmt.Appendf(nil, `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"M1","originalReference":"P1",
		"merchantAccountCode":%q,"merchantReference":%q,"amount":{"value":4200,"currency":"EUR"},"eventCode":%q,"success":%q,
		"additionalData":{"hmacSignature":%q}}}]}`, account, reference, event, success, signed)
}

func TestWhatEachWebhookSays(t *testing.T) {
	c := openAt(t, "")
	for event, want := range map[string]operation.Transaction{
		"CAPTURE true":           {ID: "P1", Status: operation.Succeeded},
		"CAPTURE false":          {ID: "P1", RejectedReceipt: "M1"},
		"CAPTURE_FAILED true":    {ID: "P1", Status: operation.Succeeded, GatewayUnsure: true},
		"CANCEL_OR_REFUND true":  {ID: "P1", Status: operation.Canceled, UndoesSuccess: true},
		"CANCELLATION false":     {ID: "P1", RejectedReceipt: "M1"},
		"TECHNICAL_CANCEL true":  {ID: "P1", Status: operation.Canceled},
		"EXPIRE true":            {ID: "P1", Status: operation.Expired},
		"REFUND true":            {ID: "M1", Status: operation.Succeeded},
		"REFUND_FAILED true":     {ID: "M1", Status: operation.Succeeded, GatewayUnsure: true},
		"REFUNDED_REVERSED true": {ID: "M1", Status: operation.Reversed},
	} {
		code, success, _ := strings.Cut(event, " ")
		callbacks, err := c.Verify(t.Context(), nil, c.webhook("TestMerchant", refundReference, code, success))
		require.NoError(t, err)
		require.Len(t, callbacks, 1, event)
		want.Amount = price
		assert.Equal(t, want, callbacks[0].Report, event)
	}
}

func TestWhatIsNotOursIsAcknowledgedAndIgnored(t *testing.T) {
	c := openAt(t, "")
	for _, body := range [][]byte{
		c.webhook("SisterShop", "pay-1", "CAPTURE", "true"),
		c.webhook("TestMerchant", "pay-1", "REPORT_AVAILABLE", "true"),
		c.webhook("TestMerchant", "pay-1", "TECHNICAL_CANCEL", "false"),
		[]byte(strings.NewReplacer(`"pay-1:9"`, `"pay-1"`, `:4200`, `:"9:4200"`).Replace(string(c.webhook("TestMerchant", "pay-1:9", "CAPTURE", "true")))),
	} {
		callbacks, err := c.Verify(t.Context(), nil, body)
		require.NoError(t, err)
		assert.Empty(t, callbacks, "%s", body)
	}
}

func TestThePreviousHMACKeyStillVerifiesAfterARotation(t *testing.T) {
	verifies := func(stored, body []byte) bool {
		adapter, err := open(gateway.Account{Credentials: stored})
		require.NoError(t, err)
		_, err = adapter.Verify(t.Context(), nil, body)
		return err == nil
	}
	typed := func(fields string) []byte {
		return []byte(`{"api_key":"new","merchant_account":"TestMerchant",` + fields + `}`)
	}
	signedWith := func(key ...byte) []byte {
		return (&client{hmacKeys: [][]byte{key}}).webhook("TestMerchant", "pay-1", "CAPTURE", "true")
	}
	carryOver, queued := Provider().CarryOver, []byte(published)

	rotated := carryOver([]byte(testCredentials), typed(`"hmac_key":"AB"`))
	assert.True(t, verifies(rotated, queued))
	assert.True(t, verifies(rotated, signedWith(0xAB)))
	assert.False(t, verifies(rotated, signedWith(0xCD)))
	assert.True(t, verifies(carryOver(rotated, typed(`"hmac_key":"ab"`)), queued), "a new API key alone drops nothing")
	assert.False(t, verifies(carryOver(rotated, typed(`"hmac_key":"CD"`)), queued), "only one earlier key is kept")
	assert.False(t, verifies(carryOver(rotated, typed(`"hmac_key":"AB","previous_hmac_key":"AB"`)), queued), "a leaked key can be dropped")
	assert.False(t, verifies(typed(`"hmac_key":"AB"`), signedWith()), "an absent key is not an empty key")
	assert.Equal(t, "{", string(carryOver(rotated, []byte("{"))), "Open says what is wrong")
}

// FuzzVerify checks that no change to a webhook alters what is believed of it.
func FuzzVerify(f *testing.F) {
	c := openAt(f, "")
	genuine, err := c.Verify(f.Context(), nil, []byte(published))
	require.NoError(f, err)
	for _, seed := range []string{published, strings.Replace(published, "unsigned", "changed", 1), `{"notificationItems":[null,1]}`, `[]`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		callbacks, err := c.Verify(t.Context(), nil, body)
		require.True(t, err == nil || errors.Is(err, gateway.ErrMalformed) || errors.Is(err, gateway.ErrUnauthentic), err)
		for _, callback := range callbacks {
			require.Equal(t, genuine[0], callback)
		}
	})
}
