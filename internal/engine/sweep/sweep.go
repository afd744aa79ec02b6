// Package sweep finds work that is due in PostgreSQL and that no workflow has done. That happens after a lost start, a
// lost signal or a terminated workflow.
package sweep

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

const (
	// Grace is how late a healthy workflow may be before the sweep wakes it.
	Grace = 3 * time.Second

	// An operation that is still overdue after a wake is probably in a backlog. More signals would only make the backlog longer.
	wakeAgainAfter = 25 * time.Second

	pageSize        = 500
	concurrentWakes = 8
	pruneBatch      = 5000
	pruneRuns       = 100
	bookedPages     = 20
)

type Sweeper struct {
	Store     store.Records
	Committer *commit.Committer
	Workflows workflowclient.Scheduler
	// Retention is how long stored answers are kept.
	Retention time.Duration

	woken sync.Map // of store.OverdueOperation to time.Time
}

// Run wakes every overdue operation, books what an older process has written, prunes old answers, and returns how many it woke.
func (s *Sweeper) Run(ctx context.Context) (int, error) {
	now := s.Committer.Now()
	for due, at := range s.woken.Range {
		if now.Sub(at.(time.Time)) >= wakeAgainAfter {
			s.woken.Delete(due)
		}
	}
	// This makes the database notice a restore soon. Operations that are accepted
	// before it notices count as older than the restore.
	if _, err := s.Store.LastRestore(ctx, now); err != nil {
		return 0, err
	}
	woken, err := s.wakeOverdue(ctx, now.Add(-Grace))
	return woken, errors.Join(err, s.BookOld(ctx, bookedPages), s.prune(ctx, now.Add(-s.Retention)))
}

func (s *Sweeper) wakeOverdue(ctx context.Context, before time.Time) (int, error) {
	var woken atomic.Int64
	var after store.OverdueOperation
	for {
		page, err := s.Store.Overdue(ctx, before, after, pageSize)
		if err != nil || len(page) == 0 {
			return int(woken.Load()), err
		}
		var group errgroup.Group
		group.SetLimit(concurrentWakes)
		for _, due := range page {
			if ctx.Err() != nil {
				break // The query for the next page returns the error.
			}
			if _, wokenRecently := s.woken.Load(due); wokenRecently {
				continue
			}
			group.Go(func() error {
				// One broken operation must not stop the sweep.
				if err := s.Wake(ctx, due); err != nil {
					slog.ErrorContext(ctx, "the sweep could not wake an operation", "id", due.ID, "error", err)
				} else {
					woken.Add(1)
					s.woken.Store(due, s.Committer.Now())
				}
				return nil
			})
		}
		_ = group.Wait()
		after = page[len(page)-1]
	}
}

// Wake applies the deadlines of one overdue operation, and wakes its workflow.
func (s *Sweeper) Wake(ctx context.Context, due store.OverdueOperation) error {
	op, err := s.Committer.Load(ctx, due.Tenant, due.ID)
	if err != nil {
		return err
	}
	// Deadlines are applied here too, so that an operation with a blocked workflow still goes to review.
	if err := s.Committer.Apply(ctx, op, op.Advance); err != nil {
		return err
	}
	return s.Workflows.Wake(ctx, op, workflows.WakeSignal)
}

func (s *Sweeper) prune(ctx context.Context, before time.Time) error {
	for range pruneRuns {
		if pruned, err := s.Store.PruneAnswers(ctx, before, pruneBatch); err != nil || pruned < pruneBatch {
			return err
		}
	}
	return nil
}
