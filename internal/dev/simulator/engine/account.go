package engine

import (
	"cmp"
	"fmt"
	"strings"
)

// onAccount runs a control that is about a merchant's whole account. The prefix of the merchant's key names the provider.
func (e *Engine) onAccount[T any](keyOrID string, control func(*Book, Provider) (T, error)) (T, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := keyOrID
	if m := e.merchants[MerchantID(keyOrID)]; m != nil {
		key = cmp.Or(m.Secret, key)
	}
	for _, p := range e.providers {
		if prefix, _ := p.Account(""); strings.HasPrefix(key, prefix) {
			b := e.book(e.merchant(keyOrID))
			b.merchant.Secret = key
			b.applyDeadlines()
			return control(b, p)
		}
	}
	var none T
	return none, fmt.Errorf("%w: merchant must be the key of a simulated account, or the ID of one that has been used", ErrInvalid)
}

// Withdrawal asks for a part of a merchant's balance to be sent to the merchant's bank.
type Withdrawal struct {
	Merchant string `json:"merchant"`
	// Amount is in the provider's own unit. Zero means the whole balance.
	Amount int64 `json:"amount"`
	// Currency is by default that of the account's first movement.
	Currency string `json:"currency"`
}

// Withdraw makes a withdrawal, which arrives at once.
func (e *Engine) Withdraw(w Withdrawal) (Movement, error) {
	if w.Amount < 0 {
		return Movement{}, fmt.Errorf("%w: amount is negative", ErrInvalid)
	}
	return e.onAccount(w.Merchant, func(b *Book, p Provider) (Movement, error) {
		out := Movement{Kind: MovementWithdrawal, Provider: p.Name(), Merchant: b.merchant.ID, Currency: strings.ToUpper(w.Currency), At: b.Now}
		var balance int64
		for _, m := range e.ledger.find(Filter{Merchant: b.merchant.ID}) {
			if out.Currency = cmp.Or(out.Currency, m.Currency); m.Currency == out.Currency {
				balance, out.Decimals = balance+m.BalanceChange(), m.Decimals
			}
		}
		if balance < max(w.Amount, 1) {
			return Movement{}, fmt.Errorf("%w: the balance is only %d", ErrWrongState, balance)
		}
		out.Amount, out.TransactionID = cmp.Or(w.Amount, balance), b.NewID("W################")
		b.bookMovement(out)
		return out, nil
	})
}

// Sale is a card payment that another system makes in a merchant's account.
type Sale struct {
	Merchant  string `json:"merchant"`
	Reference string `json:"reference"`
	// Amount is in the provider's own unit.
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

// SellOutside puts a settled sale into an account. It sends no callback, because that would go to the other system.
func (e *Engine) SellOutside(s Sale) (Transaction, error) {
	if s.Reference == "" || s.Amount <= 0 {
		return Transaction{}, fmt.Errorf("%w: give a reference and a positive amount", ErrInvalid)
	}
	return e.onAccount(s.Merchant, func(b *Book, p Provider) (Transaction, error) {
		t, terms, taken := p.OutsideSale(Transaction{
			Provider: p.Name(), Reference: s.Reference, State: StateSettled, Amount: s.Amount, Currency: strings.ToUpper(s.Currency),
		})
		if !taken {
			return Transaction{}, fmt.Errorf("%w: %s does not take the currency %q", ErrInvalid, p.Name(), s.Currency)
		}
		b.silent, terms.WhenPaid, terms.Lifetimes.UnconfirmedRefund = true, StateSettled, TransferTime
		return b.Open(t, terms).Current().public(), nil
	})
}
