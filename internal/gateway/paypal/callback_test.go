package paypal

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

const captureJSON = `{"id":"C1","status":"COMPLETED",` + usd42 + `,"custom_id":"` + reference + `","supplementary_data":{"related_ids":{"order_id":"O1"}}}`

// verifier takes the event's CRC-32 as its signature.
func verifier(t testing.TB) gateway.Gateway {
	return serve(t, func(r *http.Request) (int, string) {
		if r.Method == http.MethodGet {
			return 200, captureJSON
		}
		var asked struct {
			Signature string         `json:"transmission_sig"`
			WebhookID string         `json:"webhook_id"`
			Event     jsontext.Value `json:"webhook_event"`
		}
		body, _ := io.ReadAll(r.Body)
		if json.Unmarshal(body, &asked) != nil {
			return 400, `{"name":"VALIDATION_ERROR"}`
		}
		if asked.WebhookID != "WH" || asked.Signature != checksum(string(asked.Event)) {
			return 200, `{"verification_status":"FAILURE"}`
		}
		return 200, `{"verification_status":"SUCCESS"}`
	})
}

func checksum(body string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(body))), 10)
}

func signedAs(signature string) http.Header {
	return http.Header{
		"Paypal-Auth-Algo": {"SHA256withRSA"}, "Paypal-Cert-Url": {"https://cert.invalid"}, "Paypal-Transmission-Id": {"1"},
		"Paypal-Transmission-Time": {"now"}, "Paypal-Transmission-Sig": {signature},
	}
}

func eventJSON(kind, resourceType, resource string) string {
	return `{ "id": "WH-1", "event_type": "` + kind + `", "resource_type": "` + resourceType + `", "summary": "<\u00e9>", "resource": ` + resource + ` }`
}

func TestPayPalIsAskedAboutTheVeryBytes(t *testing.T) {
	g := verifier(t)
	_, err := g.Verify(t.Context(), signedAs("838965618"), []byte(`{"id":"WH-1"}`))
	require.NoError(t, err)
	_, err = g.Verify(t.Context(), signedAs("838965618"), []byte(`{"id": "WH-1"}`))
	require.ErrorIs(t, err, gateway.ErrUnauthentic)
	_, err = g.Verify(t.Context(), signedAs("838965618"), []byte(`{"id":"WH-1"},"webhook_id":"other"`))
	require.ErrorIs(t, err, gateway.ErrMalformed)
	_, err = answering(t, 503, `{"name":"SERVICE_UNAVAILABLE"}`).Verify(t.Context(), signedAs("1"), []byte(`{"id":"WH-1"}`))
	require.Error(t, err)
	assert.NotErrorIs(t, err, gateway.ErrUnauthentic, "PayPal must send it again")
}

var claims = map[string]operation.Transaction{
	eventJSON("PAYMENT.CAPTURE.COMPLETED", "capture", captureJSON): {ID: "O1", Handle: "C1", Status: operation.Succeeded, Amount: dollars},

	eventJSON("CHECKOUT.ORDER.APPROVED", "checkout-order", orderJSON("APPROVED", "")): {
		ID: "O1", Status: operation.Pending, Stage: stageApproved, Needs: complete, Amount: dollars,
	},
	eventJSON("PAYMENT.CAPTURE.REVERSED", "refund", `{"id":"R1","links":[{"rel":"up","href":"https://x.invalid/captures/C1"}]}`): {
		ID: "O1", Status: operation.Reversed,
	},
	eventJSON("CUSTOMER.DISPUTE.CREATED", "dispute", `{"disputed_transactions":[{"seller_transaction_id":"C1"}]}`): {
		ID: "O1", Disputed: true,
	},
}

func TestWhatEventsClaim(t *testing.T) {
	g := verifier(t)
	for body, want := range claims {
		got, err := g.Verify(t.Context(), signedAs(checksum(body)), []byte(body))
		require.NoError(t, err, body)
		require.Len(t, got, 1, body)
		assert.Equal(t, gateway.Callback{Reference: reference, Key: "WH-1", Label: got[0].Label, Claim: want, Trusted: want.Disputed}, got[0])
	}
	other := eventJSON("PAYMENT.CAPTURE.COMPLETED", "capture", `{"id":"C2","custom_id":"till-4"}`)
	got, err := g.Verify(t.Context(), signedAs(checksum(other)), []byte(other))
	require.NoError(t, err)
	assert.Empty(t, got)
}

func FuzzVerify(f *testing.F) {
	for body := range claims {
		f.Add(body)
	}
	f.Add(`{"id":1,"resource_type":"dispute","resource":{"disputed_transactions":[7,{"seller_transaction_id":".."}]}}`)
	g := verifier(f)
	f.Fuzz(func(t *testing.T, body string) {
		_, err := g.Verify(t.Context(), signedAs("forged"), []byte(body))
		require.Error(t, err)
		callbacks, _ := g.Verify(t.Context(), signedAs(checksum(body)), []byte(body))
		for _, callback := range callbacks {
			require.False(t, callback.Trusted && callback.Claim.Status != "")
			require.True(t, wire.Text(callback.Claim.ID).IsID())
			require.NotContains(t, callback.Reference+callback.Label+callback.Key, "\x00")
		}
	})
}
