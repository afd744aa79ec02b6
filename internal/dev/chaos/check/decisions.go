package check

import (
	"slices"
	"time"
)

// Decision is one operator's attempt to resolve one item.
type Decision struct {
	ID, Operator, Outcome string
	// Saw lists the reasons for review that the operator had been shown.
	Saw []string
	// Look numbers the look at the queue. Two operators who share one decide the same thing at once.
	Look   int
	Result Result
	// At is when the operator began.
	At time.Time
	// Wrong marks a decision that the gateway's own records did not support.
	Wrong bool
}

// Result is what an operator was told.
type Result string

// The results. Interrupted is a command that failed, and may have committed first.
const (
	Accepted    Result = "accepted"
	Refused     Result = "refused"
	Interrupted Result = "interrupted"
)

// decidedOn reports whether an operator decided with one of the reasons in view.
func (f *file) decidedOn(reasons ...string) bool {
	return slices.ContainsFunc(f.decisions, func(d Decision) bool {
		return slices.ContainsFunc(d.Saw, func(reason string) bool { return slices.Contains(reasons, reason) })
	})
}

func (f *file) decidedAs(outcome string) bool {
	return slices.ContainsFunc(f.decisions, func(d Decision) bool { return d.Outcome == outcome })
}

// wronglyDecided reports whether an operator chose one of the outcomes against the gateway's records.
func (f *file) wronglyDecided(outcomes ...string) bool {
	return slices.ContainsFunc(f.decisions, func(d Decision) bool { return d.Wrong && slices.Contains(outcomes, d.Outcome) })
}

func (f *file) wronglyEnded() bool { return f.wronglyDecided("failed", "canceled", "expired") }

// overruled reports whether a wrong decision has left Sekali nothing to look for. That is a reversal, which is final, or the
// dismissal of a callback that reads did not confirm.
func (f *file) overruled() bool {
	return slices.ContainsFunc(f.decisions, func(d Decision) bool {
		return d.Wrong && (d.Outcome == "reversed" || d.Outcome == f.status() && slices.Contains(d.Saw, "callback_unconfirmed"))
	})
}

// flagged reports whether the reason is shown now, or was shown to an operator who decided.
// A decision by someone who never saw it does not count.
func (f *file) flagged(reason string) bool { return f.review() == reason || f.decidedOn(reason) }

func decidedTwice(f *file) string {
	winners := map[int]string{}
	for _, d := range f.decisions {
		if d.Result != Accepted {
			continue
		}
		if other := winners[d.Look]; other != "" {
			return other + " and " + d.Operator + " were both told that they had resolved it"
		}
		winners[d.Look] = d.Operator
	}
	return ""
}
