package settlement

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// batchSize keeps each statement far below the store's timeout.
const batchSize = 1000

// batch collects what some owners' rows lead to, so that a few statements can store it all.
type batch struct {
	*run
	bookings []booking
	settled  []store.SettledMovement
	// unknown has the differences whose reference names no operation.
	unknown []store.Difference
	// clearable has the earlier differences of each owner.
	clearable map[operation.ID][]store.Difference
}

// compareAll stores one batch while it compares the next.
func (r *run) compareAll(ctx context.Context, staged *stage) error {
	saving, ctx := errgroup.WithContext(ctx)
	saving.SetLimit(1)
	err := staged.eachBatch(func(groups [][]row) error {
		b := &batch{run: r, clearable: map[operation.ID][]store.Difference{}}
		if groups[0][0].owner == "" {
			b.bookAccountRows(groups[0])
			groups = groups[1:]
		}
		if err := b.compare(ctx, groups); err != nil {
			return err
		}
		saving.Go(func() error { return b.save(ctx) })
		return nil
	})
	return cmp.Or(saving.Wait(), err)
}

func (b *batch) save(ctx context.Context) error {
	if err := b.book(ctx, b.bookings); err != nil {
		return err
	}
	if err := b.Store.AddSettledMovements(ctx, b.settled); err != nil {
		return err
	}
	return b.Store.AddDifferences(ctx, b.unknown, b.Committer.Now())
}

// compare loads an operation only if its ledger entries do not explain its rows.
func (b *batch) compare(ctx context.Context, groups [][]row) error {
	owners := make([]operation.ID, len(groups))
	for i, rows := range groups {
		owners[i] = rows[0].owner
	}
	allBooks, err := b.loadBooks(ctx, owners...)
	if err != nil {
		return err
	}
	earlier, err := b.Store.ClearableDifferences(ctx, b.account.ID, owners)
	if err != nil {
		return err
	}
	for _, difference := range earlier {
		b.clearable[difference.Owner] = append(b.clearable[difference.Owner], difference)
	}
	var unexplained [][]row
	for i, rows := range groups {
		renameFileRows(rows)
		books := allBooks[owners[i]]
		matches := matchRows(rows, books, false)
		if len(books.movements) == 0 || len(books.standing()) > 1 || anyDiffers(matches) {
			unexplained = append(unexplained, rows)
		} else if err := b.accept(ctx, matches, books, nil); err != nil {
			return err
		}
	}
	return b.investigateAll(ctx, unexplained)
}

func anyDiffers(matches []match) bool {
	return slices.ContainsFunc(matches, func(m match) bool { return m.differs != "" })
}

// accept books the costs of one owner's rows, remembers what they have shown, and clears the differences that they end. reported
// has the keys of the rows that this run has reported as differences.
func (b *batch) accept(ctx context.Context, matches []match, books *books, reported map[string]bool) error {
	for _, m := range matches {
		agrees := m.differs == ""
		if agrees && !reported[m.Key] {
			b.report.Matched++
		}
		switch {
		case m.movement != nil:
			b.bookCosts(m.row, m.movement.key(), m.movement.Object, m.movement.GatewayID)
			b.remember(m, m.movement.key(), books)
		case agrees && m.Type == ledger.Dispute:
			b.bookCosts(m.row, disputePrefix+m.Key, books.dispute, m.GatewayID)
			b.remember(m, disputePrefix+m.Key, books)
		case agrees:
			b.bookRow(m.row)
		}
	}
	return b.clearDifferences(ctx, b.clearable[matches[0].owner], matches)
}

func (b *batch) remember(m match, name string, books *books) {
	settled := store.SettledMovement{Owner: m.owner, Movement: name, Amount: m.Amount, OccurredAt: m.OccurredAt}
	if m.differs == "" {
		settled.RowKey = m.Key
	}
	if earlier, _ := books.findSettled(name); earlier.RowKey == "" {
		books.settled, b.settled = append(books.settled, settled), append(b.settled, settled)
	}
}
