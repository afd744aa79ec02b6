package operation

// Status is the state of an operation, or of one gateway transaction.
type Status string

// A transaction is never Processing or Uncertain.
const (
	Processing Status = "processing"
	Uncertain  Status = "uncertain"
	Pending    Status = "pending"
	Authorized Status = "authorized"
	Succeeded  Status = "succeeded"
	Failed     Status = "failed"
	Canceled   Status = "canceled"
	Expired    Status = "expired"
	Reversed   Status = "reversed"
)

// Statuses lists every status.
func Statuses() []Status {
	return []Status{Processing, Uncertain, Pending, Authorized, Succeeded, Failed, Canceled, Expired, Reversed}
}

// Definite reports whether Sekali knows how the operation stands at the gateway.
// It does not mean final: pending is definite and also open.
func (s Status) Definite() bool { return s != Processing && s != Uncertain }

// Open reports whether the status is expected to change.
func (s Status) Open() bool { return !s.Definite() || s == Pending || s == Authorized }

// Unpaid reports whether the status is an ending in which no money moved.
func (s Status) Unpaid() bool { return s == Failed || s == Canceled || s == Expired }

// moneyMoved reports whether money has moved, even if it was returned later.
func (s Status) moneyMoved() bool { return s == Succeeded || s == Reversed }

// HoldsOrder reports whether a payment with this status stops Sekali from accepting another payment for the order.
func (s Status) HoldsOrder() bool { return s.Open() || s == Succeeded }
