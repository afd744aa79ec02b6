// Package ledger defines the books: the entries that Sekali keeps, and the rows of the reports that gateways give. It does no I/O.
package ledger

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Type is the kind of movement that an entry records.
type Type string

const (
	Charge Type = "charge"
	// Refund includes a refund that is made by payout.
	Refund Type = "refund"
	Payout Type = "payout"
	// Reversal undoes a charge, refund or payout.
	Reversal Type = "reversal"
	// Dispute is negative when the gateway takes the money, and positive when the gateway gives it back.
	Dispute Type = "dispute"
	Fee     Type = "fee"
	Tax     Type = "tax"
	// Withdrawal moves money from the gateway's balance to the merchant's bank account.
	Withdrawal Type = "withdrawal"
	// Adjustment corrects an earlier entry, or records a change that the gateway has made to the balance.
	Adjustment Type = "adjustment"
)

// Types lists every type.
func Types() []Type {
	return []Type{Charge, Refund, Payout, Reversal, Dispute, Fee, Tax, Withdrawal, Adjustment}
}

// Entry is one movement of money at a gateway account. It is never changed: a correction is another entry.
type Entry struct {
	// ID comes from EntryID. Storing an entry does nothing if its ID is already stored.
	ID      string
	Tenant  string
	Account string
	Type    Type
	// Amount is positive for money to the merchant. It is never zero.
	Amount money.Money
	// ObjectID names the payment, refund, payout or dispute. It is empty for an entry about the account itself, such as a withdrawal.
	ObjectID string
	// PaymentID names the payment that the object is, or belongs to. It is empty if there is no such payment.
	PaymentID string
	// GatewayID is the gateway's ID for the movement. For a result that only an operator has confirmed, it is Sekali's reference.
	GatewayID  string
	OccurredAt time.Time
}

// EntryID derives an entry's ID from the movement itself, so that a movement is booked once, however Sekali hears of it.
// corrections is the number of earlier entries for the same movement. Never change the derivation.
func EntryID(account string, movement Type, gatewayID string, corrections int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d/%s", account, movement, corrections, gatewayID))
	return "ent_" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:26])
}
