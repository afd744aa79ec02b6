package simulation

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/operation"
)

// looksAtOneItem is how often operators look at an item that stays in the queue.
const looksAtOneItem = 4

// operators work through the review queue with the real review service. Some of their decisions are wrong.
type operators struct {
	*world
	decisions []check.Decision
	looks     int
	// called lists the items that operators are going to look at.
	called []operation.ID
}

func (o *operators) deciding() bool { return len(o.called) > 0 }

func (o *operators) callToEveryItem() {
	for _, r := range o.database.rows {
		if r.InQueue() {
			o.call(r.ID)
		}
	}
}

// call brings operators to an item that has a new review.
func (o *operators) call(id operation.ID) {
	if slices.Contains(o.called, id) {
		return
	}
	o.called = append(o.called, id)
	o.After(0, func() {
		for range looksAtOneItem {
			d := o.roll("operator")
			if o.Sleep(d.Pick(lengths).draw(d) / 4); !o.database.find(id).InQueue() {
				break
			}
			o.look(id, d)
		}
		o.called = slices.DeleteFunc(o.called, func(other operation.ID) bool { return other == id })
	})
}

// look opens the item in the console, and submits a decision some time later. The item may have changed by then.
func (o *operators) look(id operation.ID, d plan.Dice) {
	o.looks++
	look, item := o.looks, review.ItemOf(o.database.loadWithPayment(id))
	o.Sleep(d.Between(0, d.OneOf(time.Second, time.Minute, 30*time.Minute)))
	o.arm()
	if o.happens("two_operators_at_once", 25) {
		o.After(o.Random(gatewayLatency), func() { o.decide("budi", look, item) })
	}
	o.decide("ani", look, item)
}

func (o *operators) decide(operator string, look int, item review.Item) {
	seen := plan.Item{ID: item.ID, Object: item.Object, Status: item.Status, Gateway: item.Gateway}
	seen.OpenChange.ID = string(item.OpenAmendment.ID)
	decision := check.Decision{ID: item.ID, Operator: operator, Look: look, At: o.Now(), Outcome: plan.HonestOutcome(o.gateways, seen), Result: check.Interrupted}
	for _, reason := range item.Reasons {
		decision.Saw = append(decision.Saw, string(reason))
	}
	if d, taken := o.take("operator_wrong", 35); taken {
		guess := d.OneOf("failed", "failed", "failed", "succeeded", "canceled", "reversed")
		decision.Outcome, decision.Wrong = guess, guess != decision.Outcome
	}
	if decision.Outcome == "" {
		return
	}
	index, p := len(o.decisions), o.anyProcess()
	o.decisions = append(o.decisions, decision)
	o.tell("%s has seen %v, and decides %s as %s (wrong: %t)", operator, decision.Saw, item.ID, decision.Outcome, decision.Wrong)
	o.callOn(&p.host, forever, func() {
		op, err := p.Committer.Load(o.ctx, tenantID, operation.ID(item.ID))
		if err == nil {
			choice := operation.Decision{Outcome: operation.Status(decision.Outcome), Operator: operator, Reason: "I looked at the dashboard", SeenVersion: item.Seen}
			_, err = p.reviews.ResolveOperation(o.ctx, op, choice)
		}
		switch {
		case err == nil && decision.Wrong:
			o.decisions[index].Result = check.Accepted
			o.count("operator_wrong")
		case err == nil:
			o.decisions[index].Result = check.Accepted
			o.counts["operator_right"]++
		case isRefusal(err):
			o.decisions[index].Result = check.Refused
			o.tell("%s is refused: %v", operator, err)
		}
	})
}
