package operation_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/sekali/sekali/internal/operation"
)

func TestALostOperationNeverSpinsAndIsNeverSentAfterItsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := pick(t, "rules", keyed, keyless, unprotected, unpayableUntilShown, stepped, authorizesFirst)
		r := accept(t, Card, rules)
		remembered := pick(t, "remembered", "", Processing, Uncertain, Pending, Succeeded, Failed, Canceled)
		routes := pick(t, "other accounts", nil, []Route{{Account: "second", Rules: rules}})
		report := func(account string, attempt int) Transaction {
			id := fmt.Sprint(account, attempt)
			return pick(t, "report", txn(id, Pending), payable(id), needing(id, "capture"), txn(id, Authorized), txn(id, Succeeded), txn(id, Expired))
		}
		lose := func() {
			r.commit(func() { r.RecordLoss(Loss{Since: start, Status: remembered, Routes: routes}, r.now) })
		}
		if rapid.Bool().Draw(t, "a permit is in the backup") {
			r.permit()
			r.wait(timeout)
		}
		lose()
		ended := remembered.Unpaid()
		for range 20 {
			switch pick(t, "step", "wait", "wait", "read", "read", "find", "failed read", "callback", "send", "restore", "ending", "cancel", "decide") {
			case "wait":
				r.wait(pick(t, "wait", time.Second, 6*time.Second, 6*time.Second, 16*time.Minute))
			case "read":
				r.finish(r.PrepareRead(r.now), nothing)
			case "find":
				account, attempt := pick(t, "account", "account", "second"), pick(t, "attempt", 1, 1, 2)
				found := []Transaction{report(account, attempt)}
				r.finish(r.PrepareRead(r.now), func(q Question) Finding {
					if q.Account != account || q.Attempt != attempt {
						return Finding{}
					}
					return Finding{Found: found}
				})
			case "failed read":
				r.failRead()
			case "callback":
				r.signedCallback(report(r.Attempts[0].Account, 1))
			case "send":
				if permit, granted := r.tryPermit(); granted {
					require.False(t, ended, "it was sent after the merchant was told that it had ended")
					r.reply(permit, pick(t, "reply", lost, notSent, answer(report(r.Current().Account, permit.Attempt))))
				}
			case "restore":
				lose()
			case "ending":
				ended = ended || r.NeedsEndingCheck()
				r.commit(func() { r.RecordEnding(Canceled, r.now) })
			case "cancel":
				_, _ = r.tryStart(Cancel, all, stateProtected) // It may be refused.
			case "decide":
				_ = r.resolve(anyOutcome(t))
			}
			checkNoSpin(t, r.now, func(now time.Time) Step { return r.Next(now) }, func() { r.send(lost) }, func() { r.finish(r.PrepareRead(r.now), nothing) })
		}
	})
}

func TestASearchFromAnyBackupAsksAboutEveryReferenceThatWasUsed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		routes := []Route{{Account: "account", Rules: unpayableUntilShown}, {Account: "second", Rules: unpayableUntilShown}, {Account: "third", Rules: unpayableUntilShown}}
		r := accept(t, VirtualAccount, unpayableUntilShown)
		r.commit(func() { r.FallbackRoutes, r.Journal.Changed = routes[1:], true })
		backups := [][]byte{r.stored}
		for range 8 {
			if permit, granted := r.tryPermit(); granted {
				backups = append(backups, r.stored)
				r.reply(permit, pick(t, "reply", notSent, lost))
				backups = append(backups, r.stored)
			}
			r.wait(5 * time.Second)
			r.finish(r.PrepareRead(r.now), nothing)
			backups = append(backups, r.stored)
		}
		for _, backup := range backups {
			var old Operation
			require.NoError(t, json.Unmarshal(backup, &old))
			old.RecordLoss(Loss{Since: start, Routes: routes}, r.now)
			for i, attempt := range r.Attempts {
				asked := slices.ContainsFunc(old.PrepareRead(r.now).Questions, func(q Question) bool { return q.Attempt == i+1 && q.Account == attempt.Account })
				require.True(t, asked || attempt.FirstReached().IsZero(), "attempt %d at %s is not looked for", i+1, attempt.Account)
			}
		}
	})
}
