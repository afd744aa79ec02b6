package simulator_test

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestCallbacksAreSignedOverTheirOwnCode(t *testing.T) {
	t.Parallel()
	s := setup(t)
	expect := func(code, status string) {
		t.Helper()
		got := s.nextCallback()
		assert.Equal(t, code+" "+status, got.outcome())
		assert.Equal(t, fmt.Sprintf("%x", sha512.Sum512([]byte("o-1"+code+"20000.00"+serverKey))), got.Signature)
	}
	s.charge("o-1", permata)
	expect("201", "pending")
	s.advance(24 * time.Hour)
	expect("202", "expire")
	s.must(s.Pay(reference("o-1"), simulator.PayOptions{AfterExpiry: true}))
	expect("200", "settlement")
	s.must(s.Reverse(reference("o-1")))
	expect("202", "deny")
	assert.Equal(t, "charge 20000, reversal 20000", s.ledger())

	deliveries, err := s.ResendCallback(reference("o-1"), 3)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, deliveries[0].Status)
	expect("200", "settlement")
	_, err = s.ResendCallback(reference("o-1"), 5)
	assert.ErrorIs(t, err, simulator.ErrInvalid)
}

func TestCallbackIsRetriedUntilAccepted(t *testing.T) {
	t.Parallel()
	s := setup(t)
	replies := make(chan int, 3)
	for _, status := range []int{503, 503, 200} {
		replies <- status
	}
	close(replies)
	s.receiveWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(<-replies) })
	s.charge("o-1", bni)
	s.await(func() bool { return len(s.Deliveries(simulator.Filter{})) == 3 })
	last := s.Deliveries(simulator.Filter{})[2]
	assert.Equal(t, []int{3, 200}, []int{last.Attempt, last.Status})
}

func TestCallbackFollowsOnlyRedirectsThatKeepThePost(t *testing.T) {
	t.Parallel()
	for redirect, want := range map[int]int{302: 302, 307: 200} {
		s := setup(t)
		receiver := s.callbackURL
		s.receiveWith(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, receiver, redirect) })
		s.fault(simulator.Fault{Kind: simulator.CallbackEarly})
		s.charge("o-1", bni)
		assert.Equal(t, want, s.Deliveries(simulator.Filter{})[0].Status)
	}
}

func TestEarlyCallbackIsAnsweredBeforeTheCharge(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.receiveWith(func(_ http.ResponseWriter, r *http.Request) {
		read, err := s.try(r.Context(), http.MethodGet, "/midtrans/v2/o-1/status", "", "")
		assert.NoError(t, err)
		s.callbacks <- read
	})
	s.fault(simulator.Fault{Kind: simulator.CallbackEarly})
	s.fault(simulator.Fault{Kind: simulator.ErrorAfter})
	assert.Equal(t, "502", s.charge("o-1", card("tok")).Code)
	require.Len(t, s.callbacks, 1)
	assert.Equal(t, "200 capture", s.nextCallback().outcome())
}

func TestReorderedCallbackComesAfterTheNext(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.fault(simulator.Fault{Kind: simulator.CallbackReordered, Delay: never})
	s.charge("o-1", bni)
	s.pay("o-1")
	assert.Equal(t, "settlement", s.nextCallback().Status)
	assert.Equal(t, "pending", s.nextCallback().Status)
}

func TestCallbacksLateRepeatedAndNever(t *testing.T) {
	t.Parallel()
	s := setup(t)
	late := s.fault(simulator.Fault{Kind: simulator.CallbackLate, State: simulator.StateSettled, Delay: never})
	s.fault(simulator.Fault{Kind: simulator.CallbackNever, State: simulator.StatePending})
	s.fault(simulator.Fault{Kind: simulator.CallbackRepeated, Copies: 2})
	s.charge("o-1", bni)
	s.pay("o-1")
	s.must(s.Reverse(reference("o-1")))
	assert.Equal(t, "deny", s.nextCallback().Status)
	assert.Equal(t, "deny", s.nextCallback().Status)
	require.NoError(t, s.Release(late))
	assert.Equal(t, "settlement", s.nextCallback().Status)
	assert.Empty(t, s.callbacks)
}

func TestCallbacksCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	s := setup(t)
	// With every callback early, any that is sent has arrived by the next line.
	s.fault(simulator.Fault{Kind: simulator.CallbackEarly, Times: simulator.Always})
	require.NoError(t, s.Configure(serverKey, simulator.Settings{NoCallbacks: true}))
	s.charge("o-1", bni)
	require.NoError(t, s.Configure(serverKey, simulator.Settings{}))
	s.must(s.Pay(reference("o-1"), simulator.PayOptions{Silent: true}))
	assert.Empty(t, s.callbacks)
	s.must(s.Reverse(reference("o-1")))
	assert.Len(t, s.callbacks, 1)
}
