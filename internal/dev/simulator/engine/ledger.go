package engine

import (
	"fmt"
	"time"
)

// MovementKind says which way money moved.
type MovementKind string

// The kinds of movement.
const (
	// MovementCharge takes the payer's money. Capturing a hold is a charge.
	MovementCharge MovementKind = "charge"
	MovementHold   MovementKind = "hold"
	// MovementRelease ends a hold that was never captured.
	MovementRelease MovementKind = "release"
	// MovementRefund and MovementPayout are booked when the gateway accepts
	// them, for the merchant's money is gone from then on.
	MovementRefund MovementKind = "refund"
	MovementPayout MovementKind = "payout"
	// MovementRefundReturn and MovementPayoutReturn give back the money of one
	// that failed, was canceled or was reversed.
	MovementRefundReturn MovementKind = "refund_return"
	MovementPayoutReturn MovementKind = "payout_return"
	// MovementChargeback takes disputed money from the merchant.
	MovementChargeback MovementKind = "chargeback"
	// MovementChargebackReturn gives back the money of a dispute that the merchant has won.
	MovementChargebackReturn MovementKind = "chargeback_return"
	// MovementReversal undoes a charge: a voided capture or a bank's reversal.
	MovementReversal MovementKind = "reversal"
	// MovementFee and MovementTax follow the charge or chargeback that they are for. The gateway never gives them back.
	MovementFee MovementKind = "fee"
	MovementTax MovementKind = "tax"
	// MovementWithdrawal sends money to the merchant's bank. It has an ID of its own, and no reference.
	MovementWithdrawal MovementKind = "withdrawal"
)

// Movement is one line of the ledger. Its amount is always positive.
type Movement struct {
	Kind      MovementKind `json:"kind"`
	Provider  string       `json:"provider"`
	Merchant  string       `json:"merchant"`
	Reference string       `json:"reference"`
	// RefundReference is set on a refund and its return, whose Reference is the payment's.
	RefundReference string `json:"refund_reference,omitempty"`
	RefundID        string `json:"refund_id,omitempty"`
	TransactionID   string `json:"transaction_id"`
	Amount          int64  `json:"amount"`
	// Decimals is how many of Amount's digits are fractions of the major unit.
	Decimals int       `json:"decimals,omitempty"`
	Currency string    `json:"currency"`
	At       time.Time `json:"at"`
}

// Major writes the amount in major units, such as "42.50", in which providers agree.
func (m Movement) Major() string { return MajorUnits(m.Amount, m.Decimals) }

// BalanceChange is the signed effect on the merchant's balance, in the unit of Amount. It is zero for a hold and its release.
func (m Movement) BalanceChange() int64 {
	switch m.Kind {
	case MovementHold, MovementRelease:
		return 0
	case MovementCharge, MovementRefundReturn, MovementPayoutReturn, MovementChargebackReturn:
		return m.Amount
	default:
		return -m.Amount
	}
}

// MajorUnits writes an amount with its last digits as decimals.
func MajorUnits(amount int64, decimals int) string {
	if amount < 0 {
		return "-" + MajorUnits(-amount, decimals)
	}
	digits := fmt.Sprintf("%0*d", decimals+1, amount)
	if decimals == 0 {
		return digits
	}
	return digits[:len(digits)-decimals] + "." + digits[len(digits)-decimals:]
}

// Ledger is the money that really moved, whatever any client was told.
type Ledger struct {
	// Charges counts the movements of kind charge, reversed or not.
	Charges   int        `json:"charges"`
	Movements []Movement `json:"movements"`
}

// Ledger lists movements, oldest first.
func (e *Engine) Ledger(f Filter) Ledger {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.catchUp(f.Merchant)
	ledger := Ledger{Movements: e.ledger.find(f)}
	for _, m := range ledger.Movements {
		if m.Kind == MovementCharge {
			ledger.Charges++
		}
	}
	return ledger
}

// bookMovement adds a movement to the ledger, followed by the fee and tax that it costs.
func (b *Book) bookMovement(m Movement) {
	b.engine.ledger.add(m.Merchant, m.Reference, m, m.RefundReference)
	fee, tax := b.Settings().Fees.costOf(m)
	if m.Kind, m.Amount = MovementFee, fee; fee > 0 {
		b.engine.ledger.add(m.Merchant, m.Reference, m)
	}
	if m.Kind, m.Amount = MovementTax, tax; tax > 0 {
		b.engine.ledger.add(m.Merchant, m.Reference, m)
	}
}

// movementBetween derives the ledger from changes of state, so that no
// provider can move money and forget to book it.
func movementBetween(previous, next Transaction) (Movement, bool) {
	m := Movement{
		Provider: next.Provider, Merchant: next.Merchant, Reference: next.Reference,
		TransactionID: next.ID, Amount: next.Amount, Decimals: next.Decimals,
		Currency: next.Currency, At: next.UpdatedAt,
	}
	was, is := previous.State, next.State
	refund, _ := next.FindRefund(next.Change.RefundID)
	switch {
	case next.Payout && is.Live() == was.Live():
		return Movement{}, false
	case next.Payout && is.Live():
		m.Kind = MovementPayout
	case next.Payout:
		m.Kind = MovementPayoutReturn
	case is.Paid() && !was.Paid():
		m.Kind = MovementCharge
	case was.Paid() && !is.Paid():
		m.Kind = MovementReversal
	case is.Held() && !was.Held():
		m.Kind = MovementHold
	case was.Held() && !is.Held():
		m.Kind = MovementRelease
	case next.Refunded() > previous.Refunded():
		m.Kind, m.Amount, m.RefundReference, m.RefundID = MovementRefund, refund.Amount, refund.Key, refund.ID
	case next.Refunded() < previous.Refunded():
		m.Kind, m.Amount, m.RefundReference, m.RefundID = MovementRefundReturn, refund.Amount, refund.Key, refund.ID
	case next.Disputed > previous.Disputed:
		m.Kind, m.Amount = MovementChargeback, next.Disputed-previous.Disputed
	case next.Disputed < previous.Disputed:
		m.Kind, m.Amount = MovementChargebackReturn, previous.Disputed-next.Disputed
	default:
		return Movement{}, false
	}
	return m, true
}
