package operation

import (
	"cmp"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/problem"
)

const maxUnmatchedRefunds = 16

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
		if counts {
			return o.Amount.Minor
		}
		return 0
	}
	payment := o.Payment
	reserved := share(o.Status.HoldsOrder()) - share(before != "" && before.HoldsOrder())
	payment.Reserved += reserved
	payment.Refunded += share(o.Status == Succeeded) - share(before == Succeeded)
	o.recordRefundRefusal()
	if reserved > 0 {
		payment.reviewIfOverRefunded(now)
	}
}

// recordRefundRefusal allows a refund by payout after an ordinary refund has definitely failed at the gateway. The exception is a
// refund that failed because the money was already returned, for example by a refund in Stripe's dashboard.
func (o *Operation) recordRefundRefusal() {
	if o.failedAtGateway() {
		o.Payment.RefundRefused = o.Failure.Code != PaymentEnded
	}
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

// reviewIfOverRefunded covers the cases that no check could prevent: a failed refund succeeds later, or a refunded payment turns
// out to be reversed or smaller.
func (o *Operation) reviewIfOverRefunded(now time.Time) {
	if o.Reserved > o.Captured().Minor {
		o.openReviewFor(OverRefunded, now)
	}
}

// KeepUnmatchedRefund keeps a signed report about a refund that names only the payment, until a refund gets that gateway ID.
func (o *Operation) KeepUnmatchedRefund(report Transaction) {
	if !slices.Contains(o.UnmatchedRefunds, report) {
		o.UnmatchedRefunds = append(o.UnmatchedRefunds[max(len(o.UnmatchedRefunds)+1-maxUnmatchedRefunds, 0):], report)
		o.Journal.Changed = true
	}
}

// MayMatchRefundReport reports whether a report that names only the payment may be about this refund. If the refund was decided before it had a
// gateway ID, only the amount can match. Nothing matches while another refund is open, because the report may be about that refund.
func (o *Operation) MayMatchRefundReport(report Transaction) bool {
	attempt := o.Current()
	decidedWithoutID := o.GatewayKind() == Refund && o.Status.Definite() && len(attempt.Transactions) == 0 && anyInDoubt(attempt.Sends)
	otherAmount := report.Amount != o.Amount ||
		slices.ContainsFunc(o.Payment.UnmatchedRefunds, func(unmatched Transaction) bool { return unmatched.ID == report.ID && unmatched.Amount != o.Amount })
	return decidedWithoutID && !otherAmount && o.Payment.Reserved == o.Payment.Refunded
}

// MayFreeRefundReports reports whether this refund has ended, so that the payment's unmatched reports may now match another refund.
func (o *Operation) MayFreeRefundReports() bool {
	return o.Kind == Refund && !o.Status.Open() && len(o.Payment.UnmatchedRefunds) > 0
}

// matchUnmatchedRefunds removes the reports about this refund from the payment, and records them as the refund's evidence.
func (o *Operation) matchUnmatchedRefunds(now time.Time) {
	if o.Kind != Refund {
		return
	}
	payment := o.Payment
	payment.UnmatchedRefunds = slices.DeleteFunc(payment.UnmatchedRefunds, func(report Transaction) bool {
		if o.Current().find(report.ID) == nil && !o.MayMatchRefundReport(report) {
			return false
		}
		o.recordSignedReport(len(o.Attempts), report, now)
		o.Journal.Changed, payment.Journal.Changed = true, true
		return true
	})
}
