package settlement

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// errOnlyFiles is the result for an account whose gateway has no API for its report.
var errOnlyFiles = errors.New("the gateway gives its report only as a file")

// Sync compares a period's reports from the gateways' APIs with the books. An empty accountID means every account of the period's
// tenant. An account that fails is listed in the report, and does not stop the others.
func (s *Service) Sync(ctx context.Context, period store.Period, accountID string, options Options) (SyncReport, error) {
	report := SyncReport{Differences: []Difference{}, Synced: []SyncAccount{}, Skipped: []SyncAccount{}, Failed: []SyncAccount{}}
	accounts, err := s.Store.Accounts(ctx, period.Tenant)
	if err != nil {
		return report, err
	}
	if accountID != "" {
		if accounts = slices.DeleteFunc(accounts, func(a store.Account) bool { return a.ID != accountID }); len(accounts) == 0 {
			return report, problem.New(problem.NotFound, "there is no gateway account %q, or it belongs to another tenant", accountID)
		}
	}
	for _, a := range accounts {
		listed := SyncAccount{Account: a.ID, Gateway: a.Provider}
		r, err := s.newRun(ctx, a.ID, options, &report.Report)
		if err == nil {
			err = r.sync(ctx, period.From, period.Until)
		}
		switch {
		case ctx.Err() != nil:
			return report, ctx.Err()
		case err == nil:
			report.Synced = append(report.Synced, listed)
		case errors.Is(err, errOnlyFiles):
			report.Skipped = append(report.Skipped, listed)
		default:
			slog.ErrorContext(ctx, "a settlement report could not be synced", "tenant", a.Tenant, "account", a.ID, "error", err)
			listed.Error = err.Error()
			report.Failed = append(report.Failed, listed)
		}
	}
	return report, nil
}

func (r *run) sync(ctx context.Context, from, until time.Time) error {
	reader, hasAPI := r.account.Gateway.(gateway.SettlementReader)
	if !hasAPI {
		return errOnlyFiles
	}
	covered := r.coverageOfSync(from, until)
	staged := r.newStage(ctx)
	defer staged.close()
	for cursor, more := "", true; more; {
		var page gateway.SettlementPage
		err := r.reads.Call(ctx, r.account.ID, func(ctx context.Context) (err error) {
			page, err = reader.ReadSettlement(ctx, from, until, cursor)
			return err
		})
		if err != nil {
			return err
		}
		if page.Next != "" && page.Next == cursor {
			return errors.New("the gateway gives the same page again")
		}
		for _, row := range page.Rows {
			if err := staged.add(ctx, row); err != nil {
				return err
			}
		}
		if !page.CompleteUntil.IsZero() && page.CompleteUntil.Before(covered.until) {
			covered.until = page.CompleteUntil
		}
		r.report.Rows += len(page.Rows)
		r.progress(Reading, int64(r.report.Rows), -1)
		cursor, more = page.Next, page.Next != ""
	}
	if err := staged.finish(ctx); err != nil {
		return err
	}
	if err := r.compareAll(ctx, staged); err != nil {
		return err
	}
	return r.findMissing(ctx, covered, maxMissing)
}
