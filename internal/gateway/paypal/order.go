package paypal

import (
	"cmp"
	"time"

	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// These are the later calls that follow the creation of an order. Both capture or authorize the order.
// They have different names because the call after a 3DS challenge needs its own request ID.
const (
	// chargeCall sends the card to PayPal.
	chargeCall operation.LaterCall = "charge"
	// completeCall follows the payer's approval or challenge.
	completeCall operation.LaterCall = "complete"
)

// These are the stages of a pending order.
const (
	stageCreated = iota
	stageWithPayer
	stageApproved
	stageAwaitsGateway
)

type purchaseUnit struct {
	Amount   amount    `json:"amount"`
	CustomID wire.Text `json:"custom_id"`
	Payments struct {
		Authorizations []object `json:"authorizations"`
		Captures       []object `json:"captures"`
		Refunds        []object `json:"refunds"`
	} `json:"payments"`
}

func (o object) unit() purchaseUnit {
	if len(o.Units) == 0 {
		return purchaseUnit{}
	}
	return o.Units[0]
}

// orderTransaction uses the status of the order's capture or authorization, if there is one.
// The order's own status is COMPLETED even when the capture or authorization was declined.
func (o object) orderTransaction(method operation.Method, now time.Time) (operation.Transaction, error) {
	if payments := o.unit().Payments; len(payments.Captures)+len(payments.Authorizations) == 0 {
		return o.orderWithoutPayments(method)
	}
	t, err := o.orderWithPayments(now)
	// The call that sends the card can also charge the card, before Sekali has seen any result of 3DS.
	t.GatewayUnsure = t.GatewayUnsure || method.ThreeDS && t.Status.HoldsOrder() && o.threeDSResult().failed()
	return t, err
}

// orderWithPayments reads an order that has a capture or an authorization.
func (o object) orderWithPayments(now time.Time) (operation.Transaction, error) {
	id, u := string(o.ID), o.unit()
	captured, err := u.sumCaptures(id)
	authorizations := u.Payments.Authorizations
	switch {
	case err != nil:
		return operation.Transaction{}, err
	case len(authorizations) == 0 || captured.Status != "" && captured.Status != operation.Failed:
		return captured, nil
	}
	authorization := authorizations[len(authorizations)-1]
	if captured.Status == operation.Failed && authorization.Status == "CAPTURED" {
		return captured, nil
	}
	t, err := authorization.authorizationTransaction(id, now)
	t.RejectedReceipt = captured.Handle // If a capture failed, the authorization remains.
	return t, err
}

// sumCaptures adds up the paid captures. If none was paid, it returns the first capture that has not failed, or else the last
// failed capture. It returns zero if there are no captures.
func (u purchaseUnit) sumCaptures(orderID string) (operation.Transaction, error) {
	var sum operation.Transaction
	var unexplainedRefunds int64
	for _, capture := range u.Payments.Captures {
		t, err := capture.captureTransaction(orderID)
		if err != nil {
			return t, err
		}
		if capture.Status == "REFUNDED" {
			unexplainedRefunds += t.Amount.Minor
		}
		switch {
		case sum.Status == operation.Succeeded && t.Status == operation.Succeeded:
			sum.Amount.Minor += t.Amount.Minor
		case sum.Status == "", sum.Status == operation.Failed, t.Status == operation.Succeeded:
			sum = t
		}
	}
	for _, listed := range u.Payments.Refunds {
		if refund, err := listed.refundTransaction(); err == nil && refund.Status != operation.Failed {
			unexplainedRefunds -= refund.Amount.Minor
		}
	}
	// More money has gone back than the listed refunds explain.
	// The cause may be a reversal, or only a list that is out of date, so a person decides.
	sum.GatewayUnsure = sum.Status == operation.Succeeded && unexplainedRefunds > 0
	return sum, nil
}

// orderWithoutPayments reads an order for which no money has moved.
func (o object) orderWithoutPayments(method operation.Method) (operation.Transaction, error) {
	t := operation.Transaction{ID: string(o.ID), Status: operation.Pending}
	threeDS := o.threeDSResult()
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
		t.Stage, t.NeedsCall = stageApproved, completeCall
	case o.Status == "CREATED" && method.Type == operation.Card:
		t.Stage, t.NeedsCall = stageCreated, chargeCall
	default:
		t.Stage, t.NextAction = stageWithPayer, o.Links.redirect()
	}
	o.Amount = o.unit().Amount
	return o.withAmount(t)
}

func (l links) redirect() operation.NextAction {
	url := cmp.Or(l.find("payer-action"), l.find("approve"))
	if url == "" {
		return operation.NextAction{}
	}
	return operation.NextAction{Type: operation.ActionRedirect, URL: url}
}
