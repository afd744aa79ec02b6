package sweep

import (
	"context"
	"errors"

	"github.com/sekali/sekali/internal/store"
)

// BookOld makes the ledger entries of the operations that a binary without books has written, for at most this many pages.
// Several processes may run it at once.
func (s *Sweeper) BookOld(ctx context.Context, pages int) error {
	for range pages {
		page, err := s.Store.Unbooked(ctx, pageSize)
		if err != nil || len(page.Operations) == 0 {
			return err
		}
		for _, op := range page.Operations {
			if len(op.UnmatchedRefunds) == 0 {
				continue
			}
			// The older binary has kept Adyen's reports of outside refunds. An ordinary commit makes refunds of them.
			if err := s.Committer.Apply(ctx, op, op.Advance); err != nil && !errors.Is(err, store.ErrBroken) {
				return err
			}
		}
		if err := s.Store.Book(ctx, page); err != nil {
			return err
		}
		if page.Last {
			break // An older process that is still running would otherwise keep the loop going.
		}
	}
	return nil
}
