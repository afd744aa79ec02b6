package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

func TestAPaymentThatIsDefiniteAtOnceMakesOneEventAndNoMoreWork(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(answer(txn("a", Succeeded)))
	require.Equal(t, []string{"payment.succeeded"}, r.events)
	require.Equal(t, price, r.Captured())
	require.Equal(t, Step{Action: DoNothing}, r.Next(r.now))
	r.noPermit()
}

func TestASendInFlightBecomesUncertainAtItsDeadline(t *testing.T) {
	r := accept(t, Card, keyed)
	r.permit()
	r.wait(timeout - time.Millisecond)
	r.noPermit()
	r.is(Processing, "")
	r.wait(time.Millisecond)
	r.is(Uncertain, "")
	require.True(t, r.Next(r.now).Due(DoRead, r.now))
}

func TestOneReadAllowsOneResendAndAFailedReadNone(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(lost)
	r.wait(5 * time.Second)
	r.noPermit()
	r.read()
	r.failRead()
	r.noPermit()
	r.read()
	r.send(lost)
	r.wait(5 * time.Second)
	r.noPermit()
}

func TestAReadBegunBeforeTheSendEndedAllowsNoResend(t *testing.T) {
	r := accept(t, Card, keyed)
	r.permit()
	early := r.PrepareRead(r.now)
	r.wait(2 * timeout)
	r.finish(early, finding(1))
	r.noPermit()
}

func TestAResendStaysInsideTheKeysWindow(t *testing.T) {
	r := accept(t, Card, keyOnly)
	r.send(lost)
	r.wait(4*time.Minute - time.Second)
	r.read()
	var permit Permit
	r.commit(func() { permit, _ = r.Permit(r.now, 2*time.Minute, 0) })
	require.Equal(t, start.Add(5*time.Minute), permit.Deadline)

	r.reply(permit, lost)
	r.follow(time.Hour, func() { r.read(); r.noPermit() })
	r.is(Uncertain, Unresolved)
}

func TestWithOnlyTheReferenceAResendWaitsForAQuietPeriod(t *testing.T) {
	for name, gaps := range map[string][]time.Duration{
		"many reads too close together": {0, time.Second, time.Second, 7 * time.Second},
		"too few reads far apart":       {0, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			r := accept(t, VirtualAccount, keyless)
			r.send(lost)
			for _, gap := range gaps {
				r.wait(gap)
				r.read()
				r.noPermit()
			}
			r.wait(time.Second)
			r.read()
			r.permit()
		})
	}
}

func TestWhereNothingDeduplicatesThereIsNoResendAndNoFailure(t *testing.T) {
	r := accept(t, Card, unprotected)
	r.send(lost)
	reads := r.follow(30*day, func() { r.read(); r.noPermit() })
	require.InDelta(t, 30*56, reads, 30*8, "every half hour, or up to a quarter sooner")
	require.Equal(t, []string{"payment.uncertain", "payment.needs_review"}, r.events)
	r.is(Uncertain, Unresolved)
	r.read(txn("a", Succeeded))
	r.is(Succeeded, "")
}

func TestNothingIsSentAfterFifteenMinutes(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(lost)
	for range 3 {
		r.wait(5 * time.Minute)
		r.read()
	}
	r.noPermit()
	r.is(Uncertain, Unresolved)
}

func TestWhatNeverReachedTheGatewayFailsAsNotAttempted(t *testing.T) {
	r := accept(t, Card, unprotected)
	for step := r.Next(r.now); step.Action == DoSend; step = r.Next(r.now) {
		r.wait(step.At.Sub(r.now))
		r.send(notSent)
	}
	require.Len(t, r.Current().Sends, 20, "1 s apart at first, then doubling up to a minute")
	require.Equal(t, start.Add(15*time.Minute), r.Next(r.now).At)
	r.wait(r.Next(r.now).At.Sub(r.now))
	require.Equal(t, NotAttempted, r.Failure.Code)
	require.Equal(t, []string{"payment.failed"}, r.events)
	r.is(Failed, "")
}

func TestARefusalAfterAnUnknownSendFailsNothing(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(lost)
	r.wait(time.Second)
	r.read()
	r.send(refused)
	r.read()
	r.is(Uncertain, "")
	r.read(txn("a", Succeeded))
	r.is(Succeeded, "")
}

func TestARefusalCountsOnceEverySendIsAccountedFor(t *testing.T) {
	for name, replies := range map[string][2]Reply{"refused last": {notSent, refused}, "refused first": {refused, notSent}} {
		t.Run(name, func(t *testing.T) {
			r := accept(t, Card, keyed)
			slow := r.permit()
			r.wait(2 * timeout)
			r.read()
			r.send(replies[1])
			r.is(Uncertain, "")
			r.reply(slow, replies[0])
			r.is(Failed, "")
			require.Equal(t, Failure{Code: GatewayRefused, Message: "bad request"}, r.Failure)
		})
	}
}

func TestASpentTokenFailsOnlyAfterAReadFindsNothing(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(spentToken)
	r.failRead()
	r.is(Processing, "")
	r.read()
	r.is(Failed, "")
	require.Equal(t, InvalidToken, r.Failure.Code)
}

func TestAnEndWithASendInDoubtGetsLateChecksForADay(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(lost)
	r.wait(time.Second)
	r.read()
	r.send(answer(denied("b")))
	require.True(t, r.Next(r.now).Poll)
	require.Equal(t, 14, r.follow(30*day, func() { r.read(denied("b")) }))
	require.Equal(t, r.StatusChangedAt.Add(day), r.LastReadAt)
}

func TestALostCodeIsRecoveredByOneResendUnderItsKey(t *testing.T) {
	r := accept(t, VirtualAccount, keyed)
	r.send(lost)
	r.wait(time.Second)
	r.read(txn("a", Pending))
	r.is(Uncertain, "")
	require.Empty(t, r.closing())
	r.send(answer(payable("a")))
	require.Equal(t, codeOf("a"), r.NextAction())
}

func TestACodeFoundDuringItsSendIsNotResentUntilALaterRead(t *testing.T) {
	r := accept(t, VirtualAccount, keyed)
	permit := r.permit()
	r.read(txn("a", Pending))
	r.wait(timeout)
	r.reply(permit, lost)
	r.wait(time.Second)
	r.failRead()
	r.noPermit()
	require.Empty(t, r.closing(), "the code can still be recovered")
	r.read(txn("a", Pending))
	r.permit()
}

// loseCode loses the current attempt's reply, and has its transaction found and closed.
func loseCode(r *record, id string) {
	r.send(lost)
	r.wait(5 * time.Second)
	r.read(txn(id, Pending))
	require.Equal(r.t, []string{id}, r.closing())
	r.read(txn(id, Expired))
}

func TestACodeThatNobodySawIsReplacedAtMostTwice(t *testing.T) {
	r := accept(t, VirtualAccount, keyless)
	loseCode(r, "a")
	loseCode(r, "b")
	r.is(Uncertain, "")
	loseCode(r, "c")
	r.is(Expired, "")
	require.Len(t, r.Attempts, 3)
}

func TestACardIsNeverReplaced(t *testing.T) {
	r := accept(t, Card, keyless)
	loseCode(r, "a")
	r.is(Expired, "")
	r.noPermit()
}

func TestAReplacementThatIsNeverSentExpires(t *testing.T) {
	r := accept(t, VirtualAccount, keyless)
	loseCode(r, "a")
	r.send(notSent)
	r.wait(15 * time.Minute)
	r.is(Expired, "")
}

func TestNothingIsReplacedOnceAnEarlierAttemptIsPaid(t *testing.T) {
	r := accept(t, VirtualAccount, keyless)
	loseCode(r, "a")
	r.send(lost)
	r.read(txn("b", Pending))
	r.finish(r.PrepareRead(r.now), func(question Question) Finding {
		return Finding{Found: []Transaction{[]Transaction{txn("a", Succeeded), txn("b", Expired)}[question.Attempt-1]}}
	})
	r.is(Succeeded, "")
	require.Len(t, r.Attempts, 2)
}

func TestAnOrphanIsClosedAndItsCodeNeverShown(t *testing.T) {
	r := accept(t, VirtualAccount, keyless)
	loseCode(r, "a")
	r.send(answer(payable("b")))
	r.wait(time.Minute)
	r.finish(r.PrepareRead(r.now), finding(1, payable("orphan")))
	require.Equal(t, codeOf("b"), r.NextAction())
	require.Equal(t, []string{"orphan"}, r.closing())
}
