package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

func expiringIn(t *testing.T, seconds int64, rules Rules) *record {
	r := accept(t, Card, rules)
	r.Details.ExpiresIn = seconds
	r.stored = r.encode()
	return r
}

func TestWhatWasNeverSentIsNotSentAfterItsExpiry(t *testing.T) {
	r := expiringIn(t, 20, keyed)
	r.send(notSent)
	r.wait(20 * time.Second)
	r.noPermit()
	r.is(Expired, "")

	stalled := expiringIn(t, 20, stepped)
	stalled.send(answer(needing("a", "confirm")))
	stalled.send(notSent)
	stalled.wait(20 * time.Second)
	stalled.noPermit()
	assert.Equal(t, []string{"a"}, stalled.closing())
}

func TestWhatWasNeverSentCanBeCanceled(t *testing.T) {
	for name, replies := range map[string][]Reply{
		"no send": nil, "no connection": {notSent}, "no connection for its second call": {answer(needing("a", "confirm")), notSent},
	} {
		t.Run(name, func(t *testing.T) {
			r := accept(t, Card, keyed)
			for _, reply := range replies {
				r.send(reply)
			}
			assert.Equal(t, Succeeded, r.start(Cancel, money.Money{}, stateProtected).Status)
			r.wait(time.Minute)
			r.noPermit()
			r.is(Canceled, "")
		})
	}
	r := accept(t, Card, keyed)
	r.permit()
	_, err := r.tryStart(Cancel, money.Money{}, stateProtected)
	assert.ErrorContains(t, err, "may be paid already", "a request is on its way")
}

func TestAfterALongOutageOnlyWhatCannotBePaidExpires(t *testing.T) {
	unshown := keyed
	unshown.UnpayableUntilShown = true
	for rules, want := range map[Rules]Status{unshown: Expired, keyed: Uncertain, authorizesFirst: Uncertain} {
		r := accept(t, VirtualAccount, rules)
		r.send(lost)
		r.follow(2*time.Hour, r.failRead)
		r.is(Uncertain, Unresolved)
		r.follow(31*time.Minute, func() { r.read() })
		require.Equal(t, want, r.Status)
		if want == Expired {
			r.is(Expired, "")
			assert.True(t, r.Next(r.now).Poll, "the lost request may still land")
			r.read(payable("late"))
			assert.Equal(t, []string{"late"}, r.closing())
		}
	}
}

func TestAnUnusedPermitIsRecordedOnlyByItsOwnSender(t *testing.T) {
	r := accept(t, Card, unprotected)
	taken := r.permit()
	otherSenders := taken
	otherSenders.Sender++
	r.reply(otherSenders, notSent)
	assert.True(t, r.AwaitingReply(r.now), "the rival's commit lost, so this is not its permit")
	r.wait(time.Minute)
	r.reply(taken, notSent)
	r.wait(time.Minute)
	r.permit()
}

func TestARefusedAccountIsLeftForTheNextOrFailsAtOnce(t *testing.T) {
	wrongKey := refused
	wrongKey.AccountRefused = true
	r := accept(t, VirtualAccount, keyed)
	r.FallbackRoutes = []Route{{Account: "second", Rules: keyed}}
	r.send(wrongKey)
	assert.Equal(t, "second", r.Current().Account)
	r.send(wrongKey)
	r.is(Failed, "")

	doubtful := accept(t, VirtualAccount, keyed)
	doubtful.FallbackRoutes = []Route{{Account: "second", Rules: keyed}}
	doubtful.send(lost)
	doubtful.wait(time.Minute)
	doubtful.read()
	doubtful.send(wrongKey)
	doubtful.is(Uncertain, "")
	assert.Len(t, doubtful.Attempts, 1)
}

func TestARefusalThatNeededAReadGetsLateChecksForADay(t *testing.T) {
	r := accept(t, Card, keyed)
	r.send(spentToken)
	r.read()
	r.is(Failed, "")
	assert.True(t, r.Next(r.now).Poll)
	r.follow(day, func() { r.read() })
	assert.Equal(t, DoNothing, r.Next(r.now).Action)
}

func TestALaterCallThatIsRefusedAfterALostTryIsClosedAndNotRepeated(t *testing.T) {
	r := accept(t, Card, stepped)
	r.send(answer(needing("a", "confirm")))
	r.send(lost)
	r.wait(time.Minute)
	r.read(needing("a", "confirm"))
	r.send(spentToken)
	r.wait(time.Minute)
	r.is(Uncertain, "")
	assert.Equal(t, []string{"a"}, r.closing())
	r.read(txn("a", Canceled))
	r.is(Failed, "")
	assert.Equal(t, InvalidToken, r.Failure.Code)
}

func TestALateCheckThatMissesAKnownTransactionIsRepeated(t *testing.T) {
	for _, c := range []struct {
		found []Transaction
		want  Action
	}{{[]Transaction{denied("t1")}, DoNothing}, {nil, DoRead}} {
		r := accept(t, Card, keyed)
		r.send(lost)
		r.wait(time.Minute)
		r.read()
		r.send(answer(denied("t1")))
		r.wait(day)
		r.read(c.found...)
		require.Equal(t, c.want, r.Next(r.now).Action)
		r.follow(3*day, func() { r.read() })
		require.Equal(t, DoNothing, r.Next(r.now).Action)
	}
}
