package operation

import (
	"cmp"
	"slices"
	"time"
)

// maxUnmatchedRefunds bounds the reports that wait for their refund to learn its gateway ID.
const maxUnmatchedRefunds = 16

// SizeRefund fixes a refund's amount, by default all that is left, if its payment can give that back.
func (o *Operation) SizeRefund() error {
	o.Amount, o.Target = cmp.Or(o.Amount, o.refundable()), o.Payment.target()
	return o.checkObstacle()
}

// AcceptRefund starts a refund that SizeRefund has allowed, and reserves its
// amount on the payment until the gateway says that it failed.
func (o *Operation) AcceptRefund(now time.Time, routes ...Route) {
	o.Accept(now, routes...)
	o.tellPayment("", now)
}

// GatewayKind is what the gateway is asked to do, or to report on.
func (o *Operation) GatewayKind() Kind {
	if o.Details.Destination != (Destination{}) {
		return Payout
	}
	return o.Kind
}

func (o *Operation) bookRefund(before Status, now time.Time) {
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
	o.noteRefusal()
	if reserved > 0 {
		payment.checkRefunds(now)
	}
}

// noteRefusal remembers a refund that went back the way its payment came, and has
// definitely failed there. One that failed because the money had gone back
// already, as by a refund in the gateway's dashboard, must not open the way to a payout.
func (o *Operation) noteRefusal() {
	failed := o.Status == Reversed || o.Status == Failed && o.Failure.Code != ByOperator
	if failed && o.GatewayKind() == Refund && anyReached(o.Current().Sends) {
		o.Payment.RefundRefused = o.Failure.Code != PaymentEnded
	}
}

// checkRefunds flags what no guard could prevent: a refund that succeeds after
// it failed, or a refunded payment that turns out to be reversed or smaller.
func (o *Operation) checkRefunds(now time.Time) {
	if o.Reserved > o.Captured().Minor {
		o.flag(OverRefunded, now)
	}
}

// KeepUnmatchedRefund holds a trusted report about a refund that names only the payment,
// until the refund learns its own gateway ID.
func (o *Operation) KeepUnmatchedRefund(report Transaction) {
	if !slices.Contains(o.UnmatchedRefunds, report) {
		o.UnmatchedRefunds = append(o.UnmatchedRefunds[max(len(o.UnmatchedRefunds)+1-maxUnmatchedRefunds, 0):], report)
		o.Journal.Changed = true
	}
}

// MayOwn reports whether a report that names only the payment may be about this refund.
// A refund that was decided before it had a gateway ID can be matched only by its amount.
// Nothing matches while another refund is open, because the report may be about that one.
func (o *Operation) MayOwn(report Transaction) bool {
	attempt := o.Current()
	decidedWithoutID := o.GatewayKind() == Refund && o.Status.Definite() && len(attempt.Transactions) == 0 && anyInDoubt(attempt.Sends)
	otherAmount := report.Amount != o.Amount ||
		slices.ContainsFunc(o.Payment.UnmatchedRefunds, func(stray Transaction) bool { return stray.ID == report.ID && stray.Amount != o.Amount })
	return decidedWithoutID && !otherAmount && o.Payment.Reserved == o.Payment.Refunded
}

// matchUnmatchedRefunds takes the reports that were waiting for this refund.
func (o *Operation) matchUnmatchedRefunds(now time.Time) {
	if o.Kind != Refund {
		return
	}
	payment := o.Payment
	payment.UnmatchedRefunds = slices.DeleteFunc(payment.UnmatchedRefunds, func(report Transaction) bool {
		if o.Current().find(report.ID) == nil && !o.MayOwn(report) {
			return false
		}
		o.learnReported(len(o.Attempts), report, now)
		o.Journal.Changed, payment.Journal.Changed = true, true
		return true
	})
}
