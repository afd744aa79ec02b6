package engine

import (
	"cmp"
	"fmt"
	"time"
)

// DisputeState says how a dispute stands.
type DisputeState string

// The states of a dispute.
const (
	DisputeOpen DisputeState = "open"
	DisputeWon  DisputeState = "won"
	DisputeLost DisputeState = "lost"
)

// responseTime is how long a merchant has to respond to a dispute.
const responseTime = 14 * 24 * time.Hour

// Dispute is a transaction's chargeback. A transaction has at most one.
type Dispute struct {
	State     DisputeState `json:"state"`
	Amount    int64        `json:"amount"`
	OpenedAt  time.Time    `json:"opened_at"`
	DueBy     time.Time    `json:"due_by"`
	DecidedAt time.Time    `json:"decided_at,omitzero"`
}

// PartOptions say how much of a payment a dispute or a dashboard refund takes.
type PartOptions struct {
	// Amount is in the provider's own unit. Zero means all that is left.
	Amount int64 `json:"amount"`
	// Silent sends no callback.
	Silent bool `json:"silent"`
}

// actOnPart changes a paid transaction that has the amount left, and that also meets the need n.
func (e *Engine) actOnPart(target Target, options PartOptions, n need, change func(*Book, *Record, int64) Transaction) (Transaction, error) {
	if options.Amount < 0 {
		return Transaction{}, fmt.Errorf("%w: amount is negative", ErrInvalid)
	}
	suits := func(t Transaction) bool { return !t.Payout && t.Refundable() >= max(options.Amount, 1) && n.met(t) }
	return e.actIf(target, need{"paid, with that much money left, and " + n.words, suits}, func(b *Book, r *Record) Transaction {
		b.silent = options.Silent
		return change(b, r, cmp.Or(options.Amount, r.Current().Refundable()))
	})
}

// Dispute opens a chargeback for all that has not been refunded.
func (e *Engine) Dispute(target Target) (Transaction, error) {
	return e.DisputePart(target, PartOptions{})
}

// DisputePart opens a chargeback, which takes its amount from the merchant at once. The transaction stays paid.
func (e *Engine) DisputePart(target Target, options PartOptions) (Transaction, error) {
	first := need{"never disputed", func(t Transaction) bool { return t.Dispute.State == "" }}
	return e.actOnPart(target, options, first, func(b *Book, r *Record, amount int64) Transaction {
		t := r.Current()
		if t.State == StateCaptured {
			t.State = StateSettled
		}
		t.Dispute = Dispute{State: DisputeOpen, Amount: amount, OpenedAt: b.Now, DueBy: b.Now.Add(responseTime)}
		t.Disputed, t.Change.Dispute = amount, true
		return b.Update(r, t)
	})
}

// WinDispute decides an open dispute for the merchant, who gets the money back.
func (e *Engine) WinDispute(target Target) (Transaction, error) {
	return e.decideDispute(target, DisputeWon)
}

// LoseDispute decides an open dispute for the payer, who keeps the money.
func (e *Engine) LoseDispute(target Target) (Transaction, error) {
	return e.decideDispute(target, DisputeLost)
}

func (e *Engine) decideDispute(target Target, result DisputeState) (Transaction, error) {
	open := need{"in an open dispute", func(t Transaction) bool { return t.Dispute.State == DisputeOpen }}
	return e.actIf(target, open, func(b *Book, r *Record) Transaction {
		t := r.Current()
		t.Dispute.State, t.Dispute.DecidedAt, t.Change.Dispute = result, b.Now, true
		if result == DisputeWon {
			t.Disputed = 0
		}
		return b.Update(r, t)
	})
}
