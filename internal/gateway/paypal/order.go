package paypal

import (
	"cmp"
	"time"

	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// The moves that follow an order's creation. Both capture or authorize it, but
// the call after a 3DS challenge needs a request ID of its own.
const (
	// charge presents the card.
	charge operation.LaterCall = "charge"
	// complete follows the payer's approval or challenge.
	complete operation.LaterCall = "complete"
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
func (o object) order(method operation.Method, now time.Time) (operation.Transaction, error) {
	if payments := o.unit().Payments; len(payments.Captures)+len(payments.Authorizations) == 0 {
		return o.unfinished(method)
	}
	t, err := o.finished(now)
	// The call that presents a card can also charge it, before we have seen any result of 3DS.
	t.GatewayUnsure = t.GatewayUnsure || method.ThreeDS && t.Status.HoldsOrder() && o.authentication().failed()
	return t, err
}

// finished reads an order that has a capture or an authorization.
func (o object) finished(now time.Time) (operation.Transaction, error) {
	id, u := string(o.ID), o.unit()
	captured, err := u.captured(id)
	holds := u.Payments.Authorizations
	switch {
	case err != nil:
		return operation.Transaction{}, err
	case len(holds) == 0 || captured.Status != "" && captured.Status != operation.Failed:
		return captured, nil
	}
	hold := holds[len(holds)-1]
	if captured.Status == operation.Failed && hold.Status == "CAPTURED" {
		return captured, nil
	}
	t, err := hold.authorization(id, now)
	t.RejectedReceipt = captured.Handle // the hold outlived a capture that failed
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
	for _, listed := range u.Payments.Refunds {
		if refund, err := listed.refund(); err == nil && refund.Status != operation.Failed {
			emptied -= refund.Amount.Minor
		}
	}
	// More has gone back than the listed refunds explain. That may be a
	// reversal, or only a list that lags, so a person decides.
	sum.GatewayUnsure = sum.Status == operation.Succeeded && emptied > 0
	return sum, nil
}

// unfinished reads an order under which no money has moved.
func (o object) unfinished(method operation.Method) (operation.Transaction, error) {
	t := operation.Transaction{ID: string(o.ID), Status: operation.Pending}
	threeDS := o.authentication()
	switch {
	case o.Status == "VOIDED":
		t.Status = operation.Canceled
	case o.Status != "CREATED" && o.Status != "PAYER_ACTION_REQUIRED" && o.Status != "APPROVED":
		return operation.Transaction{}, errUnusable
	case o.Status == "PAYER_ACTION_REQUIRED" && threeDS.inProgress() && !threeDS.passed():
		t.Stage, t.NextAction = stageWithPayer, o.Links.redirect()
	case threeDS.failed(), o.Status == "APPROVED" && method.ThreeDS && !threeDS.passed():
		t.Status, t.Failure = operation.Failed, threeDS.failure()
	case o.Status == "APPROVED", threeDS.passed():
		t.Stage, t.NeedsCall = stageApproved, complete
	case o.Status == "CREATED" && method.Type == operation.Card:
		t.Stage, t.NeedsCall = stageCreated, charge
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
