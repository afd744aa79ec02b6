package settlement

import (
	"context"
	"fmt"

	"github.com/sekali/sekali/internal/backoffice/settlement/reportfile"
	"github.com/sekali/sekali/internal/ledger"
)

// Import compares a report file with an account's books. It changes nothing unless it can read the whole file. It sets the
// provider, the merchant account and the progress callback of format itself.
func (s *Service) Import(ctx context.Context, accountID, path string, format reportfile.Options, options Options) (Report, error) {
	report := Report{Differences: []Difference{}}
	r, err := s.newRun(ctx, accountID, options, &report)
	if err != nil {
		return report, err
	}
	if format.Provider = r.account.Provider; !reportfile.Supports(format.Provider) {
		return report, fmt.Errorf("%s is an account at %s, whose report `sekali settlement sync` reads: check --gateway-account",
			accountID, format.Provider)
	}
	if format.MerchantAccount, err = s.Accounts.MerchantName(r.account); err != nil {
		return report, err
	}
	format.OnProgress = func(done, total int64) { options.progress(Reading, done, total) }

	staged := r.newStage(ctx)
	defer staged.close()
	var covered coverage
	summary, err := reportfile.Read(path, format, func(row ledger.Row) error {
		covered.include(row)
		return staged.add(ctx, row)
	})
	if err == nil {
		err = staged.finish(ctx)
	}
	if err == nil && staged.onlyOtherAccount != "" {
		err = fmt.Errorf("its payments were made through the gateway account %s: check --gateway-account", staged.onlyOtherAccount)
	}
	if err != nil {
		return Report{}, fmt.Errorf("nothing was imported from %s into the %s account %s: %w", path, format.Provider, accountID, err)
	}
	report.Rows, report.NoMovement, report.OtherAccounts = summary.Rows, summary.NoMovement, summary.OtherAccounts
	if err = r.compareAll(ctx, staged); err == nil {
		// A file may hold any selection of rows. If it lacks more movements than it has, it is such a selection.
		err = r.findMissing(ctx, covered, min(report.Matched, maxMissing))
	}
	if err != nil {
		return report, fmt.Errorf("the import is not complete, so run it again: %w", err)
	}
	return report, nil
}
