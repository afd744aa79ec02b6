package midtrans

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// reportHeader is our guess. Midtrans publishes the labels of its balance statement, but no layout.
const reportHeader = "Date & Time,Order ID,Transaction ID,Transaction Type,Channel,Status,Amount,Fee,Tax"

var reportTypes = map[engine.MovementKind]string{
	engine.MovementCharge: "Payment", engine.MovementReversal: "Reversal",
	engine.MovementRefund: "Refund", engine.MovementRefundReturn: "Reversal",
	engine.MovementChargeback: "Chargeback", engine.MovementChargebackReturn: "Chargeback",
	engine.MovementWithdrawal: "Withdrawal",
}

// ReportFile implements engine.FileReporter. Money that leaves the balance is negative. A refund has only its payment's IDs.
func (Provider) ReportFile(b *engine.Book) [][]string {
	rows := [][]string{strings.Split(reportHeader, ",")}
	for _, line := range b.Statement() {
		status := "success"
		if line.Kind == engine.MovementCharge {
			status = "settlement"
		}
		rows = append(rows, []string{
			timeText(line.At), line.Reference, line.TransactionID, reportTypes[line.Kind],
			cmp.Or(channels[line.Transaction.Channel].paymentType, "bank_transfer"), status,
			strconv.FormatInt(line.BalanceChange(), 10), strconv.FormatInt(-line.Fee, 10), strconv.FormatInt(-line.Tax, 10),
		})
	}
	return rows
}

// OutsideSale implements engine.Provider.
func (Provider) OutsideSale(t engine.Transaction) (engine.Transaction, engine.Terms, bool) {
	t.Channel = channelCard
	return t, engine.Terms{Private: wire.Marshal(private{Card: card{Outcome: engine.StateCaptured, Bank: "bni"}})}, t.Currency == "IDR"
}
