package paypal

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
)

// rowTypes is keyed by a whole event code, or by the first three characters, which name a group of codes.
// Any other code is an adjustment.
var rowTypes = map[string]ledger.Type{
	"T00": ledger.Charge, "T1107": ledger.Refund,
	"T1100": ledger.Reversal, "T1106": ledger.Reversal, "T1114": ledger.Reversal, "T1115": ledger.Reversal,
	"T1201": ledger.Dispute, "T1202": ledger.Dispute, "T1205": ledger.Dispute, "T1207": ledger.Dispute, "T1208": ledger.Dispute,
	"T01": ledger.Fee, "T1108": ledger.Fee, "T1109": ledger.Fee,
	"T04": ledger.Withdrawal, "T17": ledger.Withdrawal, "T1101": ledger.Withdrawal,
}

// transactionInfo is one result of a search. Its amounts are negative for money that leaves the account.
type transactionInfo struct {
	ID wire.Text `json:"transaction_id"`
	// RelatedID names an earlier transaction if RelatedType is TXN. For a refund or a chargeback, that is the capture.
	RelatedID   wire.Text `json:"paypal_reference_id"`
	RelatedType wire.Text `json:"paypal_reference_id_type"`
	EventCode   wire.Text `json:"transaction_event_code"`
	Status      wire.Text `json:"transaction_status"`
	Initiated   wire.Text `json:"transaction_initiation_date"`
	Amount      amount    `json:"transaction_amount"`
	Fee         *amount   `json:"fee_amount"`
	CustomID    wire.Text `json:"custom_field"`
}

// movesMoney is false for a pending or denied transaction, and for an authorization.
// It is also false for the hold during a dispute and for its release, because PayPal adds a row of its own if the dispute is lost.
func (t transactionInfo) movesMoney() bool {
	isHold := strings.HasPrefix(string(t.EventCode), "T13") || t.EventCode == "T1110" || t.EventCode == "T1111"
	return t.Status != "P" && t.Status != "D" && !isHold
}

// row gives one row, also for the status V. The transaction that has reversed this one is a result of its own.
func (t transactionInfo) row() (ledger.Row, error) {
	code := string(t.EventCode)
	row := ledger.Row{
		Type: cmp.Or(rowTypes[code], rowTypes[wire.Cut(code, 3)], ledger.Adjustment), Reference: string(t.CustomID),
		GatewayID: string(t.ID), Amount: t.Amount.signed(), OccurredAt: searchTime(t.Initiated),
	}
	if row.Fee.Currency = row.Amount.Currency; t.Fee != nil {
		row.Fee = t.Fee.signed()
	}
	switch row.Tax.Currency = row.Fee.Currency; {
	case row.Amount.Currency == "" || row.Fee.Currency == "":
		return ledger.Row{}, errors.New("its amount or fee cannot be read")
	case !t.ID.IsID() || !t.EventCode.IsID() || t.Status == "" || row.OccurredAt.IsZero():
		return ledger.Row{}, errors.New("its ID, event code, status or time cannot be read")
	}
	// PayPal can use one ID for several transactions.
	row.Key = fmt.Sprintf("%s/%s/%d/%s%s", t.ID, code, row.OccurredAt.Unix(), row.Amount.Currency, row.Amount.Decimal())
	var related string
	if cmp.Or(t.RelatedType, "TXN") == "TXN" {
		related = string(t.RelatedID)
	}
	switch incoming := row.Amount.Minor > 0; {
	case row.Type == ledger.Charge && incoming:
		// The search shows the capture's ID, and not the order's.
		row.GatewayID, row.PaymentGatewayID = "", string(t.ID)
	case row.Type == ledger.Charge:
		row.Type = ledger.Payout // The merchant has paid someone.
	case incoming && (row.Type == ledger.Refund || row.Type == ledger.Reversal):
		row.Type, row.GatewayID = ledger.Reversal, related // Money that the merchant had sent has come back.
	case row.Type == ledger.Reversal, row.Type == ledger.Dispute, row.Type == ledger.Fee:
		row.GatewayID, row.PaymentGatewayID = "", related
	case row.Type == ledger.Refund:
		row.PaymentGatewayID = related
	}
	return row, nil
}

// signed is zero, with no currency, if the amount cannot be read.
func (a amount) signed() money.Money {
	if digits, negative := strings.CutPrefix(string(a.Value), "-"); negative {
		return wire.Money(wire.Text(digits), a.Currency).Negated()
	}
	return wire.Money(a.Value, a.Currency)
}
