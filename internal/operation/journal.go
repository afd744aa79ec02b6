package operation

import "time"

// Journal is what has happened to an operation since it was last committed.
type Journal struct {
	Changed bool
	// StatusChanged is set when the status has changed.
	StatusChanged bool
	// Event is the type of the event to publish, if any.
	Event string
	// OrderPaid is set when the order has just got its first succeeded payment.
	OrderPaid bool
	// Answered is set when the gateway's answer has just become known.
	Answered bool
	// OrderContested is set when the operation holds its order again, or has moved
	// while it has a rival. The commit must confirm Rival under the order's lock,
	// and make every other holder's next commit start from what is now true.
	OrderContested bool
	// ReviewsChanged is set when the reviews must be stored, and ReviewOpenedOrClosed when one has opened or closed.
	ReviewsChanged, ReviewOpenedOrClosed bool
	Notes                                []Note
}

// OrderPaidEvent is the event on which merchants fulfil an order.
const OrderPaidEvent = "order.paid"

// Events lists the types of the events to publish, in order. order.paid takes the
// lower sequence, so that a receiver which skips overtaken events never skips
// payment.succeeded because of it.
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

// Note is a line of the timeline that is derived from nothing else. Equal notes
// of one phase are counted, not repeated, which keeps the timeline bounded.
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

func (o *Operation) announce(what string) {
	if !o.Kind.Amends() {
		o.Journal.Event = o.Kind.Object() + "." + what
	}
}
