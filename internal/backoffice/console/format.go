package console

import (
	"html/template"
	"strings"
	"time"

	"golang.org/x/text/language"
	textmessage "golang.org/x/text/message"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

const minuteLayout = "2 Jan 2006, 15:04"

var templateFuncs = template.FuncMap{
	"minute":     func(t time.Time) string { return t.UTC().Format(minuteLayout) },
	"minuteIn":   func(zone *time.Location, t time.Time) string { return t.In(zone).Format(minuteLayout) },
	"second":     func(t time.Time) string { return t.UTC().Format("2 Jan 15:04:05") },
	"grouped":    groupDigits,
	"money":      func(m money.Money) string { return string(m.Currency) + "\u00a0" + groupDigits(m.Decimal()) },
	"sums":       sumsOf,
	"channel":    func(m operation.Method) string { return strings.NewReplacer("_", " ", "/", ", ").Replace(m.Channel()) },
	"difference": func(kind ledger.DifferenceKind) string { return differenceExplanations[kind] },
	"count":      formatCount,
	"reference":  func(op *operation.Operation, index int) string { return op.GatewayReference(index + 1) },
	"words":      func(reason operation.Reason) string { return strings.ReplaceAll(string(reason), "_", " ") },
	"meaning":    func(reason operation.Reason) string { return reasonExplanations[reason] },
}

// groupDigits separates an amount's thousands with narrow spaces, because a comma and a point have opposite meanings in Indonesian
// and English.
func groupDigits(decimal string) string {
	if digits, negative := strings.CutPrefix(decimal, "-"); negative {
		return "-" + groupDigits(digits)
	}
	units, _, _ := strings.Cut(decimal, ".")
	for at := len(units) - 3; at > 0; at -= 3 {
		decimal = decimal[:at] + "\u202f" + decimal[at:]
	}
	return decimal
}

// sums has the amounts that the console shows for one operation.
type sums struct {
	// Main is the amount that the gateway has moved, even if it was reversed later. Until money moves, Main is the requested
	// amount.
	Main money.Money
	// Requested is zero unless it differs from Main, as after a partial capture.
	Requested money.Money
	// Refunded is the sum of the succeeded refunds, and Refunding is the sum of the refunds in progress.
	Refunded, Refunding money.Money
	// Disputed is the sum of the open and lost disputes.
	Disputed money.Money
}

func sumsOf(op *operation.Operation) sums {
	currency := op.Amount.Currency
	s := sums{
		Main:      op.Amount,
		Refunded:  money.Money{Minor: op.Refunded, Currency: currency},
		Refunding: money.Money{Minor: op.Reserved - op.Refunded, Currency: currency},
		Disputed:  op.AmountDisputed(),
	}
	if op.Main.Attempt == 0 || op.Status != operation.Succeeded && op.Status != operation.Reversed {
		return s
	}
	for _, tracked := range op.Attempts[op.Main.Attempt-1].Transactions {
		if tracked.ID == op.Main.ID && tracked.Amount.Currency != "" && tracked.Amount != op.Amount {
			s.Main, s.Requested = tracked.Amount, op.Amount
		}
	}
	return s
}

func formatCount(n int64) string { return textmessage.NewPrinter(language.English).Sprint(n) }

var reasonExplanations = map[operation.Reason]string{
	operation.Unresolved:           "The gateway's answer is still unknown.",
	operation.RecordLost:           "A restore from backup lost its record, and no gateway account shows what became of it.",
	operation.Halted:               "Its row cannot be read or written, so Sekali does nothing more for it.",
	operation.Overdue:              "The gateway keeps it pending long after it should have ended.",
	operation.CallbackUnconfirmed:  "A callback says that money moved, and the gateway's status does not.",
	operation.UnknownReference:     "A callback names an attempt that we have no record of.",
	operation.SettlementDifference: "A settlement report disagrees with our record. The timeline says how.",
	operation.LateSuccess:          "It was paid after we reported that it was not.",
	operation.GatewayDoubt:         "The gateway cannot vouch for its own result.",
	operation.Contradicted:         "An operator decided that it succeeded, and the gateway says that it did not.",
	operation.OverRefunded:         "More has gone back than the payment kept.",
	operation.Disputed: "The gateway reports a chargeback or claim. Have the merchant respond there. The gateway's result closes this review, " +
		"unless the dispute was already lost when we first heard of it. Open and lost disputes are subtracted from what is left to refund.",
	operation.AmountMismatch:    "The gateway's amount or currency is not ours.",
	operation.RecipientMismatch: "The gateway's payout is to someone else.",
	operation.SecondTransaction: "Another transaction is paid, held or payable under our reference.",
	operation.DuplicatePayment:  "It was paid late, while another payment holds the order.",
}

var differenceExplanations = map[ledger.DifferenceKind]string{
	ledger.MissingHere:      "In the report, not in our record",
	ledger.MissingAtGateway: "In our record, not in the report",
	ledger.OtherAmount:      "The report has another amount",
	ledger.Duplicate:        "The report has it more than once",
}
