package operation

import (
	"fmt"
	"slices"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/problem"
)

// obstacle is a fact about an order or a payment that forbids moving money.
type obstacle struct {
	// refusal answers a request, and code fails an operation that is accepted but unsent.
	refusal problem.Code
	code    FailureCode
	// fact is a sentence, without its full stop.
	fact string
}

func (b *obstacle) failure() Failure {
	return Failure{Code: b.code, Message: b.fact + ". Nothing was sent."}
}

// obstacle returns what forbids the operation as things stand, if anything
// does. Admission and every permit ask this one question, each in its own commit.
// For a payment or a payout, admission finds the rival under the order's lock.
func (o *Operation) obstacle() *obstacle {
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
	payment, room := o.Payment, o.refundable()
	about := func(refusal problem.Code, code FailureCode, format string, args ...any) *obstacle {
		return &obstacle{refusal, code, "Payment " + string(payment.ID) + " " + fmt.Sprintf(format, args...)}
	}
	if payment.Status != Succeeded {
		return about(problem.InvalidState, PaymentEnded, "is %s, and only a succeeded payment can be refunded", payment.Status)
	}
	// Each of these says that the money may have gone back already, or never came.
	for _, reason := range []Reason{Disputed, Contradicted, GatewayDoubt, CallbackUnconfirmed} {
		if payment.Reviews.hasOpen(reason) {
			return about(problem.InvalidState, PaymentInReview, "is %s, so a refund could give its money back twice: an operator must resolve its review first", reasonWords[reason])
		}
	}
	switch {
	case slices.ContainsFunc(payment.Hints, func(n Hint) bool { return n.Report.Disputed && !n.confirmedBy(payment.Attempts) }):
		return about(problem.InvalidState, PaymentInReview, "is disputed, says a callback: wait until the gateway's status has been read")
	case room.Minor == 0 || o.Amount.Minor > room.Minor:
		return about(problem.RefundExceedsCaptured, PaymentInReview, "has %s left to refund, counting refunds under way", room)
	default:
		return nil
	}
}

var reasonWords = map[Reason]string{
	Disputed: "disputed", Contradicted: "unpaid by the gateway's word", GatewayDoubt: "doubted by its gateway",
	CallbackUnconfirmed: "named in a callback that its status does not confirm",
}

// refundable is what the payment has left for this refund, after all its others.
func (o *Operation) refundable() money.Money {
	left := o.Payment.Captured()
	left.Minor -= o.Payment.Reserved
	if o.Status.HoldsOrder() && o.Status != "" {
		left.Minor += o.Amount.Minor // its own reservation
	}
	left.Minor = max(left.Minor, 0)
	return left
}

// checkObstacle is obstacle for the admission of a capture, cancel or refund.
func (o *Operation) checkObstacle() error {
	b := o.obstacle()
	if b == nil {
		return nil
	}
	return &problem.Error{Code: b.refusal, Detail: b.fact + ".", PaymentID: string(o.Payment.ID), PaymentStatus: string(o.Payment.Status)}
}
