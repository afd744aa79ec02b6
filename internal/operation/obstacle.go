package operation

import (
	"fmt"
	"slices"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/problem"
)

// obstacle is a fact about an order or a payment that forbids moving money.
type obstacle struct {
	// refusal is the error code for a new request. code is the failure code for an accepted operation that is still unsent.
	refusal problem.Code
	code    FailureCode
	// fact is a sentence, without its full stop.
	fact string
}

func (o *obstacle) failure() Failure {
	return Failure{Code: o.code, Message: o.fact + ". Nothing was sent."}
}

// findObstacle returns what forbids the operation now, or nil. Acceptance and every permit check it, each in its own commit. For a
// payment or payout, acceptance instead looks for another holder of the order while it has the order's lock.
func (o *Operation) findObstacle() *obstacle {
	switch holder := o.Subject().OrderHeldBy; {
	case o.Kind == Refund:
		return o.refundObstacle()
	case holder.ID == "" || o.Kind == Cancel:
		return nil
	case o.Kind == Payout:
		return &obstacle{problem.ReferenceConflict, OrderConflict, "Payout " + string(holder.ID) + " holds this reference"}
	default:
		return &obstacle{problem.InvalidState, OrderConflict, "Payment " + string(holder.ID) + " holds this order"}
	}
}

func (o *Operation) refundObstacle() *obstacle {
	payment, refundable := o.Payment, o.refundable()
	about := func(refusal problem.Code, code FailureCode, format string, args ...any) *obstacle {
		return &obstacle{refusal, code, "Payment " + string(payment.ID) + " " + fmt.Sprintf(format, args...)}
	}
	if payment.Status != Succeeded {
		return about(problem.InvalidState, PaymentEnded, "is %s, and only a succeeded payment can be refunded", payment.Status)
	}
	// Accepting a lost refund that the gateway has reported only records it. Any send still has to pass every check.
	recordsOnly := o.Journal.KeyWasLost && slices.ContainsFunc(payment.UnmatchedRefunds, o.mayOwn)
	const left = "has %s left to refund, counting disputes, refunds under way and refunds made at the gateway"
	switch doubt := o.doubtAboutPayment(); {
	case doubt != "" && !recordsOnly:
		return about(problem.InvalidState, PaymentInReview, "%s", doubt)
	case refundable.Minor > 0 && o.Amount.Minor <= refundable.Minor:
		return nil
	case payment.Reviews.hasOpen(OverRefunded):
		return about(problem.RefundExceedsCaptured, PaymentInReview, left, refundable)
	default:
		return about(problem.RefundExceedsCaptured, PaymentEnded, left, refundable)
	}
}

// doubtAboutPayment says why the payment's money may have been returned already, or was never received. It is empty if nothing does.
func (o *Operation) doubtAboutPayment() string {
	payment := o.Payment
	for _, reason := range []Reason{Disputed, Contradicted, GatewayDoubt, CallbackUnconfirmed} {
		if payment.Reviews.hasOpen(reason) {
			return "is " + reasonWords[reason] + ", so a refund could give its money back twice: an operator must resolve its review first"
		}
	}
	hintsDispute := func(h Hint) bool {
		return h.Return.DisputeID != "" || h.Report.Disputed && !h.confirmedBy(payment.Attempts)
	}
	switch {
	case slices.ContainsFunc(payment.Hints, hintsDispute):
		return "is disputed, says a callback: wait until the gateway's status has been read"
	case o.NeedsPaymentRead() && slices.ContainsFunc(payment.Hints, Hint.aboutReturn):
		return "has a new refund, says a callback: wait until the gateway's status has been read"
	default:
		return ""
	}
}

var reasonWords = map[Reason]string{
	Disputed: "disputed", Contradicted: "unpaid by the gateway's word", GatewayDoubt: "doubted by its gateway",
	CallbackUnconfirmed: "named in a callback that its status does not confirm",
}

// refundable returns the captured amount, less the payment's open and lost disputes, and less its other open and succeeded refunds
// of any origin.
func (o *Operation) refundable() money.Money {
	left := o.Payment.Captured()
	left.Minor -= o.Payment.Reserved + o.unmatchedAmount() + o.Payment.AmountDisputed().Minor
	if o.Status.HoldsOrder() && o.Status != "" {
		left.Minor += o.Amount.Minor // Reserved includes this refund.
	}
	left.Minor = max(left.Minor, 0)
	return left
}

// checkObstacle returns the error that refuses a new capture, cancel or refund, if there is an obstacle.
func (o *Operation) checkObstacle() error {
	found := o.findObstacle()
	if found == nil {
		return nil
	}
	return &problem.Error{Code: found.refusal, Detail: found.fact + ".", PaymentID: string(o.Payment.ID), PaymentStatus: string(o.Payment.Status)}
}
