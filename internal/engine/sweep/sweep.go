// Package sweep finds the work that no workflow has done: after a lost start,
// a lost signal or a terminated workflow, and the late checks on ended operations.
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
	// Grace is how late a healthy workflow may be before the sweep steps in.
	Grace = 3 * time.Second

	// rest is how long an operation that has been woken, and is still as overdue
	// as it was, is left alone. It is probably in a backlog, which signals only lengthen.
	rest = 25 * time.Second

	pageSize   = 500
	atOnce     = 8
	pruneBatch = 5000
	pruneRuns  = 100
)

// Sweeper runs sweeps.
type Sweeper struct {
	Store     *store.Store
	Committer *commit.Committer
	Workflows *workflowclient.Client
	// Retention is how long stored answers are kept.
	Retention time.Duration

	woken sync.Map // of store.Due to time.Time
}

// Run wakes every overdue operation, prunes old answers, and returns how many it woke.
func (s *Sweeper) Run(ctx context.Context) (int, error) {
	now := s.Committer.Now()
	for due, at := range s.woken.Range {
		if now.Sub(at.(time.Time)) >= rest {
			s.woken.Delete(due)
		}
	}
	// Whatever is accepted before a restore is noticed is taken to be older than it.
	if _, err := s.Store.LastRestore(ctx, now); err != nil {
		return 0, err
	}
	woken, err := s.wakeOverdue(ctx, now.Add(-Grace))
	return woken, errors.Join(err, s.prune(ctx, now.Add(-s.Retention)))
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
		group.SetLimit(atOnce)
		for _, due := range page {
			if ctx.Err() != nil {
				break // the next page's query reports it, once
			}
			if _, resting := s.woken.Load(due); resting {
				continue
			}
			group.Go(func() error {
				// One broken operation must not hide those behind it.
				if err := s.wake(ctx, due); err != nil {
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

func (s *Sweeper) wake(ctx context.Context, due store.OverdueOperation) error {
	op, err := s.Committer.Load(ctx, due.Tenant, due.ID)
	if err != nil {
		return err
	}
	// Deadlines are applied here too, so that a blocked workflow hides nothing from review.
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
