package operation_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/sekali/sekali/internal/operation"
)

// The limits are written out here, so that loosening a rule breaks a test.
const (
	sendWindow    = 15 * time.Minute
	maxSteps      = 2000 // an uncertain operation is read every half hour
	maxStateBytes = 12_000
)

// world drives an operation against the model gateway, and keeps its own
// account of sends and reads to judge each permit by.
type world struct {
	*record
	gateway *gateway
	// busy says that the workflow is inside an activity.
	busy  bool
	steps int
	sends []*sent
	reads []looked
	shown NextAction
	// strayed says that a request landed later than any key's margin allows for.
	strayed bool
}

type sent struct {
	attempt int
	at, end time.Time
	outcome Outcome
}

type looked struct {
	attempt int
	began   time.Time
	// sendsBefore is how many permits had been granted when it began.
	sendsBefore int
	found       bool
}

func TestTheLoopMovesMoneyOnceThroughAnyFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		method, rules := pick(t, "method", VirtualAccount, Card), pick(t, "rules", keyed, keyless, keyOnly, unprotected)
		w := &world{record: accept(t, method, rules)}
		w.gateway = &gateway{
			t: t, clock: w.record, rules: rules, card: method == Card, replays: map[int]replay{},
			readsShowCodes: pick(t, "reads show codes", false, true),
			calmAt:         start.Add(pick(t, "faults last", 20*time.Minute, time.Minute, 6*time.Minute, 3*time.Hour)),
			outage:         pick(t, "status outage", false, false, false, true),
		}
		for _, second := range rapid.SliceOfN(rapid.IntRange(0, 1000), 0, 8).Draw(t, "other drivers") {
			w.gateway.after(time.Duration(second)*time.Second, w.intrude)
		}
		w.run(pick(t, "horizon", 5*day, 5*day, 5*day, 5*day, 5*day, 30*day))
		w.checkEnd()
	})
}

func (w *world) run(horizon time.Duration) {
	for g := w.gateway; w.now.Before(start.Add(horizon)); w.observe() {
		due := !w.busy && !w.dueAt.IsZero()
		switch {
		case len(g.agenda) > 0 && (!due || !g.agenda[0].at.After(w.dueAt)):
			next := g.agenda[0]
			g.agenda, w.now = g.agenda[1:], next.at
			next.do()
		case due:
			if w.dueAt.After(w.now) {
				w.now = w.dueAt
			}
			w.busy = true
			late := fault(g, "worker is late", 0, 0, 0, 0, 0, 2*time.Second, 5*time.Minute)
			g.after(late, func() { w.step(func() { w.busy = false }) })
		default:
			return
		}
	}
}

// step is one activity.
func (w *world) step(done func()) {
	w.steps++
	require.Less(w.t, w.steps, maxSteps, "the loop spins")
	w.wait(0)
	switch step := w.Next(w.now); {
	case step.Due(DoSend, w.now):
		w.call(w.permit(), done)
	case step.Due(DoRead, w.now):
		w.ask(done)
	default:
		w.dueAt = step.At
		done()
	}
}

// intrude is a second driver: a replayed activity, the sweep or a refresh.
func (w *world) intrude() {
	if pick(w.gateway.t, "intruder reads", false, true) {
		w.ask(func() {})
	} else if permit, granted := w.tryPermit(); granted {
		w.call(permit, func() {})
	}
}

func (w *world) ask(done func()) {
	g, read, began, sends := w.gateway, w.PrepareRead(w.now), w.now, len(w.sends)
	findings := map[int]Finding{}
	for _, question := range read.Questions {
		findings[question.Attempt] = g.ask(question)
	}
	g.after(fault(g, "read takes", 50*time.Millisecond, 50*time.Millisecond, 3*time.Second, timeout), func() {
		w.finish(read, func(question Question) Finding {
			finding := findings[question.Attempt]
			if finding.ReadError == "" {
				w.reads = append(w.reads, looked{question.Attempt, began, sends, len(finding.Found) > 0})
			}
			return finding
		})
		done()
	})
}

func (w *world) call(permit Permit, done func()) {
	w.checkPermit(permit)
	g, send, reply := w.gateway, &sent{attempt: permit.Attempt, at: w.now, end: permit.Deadline}, lost
	w.sends = append(w.sends, send)
	switch fault(g, "request", "answered", "lost", "reply lost", "late", "not sent", "refused", "spent token") {
	case "answered":
		reply = g.charge(permit.Attempt)
	case "reply lost":
		g.charge(permit.Attempt)
	case "late":
		delay := pick(g.t, "lands after", 2*time.Second, 45*time.Second, 7*time.Minute, 5*time.Hour)
		w.strayed = w.strayed || delay > time.Minute
		g.after(delay, func() { g.charge(permit.Attempt) })
	case "not sent":
		reply = notSent
	case "refused":
		reply = refused
	case "spent token":
		reply = spentToken
	}
	const dies = -1
	takes := fault(g, "sender reports after", 100*time.Millisecond, 100*time.Millisecond, timeout, dies, 2*time.Minute)
	g.after(min(max(takes, 0), timeout), done)
	if takes == dies {
		return
	}
	g.after(takes, func() {
		if send.outcome = reply.Outcome; w.now.Before(send.end) {
			send.end = w.now
		}
		w.reply(permit, reply)
	})
}

func (w *world) checkPermit(permit Permit) {
	require.Less(w.t, w.now.Sub(start), sendWindow, "a send after the window")
	require.Zero(w.t, w.shown, "a send after the payer saw a code")
	require.False(w.t, w.gateway.card && permit.Attempt > 1, "a token was used for a second attempt")
	var first *sent
	var ended time.Time
	for _, send := range w.sends {
		if send.attempt != permit.Attempt {
			continue
		}
		require.False(w.t, w.now.Before(send.end), "two sends are out at once")
		if ended = send.end; first == nil && send.outcome != NotSent {
			first = send
		}
	}
	if first == nil {
		return
	}
	reads := slices.DeleteFunc(slices.Clone(w.reads), func(read looked) bool {
		return read.attempt != permit.Attempt || read.began.Before(ended) || read.sendsBefore < len(w.sends)
	})
	require.NotEmpty(w.t, reads, "a resend with no read since the last send ended")
	if keyEnd := first.at.Add(w.gateway.rules.KeyWindow); !w.now.Add(time.Minute).After(keyEnd) {
		require.False(w.t, permit.Deadline.After(keyEnd), "a resend may outlast its key")
		return
	}
	require.True(w.t, w.gateway.rules.UniqueReference, "a resend that nothing deduplicates")
	require.False(w.t, slices.ContainsFunc(reads, func(read looked) bool { return read.found }), "a resend of what was found, with no key")
	slices.SortFunc(reads, func(a, b looked) int { return a.began.Compare(b.began) })
	require.GreaterOrEqual(w.t, len(reads), 3, "too few reads before a resend with no key")
	require.GreaterOrEqual(w.t, reads[len(reads)-1].began.Sub(reads[0].began), 10*time.Second, "no quiet period")
}

// observe checks the operation as a client sees it, and lets the payer act.
func (w *world) observe() {
	g := w.gateway
	if code := w.NextAction(); code != (NextAction{}) && code != w.shown {
		require.Zero(w.t, w.shown, "the payer was shown two codes")
		w.shown = code
		if delay := pick(g.t, "payer takes", time.Minute, 0, 59*time.Minute, 61*time.Minute, 2*day); delay > 0 {
			g.after(delay, func() { g.pay(code) })
		}
	}
	require.Less(w.t, len(w.stored), maxStateBytes)
	if !w.Status.Unpaid() || w.Main.ID != "" {
		return
	}
	// It has ended without the gateway's word on a transaction.
	for _, send := range w.sends {
		switch {
		case w.Failure.Code == NotAttempted:
			require.Equal(w.t, NotSent, send.outcome, "not_attempted, though a request may have landed")
		case send.attempt == len(w.Attempts):
			require.Contains(w.t, []Outcome{NotSent, Refused}, send.outcome, "ended, though a request may have landed")
		}
	}
}

func (w *world) checkEnd() {
	g := w.gateway
	paid := g.count(Succeeded)
	require.True(w.t, w.Status.Definite() || w.Reviews.AnyOpen(), "neither answered nor in review")
	require.True(w.t, paid <= 1 || w.strayed, "%d charges", paid)
	require.True(w.t, paid <= 1 || w.Reviews.AnyOpen(), "a duplicate went unnoticed")
	if paid > 0 {
		require.Equal(w.t, Succeeded, w.Status, "money that the gateway took is not recorded")
	} else if w.Status == Succeeded {
		require.True(w.t, w.Reviews.AnyOpen(), "a reversal went unnoticed")
	}
	require.Zero(w.t, g.count(Pending), "a transaction was left payable")
	if w.Status.Open() {
		require.Empty(w.t, slices.DeleteFunc(slices.Clone(g.ledger), func(e *entry) bool { return e.attempt < len(w.Attempts) }), "the gateway has an answer")
		require.True(w.t, slices.ContainsFunc(w.sends, func(s *sent) bool { return s.outcome != NotSent && s.outcome != Refused }),
			"open, though every send is accounted for")
	} else {
		require.Equal(w.t, DoNothing, w.Next(w.now).Action, "it never comes to rest")
	}
}
