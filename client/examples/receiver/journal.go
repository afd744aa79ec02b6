package main

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/sekali/sekali/client"
)

// The steps that the journal records.
const (
	ship = "ship"
	paid = "paid"
	// paidTwice and reversed are for a person, who looks at all of the order's payments.
	paidTwice = "paid_twice"
	reversed  = "reversed"
)

// A line is a step, the order and the payment's ID.
const lineFormat = "%s %q %s\n"

// order is what the journal knows about one order.
type order struct {
	shipped bool
	// payments holds the last step of each payment that has succeeded.
	payments map[string]string
}

// next returns the step that an event calls for, or "" for none. It asks what
// has been done for the order, and not which events have come. So it is also
// right when a restore makes Sekali tell the same news under a new event ID.
func (o *order) next(eventType, payment string) string {
	last := o.payments[payment]
	switch {
	case last == reversed:
		return "" // the reversal has overtaken this event
	case eventType == client.OrderPaid && !o.shipped:
		return ship
	case eventType == "payment.reversed":
		return reversed
	case eventType == "payment.succeeded" && last == "":
		for _, other := range o.payments {
			if other != reversed {
				return paidTwice
			}
		}
		return paid
	default:
		return ""
	}
}

func (o *order) record(step, payment string) {
	if step == ship {
		o.shipped = true
	} else {
		o.payments[payment] = step
	}
}

type journal struct {
	mu     sync.Mutex
	file   *os.File
	orders map[string]*order
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY|os.O_SYNC, 0o600)
	if err != nil {
		return nil, err
	}
	past, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, orders: map[string]*order{}}
	for line := range strings.Lines(string(past)) {
		var step, orderID, payment string
		if _, err := fmt.Sscanf(line, lineFormat, &step, &orderID, &payment); err != nil {
			return nil, fmt.Errorf("%s has the damaged line %q: %w", path, line, err)
		}
		j.order(orderID).record(step, payment)
	}
	return j, nil
}

func (j *journal) order(id string) *order {
	if j.orders[id] == nil {
		j.orders[id] = &order{payments: map[string]string{}}
	}
	return j.orders[id]
}

func (j *journal) process(event client.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	payment, step := event.Payment, ""
	if payment != nil {
		step = j.order(payment.OrderID).next(event.Type, payment.ID)
	}
	if step == "" {
		fmt.Println("skipped", event.ID)
		return nil
	}
	if _, err := fmt.Fprintf(j.file, lineFormat, step, payment.OrderID, payment.ID); err != nil {
		return err
	}
	j.order(payment.OrderID).record(step, payment.ID)
	fmt.Println("processed", event.ID)
	return nil
}
