package test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/doctor"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway/account"
)

// accountRefusal returns what `gateway list` says that the gateway refuses.
func (s *shop) accountRefusal() string {
	out, err := stack.Sekali(s.t.Context(), "gateway", "list", "--tenant", s.ID, "--json")
	require.NoError(s.t, err)
	var list struct{ Data []account.Summary }
	require.NoError(s.t, json.Unmarshal(out, &list))
	for _, listed := range list.Data {
		if listed.ID == s.AccountID {
			return listed.DescribeRefusal()
		}
	}
	return ""
}

func TestARefusedAccountIsPassedOverAndShownUntilItWorks(t *testing.T) {
	t.Parallel()
	for provider, spareProvider := range map[string]string{"midtrans": "xendit", "xendit": "midtrans"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, provider)
			spare := s.addAccount(spareProvider, 1)
			s.revokeKey(true)
			payment := s.create(transfer("bni"))
			assert.Equal(t, []string{payment.ID + "-2"}, spare.payable())
			s.eventually("the account shows the refusal", func() bool { return strings.HasPrefix(s.accountRefusal(), "virtual_account/bni was refused") })
			assert.Regexp(t, `"the gateway refuses the account".*`+s.AccountID, s.logs())
			assert.Empty(t, spare.accountRefusal())

			s.revokeKey(false)
			orders := 0
			s.eventually("the account shows no refusal", func() bool {
				orders++ // a process notices the refusal only when its copy of the account is renewed
				order := fmt.Sprint("again-", orders)
				s.send(merchant.NewOrder(order, merchant.VirtualAccount("bni")).Pay(order), http.StatusCreated)
				time.Sleep(200 * time.Millisecond)
				return s.accountRefusal() == ""
			})
		})
	}
}

func TestARefusedAccountWithNoSpareFailsAtOnceAndFreesTheOrder(t *testing.T) {
	t.Parallel()
	for _, provider := range simulator.Providers() {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, provider)
			s.revokeKey(true)
			assert.Equal(t, "gateway_refused", s.await(s.submit(cardAt(provider)), "failed").Failure.Code)
			s.eventually("the account shows the refusal", func() bool { return s.accountRefusal() != "" })
			s.revokeKey(false)
			s.await(s.accepted(cardAt(provider).Pay("key-2")), "succeeded")
			assert.Equal(t, 1, s.charges())
		})
	}
}

func TestAddingAnAccountTriesItsCredentials(t *testing.T) {
	s := parallelShop(t)
	add := func(provider string, credentials []byte, baseURL string) (string, error) {
		out, err := stack.Sekali(t.Context(), "gateway", "add", "--tenant", s.ID, "--provider", provider,
			"--credentials-file", s.file(string(credentials)), "--base-url", baseURL)
		return string(out), err
	}
	for _, provider := range simulator.Providers() {
		revoked := simulator.NewMerchant(provider, rand.Text())
		require.NoError(t, stack.Simulator.SetCredential(simulator.Credential{Key: revoked.Key, Revoked: true}))
		_, err := add(provider, revoked.Credentials, stack.SimulatorURL+revoked.Path)
		assert.ErrorContains(t, err, provider+" rejects")
	}

	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer down.Close()
	out, err := add("midtrans", simulator.NewMerchant("midtrans", rand.Text()).Credentials, down.URL)
	require.NoError(t, err)
	assert.Contains(t, out, "The credentials were not tried")
}

func TestCredentialsOfAGatewayWithNoStatusCallMustNameTheSameMerchant(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "adyen")
	_, err := s.setCredentials(simulator.NewMerchant("adyen", rand.Text()))
	assert.ErrorContains(t, err, "do not name this account's merchant")

	// The gateway still signs with the old HMAC key, and only its callback can finish a refund.
	_, name, _ := strings.Cut(s.ServerKey, "AQE-sim-")
	rotated := simulator.NewMerchant("adyen", name)
	var fields map[string]string
	require.NoError(t, json.Unmarshal(rotated.Credentials, &fields))
	rotated.Credentials = bytes.Replace(rotated.Credentials, []byte(fields["hmac_key"]), bytes.Repeat([]byte("AB"), 32), 1)
	_, err = s.setCredentials(rotated)
	require.NoError(t, err)
	s.await(s.accepted(merchant.Refund{PaymentID: s.paid("adyen")}.Send("refund")), "succeeded")
}

func TestARefusalReachesTheGaugeAndTheDoctor(t *testing.T) {
	m := newTimeMachine(t)
	key := simulator.Credential{Key: m.api.ServerKey, Revoked: true}
	require.NoError(t, m.sim.SetCredential(key))
	assert.Equal(t, "failed", m.run(savedCard()).Status)
	key.Revoked = false
	require.NoError(t, m.sim.SetCredential(key))

	gauges, err := m.app.Store.Gauges(t.Context(), time.Now())
	require.NoError(t, err)
	assert.EqualValues(t, 1, gauges.RefusedAccounts)
	findings := doctor.Examine(t.Context(), m.app)
	last := findings[len(findings)-1]
	assert.False(t, last.OK)
	assert.Contains(t, last.Detail, "card was refused")
}
