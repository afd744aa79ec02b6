package operation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

func TestAStatusThatLagsACallbackIsReadAgainThenReviewed(t *testing.T) {
	r := acknowledgedWith(t, payable("a"))
	r.hintCallback(1, txn("a", Succeeded))
	require.Greater(t, r.follow(10*time.Minute-time.Second, func() { r.read(payable("a")) }), 10)
	r.is(Pending, "")
	r.wait(time.Second)
	r.is(Pending, CallbackUnconfirmed)
	r.read(txn("a", Succeeded))
	r.is(Succeeded, "")
}

func TestAnUnconfirmedCallbackThatMovesNoMoneyIsDropped(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Succeeded))
	r.hintCallback(1, denied("earlier try"))
	r.follow(time.Hour, func() { r.read(txn("a", Succeeded)) })
	r.is(Succeeded, "")
	require.Equal(t, DoNothing, r.Next(r.now).Action)
}

func TestACallbackAheadOfAnEqualReplyCostsNoRead(t *testing.T) {
	for report, want := range map[Status]Action{Succeeded: DoNothing, Pending: DoRead} {
		r := accept(t, Card, keyed)
		permit := r.permit()
		r.hintCallback(1, txn("a", report))
		r.reply(permit, answer(txn("a", Succeeded)))
		require.Equal(t, want, r.Next(r.now).Action)
	}
}

func TestACallbackThatTheReplyConfirmedNeedsNoReview(t *testing.T) {
	r := accept(t, Card, keyed)
	permit := r.permit()
	r.hintCallback(1, txn("a", Succeeded))
	r.failRead()
	r.reply(permit, answer(txn("a", Succeeded)))
	r.follow(time.Hour, r.failRead)
	r.is(Succeeded, "")
}

func TestACallbackOutlastsAStatusOutage(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Expired))
	r.hintCallback(1, txn("a", Succeeded))
	require.Less(t, r.follow(day, r.failRead), 100)
	r.is(Expired, CallbackUnconfirmed)
	r.follow(time.Hour, func() { r.read(txn("a", Succeeded)) })
	r.is(Succeeded, LateSuccess)
}

func TestABurstOfCallbacksCannotCrowdOutAPayment(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Expired))
	for i := range 100 {
		r.hintCallback(1, denied(fmt.Sprint("other ", i)))
	}
	r.hintCallback(1, txn("b", Succeeded))
	require.Len(t, r.Hints, 8)
	require.Contains(t, r.PrepareRead(r.now).Questions[0].HintedIDs, "b")
	r.is(Expired, "")

	for i := range 8 {
		r.hintCallback(1, txn(fmt.Sprint("paid ", i), Succeeded))
	}
	require.Len(t, r.Hints, 8)
	r.is(Expired, CallbackUnconfirmed)
}

func TestACallbackDuringAReadCausesAnother(t *testing.T) {
	r := acknowledgedWith(t, payable("a"))
	read := r.PrepareRead(r.now)
	r.hintCallback(1, txn("a", Succeeded))
	r.finish(read, finding(1, payable("a")))
	require.True(t, r.Next(r.now).Due(DoRead, r.now))
}

func TestACallbackOutlastsAStatusThatLagsAfterAnOutage(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Expired))
	r.hintCallback(1, txn("a", Succeeded))
	r.follow(day, r.failRead)
	r.read()
	r.wait(9 * time.Minute)
	r.read(txn("a", Expired))
	r.follow(time.Hour, func() { r.read(txn("a", Succeeded)) })
	r.is(Succeeded, LateSuccess)
}

func TestACallbackThatReadsKeepDenyingIsDroppedWithinAnHour(t *testing.T) {
	r := acknowledgedWith(t, txn("a", Expired))
	r.hintCallback(1, txn("a", Succeeded))
	r.follow(time.Hour, func() { r.read(txn("a", Expired)) })
	r.is(Expired, CallbackUnconfirmed)
	require.Equal(t, DoNothing, r.Next(r.now).Action)
}

func TestOnlyAnUnpaidCallbackAtTheExpiryNeedsNoSignal(t *testing.T) {
	wakes := func(sinceExpiry time.Duration, report Status) bool {
		r := acknowledgedWith(t, payable("a"))
		r.wait(r.ExpiresAt.Sub(r.now) + sinceExpiry)
		wake := r.hintCallback(1, txn("a", report))
		require.True(t, r.WorkflowStep(r.now).Due(DoRead, r.now), "the sweep would make up for a workflow that does not read")
		return wake
	}
	require.False(t, wakes(0, Expired))
	require.True(t, wakes(-time.Second, Expired))
	require.True(t, wakes(0, Succeeded))
}
