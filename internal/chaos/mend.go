package chaos

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/chaos/check"
	"github.com/sekali/sekali/internal/simulator"
)

// reviewAfter is how long after acceptance an unanswered operation must be in review.
const reviewAfter = 15 * time.Minute

// skipAhead brings about, for orders that have not settled, the two things
// that take longer than a run. Whatever else is unanswered stays a violation.
func (r *run) skipAhead(ctx context.Context, records check.Records, verdict check.Verdict) error {
	uncertain := map[string]bool{}
	for _, object := range records.Objects {
		uncertain[object.ID] = object.Status == "uncertain" && object.Review.Reason == ""
	}
	var errs []error
	for _, c := range r.broken(verdict.Violations) {
		for _, call := range c.calls {
			id := call.intent.ID
			if call.Guard.Unreadable && call.Operation == check.Payment {
				errs = append(errs, c.redeliver(id))
			}
			if uncertain[id] && !call.aged && c.unknowable(call) {
				call.aged = true
				r.count("aged_to_review")
				errs = append(errs, r.stack.Age(ctx, id, reviewAfter))
			}
		}
	}
	return errors.Join(errs...)
}

// unknowable reports whether the gateway has nothing that a read could find,
// and a resend would be unsafe or get the same 500.
func (c *checkout) unknowable(call *call) bool {
	filter := simulator.Filter{Reference: call.intent.ID}
	transactions := c.bank().Transactions(filter)
	if call.Guard.Unreadable && len(transactions) == 1 && transactions[0].State == simulator.StatePending {
		// With no status call, a transaction that waits for its payer sends no news, and only a replayed reply could tell.
		return slices.ContainsFunc(call.faults, func(f simulator.Fault) bool { return f.Kind == simulator.ErrorAfter })
	}
	found := slices.ContainsFunc(transactions, func(t simulator.Transaction) bool { return t.State != simulator.StateCreated })
	stranded := slices.ContainsFunc(call.faults, func(f simulator.Fault) bool { return f.Call != "" && call.route.strands(f) })
	return !found && (call.route.unguarded() || stranded)
}

// redeliver repeats a payment's callbacks that were never acknowledged, as a
// gateway with no status call does for days.
func (c *checkout) redeliver(id string) error {
	filter := simulator.Filter{Reference: id}
	deliveries := c.bank().Deliveries(filter)
	for _, t := range c.bank().Transactions(filter) {
		for version := 1; version <= t.Version; version++ {
			if slices.ContainsFunc(deliveries, func(d simulator.Delivery) bool {
				return d.TransactionID == t.ID && d.Version == version && acknowledged(d)
			}) {
				continue
			}
			_, err := c.bank().ResendCallback(simulator.Target{TransactionID: t.ID}, version)
			if err == nil {
				c.world.count("callback_redelivered")
			} else if !errors.Is(err, simulator.ErrWrongState) { // Some versions have no callback.
				return err
			}
		}
	}
	return nil
}

func acknowledged(d simulator.Delivery) bool {
	return d.Status >= http.StatusOK && d.Status < http.StatusMultipleChoices
}
