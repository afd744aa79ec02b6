package operation

import (
	"cmp"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/problem"
)

// maxRejected bounds the rejected receipts that a payment remembers.
const maxRejected = 16

// Amendment is a payment's latest capture or cancel. Only one is open at a time.
type Amendment struct {
	ID      ID      `json:"id"`
	Kind    Kind    `json:"type"`
	Status  Status  `json:"status"`
	Failure Failure `json:"failure,omitzero"`
}

// Open reports whether it is still under way.
func (a Amendment) Open() bool { return a.ID != "" && !a.Status.Definite() }

// AcceptAmendment starts a capture or cancel of o.Payment, which it changes too.
// A capture with no amount takes the whole hold.
func (o *Operation) AcceptAmendment(rules Rules, now time.Time) error {
	payment := o.Payment
	if err := o.checkAmendment(); err != nil {
		return err
	}
	o.Amount = cmp.Or(o.Amount, payment.Amount)
	o.Target = payment.target()
	route := payment.PaidThrough()
	route.Rules = rules
	o.Accept(now, route)
	if o.Kind == Capture {
		payment.CaptureAmount = o.Amount
	}
	o.tellPayment(Processing, now)
	if !payment.Status.Definite() {
		// Nothing that can take money has left, or nobody has seen its code, so the
		// gateway need not be asked. Whatever turns up there later is closed as an orphan.
		payment.become(Canceled, Failure{}, now)
	}
	if payment.Status == Canceled {
		o.Advance(now)
	}
	return nil
}

func (o *Operation) checkAmendment() error {
	payment := o.Payment
	switch {
	case o.Kind == Cancel && payment.Status == Succeeded:
		return o.TooLate()
	case payment.Amendment.Open():
		return payment.refusal(problem.InvalidState, "has a "+string(payment.Amendment.Kind)+" under way")
	case o.Kind == Capture && payment.Status != Authorized:
		return payment.refusal(problem.InvalidState, "is "+string(payment.Status)+", and only an authorized payment can be captured")
	case o.Amount.Minor > payment.Amount.Minor:
		return problem.Invalid("amount", "must be at most the %s that is held", payment.Amount)
	case o.Kind == Cancel && payment.Status == Canceled && payment.Loss.Status == Canceled && payment.Amendment.Status != Succeeded:
		return nil // Temporal's record of a cancel ended the payment, and the database has no such cancel yet.
	case o.Kind == Cancel && !payment.Status.Open():
		return payment.refusal(problem.InvalidState, "is "+string(payment.Status)+" already")
	case o.Kind == Cancel && !payment.cancelable():
		return payment.refusal(problem.InvalidState, "may be paid already: wait until the gateway has answered")
	}
	return o.checkObstacle()
}

func (o *Operation) cancelable() bool {
	switch tracked := o.needingLaterCall(); {
	case o.laterCallInDoubt() || o.searching() || o.mismatched():
		return false
	case o.Status.Definite() || o.Attempts.countReached() == 0:
		return true
	case o.main() != nil:
		return false
	case tracked != nil && !anyReached(o.Current().tries(tracked.NeedsCall)):
		return true
	default:
		shownBeforeRestore := o.Loss.Status == Pending
		return o.Status == Uncertain && o.Current().Rules.UnpayableUntilShown && !shownBeforeRestore
	}
}

// TooLate refuses a cancel of a payment that has been paid.
func (o *Operation) TooLate() *problem.Error {
	refusal := o.Payment.refusal(problem.AlreadyPaid, "is paid, and cancel never undoes that: refund it instead")
	refusal.PaymentStatus = string(Succeeded) // a repeat gets the same bytes, whatever has happened since
	return refusal
}

// refusal refuses a request because of how this payment stands.
func (o *Operation) refusal(code problem.Code, reason string) *problem.Error {
	return &problem.Error{Code: code, Detail: "Payment " + string(o.ID) + " " + reason + ".", PaymentID: string(o.ID), PaymentStatus: string(o.Status)}
}

// PaidThrough is the route of the transaction that the status follows.
func (o *Operation) PaidThrough() Route {
	if o.Main.Attempt == 0 {
		return o.Current().Route
	}
	return o.Attempts[o.Main.Attempt-1].Route
}

func (o *Operation) target() Target {
	if main := o.main(); main != nil {
		return o.targetOf(o.Main.Attempt, main)
	}
	return Target{}
}

func (o *Operation) targetOf(attempt int, tracked *TrackedTransaction) Target {
	return Target{
		Attempt: attempt, Reference: o.ID.Reference(attempt), ID: tracked.ID, Handle: tracked.Handle, Issuer: tracked.Issuer,
		Status: tracked.Status, AwaitsGateway: tracked.AwaitsGateway, Amount: tracked.Amount, Method: o.Details.Method,
	}
}

// noteRejection keeps every receipt that was turned down, since the news of an
// old one can be repeated after that of the latest.
func (o *Operation) noteRejection(receipt string) {
	if receipt != "" && !slices.Contains(o.RejectedReceipts, receipt) {
		o.RejectedReceipts = append(o.RejectedReceipts[max(len(o.RejectedReceipts)+1-maxRejected, 0):], receipt)
		o.revise()
	}
}

// rejects reports whether the gateway took one of the sends and then turned it down.
func (o *Operation) rejects(sends []Send) bool {
	return slices.ContainsFunc(sends, func(s Send) bool { return slices.Contains(o.RejectedReceipts, s.Receipt) })
}

// canceling reports whether an unpaid end at the gateway is our cancel taking effect.
func (o *Operation) canceling() bool {
	return o.Status == Canceled || o.Status.Open() && (o.Amendment.Kind == Cancel && o.Amendment.Open() || o.Loss.Status == Canceled)
}

// tellPayment passes a change of status on to the payment that o acts on.
func (o *Operation) tellPayment(before Status, now time.Time) {
	payment := o.Payment
	if payment == nil {
		return
	}
	payment.Journal.Changed, payment.UpdatedAt = true, now
	if o.Kind == Refund {
		o.bookRefund(before, now)
		return
	}
	payment.Amendment = Amendment{ID: o.ID, Kind: o.Kind, Status: o.Status, Failure: o.Failure}
	if o.Status.Definite() {
		payment.closeObsoleteReviews(now, Unresolved)
	}
}

// Captured is the amount that the gateway has taken and kept, refunds aside.
func (o *Operation) Captured() money.Money {
	main := o.main()
	switch {
	case o.Status != Succeeded:
		return money.Money{Currency: o.Amount.Currency}
	case main != nil && main.Amount.Currency == o.Amount.Currency:
		return main.Amount
	default:
		return o.Amount
	}
}
