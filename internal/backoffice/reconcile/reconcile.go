// Package reconcile compares Sekali's record of a period with the gateways' records, and applies the findings as evidence. It only
// reads from gateways, and never sends.
package reconcile

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

const (
	pageSize            = 200
	maxConcurrentChecks = 16
	maxReadTries        = 3

	leftAlone = "left alone after too many failures in a row"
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
	// OnChecked, if set, is called after each operation, from several goroutines.
	OnChecked func()
	// Checkpoint, if set, is called after each page, when a later run could continue from the report. It may shorten the report.
	Checkpoint func(*Report)
}

type run struct {
	*Reconciler
	Options

	mu     sync.Mutex
	pacers map[string]*pacer
}

// Run checks the operations in the report's period, starting after report.After, and adds the results to the report. After an
// error, the report still lists every difference that was applied.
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

func (r *run) checkPage(ctx context.Context, page []store.PeriodEntry, report *Report) error {
	results := make([]*checkResult, len(page))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentChecks)
	for i, listed := range page {
		group.Go(func() error {
			result, err := r.check(ctx, listed.Tenant, operation.ID(listed.ID))
			if err != nil {
				return fmt.Errorf("reconcile %s: %w", listed.ID, err)
			}
			if results[i] = &result; r.OnChecked != nil {
				r.OnChecked()
			}
			return nil
		})
	}
	err := group.Wait()
	for _, result := range results {
		if result != nil {
			report.add(*result)
		}
	}
	return err
}

// check first applies the findings to an unsaved copy of the operation. So if the gateway agrees with the record, nothing is
// written to the database or to the timeline.
func (r *run) check(ctx context.Context, tenant string, id operation.ID) (checkResult, error) {
	op, err := r.Committer.Load(ctx, tenant, id)
	if err != nil {
		return checkResult{}, err
	}
	request := op.PrepareAuditRead(r.Committer.Now())
	findings := make([]operation.Finding, len(request.Questions))
	for i := range request.Questions {
		findings[i] = r.read(ctx, op, request.Questions[i])
	}
	if ctx.Err() != nil {
		return checkResult{}, ctx.Err()
	}
	result, details := compare(op, request.Questions, findings)
	result.read = operation.ReadResultOf(findings)
	before, revision := stateOf(op), op.Revision
	op.RecordRead(request, findings, r.Committer.Now())
	refunds, err := r.Committer.MatchRefunds(ctx, op)
	if err != nil {
		return checkResult{}, err
	}
	detail := strings.Join(append(details, newReturns(op, refunds)...), "; ")
	after := before
	if op.Revision != revision || op.Journal.ReviewOpenedOrClosed && len(op.UnmatchedRefunds) > 0 {
		if after, err = r.record(ctx, op, request, findings); err != nil {
			return checkResult{}, err
		}
	}
	if detail != "" || after != before {
		result.difference = &Difference{ID: id, Tenant: tenant, Gateway: op.MainRoute().Provider, Before: before, After: after, Detail: detail}
		slog.WarnContext(ctx, "reconciliation found a difference", "tenant", tenant, "id", id, "before", before.String(), "after", after.String(), "detail", detail)
	}
	return result, nil
}

func (r *run) record(ctx context.Context, tried *operation.Operation, request operation.ReadRequest, findings []operation.Finding) (State, error) {
	ctx = context.WithoutCancel(ctx) // an interrupted run must still report what it changed
	op, err := r.Committer.Load(ctx, tried.Tenant, tried.ID)
	if err == nil {
		err = r.Refresher.Record(ctx, op, request, findings)
	}
	if err != nil {
		return State{}, err
	}
	return stateOf(op), nil
}

// read reads one attempt's status within the account's rate, and tries again if the read fails.
func (r *run) read(ctx context.Context, op *operation.Operation, question operation.Question) operation.Finding {
	pacer, finding := r.pacer(question.Account), operation.Finding{ReadError: leftAlone}
	for try := 0; finding.ReadError != "" && try < maxReadTries && pacer.wait(ctx); try++ {
		var err error
		if finding, err = r.Gateways.Ask(ctx, op, question); err != nil {
			return operation.Finding{ReadError: err.Error()}
		}
		pacer.recordResult(finding.ReadError == "")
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
