package operation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/sekali/sekali/internal/operation"
)

func TestAnAuthorizationOfAnAutomaticPaymentIsCaptured(t *testing.T) {
	r := accept(t, Card, authorizesFirst)
	r.send(lost)
	r.signedCallback(staged(1, txn("t1", Authorized)))
	permit := r.permit()
	require.Equal(t, LaterCall("capture"), permit.LaterCall)
	r.reply(permit, answer(staged(2, deciding("t1"))))
	require.False(t, r.signedCallback(staged(1, txn("t1", Authorized))), "the hold is old news")
	r.is(Pending, "")

	manual := accept(t, Card, authorizesFirst)
	manual.commit(func() { manual.Details.ManualCapture, manual.Journal.Changed = true, true })
	manual.send(answer(staged(1, txn("t1", Authorized))))
	manual.is(Authorized, "")
	manual.noPermit()
}

func TestARejectedLaterCallGoesToReviewEvenBeforeItsReceipt(t *testing.T) {
	r := accept(t, Card, authorizesFirst)
	r.send(answer(staged(1, txn("t1", Authorized))))
	permit := r.permit()
	r.signedCallback(Transaction{ID: "t1", RejectedReceipt: "c1"})
	r.reply(permit, Reply{Outcome: Acknowledged, Receipt: "c1", Transaction: staged(2, deciding("t1"))})
	r.is(Pending, GatewayDoubt)
	require.NoError(t, r.resolve(Failed))
	require.Equal(t, []string{"t1"}, r.closing(), "the hold is released")
}

func TestADeclineThatIsStillOpenIsClosedAtOnce(t *testing.T) {
	decline := staged(2, txn("t1", Pending))
	decline.Failure = Failure{Code: Declined, Message: "no"}
	for _, confirmed := range []Transaction{decline, staged(1, payable("t1"))} {
		r := accept(t, Card, stepped)
		r.send(answer(needing("t1", "confirm")))
		r.send(answer(confirmed))
		r.wait(5 * time.Second)
		r.read(decline)
		r.wait(time.Second)
		r.noPermit()
		require.Equal(t, []string{"t1"}, r.closing())
		r.read(txn("t1", Canceled))
		require.Equal(t, Declined, r.Failure.Code)
	}
}

func TestAnOperatorCannotOverruleTheGateway(t *testing.T) {
	for _, transaction := range []Transaction{payable("t1"), txn("t1", Authorized), txn("t1", Succeeded), costing(short, txn("t1", Succeeded))} {
		require.ErrorContains(t, paymentAs(t, transaction).resolve(Failed), "cannot be overruled")
	}
	require.ErrorContains(t, paymentAs(t, denied("t1")).resolve(Succeeded), "cannot be overruled")
	require.Error(t, paymentAs(t, txn("t1", Succeeded)).resolve(Reversed))
}

func TestAnOperatorsSuccessYieldsToTheGateway(t *testing.T) {
	decided := func() *record {
		r := accept(t, Card, unprotected)
		r.send(lost)
		require.NoError(t, r.resolve(Succeeded))
		return r
	}
	r := decided()
	r.read(txn("t1", Reversed))
	r.is(Reversed, "")

	r = decided()
	r.read(txn("t1", Failed))
	r.is(Succeeded, Contradicted)
	require.NoError(t, r.resolve(Reversed))
	r.is(Reversed, "")
}

func TestAReplacedAttemptDoesNotContradictAnOperator(t *testing.T) {
	r := accept(t, VirtualAccount, unpayableUntilShown)
	r.send(lost)
	r.read(txn("t1", Pending))
	r.read(txn("t1", Expired))
	r.send(lost)
	require.Len(t, r.Attempts, 2)
	require.NoError(t, r.resolve(Succeeded))
	r.wait(time.Second)
	r.is(Succeeded, "")
}

func TestAnOperatorCanEndACodeForTheWrongAmount(t *testing.T) {
	r := paymentAs(t, payable("t1"))
	r.read(staged(1, costing(short, payable("t1"))))
	r.is(Uncertain, AmountMismatch)
	require.NoError(t, r.resolve(Failed))
	r.wait(time.Second)
	r.is(Failed, "")
	require.Equal(t, []string{"t1"}, r.closing())
}

func unnamed(transaction Transaction) Transaction {
	transaction.TemporaryID = true
	return transaction
}

func TestATemporaryIDIsReplacedByTheGatewaysID(t *testing.T) {
	r := accept(t, Card, authorizesFirst)
	r.send(answer(unnamed(payable("made up"))))
	r.signedCallback(staged(1, txn("t1", Authorized)))
	r.read(unnamed(txn("made up", Expired)))
	r.is(Pending, "")
	require.Len(t, r.Current().Transactions, 1)
	require.Equal(t, "t1", r.permit().Target.ID)
}

func TestAnAuthorizationThatComesDuringOrAfterItsCancelIsReleased(t *testing.T) {
	for _, manual := range []bool{false, true} {
		for _, during := range []bool{false, true} {
			r := accept(t, Card, authorizesFirst)
			r.commit(func() { r.Details.ManualCapture, r.Journal.Changed = manual, true })
			r.send(answer(unnamed(payable("made up"))))
			cancel, authorization := r.start(Cancel, all, longKeyed), staged(1, txn("t1", Authorized))
			if during {
				r.signedCallback(authorization)
			}
			cancel.send(answer(unnamed(txn("made up", Canceled))))
			r.signedCallback(authorization)
			r.is(Canceled, "")
			r.noPermit()
			require.Equal(t, []string{"t1"}, r.closing())
		}
	}
}

func TestAnAuthorizationThatComesAfterAnOperatorGaveUpIsReleased(t *testing.T) {
	r := accept(t, Card, authorizesFirst)
	r.commit(func() { r.Details.ManualCapture, r.Journal.Changed = true, true })
	r.send(lost)
	require.NoError(t, r.resolve(Failed))
	r.signedCallback(staged(1, txn("t1", Authorized)))
	r.is(Failed, "")
	require.Equal(t, []string{"t1"}, r.closing())
}

func TestACodeThatIsNeverFoundExpires(t *testing.T) {
	r := accept(t, VirtualAccount, unpayableUntilShown)
	r.commit(func() { r.Details.ExpiresIn, r.Journal.Changed = 1, true })
	r.send(lost)
	r.wait(5 * time.Second)
	r.read()
	r.noPermit()
	r.is(Uncertain, "")
	r.follow(15*time.Second, func() { r.read() })
	r.is(Expired, "")
}

func TestAReadBeforeASendAllowsNoResendWhateverTheClocksSay(t *testing.T) {
	const ahead = 3 * time.Second
	created := needing("t1", "confirm")
	for name, sendAfterRead := range map[string]func(*record, ReadRequest){
		"the read is recorded before the permit": func(r *record, read ReadRequest) {
			r.finish(read, finding(1, created))
			r.send(lost)
		},
		"the read is recorded after the reply": func(r *record, read ReadRequest) {
			r.send(lost)
			r.finish(read, finding(1, created))
		},
		"the sender's clock is set back during the send": func(r *record, read ReadRequest) {
			r.finish(read, finding(1, created))
			permit := r.permit()
			r.commit(func() { r.RecordReply(permit, lost, r.now.Add(-ahead)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := accept(t, Card, stepped)
			r.send(answer(created))
			sendAfterRead(r, r.PrepareRead(r.now.Add(ahead)))
			r.wait(time.Minute)
			r.noPermit()
			r.read(created)
			r.permit()
		})
	}
}
