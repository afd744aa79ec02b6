package simulation

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/plan"
)

// panicked is the kind of violation for an order in which Sekali's code, or the simulation's, panicked.
const panicked check.Kind = "panic"

// outcome is the result of playing one order.
type outcome struct {
	verdict check.Verdict
	faults  map[string]int
	digest  [sha256.Size]byte
}

func orderWorld(s *scheduler, seed uint64, order int, leftOut []faultID) *world {
	return newWorld(s, plan.NewDice(seed, uint64(order)).Uint64(), leftOut)
}

// playAndJudge plays the order to its end.
func (w *world) playAndJudge() outcome {
	if err := w.run(w.play); err != nil {
		return outcome{verdict: check.Verdict{Violations: []check.Violation{{Kind: panicked, Detail: err.Error()}}}}
	}
	records := w.records()
	return outcome{check.Judge(records), w.faultCounts(), w.digest(records)}
}

// digest covers all that the shop, the operators and the gateways saw, with the time of each. The last number drawn shows whether
// Sekali took the same number of steps in between.
func (w *world) digest(records check.Records) [sha256.Size]byte {
	var text []byte
	add := func(nanoseconds int64, words ...string) {
		text = binary.BigEndian.AppendUint64(text, uint64(nanoseconds))
		for _, word := range words {
			text = append(append(text, word...), 0)
		}
	}
	for _, intent := range w.shop.order.Intents {
		for _, reply := range intent.Replies {
			add(reply.At.UnixNano(), intent.ID, string(reply.Body))
		}
	}
	for _, event := range records.Events {
		add(event.Timestamp.UnixNano(), event.ID, event.Type)
	}
	for _, d := range records.Decisions {
		add(0, d.ID, d.Outcome, string(d.Result))
	}
	for _, r := range records.Requests {
		add(r.ReceivedAt.UnixNano(), string(r.Call), r.Reference, r.IdempotencyKey, r.TransactionID, string(r.Result), r.Code)
	}
	for _, m := range records.Movements {
		add(m.At.UnixNano(), string(m.Kind), m.TransactionID, m.Major())
	}
	for _, entry := range records.Books.Entries {
		add(0, entry.ID, entry.Amount)
	}
	add(w.jitter.Int64())
	return sha256.Sum256(text)
}

// Story plays one order of a run, and tells what happened. If the order breaks a guarantee, Story first leaves out every fault
// without which the same kind of violation still happens.
func Story(seed uint64, order int) (text string, violations []check.Violation) {
	var s scheduler
	defer s.close()
	w := orderWorld(&s, seed, order, shorten(&s, seed, order))
	w.story = &story{}
	violations = w.playAndJudge().verdict.Violations
	var told strings.Builder
	fmt.Fprintf(&told, "Order %d of seed %d, at %s:\n%s", order, seed, w.shop.gateway.Name, w.storyText())
	for _, v := range violations {
		fmt.Fprintf(&told, "VIOLATION %s (%s): %s\n", v.Kind, v.Guarantee, longID.ReplaceAllString(v.Detail, "$1"))
	}
	return told.String(), violations
}

// shorten returns the faults that the order's first violation does not need.
func shorten(s *scheduler, seed uint64, order int) (leftOut []faultID) {
	w := orderWorld(s, seed, order, nil)
	violations := w.playAndJudge().verdict.Violations
	for shorter := len(violations) > 0; shorter; {
		shorter = false
		for _, fault := range slices.Backward(w.taken) {
			trial := orderWorld(s, seed, order, append(slices.Clip(leftOut), fault))
			if trial.playAndJudge().verdict.Count(violations[0].Kind) > 0 {
				w, leftOut, shorter = trial, trial.leftOut, true
			}
		}
	}
	return leftOut
}
