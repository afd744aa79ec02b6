package stripe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
)

const (
	balancePath = "/v1/balance_transactions"
	// uncapturedRest is the category of the part of a hold that a partial capture gives back to the payer.
	uncapturedRest = "partial_capture_reversal"
)

// paymentRowTypes has the reporting categories that are about a payment. Their source is a charge, a refund or a dispute.
var paymentRowTypes = map[wire.Text]ledger.Type{
	"charge": ledger.Charge, "charge_failure": ledger.Reversal, uncapturedRest: ledger.Fee,
	"refund": ledger.Refund, "refund_failure": ledger.Reversal,
	"dispute": ledger.Dispute, "dispute_reversal": ledger.Dispute,
}

// accountRowTypes has the reporting categories that are about the account. Any category in neither table is an adjustment.
var accountRowTypes = map[wire.Text]ledger.Type{
	"fee": ledger.Fee, "network_cost": ledger.Fee, "tax": ledger.Tax, "payout": ledger.Withdrawal, "payout_reversal": ledger.Withdrawal,
}

// balanceTransaction is one change to the account's balance. Its own amounts are in the balance's currency.
type balanceTransaction struct {
	ID       wire.Text `json:"id"`
	Category wire.Text `json:"reporting_category"`
	Amount   wire.Text `json:"amount"`
	Currency wire.Text `json:"currency"`
	Created  wire.Text `json:"created"`
	// Fee includes the tax on it. It is positive when Stripe charges it.
	Fee        wire.Text `json:"fee"`
	FeeDetails wire.List[struct {
		Type   wire.Text `json:"type"`
		Amount wire.Text `json:"amount"`
	}] `json:"fee_details"`
	Source wire.Optional[balanceSource] `json:"source"`
}

// balanceSource is the object that caused a balance transaction. A charge has the metadata of its PaymentIntent.
type balanceSource struct {
	object
	Captured wire.Text `json:"amount_captured"`
}

// ReadSettlement implements gateway.SettlementReader. The cursor is the ID of the previous page's last balance transaction.
func (c *client) ReadSettlement(ctx context.Context, from, until time.Time, cursor string) (gateway.SettlementPage, error) {
	filter := url.Values{
		"limit": {pageSize}, "expand[]": {"data.source"},
		"created[gte]": {strconv.FormatInt(from.Unix(), 10)}, "created[lte]": {strconv.FormatInt(until.Unix(), 10)},
	}
	if cursor != "" {
		filter.Set("starting_after", cursor)
	}
	list, err := c.roundTrip[struct {
		Data    []balanceTransaction `json:"data"`
		HasMore *bool                `json:"has_more"`
	}](ctx, c.get(balancePath, filter), "")
	if err != nil {
		return gateway.SettlementPage{}, err
	}
	if list.Data == nil || list.HasMore == nil || *list.HasMore && len(list.Data) == 0 {
		return gateway.SettlementPage{}, errors.New("the reply from Stripe is not a page of balance transactions")
	}
	var page gateway.SettlementPage
	for _, t := range list.Data {
		row, err := t.row()
		if err != nil {
			return gateway.SettlementPage{}, fmt.Errorf("balance transaction %q at Stripe: %w", c.clean(string(t.ID), ""), err)
		}
		if row.Amount.Minor != 0 || row.Tax.Minor != 0 {
			page.Rows = append(page.Rows, row)
		}
		if *list.HasMore {
			page.Next = row.Key
		}
	}
	return page, nil
}

func (t balanceTransaction) row() (ledger.Row, error) {
	seconds, err := strconv.ParseInt(string(t.Created), 10, 64)
	if err != nil || !t.ID.IsID() || t.Category == "" {
		return ledger.Row{}, errors.New("its ID, time or category cannot be read")
	}
	row := ledger.Row{
		Key: string(t.ID), Type: cmp.Or(paymentRowTypes[t.Category], accountRowTypes[t.Category], ledger.Adjustment),
		OccurredAt: time.Unix(seconds, 0).UTC(),
	}
	var amountRead, costRead bool
	row.Amount, amountRead = readSignedAmount(t.Amount, t.Currency)
	row.Fee, row.Tax, costRead = t.cost()
	if !amountRead || !costRead {
		return ledger.Row{}, errors.New("its amount or fee cannot be read")
	}
	source := t.Source.Value
	row.GatewayID = string(source.ID)
	if _, aboutPayment := paymentRowTypes[t.Category]; aboutPayment {
		if row.Amount, amountRead = t.gross(row.Amount); !amountRead || !source.ID.IsID() {
			return ledger.Row{}, errors.New("the ID or amount of its source cannot be read")
		}
		row.Reference, row.PaymentGatewayID = source.reference(), string(source.Intent)
		if row.Type == ledger.Charge || t.Category == "charge_failure" || t.Category == uncapturedRest {
			// A charge from Stripe's older API has no PaymentIntent.
			row.GatewayID = cmp.Or(row.PaymentGatewayID, row.GatewayID)
		}
	}
	if row.Amount.Minor == 0 {
		row.Type, row.Amount, row.Fee = ledger.Fee, row.Fee, money.Money{Currency: row.Fee.Currency}
	}
	return row, nil
}

// cost splits the fee into Stripe's part and the tax. Both are negative when Stripe charges them.
func (t balanceTransaction) cost() (fee, tax money.Money, ok bool) {
	fee, ok = readSignedAmount(t.Fee, t.Currency)
	tax.Currency = fee.Currency
	for _, detail := range t.FeeDetails {
		if detail.Type == "tax" || detail.Type == "withheld_tax" {
			part, read := readSignedAmount(detail.Amount, t.Currency)
			fee.Minor, tax.Minor, ok = fee.Minor-part.Minor, tax.Minor+part.Minor, ok && read
		}
	}
	return fee.Negated(), tax.Negated(), ok
}

// gross turns the change to the balance into the amount in the payment's own currency.
// Stripe may book a partial capture as the whole hold, less its uncaptured rest. Sekali counts only what was captured.
func (t balanceTransaction) gross(change money.Money) (money.Money, bool) {
	source := t.Source.Value
	if t.Category == "charge" {
		source.Amount = source.Captured
	}
	own, ok := readAmount(source.Amount, source.Currency)
	switch {
	case change.Minor == 0, t.Category == uncapturedRest:
		return money.Money{}, ok
	case own.Currency == change.Currency && t.Category == "charge":
		change.Minor = min(change.Minor, own.Minor)
		return change, ok
	case own.Currency == change.Currency:
		return change, ok
	case change.Minor < 0:
		return own.Negated(), ok
	default:
		return own, ok
	}
}

func readSignedAmount(amount, currency wire.Text) (money.Money, bool) {
	digits, negative := strings.CutPrefix(string(amount), "-")
	read, ok := readAmount(wire.Text(digits), currency)
	if negative {
		return read.Negated(), ok
	}
	return read, ok
}
