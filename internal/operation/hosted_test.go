package operation_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

var bca = Method{Type: VirtualAccount, Bank: "bca"}

func hostedPage(id string, status Status) Transaction {
	page := txn(id, status)
	if page.Page = true; status == Pending {
		page.NextAction = codeOf(id)
	}
	return page
}

func tryBy(method Method, try Transaction) Transaction {
	try.Method = method
	return try
}

// withOpenPage returns a pending hosted payment, whose page expires in an hour.
func withOpenPage(t *testing.T) *record {
	r := accept(t, Hosted, unpayableUntilShown)
	r.send(answer(hostedPage("page", Pending)))
	r.is(Pending, "")
	return r
}

func (r *record) closeAndRead(finding Finding) {
	r.finish(r.PrepareRead(r.now), func(Question) Finding { return finding })
}

func TestDeclinedTriesLeaveThePageOpenUntilOneIsPaid(t *testing.T) {
	r := withOpenPage(t)
	assert.Nil(t, r.Current().OnlyTransaction(), "a settlement report must never mark the page itself as paid")
	r.read(denied("a"))
	assert.Equal(t, "a", r.Current().OnlyTransaction().ID)
	r.read(denied("b"), tryBy(bca, txn("c", Pending)))
	r.is(Pending, "")
	assert.Equal(t, codeOf("page"), r.NextAction())
	assert.Empty(t, r.closing())
	assert.Zero(t, r.MethodUsed())

	r.read(tryBy(Method{Type: QRIS}, txn("d", Succeeded)))
	r.is(Succeeded, "")
	assert.Equal(t, Method{Type: QRIS}, r.MethodUsed())
	assert.Equal(t, []string{"page", "c"}, r.closing())
	assert.Equal(t, []string{"payment.pending", "payment.succeeded"}, r.events)
	assert.Equal(t, Method{Type: QRIS}, r.start(Refund, money.Money{}, keyed).Target.Method)

	r.read(txn("c", Succeeded))
	r.is(Succeeded, SecondTransaction)
}

func TestAnExpiredPageEndsItsPaymentOnlyAfterItsCodeIsClosed(t *testing.T) {
	r := withOpenPage(t)
	r.wait(time.Hour)
	require.Equal(t, []string{"page"}, r.closing())
	r.closeAndRead(Finding{Closed: []Transaction{hostedPage("page", Expired)}, Found: []Transaction{txn("code", Pending)}})
	r.is(Pending, "")
	assert.Zero(t, r.NextAction())

	r.wait(r.Next(r.now).At.Sub(r.now))
	require.Equal(t, []string{"code"}, r.closing())
	r.closeAndRead(Finding{Closed: []Transaction{txn("code", Expired)}, Found: []Transaction{txn("code", Expired)}})
	r.is(Expired, "")
	assert.True(t, r.Next(r.now).Poll, "the page may have issued a code that nobody has reported")
}

func TestOnlyAReadAfterTheCloseOfAPageEndsItsPayment(t *testing.T) {
	r := withOpenPage(t)
	r.wait(time.Hour)
	early := r.PrepareRead(r.now.Add(time.Second)) // The reader's clock is ahead.
	r.closeAndRead(Finding{Closed: []Transaction{hostedPage("page", Expired)}, ReadError: "timeout"})
	r.finish(early, nothing)
	r.is(Pending, "")
	r.follow(time.Minute, r.failRead)
	r.is(Pending, "")
	r.follow(time.Minute, func() { r.read() })
	r.is(Expired, "")
}

func TestAReadThatLagsBehindAClosedPageEndsNothing(t *testing.T) {
	for name, lagging := range map[string][]Transaction{
		"the page is still open": {hostedPage("page", Pending), denied("a")}, "a known try is missing": {hostedPage("page", Expired)},
	} {
		t.Run(name, func(t *testing.T) {
			r := withOpenPage(t)
			r.read(denied("a"))
			cancel := r.start(Cancel, money.Money{}, stateProtected)
			cancel.send(answer(hostedPage("page", Expired)))
			r.wait(time.Second)
			cancel.commit(func(now time.Time) { cancel.RecordRead(cancel.PrepareRead(now), []Finding{{Found: lagging}}, now) })
			r.read(lagging...)
			r.is(Pending, "")
			r.read(hostedPage("page", Expired), denied("a"))
			r.is(Canceled, "")
		})
	}
}

func TestAnOperatorCanEndAClosedPageThatNoReadConfirms(t *testing.T) {
	r := withOpenPage(t)
	r.read(txn("code", Pending))
	require.Error(t, r.resolve(Expired), "the page is open")
	r.wait(time.Hour)
	r.closeAndRead(Finding{Closed: []Transaction{hostedPage("page", Expired)}, ReadError: "timeout"})
	require.Error(t, r.resolve(Expired), "the code is open")

	r.closeAndRead(Finding{Closed: []Transaction{txn("code", Expired)}, ReadError: "timeout"})
	r.follow(time.Minute, func() { r.read() })
	r.is(Pending, "")
	require.ErrorContains(t, r.resolve(Succeeded), "no paid try")
	require.NoError(t, r.resolve(Expired))
	r.is(Expired, "")

	r.read(txn("late", Succeeded))
	r.is(Succeeded, LateSuccess)
}

func TestACallbackAboutATryKeepsAClosedPageFromEnding(t *testing.T) {
	r := withOpenPage(t)
	r.hintCallback(1, txn("paid", Succeeded))
	r.read(hostedPage("page", Expired))
	r.is(Pending, "")
	r.read(txn("paid", Succeeded))
	r.is(Succeeded, "")
}

func TestTheCancelOfAPageAlsoClosesItsCode(t *testing.T) {
	r := withOpenPage(t)
	r.read(txn("code", Pending))
	cancel := r.start(Cancel, money.Money{}, stateProtected)
	require.True(t, cancel.Target.Page)
	cancel.send(answer(hostedPage("page", Expired)))
	r.is(Pending, "")
	require.Equal(t, Processing, cancel.Status)

	r.wait(time.Second)
	cancel.commit(func(now time.Time) {
		read := cancel.PrepareRead(now)
		require.Equal(t, []string{"code"}, read.Questions[0].Close)
		cancel.RecordRead(read, []Finding{{Closed: []Transaction{txn("code", Expired)}, Found: []Transaction{txn("code", Expired)}}}, now)
	})
	r.is(Canceled, "")
	assert.Equal(t, Succeeded, cancel.Status)
}

func TestAPageWhoseReplyWasLostIsReplacedAndNeverShown(t *testing.T) {
	r := accept(t, Hosted, unpayableUntilShown)
	slow := r.permit()
	r.wait(timeout)
	r.read()
	r.send(answer(hostedPage("second", Pending)))
	r.reply(slow, answer(hostedPage("first", Pending)))
	r.is(Pending, "")
	assert.Equal(t, codeOf("second"), r.NextAction())
	assert.Equal(t, []string{"first"}, r.closing())
}

func TestAPageThatARestoreHasLostIsNeitherReplacedNorEnded(t *testing.T) {
	for name, find := range map[string]func(Question) Finding{
		"no try": nothing, "a declined try": finding(2, denied("a")), "a pending try": finding(1, txn("a", Pending)),
	} {
		t.Run(name, func(t *testing.T) {
			r := accept(t, Hosted, unpayableUntilShown)
			r.commit(func() { r.RecordLoss(Loss{Since: start.Add(-time.Minute)}, r.now) })
			for _, wait := range []time.Duration{time.Minute, time.Hour} {
				r.follow(wait, func() { r.finish(r.PrepareRead(r.now), find) })
				r.is(Uncertain, RecordLost)
			}
			r.noPermit()
			_, err := r.tryStart(Cancel, money.Money{}, stateProtected)
			assert.Error(t, err)

			r.finish(r.PrepareRead(r.now), finding(1, txn("paid", Succeeded)))
			r.is(Succeeded, "")
		})
	}
}

func TestASearchReadsAnOlderTryThatOnlyACallbackHasNamed(t *testing.T) {
	for newest, want := range map[Status]Reason{Succeeded: SecondTransaction, Failed: ""} {
		r := accept(t, Hosted, unpayableUntilShown)
		r.commit(func() { r.RecordLoss(Loss{Since: start.Add(-time.Minute)}, r.now) })
		r.finish(r.PrepareRead(r.now), func(q Question) Finding {
			found := finding(2, txn("newest", newest))(q)
			found.NamedByCallbacks = []string{"newest", "older"}
			return found
		})
		require.Equal(t, Step{Action: DoRead, At: r.now}, r.Next(r.now))
		r.finish(r.PrepareRead(r.now), func(q Question) Finding {
			if !slices.Equal(q.HintedIDs, []string{"older"}) {
				return Finding{}
			}
			return Finding{Found: []Transaction{txn("newest", newest), txn("older", Succeeded)}}
		})
		r.is(Succeeded, want)
	}
}

func TestALostPageEndsAsTemporalRemembersIt(t *testing.T) {
	r := accept(t, Hosted, unpayableUntilShown)
	r.commit(func() { r.RecordLoss(Loss{Since: start.Add(-time.Minute), Status: Canceled}, r.now) })
	r.search(finding(1, denied("a"), txn("b", Expired)))
	r.is(Canceled, "")
}

func TestManyDeclinedTriesDoNotLengthenARead(t *testing.T) {
	r := withOpenPage(t)
	for i := range 50 {
		r.read(denied(strconv.Itoa(i)))
	}
	r.hintCallback(1, txn("7", Succeeded))
	question := r.PrepareRead(r.now).Questions[0]
	assert.Equal(t, "page", question.Page.ID)
	assert.Equal(t, []string{"7"}, question.KnownIDs)
}

func TestASetOfMethodTypesIsStoredInOneOrder(t *testing.T) {
	stored, err := json.Marshal(Method{Type: Hosted, Methods: MethodTypesOf(VirtualAccount, QRIS, Card, QRIS)})
	require.NoError(t, err)
	assert.JSONEq(t, `{"type": "hosted", "methods": ["card", "qris", "virtual_account"]}`, string(stored))
	var method Method
	require.NoError(t, json.Unmarshal(stored, &method))
	assert.True(t, method.Methods.Allows(QRIS))
	assert.False(t, method.Methods.Allows(EWallet))
	assert.Error(t, json.Unmarshal([]byte(`{"methods": ["cash"]}`), &method))
}
