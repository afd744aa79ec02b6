package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// TransferTime is how long a refund or payout is pending, on the merchant's clock.
const TransferTime = time.Second

// Refund accepts a refund, which is pending until the clock or a control ends
// it. The provider has checked the state and the amount.
func (b *Book) Refund(r *Record, refund Refund) Transaction {
	refund.ID, refund.State, refund.CreatedAt = cmp.Or(refund.ID, b.newUUID()), StatePending, b.Now
	_, refund.Stalled = b.Quirk(TransferStalls)
	t := r.Current()
	t.Refunds, t.Change.RefundID = append(t.Refunds, refund), refund.ID
	b.engine.indexRefund(r, refund)
	return b.updateRefunds(r, t)
}

// RefundInDashboard refunds a payment as a person does in the gateway's dashboard. The refund has no reference of the merchant's.
func (e *Engine) RefundInDashboard(target Target, options PartOptions) (Transaction, error) {
	undisputed := need{"no money in dispute", func(t Transaction) bool { return t.Disputed == 0 }}
	return e.actOnPart(target, options, undisputed, func(b *Book, r *Record, amount int64) Transaction {
		return b.Refund(r, Refund{ID: b.NewID(e.providers[r.Current().Provider].RefundIDFormat()), Amount: amount, Silent: options.Silent})
	})
}

// OpenPayout accepts a payout, which the clock takes to terms.WhenPaid.
func (b *Book) OpenPayout(t Transaction, terms Terms) *Record {
	t.Payout, t.State = true, StatePending
	if _, stalled := b.Quirk(TransferStalls); !stalled && terms.WhenPaid != StatePending {
		t.ExpiresAt = b.Now.Add(TransferTime)
	}
	return b.Open(t, terms)
}

func (e *Engine) indexRefund(r *Record, refund Refund) {
	e.byID[refund.ID] = r
	e.records.file(r.Versions[0].Merchant, refund.Key, r.position)
}

func (b *Book) moveRefund(r *Record, index int, to State) Transaction {
	t := r.Current()
	refund := &t.Refunds[index]
	t.Change.RefundID, t.Change.RefundFrom = refund.ID, refund.State
	if refund.State = to; to == StateSettled {
		refund.ConfirmedAt = b.Now
	}
	return b.updateRefunds(r, t)
}

// updateRefunds stores a version whose state follows from its refunds.
func (b *Book) updateRefunds(r *Record, t Transaction) Transaction {
	switch refunded := t.Refunded(); {
	case !t.State.Paid():
	case refunded == 0:
		t.State = StateSettled
	case refunded < t.Amount:
		t.State = StatePartlyRefunded
	default:
		t.State = StateRefunded
	}
	return b.Update(r, t)
}

// FinishTransfer completes a pending refund or payout now. The target names it
// by its own reference or ID, or names a payment and means its newest refund.
func (e *Engine) FinishTransfer(target Target) (Transaction, error) {
	return e.moveTransfer(target, StateSettled, "pending", StatePending)
}

// FailTransfer fails a refund or payout, even after it has succeeded.
func (e *Engine) FailTransfer(target Target) (Transaction, error) {
	return e.moveTransfer(target, StateFailed, "pending or settled", StatePending, StateSettled)
}

// ReverseTransfer brings back the money of a refund or payout that succeeded.
func (e *Engine) ReverseTransfer(target Target) (Transaction, error) {
	return e.moveTransfer(target, StateReversed, "settled", StateSettled)
}

func (e *Engine) moveTransfer(target Target, to State, words string, from ...State) (Transaction, error) {
	suits := func(t Transaction) bool { return (t.Payout && t.State.In(from...)) || target.refundOf(t, from) >= 0 }
	n := need{"a " + words + " payout, or have such a refund", suits}
	return e.actIf(target, n, func(b *Book, r *Record) Transaction {
		t := r.Current()
		switch {
		case !t.Payout:
			return b.moveRefund(r, target.refundOf(t, from), to)
		case t.State == StateSettled:
			return b.Move(r, StateReversed) // The only way for a payout to fail after success.
		default:
			return b.Move(r, to)
		}
	})
}

// refundOf returns the index of the newest refund that the target means and
// that is in one of the states, or -1.
func (target Target) refundOf(t Transaction, from []State) int {
	named := func(r Refund) bool {
		return r.ID == target.TransactionID || (target.Reference != "" && r.Key == target.Reference)
	}
	meant := named
	if !slices.ContainsFunc(t.Refunds, named) {
		meant = func(r Refund) bool {
			return strings.HasPrefix(t.Reference, target.Reference) || strings.HasPrefix(r.Key, target.Reference)
		}
	}
	for i, r := range slices.Backward(t.Refunds) {
		if meant(r) && r.State.In(from...) {
			return i
		}
	}
	return -1
}
