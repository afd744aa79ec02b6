package reportfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
)

const (
	fieldPSPReference          field = "psp_reference"
	fieldModificationReference field = "modification_reference"
	fieldRefundReference       field = "refund_reference"
	fieldGrossCurrency         field = "gross_currency"
	fieldGrossDebit            field = "gross_debit"
	fieldGrossCredit           field = "gross_credit"
	fieldNetCurrency           field = "net_currency"
	fieldNetDebit              field = "net_debit"
	fieldNetCredit             field = "net_credit"
	fieldCommission            field = "commission"
	fieldMarkup                field = "markup"
	fieldSchemeFees            field = "scheme_fees"
	fieldInterchange           field = "interchange"
)

// adyenLayout is the Settlement details report:
// https://docs.adyen.com/reporting/settlement-reconciliation/transaction-level/settlement-details-report
var adyenLayout = layout{
	newTranslator: func() translator { return translateAdyen },
	columns: []column{
		{field: fieldMerchantAccount, headers: headers("Merchant Account")},
		{field: fieldPSPReference, required: true, headers: headers("Psp Reference")},
		{field: fieldReference, required: true, headers: headers("Merchant Reference")},
		{field: fieldTime, required: true, headers: headers("Creation Date")},
		{field: fieldTimeZone, headers: headers("TimeZone")},
		{field: fieldType, required: true, headers: headers("Type, Journal Type")},
		{field: fieldModificationReference, required: true, headers: headers("Modification Reference")},
		{field: fieldRefundReference, headers: headers("Modification Merchant Reference")},
		{field: fieldGrossCurrency, required: true, headers: headers("Gross Currency")},
		{field: fieldGrossDebit, required: true, isAmount: true, headers: headers("Gross Debit (GC), Gross Debit")},
		{field: fieldGrossCredit, required: true, isAmount: true, headers: headers("Gross Credit (GC), Gross Credit")},
		{field: fieldNetCurrency, required: true, headers: headers("Net Currency")},
		{field: fieldNetDebit, required: true, isAmount: true, headers: headers("Net Debit (NC), Net Debit")},
		{field: fieldNetCredit, required: true, isAmount: true, headers: headers("Net Credit (NC), Net Credit")},
		// Adyen shows a fee as one commission or in three parts, depending on the contract.
		{field: fieldCommission, required: true, orElse: fieldMarkup, isAmount: true, headers: headers("Commission (NC), Commission")},
		{field: fieldMarkup, isAmount: true, headers: headers("Markup (NC), Markup")},
		{field: fieldSchemeFees, isAmount: true, headers: headers("Scheme Fees (NC), Scheme Fees")},
		{field: fieldInterchange, isAmount: true, headers: headers("Interchange (NC), Interchange")},
	},
}

var adyenTypes = byName(map[ledger.Type]string{
	ledger.Charge:     "Settled, SettledExternallyWithInfo",
	ledger.Refund:     "Refunded, RefundedExternallyWithInfo",
	ledger.Dispute:    "Chargeback, SecondChargeback, ChargebackReversed, ChargebackExternallyWithInfo, ChargebackReversedExternallyWithInfo",
	ledger.Reversal:   "SettledReversed, RefundedReversed, CaptureFailed, RefundFailed",
	ledger.Fee:        "Fee, InvoiceDeduction, PaymentCost",
	ledger.Withdrawal: "MerchantPayout",
	ledger.Adjustment: "DepositCorrection, ReserveAdjustment, MiscCosts, ManualCorrected, MerchantPayin, MerchantPayinReversed, " +
		"MerchantPayoutReversed, XASTransfer",
})

// adyenBalanceTransfer carries a balance from one batch to the next, so the account's money does not change.
const adyenBalanceTransfer = "balancetransfer"

func translateAdyen(rec *record) (ledger.Row, bool) {
	name := normalize(rec.text(fieldType))
	rowType, ok := adyenTypes[name]
	if !ok {
		if name != adyenBalanceTransfer {
			rec.fail(fieldType, errors.New("is not a known type of the Settlement details report: "+
				"check that this is that report, or change the type to ManualCorrected to book the row as an adjustment"))
		}
		return ledger.Row{}, false
	}
	row := ledger.Row{Type: rowType, OccurredAt: rec.time(), Reference: rec.id(fieldReference), PaymentGatewayID: rec.id(fieldPSPReference)}
	modification := rec.id(fieldModificationReference)
	netCurrency := rec.currency(fieldNetCurrency)
	row.Fee, row.Tax = money.Money{Currency: netCurrency}, money.Money{Currency: netCurrency}

	if slices.Contains([]ledger.Type{ledger.Fee, ledger.Withdrawal, ledger.Adjustment}, rowType) {
		// These rows have only a net amount, and their Modification Reference is a description.
		row.Amount, row.GatewayID = creditLessDebit(rec, fieldNetCredit, fieldNetDebit, netCurrency), row.PaymentGatewayID
		row.Key = valueKey(row, name, row.PaymentGatewayID, modification)
		return row, true
	}
	rec.require(fieldPSPReference)
	row.Amount = creditLessDebit(rec, fieldGrossCredit, fieldGrossDebit, rec.currency(fieldGrossCurrency))
	for _, part := range []field{fieldCommission, fieldMarkup, fieldSchemeFees, fieldInterchange} {
		row.Fee.Minor -= rec.amount(part, netCurrency).Minor
	}
	row.GatewayID = modification
	if reference := rec.text(fieldRefundReference); rowType == ledger.Refund && gateway.IsOwnRefund(reference) {
		row.Reference = reference // This tells Sekali's own refund from another one of the same amount.
	}
	if rowType == ledger.Charge || rowType == ledger.Reversal && !strings.HasPrefix(name, "refund") {
		row.GatewayID = row.PaymentGatewayID
	}
	// A capture or a refund has its own Modification Reference. The steps of a dispute can share one, and can happen again.
	if modification != "" && (rowType == ledger.Charge || rowType == ledger.Refund) {
		row.Key = idKey(name, row.PaymentGatewayID, modification)
	} else {
		row.Key = valueKey(row, name, row.PaymentGatewayID, modification)
	}
	return row, true
}

func creditLessDebit(rec *record, credit, debit field, currency money.Currency) money.Money {
	if rec.text(credit) == "" && rec.text(debit) == "" {
		rec.fail(credit, errors.New("is not an amount, and the row has no debit either: fill one in, or download the report again"))
	}
	in, out := rec.amount(credit, currency), rec.amount(debit, currency)
	// The column gives the direction, so a minus sign on a debit only repeats it.
	return money.Money{Minor: in.Minor - max(out.Minor, -out.Minor), Currency: currency}
}
