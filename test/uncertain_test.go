package test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	charge = simulator.CallCharge
	status = simulator.CallStatus
)

func TestChargeWithNoReadableReplyIsReadAndNeverResent(t *testing.T) {
	t.Parallel()
	for _, kind := range []simulator.FaultKind{
		simulator.LoseReply, simulator.ResetAfter, simulator.ErrorAfter, simulator.HTMLReply, simulator.GarbledReply,
	} {
		t.Run(string(kind), func(t *testing.T) {
			s := parallelShop(t)
			s.mute()
			s.fault(simulator.Fault{Kind: kind})
			payment := s.send(savedCard().Pay("key-1").Waiting(60), http.StatusAccepted)
			assert.Equal(t, "uncertain", payment.Status)

			s.await(payment.ID, "succeeded")
			assert.Equal(t, []simulator.Call{charge, status}, s.calls())
			assert.Equal(t, 1, s.charges())
			assert.Equal(t, []string{"payment.uncertain", "order.paid", "payment.succeeded"}, s.events(payment.ID))
			assert.Equal(t, "succeeded", s.create(savedCard()).Status, "the repeat gets the answer, not the 202")
		})
	}
}

// assertResentSafely checks that every resend followed a read, and carried the same reference, key and bytes.
func assertResentSafely(s *shop) {
	s.t.Helper()
	calls, sends := s.calls(), s.requests(charge)
	require.Greater(s.t, len(sends), 1)
	for i := 1; i < len(calls); i++ {
		assert.False(s.t, calls[i] == charge && calls[i-1] != status, "a resend without a read: %v", calls)
	}
	for _, send := range sends {
		assert.Equal(s.t, []string{sends[0].Reference, sends[0].IdempotencyKey, sends[0].BodyHash},
			[]string{send.Reference, send.IdempotencyKey, send.BodyHash})
	}
}

func TestLostRequestIsResentAfterARead(t *testing.T) {
	t.Parallel()
	for _, kind := range []simulator.FaultKind{simulator.LoseRequest, simulator.ResetBefore, simulator.ErrorBefore} {
		t.Run(string(kind), func(t *testing.T) {
			s := parallelShop(t)
			s.fault(simulator.Fault{Kind: kind, Times: 2})
			s.await(s.submit(savedCard()), "succeeded")
			assertResentSafely(s)
			assert.Equal(t, 1, s.charges())
		})
	}
}

func TestRequestThatLandsAfterItsResendChargesOnce(t *testing.T) {
	s := parallelShop(t)
	late := s.fault(simulator.Fault{Kind: simulator.ProcessLate, Delay: patience})
	s.await(s.submit(savedCard()), "succeeded")
	require.NoError(t, stack.Simulator.Release(late))
	s.eventually("the first request has landed", func() bool { return s.requests(charge)[0].Result != simulator.ResultWaiting })
	assertResentSafely(s)
	assert.Equal(t, 1, s.charges())
}

func TestNotFoundNeverFailsAPaymentOrChangesItsReference(t *testing.T) {
	t.Parallel()
	for _, style := range []simulator.ErrorStyle{simulator.ErrorsInBody, simulator.ErrorsAsStatus} {
		t.Run(string(style), func(t *testing.T) {
			s := parallelShop(t)
			require.NoError(t, stack.Simulator.Configure(s.ServerKey, simulator.Settings{NoCallbacks: true, Errors: style}))
			s.fault(simulator.Fault{Kind: simulator.ErrorAfter})
			lag := s.fault(simulator.Fault{Kind: simulator.StatusNotFound, Times: simulator.Always})
			// The token is spent by the first send, so a resend that is not replayed is refused.
			id := s.submit(merchant.NewOrder("INV-1", merchant.Card("one-time")))
			s.eventually("the charge has been sent", func() bool { return s.charges() == 1 })
			stack.Simulator.DropKeys(s.ServerKey)
			s.eventually("a resend has been refused and read after", func() bool {
				calls := s.calls()
				return len(s.requests(charge)) > 1 && calls[len(calls)-1] == status
			})
			assert.Equal(t, "411", s.requests(charge)[1].Code)
			assert.Equal(t, "uncertain", s.payment(id).Status)

			require.NoError(t, stack.Simulator.RemoveFault(lag))
			s.await(id, "succeeded")
			assertResentSafely(s)
			assert.Equal(t, []string{"payment.uncertain", "order.paid", "payment.succeeded"}, s.events(id))
			assert.Equal(t, 1, s.charges())
		})
	}
}

func TestFailedReadAllowsNoResend(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ResetBefore})
	s.fault(simulator.Fault{Kind: simulator.StatusError, Times: 4})
	s.await(s.submit(savedCard()), "succeeded")
	assert.GreaterOrEqual(t, slices.Index(s.calls()[1:], charge), 5, "%v", s.calls())
	assert.Equal(t, 1, s.charges())
}

func TestChannelWithoutKeysIsResentOnlyAfterAQuietPeriod(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ResetBefore})
	payment := s.await(s.submit(transfer("permata")), "pending")
	assertResentSafely(s)
	sends := s.requests(charge)
	assert.GreaterOrEqual(t, sends[1].ReceivedAt.Sub(sends[0].ReceivedAt).Seconds(), 10.0)
	assert.NotEmpty(t, payment.NextAction.AccountNumber)
	assert.Len(t, stack.Simulator.Transactions(s.filter()), 1)
}

func TestLostQRCodeIsRecoveredUnderTheSameKey(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ResetAfter})
	payment := s.await(s.submit(qris()), "pending")
	transactions := stack.Simulator.Transactions(s.filter())
	require.Len(t, transactions, 1)
	assert.Equal(t, transactions[0].Code, payment.NextAction.QRString)
	assert.Equal(t, payment.NextAction, s.create(qris()).NextAction, "the stored answer holds the code")
}

func TestLostRedirectWithoutKeysIsClosedAndReplaced(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.ResetAfter})
	id := s.submit(merchant.NewOrder("INV-1", merchant.Method{Type: "online_banking", Bank: "cimb_clicks"}))
	payment := s.await(id, "pending")
	assert.NotEmpty(t, payment.NextAction.URL)
	assert.Empty(t, payment.Review.Reason)

	states := map[string]simulator.State{}
	for _, transaction := range stack.Simulator.Transactions(s.filter()) {
		states[transaction.Reference] = transaction.State
	}
	assert.Equal(t, map[string]simulator.State{id + "-1": simulator.StateExpired, id + "-2": simulator.StatePending}, states)
}

func TestThrottledChargeIsTriedAgainWithoutDoubt(t *testing.T) {
	s := parallelShop(t)
	s.fault(simulator.Fault{Kind: simulator.RateLimit})
	assert.Equal(t, []string{"order.paid", "payment.succeeded"}, s.events(s.create(savedCard()).ID))
	assert.Equal(t, 1, s.charges())
}

func TestTimeoutNeverTriesAnotherAccount(t *testing.T) {
	s := parallelShop(t)
	healthy := s.addAccount("midtrans", 9)
	s.fault(simulator.Fault{Kind: simulator.LoseRequest})
	s.await(s.submit(transfer("bca")), "pending")
	assert.Empty(t, healthy.calls())
}
