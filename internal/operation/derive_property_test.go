package operation_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sekali/sekali/internal/money"
	. "github.com/sekali/sekali/internal/operation"
)

// jumble feeds an operation evidence that no one gateway would produce: any
// report about any transaction, by any path, in any order.
type jumble struct {
	*record
	permits []Permit
	reads   []ReadRequest
	// paid and undone list the transactions that the gateway has reported as paid or reversed.
	paid, undone map[string]bool
	// taken lists the transactions reported as paid, whatever the amount.
	taken map[string]bool
	// heard lists the reports that have been recorded, by attempt.
	heard map[int][]Transaction
	shown NextAction
}

func TestAnyOrderAndRepetitionOfEvidenceIsSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := &jumble{
			record: accept(t, pick(t, "method", VirtualAccount, Card), pick(t, "rules", keyed, keyless, unprotected)),
			paid:   map[string]bool{}, undone: map[string]bool{}, taken: map[string]bool{}, heard: map[int][]Transaction{},
		}
		j.permits = append(j.permits, j.permit())
		j.setOrderHolder(pick(t, "rival", OrderHolder{}, OrderHolder{ID: "pay_rival"}))
		if rapid.Bool().Draw(t, "first code lost") {
			j.wait(timeout)
			j.read(txn("1z", Pending))
			j.read(txn("1z", Expired))
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": j.pass, "permit": j.takePermit, "reply": j.anyReply, "callback": j.anyCallback,
			"begin read": j.beginRead, "end read": j.endRead, "read": j.wholeRead, "echo": j.echo, "": j.check,
		})
	})
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func anyReport(t *rapid.T, attempt int) Transaction {
	id := fmt.Sprint(attempt, pick(t, "transaction", "a", "a", "b", "c"))
	voided, disputed := txn(id, Canceled), txn(id, Succeeded)
	voided.UndoesSuccess, disputed.Disputed = true, true
	report := pick(t, "report", txn(id, Pending), payable(id), txn(id, Expired), txn(id, Succeeded), denied(id),
		txn(id, Authorized), deciding(id), txn(id, Failed), txn(id, Canceled), voided, txn(id, Reversed), disputed)
	return costing(pick(t, "amount", price, price, price, price, short, money.Money{Minor: price.Minor, Currency: "USD"}), report)
}

func (j *jumble) hear(attempt int, report Transaction) {
	j.heard[attempt] = append(j.heard[attempt], report)
	j.taken[report.ID] = j.taken[report.ID] || report.Status == Succeeded
	j.paid[report.ID] = j.paid[report.ID] || report.Status == Succeeded && report.Amount == price
	j.undone[report.ID] = j.undone[report.ID] || report.UndoesSuccess || report.Status == Reversed
}

func (j *jumble) pass(t *rapid.T) {
	j.wait(pick(t, "time", time.Second, 10*time.Second, timeout, 4*time.Minute, 11*time.Minute, 2*day))
}

func (j *jumble) takePermit(*rapid.T) {
	if permit, granted := j.tryPermit(); granted {
		require.True(j.t, j.AnsweredAt.IsZero(), "a send after the answer")
		j.permits = append(j.permits, permit)
	}
}

func (j *jumble) anyReply(t *rapid.T) {
	if len(j.permits) == 0 {
		t.Skip("no send is out")
	}
	i := rapid.IntRange(0, len(j.permits)-1).Draw(t, "send")
	permit, report := j.permits[i], anyReport(t, j.permits[i].Attempt)
	j.permits = slices.Delete(j.permits, i, i+1)
	reply := pick(t, "reply", answer(report), lost, answer(report), notSent, refused, spentToken, Reply{Outcome: Conflict})
	j.reply(permit, reply)
	if reply.Outcome == Acknowledged {
		j.hear(permit.Attempt, report)
	}
	before := string(j.stored)
	j.reply(permit, reply)
	require.Equal(t, before, string(j.stored), "a repeated reply changed something")
}

func (j *jumble) anyCallback(t *rapid.T) {
	attempt := rapid.IntRange(1, len(j.Attempts)).Draw(t, "attempt")
	report := anyReport(t, attempt)
	j.hintCallback(attempt, report)
	j.unmovedBy("a repeated callback", func() { j.hintCallback(attempt, report) })
}

func (j *jumble) beginRead(*rapid.T) { j.reads = append(j.reads, j.PrepareRead(j.now)) }

func (j *jumble) wholeRead(t *rapid.T) { j.finishRead(t, j.PrepareRead(j.now)) }

func (j *jumble) endRead(t *rapid.T) {
	if len(j.reads) == 0 {
		t.Skip("no read is out")
	}
	i := rapid.IntRange(0, len(j.reads)-1).Draw(t, "read")
	read := j.reads[i]
	j.reads = slices.Delete(j.reads, i, i+1)
	j.finishRead(t, read)
}

func (j *jumble) finishRead(t *rapid.T, read ReadRequest) {
	findings := map[int]Finding{}
	for _, question := range read.Questions {
		var found Finding
		for range rapid.IntRange(0, 2).Draw(t, "found") {
			report := anyReport(t, question.Attempt)
			if !slices.ContainsFunc(found.Found, func(other Transaction) bool { return other.ID == report.ID }) {
				found.Found = append(found.Found, report)
				j.hear(question.Attempt, report)
			}
		}
		if len(found.Found) == 0 {
			found.ReadError = pick(t, "trouble", "", "timeout")
		}
		findings[question.Attempt] = found
	}
	find := func(question Question) Finding { return findings[question.Attempt] }
	j.finish(read, find)
	j.unmovedBy("a read recorded twice", func() { j.finish(read, find) })
}

// echo has a lagging gateway say again what it said at any earlier time. A
// reversal is left out, as is the success that it may have come before: said
// afresh, either is news.
func (j *jumble) echo(t *rapid.T) {
	attempt := rapid.IntRange(1, len(j.Attempts)).Draw(t, "attempt")
	old := slices.DeleteFunc(slices.Clone(j.heard[attempt]), func(report Transaction) bool {
		return report.UndoesSuccess || report.Status == Succeeded && j.undone[report.ID]
	})
	if len(old) == 0 {
		t.Skip("nothing to echo")
	}
	report := pick(t, "old report", old...)
	j.finish(j.PrepareRead(j.now), finding(0)) // "not found" elsewhere may be news of its own
	j.unmovedBy("an old report", func() { j.finish(j.PrepareRead(j.now), finding(attempt, report)) })
}

func (j *jumble) unmovedBy(what string, change func()) {
	face := func() []any {
		return []any{j.Status, j.Reviews.MostSerious(), j.Failure, j.NextAction(), j.Main, j.PaidAt, j.ExpiresAt, len(j.Attempts), len(j.events)}
	}
	before := face()
	change()
	require.Equal(j.t, before, face(), what)
}

func (j *jumble) check(t *rapid.T) {
	j.unmovedBy("no time and no evidence", func() { j.wait(0) })
	kept, standing := 0, 0
	for id, taken := range j.taken {
		if taken && !j.undone[id] {
			standing++
			if j.paid[id] {
				kept++
			}
		}
	}
	if kept > 0 {
		require.Equal(t, Succeeded, j.Status, "a confirmed success was lost")
	}
	if standing > min(kept, 1) {
		require.True(t, j.Reviews.AnyOpen(), "a second or wrong payment was not flagged")
	}
	require.True(t, j.Status != Succeeded || j.paid[j.Main.ID], "succeeded with no success of the right amount")
	require.True(t, j.Status != Reversed || j.undone[j.Main.ID], "reversed with no reversal")
	if shown := j.NextAction(); shown != (NextAction{}) {
		require.Contains(t, []NextAction{{}, shown}, j.shown, "the payer was shown two codes")
		j.shown = shown
	}
}
