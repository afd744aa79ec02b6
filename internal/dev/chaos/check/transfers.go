package check

import (
	"cmp"
	"fmt"
	"math/big"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// A transfer is a refund or a payout. The ledger books it when the gateway
// accepts it, and books a return if it fails.

func (f *file) sent() []simulator.Movement {
	return f.booked(simulator.MovementRefund, simulator.MovementPayout)
}

func (f *file) returned() []simulator.Movement {
	return f.booked(simulator.MovementRefundReturn, simulator.MovementPayoutReturn)
}

// outstanding counts the transfers whose money has not come back.
func (f *file) outstanding() int { return len(f.sent()) - len(f.returned()) }

// netSent sums the transfers whose money has not come back. For a payment, those are its dashboard refunds.
func (f *file) netSent() *big.Rat { return new(big.Rat).Sub(total(f.sent()), total(f.returned())) }

func sentTwice(f *file) string {
	if sent := len(f.sent()); sent > 1 {
		return fmt.Sprintf("the ledger has it %d times", sent)
	}
	return ""
}

func paidOutTwice(order []*file) string {
	outstanding := 0
	for _, f := range order {
		if detail := sentTwice(f); detail != "" {
			return f.ID + ": " + detail
		}
		if !f.wronglyEnded() || !f.flagged("duplicate_payment") {
			outstanding += f.outstanding()
		}
	}
	if outstanding > 1 {
		return fmt.Sprintf("the ledger has %d payouts for the reference", outstanding)
	}
	return ""
}

func lostTransfer(f *file) string {
	switch status := f.status(); {
	case f.object == nil && f.accepted() && !f.lostAndPointless():
		return acceptedAndGone
	case f.lostItsReport():
		return ""
	case f.outstanding() == 0 || f.overruled() || status == "succeeded" || status == "pending" && f.hasTransaction(simulator.StatePending):
		return ""
	default:
		return "the gateway sent the money, and it is " + status
	}
}

func wrongTransfer(f *file) string {
	_, ended := f.reportedUnpaid(nil, f.events)
	switch status, sent := f.status(), f.sent(); {
	case f.object == nil:
		return ""
	case status == "succeeded" && f.Guard.Unreadable && f.review() == "gateway_doubt" && f.hasTransaction(simulator.StateFailed):
		return "" // Adyen may try a failed refund again by itself, so a person decides.
	case f.hasAnothersReport():
		return ""
	case status == "succeeded" && f.outstanding() == 0 && f.wronglyDecided("succeeded"):
		return unflaggedContradiction(f)
	case status == "succeeded" && f.wronglyEnded() && ended && f.review() == "" && !f.decidedOn("late_success", "duplicate_payment"):
		return "it succeeded after it was reported to have ended, and is not in review"
	case status == "succeeded" && !f.hasTransaction(simulator.StateSettled), status == "pending" && f.outstanding() == 0:
		return fmt.Sprintf("it is %s, and the gateway has %v", status, f.states)
	case len(sent) > 0 && (!same(sent[0].Major(), f.object.Amount) || !same(sent[0].Major(), cmp.Or(f.Amount, f.object.Amount))):
		return fmt.Sprintf("%q was asked for, it shows %s, and the ledger has %s", f.Amount, f.object.Amount, sent[0].Major())
	default:
		return ""
	}
}

// refunded sums those of a payment's refunds that count, as the API shows them.
func (f *file) refunded(counts func(*file) bool) *big.Rat {
	sum := new(big.Rat)
	for _, d := range f.dependents {
		if d.object != nil && counts(d) {
			sum.Add(sum, worth(d.object.Amount))
		}
	}
	return sum
}

func wrongRefundTotal(f *file) string {
	sum := f.refunded(func(d *file) bool { return d.status() == "succeeded" })
	if f.object != nil && worth(f.object.AmountRefunded).Cmp(sum) != 0 {
		return fmt.Sprintf("it shows %s as refunded, and its refunds come to %s", f.object.AmountRefunded, sum.RatString())
	}
	return ""
}

// overRefund is about the refunds that Sekali makes. It counts refunds by payout, which no gateway ties to the payment.
// It also counts what Sekali accepted, since a gateway may refuse the excess.
func overRefund(f *file) string {
	charged, gone := total(f.booked(simulator.MovementCharge)), new(big.Rat)
	if f.wronglyDecided("succeeded") {
		return ""
	}
	for _, d := range f.dependents {
		if d.overruled() || (d.wronglyEnded() || d.hasAnothersReport()) && (f.review() != "" || f.decidedOn("over_refunded")) {
			return ""
		}
		gone.Add(gone, d.netSent())
	}
	if gone.Cmp(charged) > 0 {
		return fmt.Sprintf("the ledger has refunds of %s for a charge of %s", gone.RatString(), charged.RatString())
	}
	accepted := f.refunded(func(d *file) bool { return d.Operation == Refund && holdsOrder(d.status()) })
	if accepted.Cmp(charged) > 0 {
		return fmt.Sprintf("refunds of %s were accepted for a charge of %s", accepted.RatString(), charged.RatString())
	}
	return ""
}
