package verify

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/gateway/providers"
	"github.com/sekali/sekali/internal/gateway/recording"
)

// record runs with a recorder, checks that every file replays with no step left out, and returns all the files as one text.
func (b *bench) record() string {
	b.options.RecordDir = b.t.TempDir()
	report := b.run()
	require.Empty(b.t, named(report, Failed), "%+v", report.Checks)
	require.NotEmpty(b.t, report.Recordings)
	var all strings.Builder
	for _, path := range report.Recordings {
		loaded, err := recording.Load(path)
		require.NoError(b.t, err)
		assert.NoError(b.t, loaded.Replay(b.t.Context(), providers.All()), path)
		assert.Zero(b.t, loaded.LeftOut, path)
		file, err := os.ReadFile(path)
		require.NoError(b.t, err)
		all.Write(file)
	}
	return all.String()
}

var cardTokenInRequest = regexp.MustCompile(`(?:"token_id":"|"storedPaymentMethodId":"|"vault_id":"|payment_method=)([\w-]+)`)

func TestARecordingHasNoCredentialInAnyEncoding(t *testing.T) {
	forEachProvider(t, func(b *bench) {
		b.useMerchant("shop+/=")
		var credentials map[string]string
		require.NoError(b.t, json.Unmarshal(b.account.Settings.Credentials, &credentials))
		var mu sync.Mutex
		secrets := map[string]bool{callbackURL: true, "127.0.0.1": true, engine.MerchantID(b.merchant.Key): true}
		for _, value := range credentials {
			secrets[value] = true
		}
		// The gateway quotes every secret that it has seen, in a new field and in a field that a recording keeps.
		b.front = changeReply(b.sim, func(r *http.Request, status int, body string) (int, string) {
			mu.Lock()
			defer mu.Unlock()
			_, authorization, _ := strings.Cut(r.Header.Get("Authorization"), " ")
			secrets[authorization] = true
			if token := cardTokenInRequest.FindStringSubmatch(bodyOf(r)); token != nil {
				secrets[token[1]] = true
			}
			key := `"` + b.merchant.Key + `"`
			body = regexp.MustCompile(`"(capture_method|store|intent|paymentPspReference)":\s*"\w+"`).ReplaceAllString(body, `"$1":`+key)
			return status, strings.Replace(body, "{", `{"debug": {"sent": "`+authorization+`", `+key+`: 1},`, 1)
		})
		files := b.record()
		delete(secrets, "")
		for secret := range secrets {
			for _, encoded := range []string{
				secret, url.QueryEscape(secret), hex.EncodeToString([]byte(secret)),
				base64.RawStdEncoding.EncodeToString([]byte(secret)), base64.RawStdEncoding.EncodeToString([]byte(secret + ":")),
			} {
				assert.False(b.t, strings.Contains(files, encoded), "the files contain %s as %s", secret, encoded)
			}
		}
		// These would be a header with a credential, a signature, Stripe's secret for a browser, and a test card's number.
		assert.Empty(b.t, regexp.MustCompile(`(?i)"authorization"|x-api-key|[0-9a-f]{64}|_secret_|11111111`).FindString(files))
	})
}

func TestARecordingHasNoPersonalDataEvenInUnknownFields(t *testing.T) {
	const personal = `{"payer": {"name": "Sari Dewi", "id": "PAYER77", "email": "sari@shop.example", "phone": 6281234509876,
		"cards": [{"number": "5105105105105100"}], "sari@shop.example": true}, "ip": "203.0.113.9", "merchant_name": "Toko Sari",`
	forEachProvider(t, func(b *bench) {
		b.front = changeReply(b.sim, func(_ *http.Request, status int, body string) (int, string) {
			return status, strings.Replace(body, "{", personal, 1)
		})
		files := b.record()
		assert.True(b.t, strings.Contains(files, `"merchant_name": "removed"`), "the shape of a reply stays")
		assert.Empty(b.t, regexp.MustCompile(`(?i)sari|PAYER77|6281234509876|5105105105105100|203\.0\.113`).FindString(files))
	})
}

func TestARecordingLeavesOutTheMerchantsOtherTransactions(t *testing.T) {
	withBench(t, "stripe", "stripe", func(b *bench) {
		b.run()
		earlier := b.sim.Transactions(simulator.Filter{})
		require.NotEmpty(b.t, earlier)
		files := b.record()
		for _, transaction := range earlier {
			assert.False(b.t, strings.Contains(files, transaction.ID) || strings.Contains(files, transaction.Reference))
		}
	})
}

func TestAStepThatNeedsARemovedValueIsLeftOut(t *testing.T) {
	withBench(t, "midtrans", "midtrans", func(b *bench) {
		b.onlyChannels("ewallet/gopay")
		// Only the message tells this refusal of the account from any other 404.
		b.front = answerWhen(b.sim, "/charge", http.StatusNotFound, `{"status_code": "404", "status_message": "Merchant pop id is not found"}`)
		b.options.RecordDir = b.t.TempDir()
		report := b.run()
		assert.Equal(b.t, []string{"ewallet/gopay"}, report.NotActivated)
		assert.Empty(b.t, report.Recordings, "a file with no step could not be replayed")
	})
}
