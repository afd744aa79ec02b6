package check

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// This file checks the record of the money that goes back from a payment without Sekali: dashboard refunds and disputes.

// dashboardRefund is a refund that the gateway has without a reference of the merchant's.
type dashboardRefund struct {
	simulator.Refund
	// major is its amount in major units.
	major *big.Rat
}

func (f *file) outsideRefunds() []*file {
	return slices.DeleteFunc(slices.Clone(f.dependents), func(d *file) bool { return d.Operation != outsideRefund })
}

// refundWithReport returns the payment's refund that shows one of the gateway's refund IDs, or nil.
func (f *file) refundWithReport(id string) *file {
	for _, d := range f.dependents {
		if slices.Contains(d.shownIDs(), id) {
			return d
		}
	}
	return nil
}

func (f *file) shownIDs() (ids []string) {
	for i := 0; f.object != nil && i < len(f.object.Attempts); i++ {
		if id := f.object.Attempts[i].TransactionID; id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// hasAnothersReport finds a refund at Adyen that has the report of another refund with the same amount. Adyen's report may name only
// the payment, and no read can tell whose it is. So Sekali goes by what a person has decided, or else asks a person.
func (f *file) hasAnothersReport() bool {
	return slices.ContainsFunc(f.shownIDs(), func(id string) bool {
		if f.Operation == outsideRefund {
			return slices.ContainsFunc(f.payment.dependents, func(d *file) bool {
				return d.Guard.Unreadable && len(d.decisions) > 0 && slices.Contains(d.refundIDs, id)
			})
		}
		return f.Operation == Refund && f.Guard.Unreadable && (f.flagged("late_success") || f.decidedAs("succeeded")) && !slices.Contains(f.refundIDs, id)
	})
}

// lostItsReport is the other side of hasAnothersReport, for a refund that an operator has wrongly ended.
func (f *file) lostItsReport() bool {
	if !f.wronglyEnded() || len(f.refundIDs) == 0 {
		return false
	}
	taker := f.payment.refundWithReport(f.refundIDs[0])
	return taker != nil && taker.hasAnothersReport()
}

// refundStatuses gives the status that the API must show for each state of a refund.
var refundStatuses = map[simulator.State]string{
	simulator.StatePending: "pending", simulator.StateSettled: "succeeded", simulator.StateFailed: "failed", simulator.StateReversed: "reversed",
}

// wrongOutsideRefunds checks that each dashboard refund is one refund with the origin "gateway", and that nothing else is.
func wrongOutsideRefunds(f *file) string {
	var made, shown []string
	for _, refund := range f.inDashboard {
		own := f.refundWithReport(refund.ID)
		switch {
		case own == nil || own.Operation == outsideRefund:
			made = append(made, major(refund.major)+" "+refundStatuses[refund.State])
		case !own.hasAnothersReport():
			return "a refund in the dashboard is recorded as " + own.ID + ", which a client asked for"
		}
	}
	for _, refund := range f.outsideRefunds() {
		if !refund.hasAnothersReport() {
			shown = append(shown, major(worth(refund.object.Amount))+" "+refund.status())
		}
	}
	slices.Sort(made)
	if slices.Sort(shown); !slices.Equal(made, shown) {
		return fmt.Sprintf("the refunds in the dashboard are %v, and those with the origin gateway are %v", made, shown)
	}
	return ""
}

// wrongDisputes compares the disputes and amount_disputed with the gateway's. A dispute must also have been put before a person.
func wrongDisputes(f *file) string {
	var opened, shown []string
	taken := new(big.Rat)
	for _, t := range f.disputed {
		state := t.Dispute.State
		switch {
		case !f.Guard.ShowsOnlyChargeback:
		case state == simulator.DisputeWon && len(f.disputes) == 0:
			continue // It was won before Sekali read the payment, and has left no trace.
		case state == simulator.DisputeOpen:
			state = simulator.DisputeLost
		}
		opened = append(opened, major(majorOf(t.Dispute.Amount, t.Decimals))+" "+string(state))
		taken.Add(taken, majorOf(t.Disputed, t.Decimals))
	}
	for _, dispute := range f.disputes {
		shown = append(shown, major(worth(dispute.Amount))+" "+dispute.Status)
	}
	slices.Sort(opened)
	slices.Sort(shown)
	undecided := slices.ContainsFunc(f.disputes, func(d merchant.Dispute) bool { return d.Status == "open" })
	switch {
	case !slices.Equal(opened, shown):
		return fmt.Sprintf("the gateway has the disputes %v, and the API shows %v", opened, shown)
	case f.object != nil && worth(f.object.AmountDisputed).Cmp(taken) != 0:
		return fmt.Sprintf("it shows %s as disputed, and the gateway has taken %s", f.object.AmountDisputed, major(taken))
	case undecided && f.review() == "" && !f.decidedOn("disputed"):
		return "it has an open dispute, and no operator has been shown that"
	default:
		return ""
	}
}

func duplicateDisputeEvent(f *file) string {
	seen := map[[2]string]bool{}
	for _, event := range f.disputeEvents {
		change := [2]string{event.Data.ID, event.Type}
		if seen[change] {
			return "it has more than one " + event.Type
		}
		seen[change] = true
	}
	return ""
}

func missingDisputeEvent(f *file) string {
	for _, dispute := range f.disputes {
		for _, change := range []string{"opened", dispute.Status} {
			announces := func(e Event) bool { return e.Data.ID == dispute.ID && e.Type == "dispute."+change }
			if change != "open" && !slices.ContainsFunc(f.disputeEvents, announces) {
				return dispute.ID + " has no dispute." + change
			}
		}
	}
	return ""
}

// unflaggedExcess is for what no check can prevent, such as a refund in the dashboard after a refund by payout. A person must see it.
func unflaggedExcess(f *file) string {
	charged := total(f.booked(simulator.MovementCharge))
	gone := f.netSent()
	for _, t := range f.disputed {
		if t.Dispute.State == simulator.DisputeLost {
			gone.Add(gone, majorOf(t.Disputed, t.Decimals))
		}
	}
	if gone.Sign() == 0 {
		return ""
	}
	for _, d := range f.dependents {
		if !d.overruled() {
			gone.Add(gone, d.netSent())
		}
	}
	if gone.Cmp(charged) > 0 && f.review() == "" && !f.decidedOn("over_refunded") {
		return fmt.Sprintf("%s has gone back from a charge of %s, and it is not in review", major(gone), major(charged))
	}
	return ""
}
