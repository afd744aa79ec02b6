// Package reconcile compares our record of a period with the gateways', and
// applies what it learns as evidence. It only ever reads from a gateway.
package reconcile

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

const (
	pageSize = 200
	atOnce   = 16
	tries    = 3
)

// Reconciler runs reconciliations.
type Reconciler struct {
	Store     *store.Store
	Committer *commit.Committer
	Gateways  *gatewaycall.Caller
	Refresher *refresh.Refresher
}

// Options are the settings of one run.
type Options struct {
	// Rate is how many reads a second each account gets.
	Rate float64
	// Step, if set, is called after each operation, from several goroutines.
	Step func()
	// Checkpoint, if set, is called whenever a later run could carry on from the report. It may trim it.
	Checkpoint func(*Report)
}

type run struct {
	*Reconciler
	Options

	mu     sync.Mutex
	pacers map[string]*pacer
}

// Run checks the report's period from where the report has got to, and adds to
// it. After an error it still holds every difference that was applied.
func (reconciler *Reconciler) Run(ctx context.Context, report *Report, options Options) error {
	r := &run{Reconciler: reconciler, Options: options, pacers: map[string]*pacer{}}
	for {
		page, err := r.Store.ListPeriod(ctx, report.Period, report.After, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := r.checkPage(ctx, page, report); err != nil {
			return err
		}
		report.After = page[len(page)-1].Position
		if r.Checkpoint != nil {
			r.Checkpoint(report)
		}
	}
}

func (r *run) checkPage(ctx context.Context, page []store.Listed, report *Report) error {
	verdicts := make([]*verdict, len(page))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, listed := range page {
		group.Go(func() error {
			v, err := r.check(ctx, listed.Tenant, operation.ID(listed.ID))
			if err != nil {
				return fmt.Errorf("reconcile %s: %w", listed.ID, err)
			}
			if verdicts[i] = &v; r.Step != nil {
				r.Step()
			}
			return nil
		})
	}
	err := group.Wait()
	for _, v := range verdicts {
		if v != nil {
			report.add(*v)
		}
	}
	return err
}

// check tries the findings on a copy first, so that an operation which the
// gateway agrees with costs no write and no line in its timeline.
func (r *run) check(ctx context.Context, tenant string, id operation.ID) (verdict, error) {
	op, err := r.Committer.Load(ctx, tenant, id)
	if err != nil {
		return verdict{}, err
	}
	probe := op.PrepareAuditRead(r.Committer.Now())
	findings := make([]operation.Finding, len(probe.Questions))
	for i := range probe.Questions {
		findings[i] = r.read(ctx, op, probe.Questions[i])
	}
	if ctx.Err() != nil {
		return verdict{}, ctx.Err()
	}
	v, detail := compare(op, probe.Questions, findings)
	before, revision := standing(op), op.Revision
	op.RecordRead(probe, findings, r.Committer.Now())
	after := before
	if op.Revision != revision {
		if after, err = r.record(ctx, op, probe, findings); err != nil {
			return verdict{}, err
		}
	}
	if detail != "" || after != before {
		v.difference = &Difference{ID: id, Tenant: tenant, Gateway: op.PaidThrough().Provider, Before: before, After: after, Detail: detail}
		slog.WarnContext(ctx, "reconciliation found a difference", "tenant", tenant, "id", id, "before", before.String(), "after", after.String(), "detail", detail)
	}
	return v, nil
}

func (r *run) record(ctx context.Context, tried *operation.Operation, probe operation.ReadRequest, findings []operation.Finding) (State, error) {
	ctx = context.WithoutCancel(ctx) // an interrupted run must still report what it changed
	op, err := r.Committer.Load(ctx, tried.Tenant, tried.ID)
	if err == nil {
		err = r.Refresher.Record(ctx, op, probe, findings)
	}
	if err != nil {
		return State{}, err
	}
	return standing(op), nil
}

// read asks one question, at the account's pace.
func (r *run) read(ctx context.Context, op *operation.Operation, question operation.Question) operation.Finding {
	pacer, finding := r.pacer(question.Account), operation.Finding{ReadError: "left alone after too many failures in a row"}
	for try := 0; finding.ReadError != "" && try < tries && pacer.wait(ctx); try++ {
		var err error
		if finding, err = r.Gateways.Ask(ctx, op, question); err != nil {
			return operation.Finding{ReadError: err.Error()}
		}
		pacer.report(finding.ReadError == "")
	}
	return finding
}

func (r *run) pacer(account string) *pacer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pacers[account] == nil {
		r.pacers[account] = newPacer(r.Rate)
	}
	return r.pacers[account]
}
