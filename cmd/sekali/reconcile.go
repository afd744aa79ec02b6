package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/store"
)

func reconcileCommand() *cobra.Command {
	var periodInput periodFlags
	var rate float64
	cmd := &cobra.Command{
		Use: "reconcile", Short: "Compare a period's record with the gateways', and apply what is new", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			period, _, err := periodInput.parse(tenant, time.Now())
			if err := errors.Join(err, reconcile.CheckRate(rate)); err != nil {
				return err
			}
			bar := progressBar(cmd.Context(), a.Store, period)
			found := reconcile.NewReport(period)
			err = a.Reconciler.Run(cmd.Context(), &found, reconcile.Options{Rate: rate, OnChecked: func() { _ = bar.Add(1) }})
			_ = bar.Clear()
			if err != nil && !found.After.At.IsZero() {
				err = fmt.Errorf("%w; carry on with --since %s", err, found.After.At.UTC().Format(time.RFC3339))
			}
			// An interrupted run may already have changed operations, so its report is printed too.
			return errors.Join(err, printResult(cmd, found, describeReport(found)))
		}),
	}
	periodInput.register(cmd)
	cmd.Flags().Float64Var(&rate, "rate", reconcile.DefaultRate, "the most reads a second for each gateway account")
	return cmd
}

func lostCommand() *cobra.Command {
	var periodInput periodFlags
	cmd := &cobra.Command{
		Use: "lost", Short: "After a restore, list the operations that Temporal ran and the database lacks", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			period, zone, err := periodInput.parse(tenant, time.Now())
			if err != nil {
				return err
			}
			lost, err := reconcile.ListLost(cmd.Context(), a.Store, a.Workflows, period)
			if err != nil {
				return err
			}
			return printList(cmd, lost, "ID\tTENANT\tSTARTED\tORDER\tGATEWAY\tLAST STATUS", func(l workflowclient.Started) string {
				return joinCells(string(l.ID), l.Tenant, l.At.In(zone).Format(time.RFC3339), l.OrderID, l.Gateway, l.Status)
			})
		}),
	}
	periodInput.register(cmd)
	return cmd
}

// prepareForProgressBar returns false unless standard error is a terminal.
func prepareForProgressBar() bool {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return false
	}
	// Log lines would break the progress bar. The report lists each difference anyway.
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	return true
}

func progressBar(ctx context.Context, s *store.Store, period store.Period) *progressbar.ProgressBar {
	if !prepareForProgressBar() {
		return progressbar.DefaultSilent(-1)
	}
	total, err := s.CountPeriod(ctx, period)
	if err != nil || total == 0 {
		total = -1 // -1 shows a spinner
	}
	return progressbar.Default(int64(total), "reconciling")
}

func describeReport(r reconcile.Report) string {
	text := fmt.Sprintf("Checked: %d. Different: %d. Not checked: %d. Refused or never sent, so with nothing to compare: %d.",
		r.Checked, r.Different, r.Unchecked, r.Absent)
	if len(r.Differences) > 0 {
		text += "\n\n" + tabulate(r.Differences, "DIFFERENT\tTENANT\tBEFORE\tAFTER\tAT THE GATEWAY", func(d reconcile.Difference) string {
			return joinCells(string(d.ID), d.Tenant, d.Before.String(), d.After.String(), d.Detail)
		})
	}
	if len(r.Gaps) > 0 {
		text += "\n\n" + tabulate(r.Gaps, "NOT CHECKED\tGATEWAY\tACCOUNT\tFIRST\tWHY", func(g reconcile.UncheckedGroup) string {
			return joinCells(strconv.Itoa(g.Count), g.Gateway, g.Account, string(g.IDs[0]), g.Detail)
		})
	}
	return text
}
