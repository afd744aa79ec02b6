package operation

import "time"

// OrderHolder is another payment that holds the same order, or another payout that
// holds the same reference. An order has two holders only if an ended payment
// was paid late, or if a payment that a restore lost has been admitted again.
type OrderHolder struct {
	ID ID
	// Paid says that it has succeeded, and has not been reversed.
	Paid bool
}

// noteOrder works out what a change of status means for the order. It runs before PaidAt is set.
func (o *Operation) noteOrder(before Status, now time.Time) {
	revived, rivalled := !before.HoldsOrder() && o.Status.HoldsOrder(), o.OrderHeldBy.ID != ""
	paidBefore := before.HoldsOrder() && !o.PaidAt.IsZero()
	paid := o.Status == Succeeded && !paidBefore
	o.Journal.OrderPaid = o.Kind == Charge && paid && !o.OrderHeldBy.Paid
	o.Journal.OrderContested = o.Journal.OrderContested || o.Payment == nil && (revived || rivalled)
	switch {
	case revived && rivalled, paid && o.OrderHeldBy.Paid:
		o.raise(Review{Reason: DuplicatePayment, Related: o.OrderHeldBy.ID}, now)
	case revived:
		o.flag(LateSuccess, now)
	}
}

// Superseded reports whether Sekali should now cancel this payment, because
// another has paid its order. It asks once: a cancel that the gateway refuses
// leaves the other payment's review for a person.
func (o *Operation) Superseded() bool {
	return o.Kind == Charge && o.OrderHeldBy.Paid && o.Status.Open() && !o.CancelRequestedBySekali && !o.Amendment.Open() && o.cancelable()
}

// NoteSupersededCancel notes the cancel that Superseded calls for. It must commit together with that cancel.
func (o *Operation) NoteSupersededCancel(now time.Time) {
	o.CancelRequestedBySekali = true
	o.note(now, "attempt", string(o.OrderHeldBy.ID)+" has paid the order, so Sekali cancels this payment")
}
