package check

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const orderPaid = "order.paid"

// Event is an event as a list or a webhook carried it.
type Event struct {
	merchant.Event
	Timestamp time.Time `json:"timestamp"`
	// Content is a digest of all of its JSON, whatever the spacing and the order of its fields.
	Content [sha256.Size]byte `json:"-"`
	// position is its place in the API's list.
	position int
}

// UnmarshalJSON also sets Content.
func (e *Event) UnmarshalJSON(data []byte) error {
	type fields Event
	whole := jsontext.Value(slices.Clone(data))
	if err := whole.Canonicalize(); err != nil {
		return err
	}
	e.Content = sha256.Sum256(whole)
	return json.Unmarshal(data, (*fields)(e))
}

func (e Event) aboutDispute() bool { return strings.HasPrefix(e.Type, "dispute.") }

// subject is the ID of the operation whose sequence has the event. For a dispute, that is its payment.
func (e Event) subject() string {
	if e.aboutDispute() {
		return e.Data.PaymentID
	}
	return e.Data.ID
}

// Heard is the events that reached the shops, each copy included. It must be
// read before the API's list of events is.
type Heard struct {
	// Webhooks are those that a receiver verified and acknowledged.
	Webhooks []Event
	// Rejected lists the IDs of webhooks with a wrong signature, or with another event in the body.
	Rejected []string
	// Followed are those that a shop read by following its cursor throughout the run.
	Followed []Event
}

func (h *Heard) judge(listed []Event, restores restores) (found []Violation) {
	report := func(kind Kind, heals bool, detail string) {
		found = append(found, Violation{Kind: kind, Guarantee: "G6", Detail: detail, Heals: heals})
	}
	inList, received, followed := byID(listed), byID(h.Webhooks), byID(h.Followed)
	for _, event := range listed {
		if _, ok := received[event.ID]; !ok {
			report(MissingWebhook, true, event.ID+" never reached its receiver")
		}
		if _, ok := followed[event.ID]; !ok {
			report(CursorMissed, true, event.ID+" is listed, and a shop that followed its cursor never read it")
		}
	}
	first, reported := map[string]Event{}, map[string]bool{}
	for _, event := range slices.Concat(listed, h.Webhooks, h.Followed) {
		earlier, again := first[event.ID]
		_, isListed := inList[event.ID]
		switch {
		case again && earlier.Content != event.Content && !reported[event.ID]:
			reported[event.ID] = true
			report(EventRewritten, false, event.ID+" has had two contents")
		case !again && !isListed && !restores.lostEvent(event):
			report(FalseEvent, false, event.ID+" reached a shop, and the API has no such event")
		}
		first[event.ID] = event
	}
	for _, id := range h.Rejected {
		report(FalseEvent, false, id+" did not verify")
	}
	return found
}

func byID(events []Event) map[string]Event {
	index := make(map[string]Event, len(events))
	for _, event := range events {
		index[event.ID] = event
	}
	return index
}

func duplicateEvent(f *file) string {
	const mismatch = "payment.uncertain for amount_mismatch"
	seen, last, previous := map[string]int{}, "", ""
	for _, event := range f.events {
		change := event.Type
		if change == orderPaid {
			continue // It is the order's, and has rules of its own.
		}
		flags := strings.HasSuffix(change, ".needs_review")
		// A wrong amount makes an answered payment uncertain again, which is a change of its own.
		if flags || change == "payment.uncertain" && event.Data.Review.Reason == "amount_mismatch" {
			change += " for " + event.Data.Review.Reason
		}
		// A callback can be unconfirmed again once the status has changed.
		if flags && event.Data.Review.Reason == "callback_unconfirmed" {
			change += " while " + event.Data.Status
		}
		// Where nothing can be read, a success after an operator's reversal may be a repeat or a retry, so it is a new doubt.
		if flags && f.Guard.Unreadable && event.Data.Status == "reversed" {
			change += " after its reversal"
		}
		// Where a payment takes a later call, that call can be in doubt too.
		alternates := (f.Guard.Unclosable || f.Guard.LaterCalls) && event.Data.Status != last && (change == "payment.uncertain" || change == "payment.pending")
		allowed := 1
		if flags {
			allowed += len(f.decisions) // A reason that lasts comes back after each decision.
		}
		if change == "payment.needs_review for unresolved" {
			allowed += max(len(f.dependents), f.cancelsAsked()) // Each capture or cancel can be unresolved too.
		}
		if change == "payment.succeeded" && f.decidedOn("record_lost") && f.decidedOn("amount_mismatch") && previous == mismatch {
			allowed++ // An operator decided on a lost record. The gateway then reported a partial capture, which was accepted too.
		}
		sameStatus := event.Data.Status == last && !flags && change != "payment.disputed"
		if (seen[change] >= allowed || sameStatus) && !alternates {
			return "it has more than one " + change
		}
		seen[change], last = seen[change]+1, event.Data.Status
		if !flags {
			previous = change
		}
	}
	return ""
}

func missingEvent(f *file) string {
	for i, sequence := range f.sequences {
		if sequence != i+1 {
			return fmt.Sprintf("its event %d has sequence %d", i+1, sequence)
		}
	}
	last := "processing"
	for _, event := range f.events {
		last = event.Data.Status
	}
	if f.object != nil && f.status() != last {
		return "it is " + f.status() + ", and its events end at " + last
	}
	return ""
}

// falseOrderPaid finds an order.paid that would make a shop ship twice, or ship for no money.
func falseOrderPaid(order []*file) string {
	for _, f := range order {
		announced := slices.ContainsFunc(slices.Concat(f.events, f.lostEvents), func(e Event) bool { return e.Type == orderPaid })
		if announced && len(f.booked(simulator.MovementCharge)) == 0 && !f.wronglyDecided("succeeded") {
			return f.ID + " has an order.paid, and the ledger has no charge"
		}
	}
	if _, again := followOrderPaid(order); again != "" {
		return again + " is a second order.paid for an order that had stayed paid"
	}
	return ""
}

func missingOrderPaid(order []*file) string {
	if owed, _ := followOrderPaid(order); owed {
		return "a payment has succeeded, and the order has no order.paid for it"
	}
	return ""
}

// followOrderPaid reads an order's events as its shop would. An order is paid
// from its first succeeded payment until all such payments have been reversed.
// It reports whether one such period had no order.paid, and the ID of any second one.
func followOrderPaid(order []*file) (owed bool, again string) {
	var events []Event
	for _, f := range order {
		events = append(events, f.events...)
	}
	slices.SortFunc(events, func(a, b Event) int { return a.position - b.position })
	paid, announced := map[string]bool{}, false
	for _, event := range events {
		switch event.Type {
		case orderPaid:
			if announced {
				again = event.ID
			}
			announced = true
		case "payment.succeeded":
			paid[event.Data.ID] = true
		case "payment.reversed":
			if wasPaid := paid[event.Data.ID]; wasPaid && len(paid) == 1 {
				owed, announced = owed || !announced, false
			}
			delete(paid, event.Data.ID)
		}
	}
	return owed || len(paid) > 0 && !announced, again
}
