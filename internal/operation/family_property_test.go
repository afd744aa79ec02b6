package operation_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/sekali/sekali/internal/operation"
)

func anyWait(t *rapid.T) time.Duration {
	return pick(t, "wait", time.Second, 3*time.Second, timeout, 5*time.Minute, 16*time.Minute, 2*day)
}

func anyOutcome(t *rapid.T) Status { return pick(t, "outcome", Succeeded, Failed, Canceled, Reversed) }

// checkNoSpin does, with no time passing, whatever is due, and learns nothing by it.
func checkNoSpin(t *rapid.T, now time.Time, next func(time.Time) Step, send, read func()) {
	for range 8 {
		switch step := next(now); {
		case step.Due(DoSend, now):
			send()
		case step.Due(DoRead, now):
			read()
		default:
			return
		}
	}
	t.Fatal("the loop spins")
}

func (c *child) checkNoSpin(t *rapid.T) {
	c.advance()
	checkNoSpin(t, c.payment.now, func(now time.Time) Step { return c.Next(now) }, func() { c.send(lost) }, func() { c.read() })
}

func TestRefundsAreBookedExactlyThroughAnyEvidence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := paymentAs(t, txn("t1", Succeeded))
		r.start(Refund, rupiah(price.Minor/2), longKeyed)
		for range 12 {
			c := pick(t, "refund", r.refunds...)
			report := costing(pick(t, "amount", c.Amount, c.Amount, c.Amount, rupiah(1)), txn(string(c.ID), pick(t, "status", Pending, Succeeded, Failed, Reversed)))
			if slices.ContainsFunc(r.refunds, func(other *child) bool { return other != c && other.Attempts.HasTransaction(report.ID) }) {
				continue // A gateway never gives two refunds one ID.
			}
			switch pick(t, "step", "start", "send", "read", "believe", "unreferenced", "outside", "resolve", "wait", "start", "send", "reverse") {
			case "start":
				left := r.Captured().Minor - r.Reserved
				amount := pick(t, "asked", all, rupiah(price.Minor/2), rupiah(price.Minor/4), rupiah(price.Minor+1))
				_, err := r.tryStart(Refund, amount, pick(t, "rules", longKeyed, unprotected))
				fits := left > 0 && amount.Minor <= left
				require.True(t, fits == (err == nil) || fits && len(r.UnmatchedRefunds) > 0, "%v", err)
			case "send":
				if permit, granted := c.tryPermit(); granted {
					require.Equal(t, Succeeded, r.Status, "a refund of a payment that is not paid")
					require.False(t, c.Outside, "an outside refund was sent")
					require.LessOrEqual(t, r.Reserved, r.Captured().Minor, "a refund beyond what is left")
					c.reply(permit, pick(t, "reply", answer(report), lost, notSent, refused))
				}
			case "read":
				c.read(pick(t, "found", nil, []Transaction{report})...)
			case "believe":
				c.signedCallback(report)
			case "outside":
				report.ID = pick(t, "outside", "o1", "o2")
				r.hearRefunds(RefundReport{Transaction: report})
			case "unreferenced":
				r.hearRefunds(unreferenced(report))
			case "resolve":
				_ = c.resolve(anyOutcome(t))
			case "wait":
				r.wait(anyWait(t))
				c.checkNoSpin(t)
			case "reverse":
				r.signedCallback(txn("t1", Reversed))
			}
			checkBooks(t, r)
		}
	})
}

func checkBooks(t *rapid.T, r *record) {
	var reserved, refunded int64
	for _, c := range r.refunds {
		if c.Status.Open() || c.Status == Succeeded {
			reserved += c.Amount.Minor
		}
		if c.Status == Succeeded {
			refunded += c.Amount.Minor
		}
	}
	require.Equal(t, reserved, r.Reserved)
	require.Equal(t, refunded, r.Refunded)
	require.True(t, refunded <= r.Captured().Minor || r.Reviews.MostSerious().Reason == OverRefunded, "an excess went unnoticed")
}

func TestCapturesAndCancelsOnlyFollowTheGateway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := paymentAs(t, pick(t, "payment", txn("t1", Authorized), payable("t1")))
		amendments := []*child{r.start(pick(t, "first", Cancel, map[Status]Kind{Authorized: Capture, Pending: Cancel}[r.Status]), all, stateProtected)}
		paid := false
		for range 10 {
			c, before, told := pick(t, "amendment", amendments...), r.Status, false
			report := func() Transaction {
				news := pick(t, "news", txn("t1", Authorized), txn("t1", Succeeded), costing(short, txn("t1", Succeeded)), txn("t1", Canceled), txn("t1", Expired))
				told, paid = true, paid || news.Status == Succeeded
				return news
			}
			switch pick(t, "step", "send", "start", "reject", "wait", "resolve", "answer", "read", "believe") {
			case "start":
				kind := pick(t, "kind", Capture, Cancel)
				if next, err := r.tryStart(kind, pick(t, "amount", all, short), pick(t, "rules", stateProtected, longKeyed)); err == nil {
					amendments = append(amendments, next)
				}
			case "send":
				if permit, granted := c.tryPermit(); granted {
					require.False(t, paid, "a %s of a paid payment", c.Kind)
					c.reply(permit, pick(t, "reply", refused, lost, notSent, receipt(string(c.ID))))
				}
			case "answer":
				if permit, granted := c.tryPermit(); granted {
					c.reply(permit, answer(report()))
				}
			case "reject":
				r.signedCallback(Transaction{ID: "t1", RejectedReceipt: string(c.ID)})
			case "read":
				c.read(report())
			case "believe":
				r.signedCallback(report())
			case "resolve":
				_ = c.resolve(anyOutcome(t))
			case "wait":
				r.wait(anyWait(t))
				c.checkNoSpin(t)
			}
			require.True(t, told || r.Status == before, "the payment changed without the gateway's word")
			require.False(t, paid && r.Status.Unpaid(), "a paid payment reads as unpaid")
			checkAmendments(t, r, amendments)
		}
	})
}

func checkAmendments(t *rapid.T, r *record, amendments []*child) {
	for i, c := range amendments {
		if i < len(amendments)-1 {
			require.True(t, c.Status.Definite(), "two are open at once")
		} else {
			require.Equal(t, Amendment{ID: c.ID, Kind: c.Kind, Status: c.Status, Failure: c.Failure}, r.Amendment)
		}
		if c.Status == Succeeded {
			require.Zero(t, r.NextAction(), "a code is shown after its cancel")
			require.NotEqual(t, Authorized, r.Status)
		}
	}
}

// stepper keeps its own account of a charge's calls, to judge each permit by.
type stepper struct {
	*record
	rules Rules
	calls []*call
	// readAt is when the last read that worked began.
	readAt time.Time
}

type call struct {
	Permit
	at, end time.Time
	outcome Outcome
}

func TestLaterCallsAndNewAccountsAreTriedOnlyWhenSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := pick(t, "rules", stepped, keyOnly, unprotected, Rules{StateRejectsRepeat: true, DefaultExpiry: time.Hour})
		s := &stepper{record: accept(t, PayPal, rules), rules: rules}
		s.commit(func() { s.FallbackRoutes, s.Journal.Changed = []Route{{Account: "spare", Rules: rules}}, true })
		for range 20 {
			s.wait(time.Millisecond)
			switch pick(t, "step", "send", "send", "send", "read", "read", "wait", "wait", "failed read", "cancel") {
			case "send":
				if permit, granted := s.tryPermit(); granted {
					s.call(t, permit)
				}
			case "read":
				s.readAt = s.now
				s.read(pick(t, "found", nil, nil, []Transaction{needing("t1", "confirm")})...)
			case "failed read":
				s.failRead()
			case "wait":
				s.wait(pick(t, "wait", 5*time.Second, 5*time.Second, time.Minute, 5*time.Minute, 16*time.Minute))
			case "cancel":
				if _, err := s.tryStart(Cancel, all, stateProtected); err == nil && s.Status == Canceled {
					require.False(t, slices.ContainsFunc(s.calls, func(c *call) bool { return c.LaterCall != "" && c.doubtful() }), "canceled, though a move may land")
				}
			}
		}
		checkNoSpin(t, s.now, func(now time.Time) Step { return s.Next(now) }, func() { s.send(lost) }, func() { s.read() })
	})
}

func (c *call) doubtful() bool { return c.outcome == InFlight || c.outcome == Unknown }

func (s *stepper) call(t *rapid.T, permit Permit) {
	require.Less(t, s.now.Sub(start), sendWindow, "a send after the window")
	require.True(t, s.Status.Open(), "a send for a payment that has ended")
	for _, c := range s.calls {
		switch {
		case c.outcome == NotSent:
		case c.Attempt != permit.Attempt:
			require.Equal(t, s.Attempts[c.Attempt-1].Account, s.Current().Account, "the next account, though a request left")
			require.True(t, s.rules.UnpayableUntilShown && c.LaterCall == "", "a new attempt, though the old one may take money")
		case c.LaterCall == permit.LaterCall:
			require.False(t, s.readAt.Before(c.end), "a resend with no read since the last send ended")
			require.True(t, s.rules.StateRejectsRepeat || !permit.Deadline.After(c.at.Add(s.rules.KeyWindow)), "a resend that nothing deduplicates")
		}
	}
	c := &call{Permit: permit, at: s.now, end: permit.Deadline}
	s.calls = append(s.calls, c)
	success := answer(needing("t1", "confirm"))
	if permit.LaterCall != "" {
		success = answer(txn("t1", Succeeded))
	}
	if reply := pick(t, "reply", lost, success, notSent, lost, refused, Reply{}); reply.Outcome != InFlight {
		c.outcome, c.end = reply.Outcome, s.now
		s.reply(permit, reply)
	}
}
