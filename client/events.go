package client

import (
	"context"
	"encoding/json"
	"iter"
	"strings"
	"time"
)

const followInterval = time.Second

// OrderPaid is the type of the event on which to fulfil an order. It carries
// the payment, and a duplicate payment makes none.
const OrderPaid = "order.paid"

// Event is a change to a payment, refund, payout or dispute.
type Event struct {
	ID string `json:"id"`
	// Type is such as "order.paid", "payment.reversed" or "refund.failed".
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Sequence counts the events of one object: the higher is the newer,
	// except across a restore of Sekali's database, which takes the count back.
	Sequence int `json:"sequence"`
	// Data is the object after the change.
	Data json.RawMessage `json:"data"`

	// One of these is Data, decoded. None is, for an object newer than this package.
	Payment *Payment `json:"-"`
	Refund  *Refund  `json:"-"`
	Payout  *Payout  `json:"-"`
	Dispute *Dispute `json:"-"`
}

// UnmarshalJSON also decodes the event's object.
func (e *Event) UnmarshalJSON(data []byte) error {
	type plain Event
	*e = Event{}
	if err := json.Unmarshal(data, (*plain)(e)); err != nil {
		return err
	}
	switch object, _, _ := strings.Cut(e.Type, "."); object {
	case "payment", "order":
		return json.Unmarshal(e.Data, &e.Payment)
	case "refund":
		return json.Unmarshal(e.Data, &e.Refund)
	case "payout":
		return json.Unmarshal(e.Data, &e.Payout)
	case "dispute":
		return json.Unmarshal(e.Data, &e.Dispute)
	default:
		return nil
	}
}

// EventFilter narrows a list of events. A zero field matches everything.
type EventFilter struct {
	// After is the ID of the last event that you handled.
	After string
	// PaymentID matches the payment's refunds and disputes too.
	PaymentID string
	Type      string
}

// Events lists the events so far, oldest first.
func (c *Client) Events(ctx context.Context, filter EventFilter) iter.Seq2[Event, error] {
	return c.list[Event](ctx, "/v1/events", queryOf(map[string]string{"cursor": filter.After, "payment_id": filter.PaymentID, "type": filter.Type}))
}

// FollowEvents is Events, but then looks for new ones every second, and misses
// none. It ends only after an error, which includes the end of ctx.
func (c *Client) FollowEvents(ctx context.Context, filter EventFilter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for rest := filter; ; {
			for event, err := range c.Events(ctx, rest) {
				if !yield(event, err) || err != nil {
					return
				}
				rest.After = event.ID
			}
			if err := sleep(ctx, followInterval); err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}
