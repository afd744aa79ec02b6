package engine

import (
	"cmp"
	"fmt"
	"slices"
)

// Target names a transaction by one of TransactionID, Code and Reference.
type Target struct {
	// Merchant, a server key or merchant ID, narrows the search.
	Merchant      string `json:"merchant"`
	TransactionID string `json:"transaction_id"`
	// Code is a VA number, bill key, store code or QR string.
	Code string `json:"code"`
	// Reference is a whole reference or else a prefix. Of its transactions,
	// the newest in a state that suits the action is taken.
	Reference string `json:"reference"`
}

// PayOptions vary how a payer pays.
type PayOptions struct {
	// AfterExpiry is a bank's late report: it pays an expired, canceled or failed
	// transaction, and first expires one that is still pending.
	AfterExpiry bool `json:"after_expiry"`
	// Silent sends no callback.
	Silent bool `json:"silent"`
	// Amount, when not zero, is paid in place of the amount asked.
	Amount int64 `json:"amount"`
}

// Pay pays a pending transaction as its payer would, or completes its 3DS.
func (e *Engine) Pay(target Target, options PayOptions) (Transaction, error) {
	if options.Amount < 0 {
		return Transaction{}, fmt.Errorf("%w: amount is negative", ErrInvalid)
	}
	from := []State{StatePending}
	if options.AfterExpiry {
		from = append(from, StateExpired, StateCanceled, StateFailed)
	}
	return e.act(target, from, func(b *Book, r *Record) Transaction {
		b.silent = options.Silent
		if options.AfterExpiry && r.Current().State == StatePending {
			b.Move(r, StateExpired)
		}
		t := r.Current()
		if t.State != StatePending {
			t.PaidAfter = t.State
		}
		t.State, t.Amount = r.Terms.WhenPaid, cmp.Or(options.Amount, t.Amount)
		return b.Update(r, t)
	})
}

// Deny declines a pending or held transaction.
func (e *Engine) Deny(target Target) (Transaction, error) {
	return e.move(target, StateDenied, StatePending, StateApproved, StateChallenged, StateAuthorized)
}

// Fail ends a pending transaction with a processing error.
func (e *Engine) Fail(target Target) (Transaction, error) {
	return e.move(target, StateFailed, StatePending)
}

// Expire expires a pending or authorized transaction now.
func (e *Engine) Expire(target Target) (Transaction, error) {
	return e.move(target, StateExpired, StatePending, StateApproved, StateAuthorized)
}

// Settle settles a captured card without waiting for the next day.
func (e *Engine) Settle(target Target) (Transaction, error) {
	return e.move(target, StateSettled, StateCaptured)
}

// Reverse takes a settlement back, as a bank now and then does.
func (e *Engine) Reverse(target Target) (Transaction, error) {
	reversible := func(t Transaction) bool { return t.State == StateSettled && t.Disputed == 0 }
	return e.actIf(target, need{"settled and undisputed", reversible}, func(b *Book, r *Record) Transaction {
		return b.Move(r, StateReversed)
	})
}

// Duplicate opens a second transaction under the same reference, as a delayed
// copy of the charge would: a card is charged again, and another channel gets
// a new payable code. It returns the new transaction.
func (e *Engine) Duplicate(target Target) (Transaction, error) {
	return e.act(target, nil, func(b *Book, r *Record) Transaction {
		t := r.Versions[0]
		if !t.ExpiresAt.IsZero() {
			t.ExpiresAt = b.Now.Add(t.ExpiresAt.Sub(t.CreatedAt))
		}
		return b.Open(t, r.Terms).Current()
	})
}

// ResendCallback posts the callback of a version again, or of the newest for
// 0, whether or not it was sent before. No fault or setting applies. It returns
// once each URL has answered.
func (e *Engine) ResendCallback(target Target, version int) ([]Delivery, error) {
	var c callback
	current, err := e.act(target, nil, func(b *Book, r *Record) Transaction {
		for _, t := range r.Versions {
			if (version == 0 || version == t.Version) && e.announces(r, t) {
				c = b.callback(r, t)
			}
		}
		return r.Current()
	})
	switch {
	case err != nil:
		return nil, err
	case version < 0 || version > current.Version:
		return nil, fmt.Errorf("%w: version must be from 1 to %d", ErrInvalid, current.Version)
	case c.engine == nil:
		return nil, fmt.Errorf("%w: %s has no callback for that version", ErrWrongState, current.Provider)
	case len(c.terms.CallbackURLs) == 0:
		return nil, fmt.Errorf("%w: transaction %s has no callback URL", ErrWrongState, current.ID)
	}
	return c.deliver(), nil
}

func (e *Engine) move(target Target, to State, from ...State) (Transaction, error) {
	return e.act(target, from, func(b *Book, r *Record) Transaction { return b.Move(r, to) })
}

// act changes the target, which must be in one of the states if any is given.
func (e *Engine) act(target Target, from []State, change func(*Book, *Record) Transaction) (Transaction, error) {
	suits := func(t Transaction) bool { return len(from) == 0 || t.State.In(from...) }
	return e.actIf(target, need{fmt.Sprint("one of ", from), suits}, change)
}

// need is what an action asks of its target, in words and as a test.
type need struct {
	words string
	met   func(Transaction) bool
}

func (e *Engine) actIf(target Target, n need, change func(*Book, *Record) Transaction) (t Transaction, err error) {
	e.transact(func() *Book {
		e.catchUp(target.Merchant)
		var r *Record
		if r, err = e.resolve(target, n); err != nil {
			return nil
		}
		b := e.book(e.merchant(r.Versions[0].Merchant))
		b.awaited = true
		t = change(b, r).public()
		return b
	})
	return t, err
}

func (e *Engine) resolve(target Target, n need) (*Record, error) {
	var found []*Record
	switch {
	case target.TransactionID != "":
		found = []*Record{e.byID[target.TransactionID]}
	case target.Code != "":
		found = []*Record{e.byCode[target.Code]}
	case target.Reference != "":
		found = e.records.find(Filter{Merchant: target.Merchant, Reference: target.Reference})
		// "order-1" must not pay "order-10" when both exist.
		inexact := func(r *Record) bool {
			t := r.Current()
			return t.Reference != target.Reference && !slices.Contains(t.refundKeys(), target.Reference)
		}
		if exact := slices.DeleteFunc(slices.Clone(found), inexact); len(exact) > 0 {
			found = exact
		}
	default:
		return nil, fmt.Errorf("%w: give a transaction_id, code or reference", ErrInvalid)
	}
	merchantID := MerchantID(target.Merchant)
	found = slices.DeleteFunc(found, func(r *Record) bool {
		return r == nil || (merchantID != "" && r.Versions[0].Merchant != merchantID)
	})
	if len(found) == 0 {
		return nil, fmt.Errorf("%w: no transaction matches %s", ErrNotFound, cmp.Or(target.TransactionID, target.Code, target.Reference))
	}
	for _, r := range slices.Backward(found) {
		if n.met(r.Current()) {
			return r, nil
		}
	}
	newest := found[len(found)-1].Current()
	return nil, fmt.Errorf("%w: transaction %s is %s, and must be %s", ErrWrongState, newest.ID, newest.State, n.words)
}
