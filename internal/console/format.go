package console

import (
	"html/template"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sekali/sekali/internal/operation"
)

var formats = template.FuncMap{
	"minute":    func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") },
	"second":    func(t time.Time) string { return t.UTC().Format("2 Jan 15:04:05") },
	"amount":    amount,
	"count":     count,
	"reference": func(id operation.ID, index int) string { return id.Reference(index + 1) },
	"words":     func(reason operation.Reason) string { return strings.ReplaceAll(string(reason), "_", " ") },
	"meaning":   func(reason operation.Reason) string { return meanings[reason] },
}

// amount groups digits with narrow spaces, since a comma or a point means the opposite in Indonesia and abroad.
func amount(decimal string) string {
	whole, _, _ := strings.Cut(decimal, ".")
	for at := len(whole) - 3; at > 0; at -= 3 {
		decimal = decimal[:at] + "\u202f" + decimal[at:]
	}
	return decimal
}

func count(n int64) string { return message.NewPrinter(language.English).Sprint(n) }

var meanings = map[operation.Reason]string{
	operation.Unresolved:          "The gateway's answer is still unknown.",
	operation.Overdue:             "The gateway keeps it pending long after it should have ended.",
	operation.CallbackUnconfirmed: "A callback says that money moved, and the gateway's status does not.",
	operation.UnknownReference:    "A callback names an attempt that we have no record of.",
	operation.LateSuccess:         "It was paid after we reported that it was not.",
	operation.GatewayDoubt:        "The gateway cannot vouch for its own result.",
	operation.Contradicted:        "An operator decided that it succeeded, and the gateway says that it did not.",
	operation.OverRefunded:        "More has gone back than the payment kept.",
	operation.Disputed:            "The gateway reports a chargeback.",
	operation.AmountMismatch:      "The gateway's amount or currency is not ours.",
	operation.RecipientMismatch:   "The gateway's payout is to someone else.",
	operation.SecondTransaction:   "Another transaction is paid, held or payable under our reference.",
	operation.DuplicatePayment:    "It was paid late, while another payment holds the order.",
}
