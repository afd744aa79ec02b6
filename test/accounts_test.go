package test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
)

func (s *shop) setCredentials(to simulator.Merchant) (string, error) {
	out, err := stack.Sekali(s.t.Context(), "gateway", "set-credentials", s.AccountID, "--credentials-file", s.file(string(to.Credentials)))
	return string(out), err
}

func (s *shop) revokeKey(revoked bool) {
	require.NoError(s.t, stack.Simulator.SetCredential(simulator.Credential{Key: s.ServerKey, Revoked: revoked}))
}

func (s *shop) awaitInTimeline(id, text string) {
	s.t.Helper()
	s.eventually("the timeline says "+text, func() bool { return strings.Contains(fmt.Sprint(s.timeline(id)), text) })
}

func TestCredentialsAreReplacedOnlyWithThoseOfTheSameMerchant(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"midtrans", "xendit", "stripe", "paypal"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, provider)
			paid := s.paid(provider)
			stranger, rotated := simulator.NewMerchant(provider, rand.Text()), simulator.NewMerchant(provider, rand.Text())
			require.NoError(t, stack.Simulator.SetCredential(simulator.Credential{Key: rotated.Key, Merchant: s.ServerKey}))
			for _, revoked := range []bool{false, true} {
				s.revokeKey(revoked)
				_, err := s.setCredentials(stranger)
				assert.ErrorContains(t, err, "cannot see "+paid, "old key revoked: %t", revoked)
			}

			out, err := s.setCredentials(rotated)
			require.NoError(t, err)
			assert.Equal(t, s.AccountID+" uses the new credentials.\n", out)
			s.await(s.accepted(merchant.Refund{PaymentID: paid}.Send("refund")), "succeeded")
			assert.Equal(t, 1, s.moved(simulator.MovementRefund))
		})
	}
}

// The restore procedure replaces credentials while lost operations are still being searched for.
func TestCredentialsCanBeReplacedDuringTheSearchForALostOperation(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "midtrans")
	s.paid("midtrans")
	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Times: simulator.Always})
	id := s.await(s.accepted(cardPayment("lost")), "uncertain").ID
	s.rewriteProgress(id, `"attempts":`,
		`"loss":{"since":"2027-01-01T00:00:00Z","status":"succeeded","routes":[{"account":"`+s.AccountID+`","provider":"midtrans","rules":{}}]},"attempts":`)

	rotated := simulator.NewMerchant("midtrans", rand.Text())
	require.NoError(t, stack.Simulator.SetCredential(simulator.Credential{Key: rotated.Key, Merchant: s.ServerKey}))
	out, err := s.setCredentials(rotated)
	require.NoError(t, err)
	assert.Equal(t, s.AccountID+" uses the new credentials.\n", out)
}

func TestNotFoundAtAnotherMerchantAllowsNoResend(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: simulator.CallPayout})
	s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
	id := s.await(s.accepted(merchant.NewPayout("PO-1").Send("key-1")), "uncertain").ID

	stranger := simulator.NewMerchant("xendit", rand.Text())
	out, err := s.setCredentials(stranger)
	require.NoError(t, err)
	assert.Contains(t, out, "Nothing could show that the merchant is the same")
	s.awaitInTimeline(id, "nothing was found, but the account's credentials have changed")
	assert.Equal(t, "uncertain", s.payment(id).Status)

	// What is first sent under the new credentials is recovered as usual.
	now := *s
	now.ServerKey = stranger.Key
	now.fault(simulator.Fault{Kind: simulator.ResetBefore, Call: simulator.CallPayout})
	s.await(s.accepted(merchant.NewPayout("PO-2").Send("key-2")), "succeeded")
	assert.Equal(t, []int{1, 1}, []int{s.moved(simulator.MovementPayout), now.moved(simulator.MovementPayout)})
}

func TestAReadFromBeforeAChangeOfCredentialsAllowsNoResendAfterIt(t *testing.T) {
	m := newTimeMachine(t)
	ctx := t.Context()
	m.fault(simulator.Fault{Kind: simulator.ResetBefore})
	id := m.api.send(savedCard().Pay("key-1").Waiting(0), http.StatusAccepted).ID
	op, err := m.app.Store.Operation(ctx, m.api.ID, operation.ID(id))
	require.NoError(t, err)
	require.NoError(t, m.app.Gateways.Send(ctx, op))
	later := op.CreatedAt.Add(5 * time.Second)
	m.newEnvironment(later)
	err = m.app.Gateways.Read(ctx, op)
	require.NoError(t, err)
	require.True(t, op.Next(later).Due(operation.DoSend, later))

	_, err = m.app.Accounts.SetCredentials(ctx, op.Current().Account, simulator.NewMerchant("midtrans", "stranger").Credentials)
	require.NoError(t, err)
	require.NoError(t, m.app.Gateways.Send(ctx, op))
	assert.Len(t, m.requests(simulator.CallCharge), 1)
	assert.Equal(t, operation.Uncertain, op.Status)
}

// It has a stack of its own, so that one process makes every read and waits long for each.
func TestAFloodOfRefreshesDelaysNoCallbackAndNoOtherTenant(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_GATEWAY_TIMEOUT=90s"}})
	ownShop := func() *shop {
		tenant, err := own.NewTenant(t.Context(), "shop")
		require.NoError(t, err)
		return &shop{t: t, Tenant: tenant, api: merchant.Client{URL: own.URL, APIKey: tenant.APIKey}}
	}
	s, other := ownShop(), ownShop()
	flooded, others := s.create(transfer("bca")).ID, other.create(transfer("bca")).ID
	paid := s.send(merchant.NewOrder("INV-2", merchant.VirtualAccount("bca")).Pay("key-2"), http.StatusCreated).ID
	hang, err := own.Simulator.AddFault(simulator.Fault{
		Kind: simulator.SlowReply, Call: simulator.CallStatus, Reference: flooded, Delay: patience, Times: simulator.Always,
	})
	require.NoError(t, err)
	defer func() { assert.NoError(t, own.Simulator.Release(hang)) }()

	const refreshes, share = 70, 64
	var answered atomic.Int64
	var flood sync.WaitGroup
	defer flood.Wait()
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	for range refreshes {
		flood.Go(func() {
			_, _ = s.api.Do(ctx, refresh(flooded))
			answered.Add(1)
		})
	}
	s.eventually("the flood holds its whole share", func() bool { return answered.Load() >= refreshes-share })

	other.send(refresh(others), http.StatusOK)
	_, err = own.Simulator.Pay(simulator.Target{Reference: paid}, simulator.PayOptions{})
	require.NoError(t, err)
	s.await(paid, "succeeded")
	assert.NotContains(t, fmt.Sprint(s.timeline(paid)), "too many reads")
}

func TestCardsStayWithTheirAccountUntilItsUsesChange(t *testing.T) {
	s := parallelShop(t)
	added := s.addAccount("xendit", -1)
	card := func(order string) string {
		return s.send(merchant.NewOrder(order, merchant.Card("saved-card")).Pay(order), http.StatusCreated).Gateway
	}
	assert.Equal(t, "midtrans", card("before"))

	s.sekali("gateway", "set", s.AccountID, "--uses", "qris,virtual_account")
	assert.Equal(t, "xendit", card("moved"))
	s.sekali("gateway", "set", s.AccountID, "--uses", "all", "--priority", "-2")
	assert.Equal(t, "xendit", card("after"), "an account that takes cards again is the newer one")
	assert.Equal(t, []int{1, 2}, []int{s.charges(), added.charges()})
	assert.Equal(t, "midtrans", s.create(transfer("bni")).Gateway, "its new priority counts for other methods")

	_, err := stack.Sekali(t.Context(), "gateway", "set", s.AccountID, "--uses", "payouts")
	assert.ErrorContains(t, err, "--uses must be")
}

func TestAPausedAccountFinishesWhatItHasAndTakesNothingNew(t *testing.T) {
	s := parallelShop(t)
	refundable := s.paid("midtrans")
	pending := s.send(merchant.NewOrder("INV-2", merchant.VirtualAccount("bni")).Pay("key-2"), http.StatusCreated).ID
	s.addAccount("xendit", 1)
	s.sekali("gateway", "pause", s.AccountID)

	s.send(merchant.Cancel(pending, "cancel"), http.StatusOK)
	assert.Empty(t, s.payable())
	assert.Equal(t, "xendit", s.send(merchant.NewOrder("INV-2", merchant.VirtualAccount("bni")).Pay("key-3"), http.StatusCreated).Gateway)
	s.await(s.accepted(merchant.Refund{PaymentID: refundable}.Send("refund")), "succeeded")
	assert.Equal(t, 1, s.moved(simulator.MovementRefund))

	card := merchant.NewOrder("INV-3", merchant.Card("saved-card")).Pay("key-4")
	s.refused(card, http.StatusServiceUnavailable, "unavailable")
	s.sekali("gateway", "resume", s.AccountID)
	assert.Equal(t, "midtrans", s.send(card, http.StatusCreated).Gateway)
}

func TestARefundThatTheGatewayRefusedCanBeMadeByPayout(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	ordinary := merchant.Refund{PaymentID: s.paid("xendit"), Amount: "50000"}
	byPayout := ordinary
	byPayout.Destination = merchant.NewPayout("").Destination
	assert.Equal(t, "destination", s.refused(byPayout.Send("payout"), http.StatusBadRequest, "invalid_request").Param)

	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallRefund, Code: http.StatusBadRequest})
	s.await(s.accepted(ordinary.Send("refused")), "failed")
	s.await(s.accepted(byPayout.Send("payout")), "succeeded")
	s.await(s.accepted(ordinary.Send("again")), "succeeded")
	assert.Equal(t, []int{1, 1}, []int{s.moved(simulator.MovementPayout), s.moved(simulator.MovementRefund)})
}

func TestNoRefundByPayoutOnceTheGatewayHasSaidThatTheMoneyWentBack(t *testing.T) {
	t.Parallel()
	s := shopAt(t, "xendit")
	ordinary := merchant.Refund{PaymentID: s.paid("xendit")}
	body := `{"payment_id":"` + stack.Simulator.Transactions(s.filter())[0].Aliases[0] + `","reference_id":"dashboard","reason":"OTHERS","amount":100000}`
	inDashboard := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/xendit/v3/refunds", strings.NewReader(body))
	inDashboard.Header = http.Header{"Content-Type": {"application/json"}, "Api-Version": {"2024-11-11"}}
	inDashboard.SetBasicAuth(s.ServerKey, "")
	reply := httptest.NewRecorder()
	stack.Simulator.ServeHTTP(reply, inDashboard)
	require.Equal(t, http.StatusOK, reply.Code, reply.Body)
	assert.Equal(t, "payment_ended", s.await(s.accepted(ordinary.Send("too much")), "failed").Failure.Code)

	s.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallRefund, Code: http.StatusBadRequest})
	assert.Equal(t, "gateway_refused", s.await(s.accepted(ordinary.Send("refused for another reason")), "failed").Failure.Code)
	ordinary.Destination = merchant.NewPayout("").Destination
	s.refused(ordinary.Send("payout"), http.StatusConflict, "invalid_state")
	assert.Zero(t, s.moved(simulator.MovementPayout))
}
