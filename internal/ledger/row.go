package ledger

import (
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Row is one movement in a gateway's settlement report, from an API or from a file. A report has rows only for money that has
// moved: a pending, failed or expired transaction gives no row.
type Row struct {
	// Line is the row's number in its file, for messages. It is zero for a row from an API.
	Line int
	// Key identifies the row within its account, and is the same in every report that contains the row.
	Key  string
	Type Type
	// Reference is the merchant's reference as the gateway has it. On a refund or dispute, it may be the payment's reference.
	Reference string
	// GatewayID is the ID that the adapter gives this charge, refund, payout or dispute in a read, if the report shows that ID.
	// On a reversal or a separate fee, it is the ID of the transaction that the row is about.
	GatewayID string
	// PaymentGatewayID is the ID or the handle of the payment that the row is or belongs to, if the report shows one.
	PaymentGatewayID string
	// Amount is the gross amount, in the transaction's own currency. It is positive for money to the merchant.
	Amount money.Money
	// Fee and Tax are what the gateway charges for this row. They are negative, unless the gateway gives them back.
	// They are zero while the gateway has not charged them yet. Their currency may differ from the currency of Amount.
	Fee, Tax   money.Money
	OccurredAt time.Time
}
