package operation

import (
	"cmp"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/problem"
)

// SetRefundAmount sets the refund's amount, which by default is all that is left. It returns an error if the payment forbids the refund.
func (o *Operation) SetRefundAmount() error {
	o.Amount, o.Target = cmp.Or(o.Amount, o.refundable()), o.Payment.target()
	return o.checkObstacle()
}

// AcceptRefund starts a refund that SetRefundAmount has allowed. The amount stays reserved on the payment unless the refund fails.
func (o *Operation) AcceptRefund(now time.Time, routes ...Route) {
	o.Accept(now, routes...)
	o.updatePayment("", now)
}

// GatewayKind returns the kind as the gateway sees it. For the gateway, a refund by payout is a payout.
func (o *Operation) GatewayKind() Kind {
	if o.Details.Destination != (Destination{}) {
		return Payout
	}
	return o.Kind
}

func (o *Operation) updateRefundTotals(before Status, now time.Time) {
	share := func(counts bool) int64 {
		if counts && !o.OfExtraTransaction {
			return o.Amount.Minor
		}
		return 0
	}
	payment := o.Payment
	reserved := share(o.Status.HoldsOrder()) - share(before != "" && before.HoldsOrder())
	payment.Reserved += reserved
	refunded := share(o.Status == Succeeded) - share(before == Succeeded)
	payment.Refunded += refunded
	o.recordRefundRefusal()
	switch {
	case reserved > 0 && !o.Outside:
		payment.reviewIfOverRefunded(payment.Reserved, now)
	case refunded > 0 && payment.Status.moneyMoved():
		// An outside refund may take what an open refund has reserved. That is no loss, unless the open refund succeeds too.
		payment.reviewIfOverRefunded(payment.Refunded, now)
	}
}

// recordRefundRefusal allows a refund by payout after an ordinary refund has definitely failed at the gateway. The exception is a
// refund that failed because the money was already returned, for example by a refund in Stripe's dashboard.
func (o *Operation) recordRefundRefusal() {
	if !o.failedAtGateway() {
		return
	}
	o.Payment.RefundRefused = o.Failure.Code != PaymentEnded
	o.Payment.requestRead() // The cause may be an outside refund or a dispute that Sekali has not heard of.
}

func (o *Operation) failedAtGateway() bool {
	failed := o.Status == Reversed || o.Status == Failed && o.Failure.Code != ByOperator
	return failed && o.GatewayKind() == Refund && anyMayHaveReached(o.Current().Sends)
}

// CheckRefundByPayout refuses a refund by payout if the gateway has ever said that the payment's money has gone back another way.
// No gateway limits a payout to what is left of a payment. others are the payment's captures, cancels and refunds.
func (o *Operation) CheckRefundByPayout(others []*Operation) error {
	i := slices.IndexFunc(others, func(other *Operation) bool { return other.failedAtGateway() && other.Failure.Code == PaymentEnded })
	if i < 0 {
		return nil
	}
	return &problem.Error{
		Code: problem.InvalidState, PaymentID: string(o.Payment.ID), PaymentStatus: string(o.Payment.Status),
		Detail: "The gateway refused refund " + string(others[i].ID) + " because money has already gone back, so a refund by payout could give it back twice.",
	}
}

// NeedsPaymentRead reports whether the payment must be read before each send. No gateway limits a payout to what is left of a
// payment, so a refund by payout first looks for refunds and disputes that Sekali has not heard of.
func (o *Operation) NeedsPaymentRead() bool { return o.Kind == Refund && o.GatewayKind() == Payout }

// PaymentReadIsEnough reports whether a read of the payment has shown its refunds and disputes, as far as the gateway can. "Not
// found" counts only after hintLimit: the status may lag, but a gateway can also have forgotten an old payment.
func (o *Operation) PaymentReadIsEnough(read ReadRequest, findings []Finding) bool {
	mayLag := read.startedAt.Before(o.CreatedAt.Add(hintLimit))
	for i, question := range read.Questions {
		if question.Account == o.Payment.MainRoute().Account && (findings[i].HidesReturns() || mayLag && findings[i].lacksKnown(question)) {
			return false
		}
	}
	return true
}

// reviewIfOverRefunded covers the cases that no check could prevent: a failed refund succeeds later, money also goes back outside
// Sekali, or a refunded payment turns out to be reversed or smaller. refunds is in minor units.
func (o *Operation) reviewIfOverRefunded(refunds int64, now time.Time) {
	if refunds > 0 && refunds+o.disputedAmount(DisputeLost) > o.Captured().Minor {
		o.openReviewFor(OverRefunded, now)
	}
}
