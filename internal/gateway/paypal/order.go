package paypal

import (
	"cmp"
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

// The moves that follow an order's creation. Both capture or authorize it, but
// the call after a 3DS challenge needs a request ID of its own.
const (
	// charge presents the card.
	charge operation.Move = "charge"
	// complete follows the payer's approval or challenge.
	complete operation.Move = "complete"
)

// The stages of a pending order.
const (
	stageCreated = iota
	stageWithPayer
	stageApproved
	stageDeciding
)

// unit is an order's one purchase unit.
type unit struct {
	Amount   amount    `json:"amount"`
	CustomID wire.Text `json:"custom_id"`
	Payments struct {
		Authorizations []object `json:"authorizations"`
		Captures       []object `json:"captures"`
		Refunds        []object `json:"refunds"`
	} `json:"payments"`
}

func (o object) unit() unit {
	if len(o.Units) == 0 {
		return unit{}
	}
	return o.Units[0]
}

// order goes by the capture or authorization where there is one, since an order
// is COMPLETED even when that was declined.
func (o object) order(method operation.MethodType, now time.Time) (operation.Transaction, error) {
	id, u := string(o.ID), o.unit()
	captured, err := u.captured(id)
	holds := u.Payments.Authorizations
	switch {
	case err != nil:
		return operation.Transaction{}, err
	case captured.Status == "" && len(holds) == 0:
		return o.unfinished(method)
	case len(holds) == 0 || captured.Status != "" && captured.Status != operation.Failed:
		return captured, nil
	}
	hold := holds[len(holds)-1]
	if captured.Status == operation.Failed && hold.Status == "CAPTURED" {
		return captured, nil
	}
	t, err := hold.authorization(id, now)
	t.Rejected = captured.Handle // the hold outlived a capture that failed
	return t, err
}

// captured sums the captures that were paid, or else gives the one that says
// most. It is zero if there are none.
func (u unit) captured(orderID string) (operation.Transaction, error) {
	var sum operation.Transaction
	var emptied int64
	for _, capture := range u.Payments.Captures {
		t, err := capture.capture(orderID)
		if err != nil {
			return t, err
		}
		if capture.Status == "REFUNDED" {
			emptied += t.Amount.Minor
		}
		switch {
		case sum.Status == operation.Succeeded && t.Status == operation.Succeeded:
			sum.Amount.Minor += t.Amount.Minor
		case sum.Status == "", sum.Status == operation.Failed, t.Status == operation.Succeeded:
			sum = t
		}
	}
	// PayPal has no status for a reversal: it shows as a refund that the order does not list.
	for _, refund := range u.Payments.Refunds {
		m, err := refund.Amount.money()
		if err != nil {
			return sum, nil //nolint:nilerr // what cannot be summed shows no reversal
		}
		emptied -= m.Minor
	}
	if emptied > 0 {
		sum.Status = operation.Reversed
	}
	return sum, nil
}

// unfinished reads an order under which no money has moved.
func (o object) unfinished(method operation.MethodType) (operation.Transaction, error) {
	t := operation.Transaction{ID: string(o.ID), Status: operation.Pending}
	challenge := o.Source.Value.Card.Result.ThreeDS.Status
	switch {
	case o.Status == "VOIDED":
		t.Status = operation.Canceled
	case o.Status != "CREATED" && o.Status != "PAYER_ACTION_REQUIRED" && o.Status != "APPROVED":
		return operation.Transaction{}, errUnusable
	case challenge == "N", challenge == "R":
		// PayPal would let us charge it all the same.
		t.Status, t.Failure = operation.Failed, operation.Failure{Code: operation.Declined, Message: "The payer failed the 3DS challenge."}
	case o.Status == "APPROVED", challenge == "Y", challenge == "A":
		t.Stage, t.Needs = stageApproved, complete
	case o.Status == "CREATED" && method == operation.Card:
		t.Stage, t.Needs = stageCreated, charge
	default:
		t.Stage, t.NextAction = stageWithPayer, o.Links.redirect()
	}
	o.Amount = o.unit().Amount
	return o.finish(t)
}

func (l links) redirect() operation.NextAction {
	url := cmp.Or(l.find("payer-action"), l.find("approve"))
	if url == "" {
		return operation.NextAction{}
	}
	return operation.NextAction{Type: operation.ActionRedirect, URL: url}
}
