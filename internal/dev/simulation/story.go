package simulation

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
)

// story is what happened to an order, in words.
type story struct{ lines []line }

type line struct {
	at    time.Duration
	text  string
	times int
}

// loopLength is how many lines one round of a poll or a retry may have. A line that repeats within that many is only counted.
const loopLength = 5

func (w *world) tell(format string, args ...any) {
	if w.story == nil {
		return
	}
	text, lines := fmt.Sprintf(format, args...), w.story.lines
	recent := lines[max(len(lines)-loopLength, 0):]
	if i := slices.IndexFunc(recent, func(l line) bool { return l.text == text }); i >= 0 {
		recent[i].times++
	} else {
		w.story.lines = append(lines, line{w.elapsed, text, 1})
	}
}

func (w *world) tellCommit(op *operation.Operation) {
	if w.story == nil {
		return
	}
	for _, note := range op.Journal.Notes {
		w.tell("%s: %s", op.ID, note.Detail)
	}
	if stored := w.database.find(op.ID); op.Attempts.Permits() > stored.Attempts.Permits() {
		w.tell("%s gets permit %d", op.ID, op.Attempts.Permits())
	}
	if op.Journal.StatusChanged {
		w.tell("%s becomes %s %s", op.ID, strings.ToUpper(string(op.Status)), op.Failure.Code)
	}
}

func (w *world) tellResponse(intent *check.Intent, response merchant.Response) {
	switch {
	case w.story == nil:
	case response.Status < http.StatusMultipleChoices:
		object := decode[merchant.Payment](response.Body)
		w.tell("The shop's request for %s gets %d: %s, %s %s", intent.ID, response.Status, object.Status, object.Amount, object.Method.Type)
	default:
		w.tell("The shop's request for %s gets %d: %s", intent.ID, response.Status, decode[merchant.Problem](response.Body).Detail)
	}
}

// longID matches an operation's ID, of which the first few characters are enough within one order.
var longID = regexp.MustCompile(`\b((?:pay|cap|can|ref|pot)_[a-z2-7]{4})[a-z2-7]{22}`)

// storyText merges the story with the gateway's own record of its faults and its money.
func (w *world) storyText() string {
	lines := slices.Clone(w.story.lines)
	add := func(at time.Time, format string, args ...any) {
		lines = append(lines, line{at.Sub(epoch) - w.gatewaySkew, fmt.Sprintf(format, args...), 1})
	}
	aimed := map[simulator.FaultKind]int{}
	for _, fault := range w.gateways.Faults(simulator.Filter{}) {
		if fault.Reference != "" {
			aimed[fault.Kind] += fault.Applied
		}
	}
	for _, r := range w.gateways.Requests(simulator.Filter{}) {
		if aimed[r.Fault]--; aimed[r.Fault] >= 0 {
			add(r.ReceivedAt, "FAULT %s on the %s of %s", r.Fault, r.Call, r.Reference)
		}
	}
	for _, m := range w.gateways.Ledger(simulator.Filter{}).Movements {
		add(m.At, "LEDGER of %s: %s of %s for %s %s", m.Provider, m.Kind, m.Major(), m.Reference, m.RefundReference)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return int(a.at - b.at) })
	var text strings.Builder
	for _, l := range lines {
		fmt.Fprintf(&text, "%14s  %s", l.at.Round(time.Millisecond), strings.TrimSpace(l.text))
		if l.times > 1 {
			fmt.Fprintf(&text, " (%d times)", l.times)
		}
		text.WriteByte('\n')
	}
	return longID.ReplaceAllString(text.String(), "$1")
}
