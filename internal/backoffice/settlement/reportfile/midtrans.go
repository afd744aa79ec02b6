package reportfile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
)

const (
	fieldAmount        field = "amount"
	fieldFee           field = "fee"
	fieldTax           field = "tax"
	fieldTransactionID field = "transaction_id"
	fieldRefundID      field = "refund_id"
	fieldWithdrawalID  field = "withdrawal_id"
)

// Midtrans publishes the labels of its dashboard, but not the headers of its files. These are the labels and the API's field names.
var midtransLayout = layout{
	defaultZone:   "Asia/Jakarta",
	newTranslator: func() translator { return new(midtransFile).translate },
	columns: []column{
		{field: fieldTime, required: true, headers: headers("Date & Time, Date and Time, Tanggal & Waktu, Tanggal dan Waktu, " +
			"Transaction Time, Waktu Transaksi, Transaction Date, Tanggal Transaksi, Settlement Time, Settlement Date, Waktu Settlement, " +
			"Completion Date, Tanggal Selesai, Requested Date, Tanggal Permintaan, Date, Tanggal, Created At")},
		{field: fieldReference, required: true, orElse: fieldWithdrawalID, headers: headers("Order ID, ID Order, ID Pesanan, Nomor Pesanan")},
		{field: fieldAmount, required: true, isAmount: true, headers: headers("Gross Amount, Amount, Transaction Amount, " +
			"Jumlah, Jumlah Transaksi, Nominal, Nilai, Nilai Transaksi")},
		// With no status, an unpaid order would look paid. A file with fees needs none, because it lists only money that has moved.
		{field: fieldStatus, required: true, orElse: fieldFee, headers: headers("Transaction Status, Status Transaksi, Status")},
		{field: fieldType, headers: headers("Transaction Type, Tipe Transaksi, Jenis Transaksi, Type, Tipe, Jenis")},
		{field: fieldFee, isAmount: true, headers: headers("Total Fee, Total Biaya, Fee, Fees, Biaya, Transaction Fee, Biaya Transaksi")},
		{field: fieldTax, isAmount: true, headers: headers("Tax, VAT, Pajak, PPN")},
		{field: fieldCurrency, headers: headers("Currency, Mata Uang")},
		{field: fieldTransactionID, headers: headers("Transaction ID, ID Transaksi")},
		{field: fieldRefundID, headers: headers("Refund Chargeback ID, Refund ID, ID Refund")},
		{field: fieldWithdrawalID, headers: headers("Withdrawal ID, ID Penarikan, ID Pencairan")},
	},
}

var midtransTypes = byName(map[ledger.Type]string{
	// The report of one withdrawal shows a payment's method in place of its type.
	ledger.Charge: "Payment, Pembayaran, Credit Card, Card, Kartu Kredit, Bank Transfer, Transfer Bank, Virtual Account, echannel, " +
		"Mandiri Bill, GoPay, QRIS, ShopeePay, OVO, DANA, cstore, Indomaret, Alfamart, Akulaku, Kredivo",
	ledger.Refund:     "Refund, Partial Refund, Pengembalian, Pengembalian Dana",
	ledger.Dispute:    "Chargeback, Partial Chargeback",
	ledger.Reversal:   "Reversal, Pembalikan",
	ledger.Withdrawal: "Withdrawal, Payout, Penarikan, Penarikan Dana, Pencairan, Pencairan Dana",
	ledger.Fee:        "Fee, Biaya",
	ledger.Adjustment: "Adjustment, Penyesuaian",
})

var (
	// A payment that was later refunded or charged back was still paid.
	midtransMovedStatuses = headers("settlement, settled, capture, captured, success, successful, completed, paid, " +
		"berhasil, sukses, selesai, refund, refunded, partial_refund, partially refunded, chargeback, partial_chargeback, dikembalikan")
	midtransUnmovedStatuses = headers("pending, authorize, authorized, challenge, requested, processing, in progress, " +
		"expire, expired, deny, denied, cancel, canceled, cancelled, failure, failed, rejected, " +
		"tertunda, menunggu, diproses, kedaluwarsa, kadaluarsa, kadaluwarsa, ditolak, batal, dibatalkan, gagal")
)

// byName turns lists of names into a table from each normalized name to its type.
func byName(lists map[ledger.Type]string) map[string]ledger.Type {
	types := map[string]ledger.Type{}
	for rowType, list := range lists {
		for _, name := range headers(list) {
			types[name] = rowType
		}
	}
	return types
}

// midtransFile remembers how a file uses signs. Some files write money out as negative, and some write every number as positive.
type midtransFile struct {
	debitsAreNegative convention[bool]
	feesAreNegative   convention[bool]
}

func (m *midtransFile) translate(rec *record) (ledger.Row, bool) {
	row := ledger.Row{Type: midtransType(rec)}
	if !midtransMoved(rec, row.Type) {
		return row, false
	}
	currency := rupiah
	if rec.text(fieldCurrency) != "" {
		currency = rec.currency(fieldCurrency)
	}
	rec.require(fieldAmount)
	row.OccurredAt, row.Reference = rec.time(), rec.id(fieldReference)
	row.Amount = m.signedAmount(rec, row.Type, rec.amount(fieldAmount, currency))
	row.Fee, row.Tax = m.signedFee(rec, fieldFee, row.Type, currency), m.signedFee(rec, fieldTax, row.Type, currency)

	transactionID, ownID := rec.id(fieldTransactionID), ""
	row.PaymentGatewayID = transactionID
	switch row.Type {
	case ledger.Charge:
		rec.require(fieldReference)
		row.GatewayID, ownID = transactionID, transactionID
	case ledger.Refund, ledger.Dispute:
		row.GatewayID = rec.id(fieldRefundID)
		if row.Amount.Minor < 0 { // A chargeback that is given back has the same ID as the chargeback.
			ownID = row.GatewayID
		}
	case ledger.Withdrawal:
		row.GatewayID, row.PaymentGatewayID = cmp.Or(rec.id(fieldWithdrawalID), transactionID), ""
		ownID = row.GatewayID
	default:
		row.GatewayID = transactionID
		if row.Type == ledger.Reversal && row.Amount.Minor > 0 { // Money that comes back undoes a refund, not the payment.
			row.GatewayID = rec.id(fieldRefundID)
		}
	}
	if ownID != "" {
		row.Key = idKey(string(row.Type), ownID)
	} else {
		row.Key = valueKey(row, string(row.Type), cmp.Or(row.Reference, transactionID))
	}
	return row, true
}

func midtransType(rec *record) ledger.Type {
	switch {
	case rec.header.has(fieldType):
		rowType, ok := midtransTypes[normalize(rec.text(fieldType))]
		if !ok {
			rec.fail(fieldType, errors.New("is not a known type: change it to Payment, Refund, Chargeback, Reversal, Withdrawal, Fee or Adjustment"))
		}
		return rowType
	case !rec.header.has(fieldReference):
		return ledger.Withdrawal
	case writtenSign(rec, fieldAmount) < 0:
		// With no type, only the status can explain a negative amount.
		if rowType, ok := midtransTypes[normalize(rec.text(fieldStatus))]; ok {
			return rowType
		}
	}
	return ledger.Charge
}

func midtransMoved(rec *record, rowType ledger.Type) bool {
	status := normalize(rec.text(fieldStatus))
	switch {
	case !rec.header.has(fieldStatus), slices.Contains(midtransMovedStatuses, status), status == "" && rowType != ledger.Charge:
		return true
	case rowType == ledger.Reversal && (status == "deny" || strings.HasPrefix(status, "revers")):
		return true // Midtrans gives a reversed payment the status "deny".
	case !slices.Contains(midtransUnmovedStatuses, status):
		rec.fail(fieldStatus, errors.New("is not a known status: change it to settlement if the money has moved, or else to pending"))
	}
	return false
}

func (m *midtransFile) signedAmount(rec *record, rowType ledger.Type, amount money.Money) money.Money {
	m.observeAmountSign(rec, rowType)
	switch {
	case rowType == ledger.Charge:
		if amount.Minor < 0 {
			rec.fail(fieldAmount, errors.New("is negative, but the row is a payment: correct the amount or the row's type"))
		}
		return amount
	case amount.Minor <= 0:
		return amount
	case rowType == ledger.Refund, rowType == ledger.Withdrawal:
		return amount.Negated()
	}
	// The other types can go either way. They are money to the merchant if this file writes money out as negative.
	known := m.debitsAreNegative.settle(rec.report, func(other *record) { m.observeAmountSign(other, midtransType(other)) })
	if !known && m.feesAreNegative.settle(rec.report, m.observeFeeSign) && m.feesAreNegative.value || m.debitsAreNegative.value {
		return amount
	}
	if rowType == ledger.Adjustment || rowType == ledger.Reversal && !known {
		rec.fail(fieldAmount, errors.New("may be money in or money out: write all money out as negative, or export a longer period"))
	}
	return amount.Negated()
}

func (m *midtransFile) observeAmountSign(rec *record, rowType ledger.Type) {
	if m.debitsAreNegative.source != "" || rowType == ledger.Charge {
		return
	}
	if sign := writtenSign(rec, fieldAmount); sign < 0 || sign > 0 && (rowType == ledger.Refund || rowType == ledger.Withdrawal) {
		m.debitsAreNegative.observe(rec, fieldAmount, sign < 0)
	}
}

// signedFee treats a payment's fee as charged. On another row, a fee with the opposite sign is a fee that Midtrans gives back.
func (m *midtransFile) signedFee(rec *record, f field, rowType ledger.Type, currency money.Currency) money.Money {
	fee := rec.amount(f, currency)
	if fee.Minor == 0 {
		return fee
	}
	chargedIsNegative := fee.Minor < 0
	if rowType != ledger.Charge && rowType != ledger.Withdrawal && m.feesAreNegative.settle(rec.report, m.observeFeeSign) {
		chargedIsNegative = m.feesAreNegative.value
	}
	if chargedIsNegative {
		return fee
	}
	return fee.Negated()
}

func (m *midtransFile) observeFeeSign(rec *record) {
	if sign := writtenSign(rec, fieldFee); sign != 0 && midtransType(rec) == ledger.Charge {
		m.feesAreNegative.observe(rec, fieldFee, sign < 0)
	}
}

// writtenSign returns -1, 0 or 1. It does not need to know the decimal separator.
func writtenSign(rec *record, f field) int {
	n, err := parseNumber(rec.cell(f))
	switch {
	case err != nil || strings.Trim(n.whole+n.fraction, "0") == "":
		return 0
	case n.negative:
		return -1
	}
	return 1
}
