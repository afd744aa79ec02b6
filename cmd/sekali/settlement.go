package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/backoffice/settlement"
	"github.com/sekali/sekali/internal/backoffice/settlement/reportfile"
)

// settlementFlags are the flags that import and sync share.
type settlementFlags struct {
	account string
	rate    float64
}

func (f *settlementFlags) register(cmd *cobra.Command, accountUsage string) {
	cmd.Flags().StringVar(&f.account, "gateway-account", "", accountUsage)
	cmd.Flags().Float64Var(&f.rate, "rate", reconcile.DefaultRate, "the most reads a second for each gateway account")
}

func settlementImportCommand() *cobra.Command {
	var flags settlementFlags
	var format reportfile.Options
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Compare a Midtrans or Adyen report file with the books, and book its fees", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			if err := reconcile.CheckRate(flags.rate); err != nil {
				return err
			}
			bar := newStepBar()
			report, err := a.Settlement.Import(cmd.Context(), flags.account, args[0], format, settlement.Options{Rate: flags.rate, OnProgress: bar.show})
			if bar.clear(); err != nil && report.Rows == 0 {
				return err
			}
			// An interrupted import may already have changed operations, so its report is printed too.
			return errors.Join(err, printResult(cmd, report, describeSettlement(report)))
		}),
	}
	flags.register(cmd, "the ID of the gateway account that the file is from")
	format.RegisterFlags(cmd.Flags())
	requireFlags(cmd, "gateway-account")
	return cmd
}

func settlementSyncCommand() *cobra.Command {
	var flags settlementFlags
	var periodInput periodFlags
	cmd := &cobra.Command{
		Use: "sync", Short: "Compare Xendit's, Stripe's and PayPal's reports with the books, and book their fees", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			period, _, err := periodInput.parse(tenant, time.Now())
			if err := errors.Join(err, reconcile.CheckRate(flags.rate)); err != nil {
				return err
			}
			bar := newStepBar()
			report, err := a.Settlement.Sync(cmd.Context(), period, flags.account, settlement.Options{Rate: flags.rate, OnProgress: bar.show})
			if bar.clear(); err != nil && report.Rows == 0 {
				return err
			}
			for _, failed := range report.Failed {
				err = errors.Join(err, fmt.Errorf("the %s account %s was not synced: %s", failed.Gateway, failed.Account, failed.Error))
			}
			text := describeSettlement(report.Report)
			for _, skipped := range report.Skipped {
				text += fmt.Sprintf("\nSkipped %s: %s has only report files, which `sekali settlement import` reads.", skipped.Account, skipped.Gateway)
			}
			return errors.Join(err, printResult(cmd, report, text))
		}),
	}
	periodInput.register(cmd)
	flags.register(cmd, "only this gateway account")
	return cmd
}

// stepBar shows a progress bar for each step of a run, one after the other.
type stepBar struct {
	visible bool
	step    settlement.Step
	bar     *progressbar.ProgressBar
}

func newStepBar() *stepBar {
	return &stepBar{visible: prepareForProgressBar(), bar: progressbar.DefaultSilent(-1)}
}

func (s *stepBar) show(step settlement.Step, done, total int64) {
	if s.visible && step != s.step {
		s.clear()
		s.step, s.bar = step, progressbar.Default(total, string(step))
	}
	_ = s.bar.Set64(done) // A bar that cannot be drawn must not stop the run.
}

func (s *stepBar) clear() {
	_ = s.bar.Clear()
	_ = s.bar.Exit()
}

func describeSettlement(r settlement.Report) string {
	text := fmt.Sprintf("Rows: %d. Matched: %d. Different: %d. About the account itself: %d.\n", r.Rows, r.Matched, r.Different, r.AccountRows)
	text += fmt.Sprintf("Left alone: %d of other systems, %d of other gateway accounts, %d that moved no money, %d repeated.\n",
		r.OtherSystems, r.OtherAccounts, r.NoMovement, r.Repeated)
	text += fmt.Sprintf("New entries: %d. Payments and payouts updated: %d. Earlier differences cleared: %d.", r.Booked, r.Updated, r.Cleared)
	if r.Partial {
		text += "\nA report lacks so many booked movements that it seems incomplete. None of those went to review."
	}
	if r.NotQueued > 0 {
		text += fmt.Sprintf("\nSo many references are unknown that the report may be from another installation. %d did not go to review.", r.NotQueued)
	}
	if len(r.Differences) > 0 {
		text += "\n\n" + tabulate(r.Differences, "DIFFERENCE\tREFERENCE\tDETAIL", func(d settlement.Difference) string {
			return joinCells(string(d.Kind), d.Reference, d.Detail)
		})
	}
	if more := r.Different - r.NotQueued - len(r.Differences); more > 0 {
		text += fmt.Sprintf("\nAnd %d more, which `sekali review list` shows.", more)
	}
	return text
}
