package settlement

import (
	"context"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// movement is a charge, refund, payout or reversal that a row can match.
type movement struct {
	Type      ledger.Type
	Object    operation.ID
	GatewayID string
	Amount    money.Money
}

// key is the same as store.SettledMovement.Movement.
func (m movement) key() string { return string(m.Type) + "/" + m.GatewayID }

// lacksID reports whether the movement was booked on an operator's word, under Sekali's own reference.
func (m movement) lacksID() bool { return gateway.IsOwnReference(m.GatewayID) }

// books is what the database has about one owner at one account.
type books struct {
	movements []movement
	// disputed is the sum of the dispute entries, and dispute names one of their disputes.
	disputed money.Money
	dispute  operation.ID
	settled  []store.SettledMovement
}

// loadBooks returns an element for each of the owners.
func (r *run) loadBooks(ctx context.Context, owners ...operation.ID) (map[operation.ID]*books, error) {
	entries, err := r.Store.BookedEntries(ctx, r.account.ID, owners)
	if err != nil {
		return nil, err
	}
	settled, err := r.Store.SettledMovements(ctx, owners)
	if err != nil {
		return nil, err
	}
	all := make(map[operation.ID]*books, len(owners))
	for _, owner := range owners {
		all[owner] = &books{}
	}
	for _, m := range settled {
		all[m.Owner].settled = append(all[m.Owner].settled, m)
	}
	for _, e := range entries {
		all[e.Owner].add(e)
	}
	for _, e := range entries {
		if e.Type == ledger.Adjustment {
			all[e.Owner].correct(e)
		}
	}
	return all, nil
}

func (b *books) add(e store.BookedEntry) {
	switch e.Type {
	case ledger.Adjustment:
	case ledger.Dispute:
		b.disputed, b.dispute = money.Money{Minor: b.disputed.Minor + e.Amount.Minor, Currency: e.Amount.Currency}, e.Object
	default:
		b.movements = append(b.movements, movement{Type: e.Type, Object: e.Object, GatewayID: e.GatewayID, Amount: e.Amount})
	}
}

// correct adds an adjustment to the movement that it corrects.
func (b *books) correct(e store.BookedEntry) {
	i := slices.IndexFunc(b.movements, func(m movement) bool {
		return m.Object == e.Object && m.Type != ledger.Reversal && (m.GatewayID == e.GatewayID || m.lacksID())
	})
	if i >= 0 {
		b.movements[i].Amount.Minor += e.Amount.Minor
	}
}

// findSettled returns what earlier reports have shown about a movement.
func (b *books) findSettled(key string) (store.SettledMovement, bool) {
	if i := slices.IndexFunc(b.settled, func(m store.SettledMovement) bool { return m.Movement == key }); i >= 0 {
		return b.settled[i], true
	}
	return store.SettledMovement{}, false
}

func (b *books) isReversed(m movement) bool {
	return slices.ContainsFunc(b.movements, func(other movement) bool {
		return other.Type == ledger.Reversal && strings.EqualFold(other.GatewayID, m.GatewayID)
	})
}

// standing lists the owner's own charges or payouts that were not reversed. There should be at most one.
func (b *books) standing() []movement {
	return slices.DeleteFunc(slices.Clone(b.movements), func(m movement) bool {
		return m.Type != ledger.Charge && m.Type != ledger.Payout || m.Amount.Minor == 0 || b.isReversed(m)
	})
}
