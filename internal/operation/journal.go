package operation

import (
	"time"

	"github.com/sekali/sekali/internal/ledger"
)

// Journal is what has happened to an operation since it was last committed.
type Journal struct {
	Changed       bool
	StatusChanged bool
	// Created is set for an outside refund that has no row yet.
	Created bool
	// KeyWasLost is set while a refund that a restore has lost is accepted again.
	KeyWasLost bool
	// Event is the type of the event to publish, if any.
	Event string
	// OrderPaid is set when the order has just got its first succeeded payment.
	OrderPaid bool
	// StoreAnswer is set when the status is definite for the first time, so the commit must store the client's answer.
	StoreAnswer bool
	// OrderContested is set when an ended operation holds its order again, or when the status changes while another payment holds
	// the order. The commit must then lock the order, check OrderHeldBy, and make every other holder reload its row.
	OrderContested bool
	// ReviewsChanged is set when the reviews must be stored. ReviewOpenedOrClosed is set when a review has opened or closed.
	ReviewsChanged, ReviewOpenedOrClosed bool
	Notes                                []Note
	// Entries are the ledger entries to store.
	Entries []ledger.Entry
	// DisputesChanged is set when the disputes must be stored. DisputeEvents are published before the payment's own events.
	DisputesChanged bool
	DisputeEvents   []DisputeEvent
}

// OrderPaidEvent is the event on which merchants fulfil an order.
const OrderPaidEvent = "order.paid"

// Events lists the types of the events to publish, in order. order.paid comes first and gets the lower sequence number. Otherwise a
// merchant who ignores events with an older sequence number could miss payment.succeeded.
func (j Journal) Events() []string {
	switch {
	case j.OrderPaid:
		return []string{OrderPaidEvent, j.Event}
	case j.Event != "":
		return []string{j.Event}
	default:
		return nil
	}
}

// Note is a line of the timeline that cannot be derived from other data. Equal notes with the same Phase are stored once with a
// count, which limits the size of the timeline.
type Note struct {
	At     time.Time
	Kind   string
	Detail string
	Phase  int
}

func (o *Operation) note(at time.Time, kind, detail string) {
	o.Journal.Changed = true
	o.Journal.Notes = append(o.Journal.Notes, Note{At: at, Kind: kind, Detail: detail, Phase: o.Revision + o.Attempts.Permits()})
}

func (o *Operation) setEvent(what string) {
	if !o.Kind.Amends() {
		o.Journal.Event = o.Kind.Object() + "." + what
	}
}
