package plan

import (
	"slices"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// Return is money that goes back from a payment without Sekali: a refund in the gateway's dashboard, or a dispute.
type Return struct {
	// Amount is in whole major units. Zero means all that is left.
	Amount int64
	// Silent sends no callback.
	Silent bool
}

// NewReturn takes a percentage of a price. 100 takes all that is left.
func NewReturn(price, percent int64, silent bool) Return {
	if percent == 100 {
		return Return{Silent: silent}
	}
	return Return{Amount: price * percent / 100, Silent: silent}
}

// RefundInDashboard fails if the payment does not have the amount left.
func (r Return) RefundInDashboard(sim *simulator.Simulator, p merchant.Payment) (simulator.Transaction, error) {
	_, _ = sim.Settle(Target(p)) // Midtrans refunds a card only after this. No other payment needs it.
	return sim.RefundInDashboard(Target(p), r.options(sim, p))
}

// Dispute fails if the payment does not have the amount left.
func (r Return) Dispute(sim *simulator.Simulator, p merchant.Payment) (simulator.Transaction, error) {
	return sim.DisputePart(Target(p), r.options(sim, p))
}

// options gives the amount in the gateway's own unit.
func (r Return) options(sim *simulator.Simulator, p merchant.Payment) simulator.PartOptions {
	options := simulator.PartOptions{Amount: r.Amount, Silent: r.Silent}
	if transactions := sim.Transactions(simulator.Filter{Reference: p.ID}); len(transactions) > 0 {
		for range transactions[0].Decimals {
			options.Amount *= 10
		}
	}
	return options
}

// HasReturns reports whether a transaction has had a dispute or a refund in the dashboard.
func HasReturns(t simulator.Transaction) bool {
	return t.Dispute.State != "" || slices.ContainsFunc(t.Refunds, func(r simulator.Refund) bool { return r.Key == "" })
}

// HasWon reports whether the gateway's own records show that the merchant has won a dispute of the payment.
func HasWon(sim *simulator.Simulator, paymentID string) bool {
	return slices.ContainsFunc(sim.Transactions(simulator.Filter{Reference: paymentID}), func(t simulator.Transaction) bool {
		return t.Dispute.State == simulator.DisputeWon
	})
}
