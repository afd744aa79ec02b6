package paypal

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const captureJSON = `{"id":"C1","status":"COMPLETED",` + usd42 + `,"custom_id":"` + reference + `","supplementary_data":{"related_ids":{"order_id":"O1"}}}`

// verifier takes the event's CRC-32 as its signature.
func verifier(t testing.TB) gateway.Gateway {
	return serve(t, verifying)
}

func verifying(r *http.Request) (int, string) {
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
		ID: "O1", Status: operation.Pending, Stage: stageApproved, NeedsCall: completeCall, Amount: dollars,
	},
	eventJSON("PAYMENT.CAPTURE.REVERSED", "refund", `{"id":"R1","links":[{"rel":"up","href":"https://x.invalid/captures/C1"}]}`): {
		ID: "O1", Handle: "C1", Status: operation.Succeeded, Amount: dollars, GatewayUnsure: true,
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
		assert.Equal(t, gateway.Callback{Reference: reference, Key: "WH-1", Label: got[0].Label, Report: want, Signed: want.GatewayUnsure}, got[0])
	}
	other := eventJSON("PAYMENT.CAPTURE.COMPLETED", "capture", `{"id":"C2","custom_id":"till-4"}`)
	got, err := g.Verify(t.Context(), signedAs(checksum(other)), []byte(other))
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestADisputeOfOursIsSentAgainUntilItsCaptureCanBeRead(t *testing.T) {
	g := serve(t, func(r *http.Request) (int, string) {
		if r.Method == http.MethodGet {
			return 404, issue("INVALID_RESOURCE_ID")
		}
		return verifying(r)
	})
	for custom, retried := range map[string]bool{reference: true, "till-4": false} {
		body := eventJSON("CUSTOMER.DISPUTE.CREATED", "dispute", `{"disputed_transactions":[{"seller_transaction_id":"C1","custom":"`+custom+`"}]}`)
		_, err := g.Verify(t.Context(), signedAs(checksum(body)), []byte(body))
		assert.Equal(t, retried, err != nil, custom)
		assert.NotErrorIs(t, err, gateway.ErrUnauthentic)
	}
}

func TestForgedCallbacksCauseFewCallsAndGenuineOnesGetThrough(t *testing.T) {
	var calls atomic.Int64
	url := listen(t, func(r *http.Request) (int, string) {
		if r.URL.Path == "/v1/oauth2/token" {
			return 200, `{"access_token":"A21","expires_in":32400}`
		}
		calls.Add(1)
		return verifying(r)
	})
	const body = `{"id":"WH-1"}`
	provider := Provider()
	deliver := func(count int, signature string) (passed int64) {
		var senders sync.WaitGroup
		var verified atomic.Int64
		for range count {
			g := openURL(t, provider, url, credentials) // Accounts are reopened all the time.
			senders.Go(func() {
				if _, err := g.Verify(t.Context(), signedAs(signature), []byte(body)); err == nil {
					verified.Add(1)
				} else if signature != "forged" {
					assert.ErrorIs(t, err, errTooManyFailures, "PayPal must send it again")
				}
			})
		}
		senders.Wait()
		return verified.Load()
	}
	require.EqualValues(t, 100, deliver(100, checksum(body)), "genuine callbacks are not rationed")

	calls.Store(0)
	start := time.Now()
	assert.Zero(t, deliver(800, "forged"))
	assert.LessOrEqual(t, calls.Load(), failureBurst+verificationsAtOnce+failuresPerSecond*int64(time.Since(start)/time.Second+1))

	other := openURL(t, provider, url, `{"client_id":"other","client_secret":"hush","webhook_id":"WH"}`)
	_, err := other.Verify(t.Context(), signedAs(checksum(body)), []byte(body))
	require.NoError(t, err, "another account is not affected")
	assert.Eventually(t, func() bool { return deliver(1, checksum(body)) == 1 }, time.Minute, 100*time.Millisecond)
}

func TestVerificationGivesUpOnAPayPalThatHangs(t *testing.T) {
	t.Parallel()
	g := serve(t, func(r *http.Request) (int, string) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return 500, ""
	})
	ctx, cancel := context.WithTimeout(t.Context(), 6*verifyTimeout)
	defer cancel()
	_, err := g.Verify(ctx, signedAs("1"), []byte(`{"id":"WH-1"}`))
	require.ErrorContains(t, err, "timed out")
	assert.NoError(t, ctx.Err())
}

func FuzzVerify(f *testing.F) {
	for body := range claims {
		f.Add(body)
	}
	f.Add(`{"id":1,"resource_type":"dispute","resource":{"disputed_transactions":[7,{"seller_transaction_id":".."}]}}`)
	g := verifier(f)
	g.(*client).session.verifications.failures = rate.NewLimiter(1e9, 1e9)
	f.Fuzz(func(t *testing.T, body string) {
		_, err := g.Verify(t.Context(), signedAs("forged"), []byte(body))
		require.Error(t, err)
		callbacks, _ := g.Verify(t.Context(), signedAs(checksum(body)), []byte(body))
		for _, callback := range callbacks {
			// A trusted status is the one that the capture's own read gave.
			require.False(t, callback.Signed && callback.Report.Status != "" && callback.Report.Status != operation.Succeeded)
			require.True(t, wire.Text(callback.Report.ID).IsID())
			require.NotContains(t, callback.Reference+callback.Label+callback.Key, "\x00")
		}
	})
}
