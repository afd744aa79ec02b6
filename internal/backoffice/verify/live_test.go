package verify

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/gateway"
)

func (b *bench) assertRefusedWithoutACall(reason string) {
	b.front = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { b.t.Errorf("the gateway was called: %s", r.URL) })
	report, err := b.runIn(b.t.Context())
	require.ErrorContains(b.t, err, reason)
	assert.Empty(b.t, report.Checks)
}

func TestALiveTenantIsRefused(t *testing.T) {
	forEachProvider(t, func(b *bench) {
		b.account.Settings.Live = true
		b.assertRefusedWithoutACall("live tenant")
	})
}

func TestAnAccountThatMayNotSendIsRefused(t *testing.T) {
	withBench(t, "stripe", "stripe", func(b *bench) {
		b.account.MaySend = false
		b.assertRefusedWithoutACall("disabled")
	})
}

// The bench's address stands for a proxy, which could lead to the live gateway.
func TestAKeyThatMayBeLiveIsRefusedInASandboxTenant(t *testing.T) {
	for _, key := range []struct{ provider, sandboxPrefix, prefix, reason string }{
		{"midtrans", "SB-Mid-server-", "Mid-server-", "may be live"},
		{"xendit", "xnd_development_", "xnd_production_", "live key"},
		{"xendit", "xnd_development_", "xnd_", "may be live"},
		{"stripe", "sk_test_", "sk_live_", "live key"},
		{"stripe", "sk_test_", "rk_live_", "live key"},
		{"adyen", "AQE-sim-", "AQEyhmfx", "may be live"},
		{"paypal", "sb-client-", "AYSq3RDG", "may be live"},
	} {
		withBench(t, key.provider+"/"+key.prefix, key.provider, func(b *bench) {
			b.account.Settings.Credentials = []byte(strings.Replace(string(b.merchant.Credentials), key.sandboxPrefix, key.prefix, 1))
			b.assertRefusedWithoutACall(key.reason)
		})
	}
}

// This test only opens adapters, which calls nobody.
func TestWhereAKeyShowsNothingTheAddressDecides(t *testing.T) {
	for _, address := range []struct {
		provider, baseURL string
		sandbox           bool
	}{
		{"midtrans", "", true},
		{"midtrans", "https://API.midtrans.com.:443", false},
		{"adyen", "", true},
		{"adyen", "https://checkout-test.adyen.com/v72", true},
		{"adyen", "https://checkout-test.adyen.com.example", false},
		{"adyen", "https://shop-CHECKOUT-LIVE.adyenpayments.com", false},
		{"paypal", "", true},
		{"paypal", "https://api-m.paypal.com", false},
		{"paypal", "https://proxy.example/api-m.sandbox.paypal.com", false},
	} {
		withBench(t, address.provider+"/"+address.baseURL, address.provider, func(b *bench) {
			unmarked := strings.NewReplacer("SB-", "", "AQE-sim-", "AQE", "sb-client-", "A").Replace(string(b.merchant.Credentials))
			b.account.Settings.BaseURL, b.account.Settings.Credentials = address.baseURL, []byte(unmarked)
			_, err := openSandbox(b.account)
			assert.Equal(b.t, address.sandbox, err == nil, err)
		})
	}
}

func TestAnAdapterThatCannotTellIsRefused(t *testing.T) {
	withBench(t, "stripe", "stripe", func(b *bench) {
		open := b.account.Provider.Open
		b.account.Provider.Open = func(account gateway.Account) (gateway.Gateway, error) {
			adapter, err := open(account)
			return struct{ gateway.Gateway }{adapter}, err
		}
		b.assertRefusedWithoutACall("cannot tell")
	})
}
