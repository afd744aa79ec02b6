package operation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/problem"
)

// maxStrays bounds the reports that wait for their refund to learn its gateway ID.
const maxStrays = 16

// SizeRefund fixes a refund's amount, by default all that is left, if its payment can give that back.
func (o *Operation) SizeRefund() error {
	payment := o.Payment
	if payment.Status != Succeeded {
		return payment.refusal(problem.InvalidState, "is "+string(payment.Status)+", and only a succeeded payment can be refunded")
	}
	if main := payment.main(); main != nil && main.Disputed && payment.Review.Needed() {
		return payment.refusal(problem.InvalidState, "is disputed, so a refund could give its money back twice: an operator must resolve its review first")
	}
	left := money.Money{Minor: max(payment.Captured().Minor-payment.Reserved, 0), Currency: payment.Amount.Currency}
	o.Amount = cmp.Or(o.Amount, left)
	if left.Minor == 0 || o.Amount.Minor > left.Minor {
		return payment.refusal(problem.RefundExceedsCaptured, fmt.Sprintf("has %s left to refund, counting refunds under way", left))
	}
	o.Target = payment.target()
	return nil
}

// AcceptRefund starts a refund that SizeRefund has allowed, and reserves its
// amount on the payment until the gateway says that it failed.
func (o *Operation) AcceptRefund(now time.Time, routes ...Route) {
	o.Accept(now, routes...)
	o.tellPayment("", now)
}

// WireKind is what the gateway is asked to do, or to report on.
func (o *Operation) WireKind() Kind {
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
	payment.RefundRefused = payment.RefundRefused || o.refusedByGateway()
	if reserved > 0 {
		payment.checkRefunds(now)
	}
}

// refusedByGateway reports whether a refund that went back the way its payment came has definitely failed there.
func (o *Operation) refusedByGateway() bool {
	return o.Status == Failed && o.WireKind() == Refund && reached(o.Current().Sends) && o.Failure.Code != ByOperator
}

// checkRefunds flags what no guard could prevent: a refund that succeeds after
// it failed, or a refunded payment that turns out to be reversed or smaller.
func (o *Operation) checkRefunds(now time.Time) {
	if o.Reserved > o.Captured().Minor {
		o.flag(Review{Reason: OverRefunded}, now)
	}
}

// applicable reports whether the payment still stands as a refund, capture or
// cancel needs it to. An uncertain one may be paid, which a cancel could undo.
func (o *Operation) applicable() bool {
	switch {
	case o.Kind == Refund:
		return o.Payment.Status == Succeeded
	case o.Kind.Amends():
		return o.Payment.Status == Pending || o.Payment.Status == Authorized
	default:
		return true
	}
}

// KeepStray holds a trusted report about a refund that names only the payment,
// until the refund learns its own gateway ID.
func (o *Operation) KeepStray(report Transaction) {
	if !slices.Contains(o.Strays, report) {
		o.Strays = append(o.Strays[max(len(o.Strays)+1-maxStrays, 0):], report)
		o.Journal.Changed = true
	}
}

// adoptStrays takes the reports that were waiting for this refund.
func (o *Operation) adoptStrays(now time.Time) {
	if o.Kind != Refund {
		return
	}
	payment := o.Payment
	payment.Strays = slices.DeleteFunc(payment.Strays, func(report Transaction) bool {
		if o.Current().find(report.ID) == nil {
			return false
		}
		o.learnReported(len(o.Attempts), report, now)
		o.Journal.Changed, payment.Journal.Changed = true, true
		return true
	})
}
