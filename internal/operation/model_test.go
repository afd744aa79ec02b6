package operation_test

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	. "github.com/sekali/sekali/internal/operation"
)

// agenda is a virtual clock's list of things to come.
type agenda []appointment

type appointment struct {
	at time.Time
	do func()
}

// gateway is a model that deduplicates exactly as its rules declare, and no more.
type gateway struct {
	t     *rapid.T
	clock *record
	rules Rules
	card  bool
	// readsShowCodes is false where only the charge's reply says how to pay.
	readsShowCodes bool
	// calmAt is when the faults stop.
	calmAt time.Time
	// outage makes every read and close fail until then, not only some.
	outage bool

	agenda  agenda
	ledger  []*entry
	replays map[int]replay
}

// entry is one transaction, with every state that it has had.
type entry struct {
	attempt int
	states  []Transaction
	times   []time.Time
}

func (e *entry) state() Transaction { return e.states[len(e.states)-1] }

type replay struct {
	reply Reply
	until time.Time
}

func (g *gateway) after(d time.Duration, do func()) {
	at := g.clock.now.Add(d)
	i, _ := slices.BinarySearchFunc(g.agenda, at.Add(1), func(a appointment, t time.Time) int { return a.at.Compare(t) })
	g.agenda = slices.Insert(g.agenda, i, appointment{at, do})
}

func (g *gateway) stormy() bool { return g.clock.now.Before(g.calmAt) }

// fault returns the first choice once the faults have stopped, and any before.
func fault[T any](g *gateway, label string, choices ...T) T {
	if !g.stormy() {
		return choices[0]
	}
	return pick(g.t, label, choices...)
}

func (g *gateway) charge(attempt int) Reply {
	if stored := g.replays[attempt]; g.clock.now.Before(stored.until) {
		return stored.reply
	}
	if g.rules.UniqueReference && slices.ContainsFunc(g.ledger, func(e *entry) bool {
		return e.attempt == attempt && e.state().Status.HoldsOrder()
	}) {
		return Reply{Outcome: Conflict}
	}
	id := fmt.Sprint("t", len(g.ledger)+1)
	first := payable(id)
	if g.card {
		first = pick(g.t, "bank", txn(id, Succeeded), denied(id), payable(id), deciding(id))
	}
	e := &entry{attempt: attempt}
	g.ledger = append(g.ledger, e)
	g.setState(e, first)
	if first.AwaitsGateway {
		g.settleLater(e, pick(g.t, "review takes", time.Second, 3*day), pick(g.t, "verdict", txn(id, Succeeded), denied(id)))
	} else if pick(g.t, "expires by itself", true, false) {
		g.settleLater(e, g.rules.DefaultExpiry, txn(id, Expired))
	}
	if first.Status != Failed { // a decline is not kept for its key
		g.replays[attempt] = replay{answer(first), g.clock.now.Add(g.rules.KeyWindow)}
	}
	return answer(first)
}

func (g *gateway) settleLater(e *entry, d time.Duration, to Transaction) {
	g.after(d, func() {
		if e.state().Status == Pending {
			g.setState(e, to)
		}
	})
}

func (g *gateway) setState(e *entry, to Transaction) {
	// Nothing but its callback can tell of a payment after expiry.
	vital := len(e.states) > 0 && e.state().Status == Expired
	e.states, e.times = append(e.states, to), append(e.times, g.clock.now)
	deliveries := pick(g.t, "deliveries", 0, 1, 2)
	if vital {
		deliveries++
	}
	for range deliveries {
		g.after(pick(g.t, "callback delay", 0, time.Second, 2*time.Minute, time.Hour), func() { g.clock.hintCallback(e.attempt, to) })
	}
	if to.Status == Succeeded && g.rules.ReversalWindow > 0 && pick(g.t, "reversed", false, false, true) {
		g.after(2*time.Minute, func() { g.setState(e, denied(to.ID)) })
	}
}

// pay is the payer using a code. A bank may take it even after expiry.
func (g *gateway) pay(code NextAction) {
	for _, e := range g.ledger {
		if state := e.state(); codeOf(state.ID) == code && (state.Status == Pending || state.Status == Expired) {
			g.setState(e, txn(state.ID, Succeeded))
		}
	}
}

func (g *gateway) ask(question Question) Finding {
	if g.outage && g.stormy() {
		return Finding{ReadError: "outage"}
	}
	var finding Finding
	asOf := g.clock.now.Add(-fault(g, "lag", 0, 0, 5*time.Second, 3*time.Minute))
	for _, e := range g.ledger {
		if e.attempt != question.Attempt {
			continue
		}
		if state := e.state(); slices.Contains(question.Close, state.ID) && state.Status == Pending && !state.AwaitsGateway && fault(g, "closes", true, false) {
			g.setState(e, txn(state.ID, Expired))
			finding.Closed = append(finding.Closed, e.state())
		}
		if seen, _ := slices.BinarySearchFunc(e.times, asOf.Add(1), time.Time.Compare); seen > 0 {
			state := e.states[seen-1]
			if !g.readsShowCodes {
				state.NextAction = NextAction{}
			}
			finding.Found = append(finding.Found, state)
		}
	}
	if fault(g, "read fails", false, false, true) {
		finding.Found, finding.ReadError = nil, "timeout"
	}
	return finding
}

func (g *gateway) count(status Status) (n int) {
	for _, e := range g.ledger {
		if e.state().Status == status {
			n++
		}
	}
	return n
}
