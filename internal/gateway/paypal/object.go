package paypal

import (
	"fmt"
	"path"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// expiryMargin allows for a difference between PayPal's clock and Sekali's clock.
const expiryMargin = time.Hour

// object is an order, authorization, capture or refund.
type object struct {
	ID      wire.Text `json:"id"`
	Status  wire.Text `json:"status"`
	Details wire.Optional[struct {
		Reason wire.Text `json:"reason"`
	}] `json:"status_details"`
	Amount    amount    `json:"amount"`
	CustomID  wire.Text `json:"custom_id"`
	InvoiceID wire.Text `json:"invoice_id"`
	Note      wire.Text `json:"note_to_payer"`
	Created   wire.Text `json:"create_time"`
	Updated   wire.Text `json:"update_time"`
	Expires   wire.Text `json:"expiration_time"`
	Links     links     `json:"links"`
	Related   wire.Optional[struct {
		IDs struct {
			Order wire.Text `json:"order_id"`
		} `json:"related_ids"`
	}] `json:"supplementary_data"`

	Units  []purchaseUnit `json:"purchase_units"`
	Source wire.Optional[struct {
		Card struct {
			Result threeDSResult `json:"authentication_result"`
		} `json:"card"`
	}] `json:"payment_source"`
}

type links []struct {
	Rel  wire.Text `json:"rel"`
	Href wire.Text `json:"href"`
}

func (l links) find(rel wire.Text) string {
	for _, link := range l {
		if link.Rel == rel {
			return link.Href.Code()
		}
	}
	return ""
}

func (o object) orderID() string { return string(o.Related.Value.IDs.Order) }

// captureID returns the capture that a refund belongs to, which only the link "up" names.
func (o object) captureID() string { return path.Base(o.Links.find("up")) }

// captureTransaction returns the order's transaction, with the state that this capture shows.
func (o object) captureTransaction(orderID string) (operation.Transaction, error) {
	reason := o.Details.Value.Reason
	t := operation.Transaction{ID: orderID, Handle: string(o.ID), Disputed: reason == "CHARGEBACK" || reason == "BUYER_COMPLAINT"}
	switch o.Status {
	case "COMPLETED", "PARTIALLY_REFUNDED", "REFUNDED":
		t.Status = operation.Succeeded
	case "REVERSED":
		t.Status = operation.Reversed
	case "PENDING":
		t.Status, t.Stage, t.AwaitsGateway = operation.Pending, stageAwaitsGateway, true
	case "DECLINED", "DENIED":
		t.Status, t.Failure = operation.Failed, o.failure(operation.Declined, "capture")
	case "FAILED":
		t.Status, t.Failure = operation.Failed, o.failure(operation.ProcessingError, "capture")
	}
	return o.withAmount(t)
}

// authorizationTransaction returns the transaction of an order that has no capture, with the state that this authorization shows.
func (o object) authorizationTransaction(orderID string, now time.Time) (operation.Transaction, error) {
	t := operation.Transaction{ID: orderID, Handle: string(o.ID)}
	switch o.Status {
	case "CREATED":
		// PayPal may leave an expired authorization as CREATED, so check the time too.
		t.Status = operation.Authorized
		if end := readTime(o.Expires); !end.IsZero() && now.Sub(end) > expiryMargin {
			t.Status = operation.Expired
		}
	case "PENDING":
		t.Status, t.Stage, t.AwaitsGateway = operation.Pending, stageAwaitsGateway, true
	case "DENIED":
		t.Status, t.Failure = operation.Failed, o.failure(operation.Declined, "authorization")
	case "VOIDED":
		t.Status = operation.Canceled
	case "EXPIRED":
		t.Status = operation.Expired
	}
	return o.withAmount(t)
}

func (o object) refundTransaction() (operation.Transaction, error) {
	t := operation.Transaction{ID: string(o.ID)}
	switch o.Status {
	case "COMPLETED":
		t.Status = operation.Succeeded
	case "PENDING":
		t.Status, t.AwaitsGateway = operation.Pending, true
	case "FAILED", "CANCELLED":
		t.Status, t.UndoesSuccess, t.Failure = operation.Failed, true, o.failure(operation.ProcessingError, "refund")
	}
	return o.withAmount(t)
}

func (o object) failure(code operation.FailureCode, what string) operation.Failure {
	return operation.Failure{Code: code, Message: gateway.Clean(fmt.Sprintf("PayPal %s %s %s", what, o.Status, o.Details.Value.Reason))}
}

// withAmount adds the object's amount to t. It fails if the amount, the status or an ID is not usable.
func (o object) withAmount(t operation.Transaction) (operation.Transaction, error) {
	t.Amount = wire.Money(o.Amount.Value, o.Amount.Currency)
	if t.Amount.Currency == "" || t.Status == "" || !o.ID.IsID() || !wire.Text(t.ID).IsID() {
		return operation.Transaction{}, errUnusable
	}
	return t, nil
}
