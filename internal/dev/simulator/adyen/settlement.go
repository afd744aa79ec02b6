package adyen

import (
	"cmp"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

var reportHeader = []string{
	"Company Account", "Merchant Account", "Psp Reference", "Merchant Reference", "Payment Method", "Creation Date", "TimeZone", "Type",
	"Modification Reference", "Gross Currency", "Gross Debit (GC)", "Gross Credit (GC)", "Exchange Rate",
	"Net Currency", "Net Debit (NC)", "Net Credit (NC)", "Commission (NC)", "Markup (NC)", "Scheme Fees (NC)", "Interchange (NC)",
	"Payment Method Variant", "Modification Merchant Reference", "Batch Number",
}

var reportTypes = map[engine.MovementKind]string{
	engine.MovementCharge: "Settled", engine.MovementReversal: "SettledReversed",
	engine.MovementRefund: "Refunded", engine.MovementRefundReturn: "RefundedReversed",
	engine.MovementChargeback: "Chargeback", engine.MovementChargebackReturn: "ChargebackReversed",
	engine.MovementWithdrawal: "MerchantPayout", engine.MovementTax: "InvoiceDeduction",
}

// ReportFile implements engine.FileReporter with the Settlement details report, as one batch.
// The report has no column for tax, so the tax on a fee is deducted in a row of its own.
func (Provider) ReportFile(b *engine.Book) [][]string {
	rows := [][]string{reportHeader}
	for _, line := range b.Statement() {
		if line.Refund().State == engine.StatePending {
			continue // The report has only what is settled.
		}
		tax := engine.Line{
			Kind: engine.MovementTax, Amount: line.Tax, Decimals: line.Decimals, Currency: line.Currency, At: line.At,
			TransactionID: "Tax " + strings.ToUpper(wire.Derive(line.TransactionID, string(line.Kind))[:12]),
		}
		line.Tax = 0
		if rows = append(rows, reportRow(b, line)); tax.Amount > 0 {
			rows = append(rows, reportRow(b, tax))
		}
	}
	return rows
}

func reportRow(b *engine.Book, line engine.Line) []string {
	// Amounts have no sign, and a cell that does not apply is empty.
	positive := func(amount int64) string {
		if amount <= 0 {
			return ""
		}
		return engine.MajorUnits(amount, line.Decimals)
	}
	cells := map[string]string{
		"Company Account": "SimCompany", "Merchant Account": merchantAccount(b.Secret()), "Batch Number": "1",
		"Creation Date": line.At.In(amsterdam).Format(time.DateTime), "TimeZone": amsterdam.String(), "Type": reportTypes[line.Kind],
		"Modification Reference": cmp.Or(line.RefundID, line.TransactionID), "Modification Merchant Reference": line.RefundReference,
		"Net Currency": line.Currency, "Net Debit (NC)": positive(-line.Net()), "Net Credit (NC)": positive(line.Net()),
		"Commission (NC)": positive(line.Fee),
	}
	if line.Kind == engine.MovementChargeback || line.Kind == engine.MovementChargebackReturn {
		cells["Modification Reference"] = derivedReference(line.TransactionID, "dispute")
	}
	if t := line.Transaction; t.ID != "" {
		method := strings.Replace(t.Channel, methodCard, "visa", 1)
		cells["Psp Reference"], cells["Merchant Reference"] = t.ID, t.Reference
		cells["Payment Method"], cells["Payment Method Variant"] = method, method
		cells["Gross Currency"], cells["Exchange Rate"] = line.Currency, "1"
		cells["Gross Debit (GC)"], cells["Gross Credit (GC)"] = positive(-line.BalanceChange()), positive(line.BalanceChange())
	}
	row := make([]string, len(reportHeader))
	for i, column := range reportHeader {
		row[i] = cells[column]
	}
	return row
}

// OutsideSale implements engine.Provider.
func (Provider) OutsideSale(t engine.Transaction) (engine.Transaction, engine.Terms, bool) {
	decimals, known := wire.Decimals(currencies, t.Currency)
	t.Channel, t.Decimals = methodCard, decimals
	return t, engine.Terms{IDFormats: []string{pspFormat}}, known
}
