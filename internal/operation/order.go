package operation

import "time"

// OrderHolder is another payment that holds the same order, or another payout that holds the same reference. An order has two
// holders only if an ended payment was paid late, or if a payment that a restore lost was accepted again.
type OrderHolder struct {
	ID ID
	// Paid means that the holder has succeeded and has not been reversed.
	Paid bool
}

// updateOrder works out what a change of status means for the order. It opens the review for a payment that is
// paid after it had ended, as when a late callback comes. It must run before PaidAt is set.
func (o *Operation) updateOrder(before Status, now time.Time) {
	paidAfterEnding, heldByAnother := !before.HoldsOrder() && o.Status.HoldsOrder(), o.OrderHeldBy.ID != ""
	paidBefore := before.HoldsOrder() && !o.PaidAt.IsZero()
	paid := o.Status == Succeeded && !paidBefore
	o.Journal.OrderPaid = o.Kind == Charge && paid && !o.OrderHeldBy.Paid
	o.Journal.OrderContested = o.Journal.OrderContested || o.Payment == nil && (paidAfterEnding || heldByAnother)
	switch {
	case paidAfterEnding && heldByAnother, paid && o.OrderHeldBy.Paid:
		o.openReview(Review{Reason: DuplicatePayment, Related: o.OrderHeldBy.ID}, now)
	case paidAfterEnding:
		o.openReviewFor(LateSuccess, now)
	}
}

// Superseded reports whether Sekali should cancel this payment now, because another payment has paid the order. Sekali tries only
// once. If the gateway refuses the cancel, a person handles the case through the other payment's review.
func (o *Operation) Superseded() bool {
	return o.Kind == Charge && o.OrderHeldBy.Paid && o.Status.Open() && !o.CancelRequestedBySekali && !o.Amendment.Open() && o.cancelable()
}

// NoteSupersededCancel records that Sekali cancels a superseded payment. Commit it together with that cancel.
func (o *Operation) NoteSupersededCancel(now time.Time) {
	o.CancelRequestedBySekali = true
	o.note(now, "attempt", string(o.OrderHeldBy.ID)+" has paid the order, so Sekali cancels this payment")
}
