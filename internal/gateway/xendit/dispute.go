package xendit

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// dispute is an object of Xendit's Disputes API, which covers cards and QRIS.
type dispute struct {
	ID        wire.Text `json:"id"`
	PaymentID wire.Text `json:"payment_id"`
	Reference wire.Text `json:"reference_id"`
	Status    wire.Text `json:"status"`
	Reason    wire.Text `json:"status_reason"`
	Currency  wire.Text `json:"currency"`
	Amount    wire.Optional[struct {
		Initial wire.Text `json:"initial"`
		// Terminal is the amount of the result. It is null while the dispute is open.
		Terminal wire.Text `json:"terminal"`
	}] `json:"amount"`
	DueBy   wire.Text `json:"due_date"`
	Updated wire.Text `json:"updated_at"`
}

// A dispute can return from UNDER_REVIEW to ACTION_REQUIRED, so both are one stage.
const (
	stageOpen = iota + 1
	stageDecided
	stageArbitrated
)

// report returns false if the dispute's ID, status or amount is not clear.
// An open dispute counts as money taken, because Xendit holds the amount until the result.
func (d dispute) report() (operation.DisputeReport, bool) {
	amountOf := func(text wire.Text) money.Money { return wire.Money(text, cmp.Or(d.Currency, wire.Text(idr))) }
	initial, terminal := amountOf(d.Amount.Value.Initial), amountOf(cmp.Or(d.Amount.Value.Terminal, d.Amount.Value.Initial))
	report := operation.DisputeReport{
		ID: string(d.ID), Stage: stageDecided, Amount: initial,
		DueBy: d.DueBy.Time(time.UTC, time.RFC3339), At: d.Updated.Time(time.UTC, time.RFC3339),
	}
	if d.Reason == "ARBITRATION" {
		report.Stage = stageArbitrated
	}
	switch d.Status {
	case "ACTION_REQUIRED", "UNDER_REVIEW":
		report.Status, report.Stage = operation.DisputeOpen, stageOpen
	case "LOST":
		report.Status, report.Amount = operation.DisputeLost, terminal
	case "WON":
		// After a partial win, Xendit does not say whether the terminal amount is the merchant's part or the payer's.
		if terminal.Minor == 0 || terminal == initial {
			report.Status = operation.DisputeWon
		}
	}
	return report, d.ID.IsID() && report.Status != "" && report.Amount.Minor > 0
}

// listDisputes returns the disputes of a payment. It also returns an error unless the list is complete.
func (c *client) listDisputes(ctx context.Context, payment string) ([]dispute, error) {
	if payment == "" {
		return nil, errNoPaymentID
	}
	response, err := c.getList(ctx, disputesPath+"?payment_id="+url.QueryEscape(payment))
	if err != nil {
		return nil, err
	}
	list, err := wire.Decode[struct {
		Data       []dispute `json:"data"`
		Pagination struct {
			HasMore bool `json:"has_more"`
		} `json:"pagination"`
	}](response.Body)
	switch {
	case err != nil || list.Data == nil:
		return nil, unreadableError{response}
	case list.Pagination.HasMore:
		err = errIncomplete
	}
	return slices.DeleteFunc(list.Data, func(d dispute) bool { return string(d.PaymentID) != payment }), err
}

// chargebackIn reads a payment's CHARGEBACK entries in the transaction list as one dispute. The list shows no deadline and no open
// dispute, so the dispute is lost for as long as money is taken. The result is empty if no entry has moved a readable amount.
func chargebackIn(entries []object, transactionID string) []operation.DisputeReport {
	report := operation.DisputeReport{ID: transactionID, Status: operation.DisputeWon}
	var taken int64
	for _, entry := range entries {
		undone := entry.Status == "REVERSED" || entry.Status == "VOIDED"
		if entry.Type != "CHARGEBACK" || entry.Status != "SUCCESS" && !undone {
			continue
		}
		amount := entry.money(entry.Amount)
		if amount.Minor <= 0 {
			return nil
		}
		// Each new entry, and each undoing of an entry, raises the stage.
		report.Stage++
		switch {
		case undone:
			report.Stage++
		case entry.Cashflow == "MONEY_IN":
			taken -= amount.Minor
		default:
			taken += amount.Minor
		}
		if amount.Minor > report.Amount.Minor {
			report.Amount = amount
		}
	}
	if report.Stage == 0 {
		return nil
	}
	if taken > 0 {
		report.Status, report.Amount.Minor = operation.DisputeLost, taken
	}
	return []operation.DisputeReport{report}
}
