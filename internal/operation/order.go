package operation

import "time"

// Rival is another payment that holds the same order, or another payout that
// holds the same reference. An order has two holders only if an ended payment
// was paid late, or if a payment that a restore lost has been admitted again.
type Rival struct {
	ID ID
	// Paid says that it has succeeded, and has not been reversed.
	Paid bool
}

// noteOrder works out what a change of status means for the order. It runs before PaidAt is set.
func (o *Operation) noteOrder(before Status, now time.Time) {
	revived, rivalled := !before.HoldsOrder() && o.Status.HoldsOrder(), o.Rival.ID != ""
	paidBefore := before.HoldsOrder() && !o.PaidAt.IsZero()
	paid := o.Status == Succeeded && !paidBefore
	o.Journal.OrderPaid = o.Kind == Charge && paid && !o.Rival.Paid
	o.Journal.Contested = o.Journal.Contested || o.Payment == nil && (revived || rivalled)
	switch {
	case revived && rivalled, paid && o.Rival.Paid:
		o.raise(Review{Reason: DuplicatePayment, Related: o.Rival.ID}, now)
	case revived:
		o.flag(LateSuccess, now)
	}
}

// Superseded reports whether Sekali should now cancel this payment, because
// another has paid its order. It asks once: a cancel that the gateway refuses
// leaves the other payment's review for a person.
func (o *Operation) Superseded() bool {
	return o.Kind == Charge && o.Rival.Paid && o.Status.Open() && !o.CancelForRival && !o.Amendment.Open() && o.cancelable()
}

// YieldToRival notes the cancel that Superseded calls for. It must commit together with that cancel.
func (o *Operation) YieldToRival(now time.Time) {
	o.CancelForRival = true
	o.note(now, "attempt", string(o.Rival.ID)+" has paid the order, so Sekali cancels this payment")
}
