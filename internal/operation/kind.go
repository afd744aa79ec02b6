package operation

import "time"

// Kind is the way in which an operation moves money.
type Kind string

// The kinds. A charge is the payment that users see; a capture, cancel or
// refund acts on one.
const (
	Charge  Kind = "charge"
	Capture Kind = "capture"
	Cancel  Kind = "cancel"
	Refund  Kind = "refund"
	Payout  Kind = "payout"
)

var prefixes = map[Kind]string{Charge: "pay", Capture: "cap", Cancel: "can", Refund: "ref", Payout: "pot"}

func (k Kind) prefix() string { return prefixes[k] }

// Amends reports whether the operation only changes its payment. It then has
// no gateway transaction, event or object of its own.
func (k Kind) Amends() bool { return k == Capture || k == Cancel }

// Object is the name that users know the operation by.
func (k Kind) Object() string {
	if k == Refund || k == Payout {
		return string(k)
	}
	return "payment"
}

// sendWindow is how long after acceptance a request may still leave. A payer
// does not expect a debit long after they have left the checkout; money on its
// way out can wait for a gateway to recover.
func (k Kind) sendWindow() time.Duration {
	if k == Refund || k == Payout {
		return 24 * time.Hour
	}
	return 15 * time.Minute
}

// decidingLimit is how long the gateway may take to finish what it has accepted.
func (k Kind) decidingLimit() time.Duration {
	if k == Refund {
		return 14 * 24 * time.Hour
	}
	return 48 * time.Hour
}
