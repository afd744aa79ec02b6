package midtrans

import (
	"cmp"
	"errors"
	"time"

	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const cardPaymentType = "credit_card"

// transaction reads a reply that must describe a whole transaction.
func (r report) transaction(details operation.Details, clean cleaner) (operation.Transaction, error) {
	method := details.Method
	card := method.Type == operation.Card
	t := r.outline(card, clean)
	switch {
	case !r.TransactionID.IsID():
		return operation.Transaction{}, errors.New("reply without a usable transaction_id")
	case t.Status == "":
		return operation.Transaction{}, errors.New(clean("reply with an unknown status: " + r.label()))
	case t.Amount.Currency == "":
		return operation.Transaction{}, errors.New("reply without a readable amount")
	}
	if c, ok := channelOf(method); ok && t.Status == operation.Pending && !t.AwaitsGateway {
		t.NextAction = c.action(r, details)
		// Without 3DS there is nothing for a cardholder to do: the bank is slow.
		t.AwaitsGateway = card && !method.ThreeDS && r.RedirectURL == ""
	}
	return t, nil
}

// outline maps what does not depend on our request. A status or amount that
// cannot be read is left zero.
func (r report) outline(card bool, clean cleaner) operation.Transaction {
	t := r.state(card)
	t.ID, t.Amount, t.ExpiresAt = string(r.TransactionID), r.amount(), timeOf(r.ExpiryTime)
	if t.Status == operation.Succeeded {
		t.PaidAt, t.Issuer = r.paidAt(card), clean(r.Issuer.Lower())
	}
	if t.Status == operation.Failed {
		// status_message is no use here: on a read it says "Success".
		t.Failure.Message = cmp.Or(clean(string(r.ChannelMessage)), t.Failure.Message)
	}
	return t
}

// state is the status table.
func (r report) state(card bool) operation.Transaction {
	switch r.TransactionStatus.Lower() {
	case "pending":
		return operation.Transaction{Status: operation.Pending}
	case "authorize":
		return r.screened(operation.Authorized)
	case "capture":
		return r.screened(operation.Succeeded)
	case "settlement", "refund", "partial_refund":
		return operation.Transaction{Status: operation.Succeeded}
	case "chargeback", "partial_chargeback":
		return operation.Transaction{Status: operation.Succeeded, Disputed: true}
	case "deny":
		// After settlement, deny is how a bank or store reverses a payment.
		return operation.Transaction{Status: operation.Failed, UndoesSuccess: true, Failure: r.denial()}
	case "cancel":
		// Only a card can be voided once paid.
		return operation.Transaction{Status: operation.Canceled, UndoesSuccess: card}
	case "expire":
		return operation.Transaction{Status: operation.Expired}
	case "failure":
		failure := operation.Failure{Code: operation.ProcessingError, Message: "the gateway could not process the payment"}
		return operation.Transaction{Status: operation.Failed, Failure: failure}
	default:
		return operation.Transaction{}
	}
}

// screened applies the fraud check's verdict to a card that the bank approved.
// A challenged card is not paid: Midtrans cancels it unless the merchant approves.
func (r report) screened(approved operation.Status) operation.Transaction {
	switch r.FraudStatus.Lower() {
	case "accept", "":
		return operation.Transaction{Status: approved}
	case "challenge":
		return operation.Transaction{Status: operation.Pending, AwaitsGateway: true}
	default:
		return operation.Transaction{}
	}
}

func (r report) denial() operation.Failure {
	if r.FraudStatus.Lower() == "deny" {
		return operation.Failure{Code: operation.Declined, Message: "denied by the fraud check"}
	}
	return operation.Failure{Code: operation.Declined, Message: "denied by the bank or wallet"}
}

// label is Midtrans's word for the status, with a fraud verdict that qualifies it.
func (r report) label() string {
	status, fraud := r.TransactionStatus.Lower(), r.FraudStatus.Lower()
	if fraud == "" || fraud == "accept" || fraud == status {
		return status
	}
	return status + "/" + fraud
}

// paidAt passes over a card's settlement_time, which is the bank's batch on the
// next day.
func (r report) paidAt(card bool) time.Time {
	if card {
		return timeOf(r.TransactionTime)
	}
	return timeOf(r.SettlementTime)
}

// amount is gross_amount less any fee that Midtrans put on the payer. A fee that
// does not add up stays in, so that the difference goes to review.
func (r report) amount() money.Money {
	gross := wire.Money(r.GrossAmount, cmp.Or(r.Currency, wire.Text(idr)))
	if gross.Currency == "" {
		return money.Money{}
	}
	for _, extra := range []extraInfo{r.Metadata.Value.ExtraInfo, r.ExtraInfo.Value} {
		original, originalErr := money.Parse(string(extra.GrossAmountInfo.Original), gross.Currency)
		fee, feeErr := money.Parse(string(extra.GrossAmountInfo.Fee), gross.Currency)
		if originalErr == nil && feeErr == nil && original.Minor+fee.Minor == gross.Minor {
			return original
		}
	}
	return gross
}
