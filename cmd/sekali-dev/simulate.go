package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/simulation"
)

// storiesCompared is how many failed orders are shortened, in order to print the shortest story.
const storiesCompared = 10

func simulateCommand() *cobra.Command {
	var opts simulation.Options
	var order int
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Play days of faults in virtual time, repeatably, and check them against the gateways' ledgers",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			slog.SetDefault(slog.New(slog.DiscardHandler))
			// Each order is garbage once it has been judged, so the live heap is tiny and Go would collect all the time.
			debug.SetGCPercent(2000)
			switch seeded := cmd.Flags().Changed("seed"); {
			case opts.Operations < 1:
				return errors.New("--operations must be at least 1")
			case cmd.Flags().Changed("order") && (order < 1 || !seeded):
				return errors.New("--order must be at least 1, and needs the --seed of its run")
			case order > 0:
				return tellOrder(cmd.OutOrStdout(), opts.Seed, order)
			case !seeded:
				opts.Seed = rand.Uint64N(1_000_000)
			}
			return simulate(cmd, opts, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&opts.Seed, "seed", 0, "decides all that happens (default random)")
	flags.IntVar(&opts.Operations, "operations", 100_000, "how many payments, captures, cancels, refunds and payouts to play")
	flags.IntVar(&order, "order", 0, "play only this order of the seed, and tell its story")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.MarkFlagsMutuallyExclusive("order", "json")
	return cmd
}

func simulate(cmd *cobra.Command, opts simulation.Options, asJSON bool) error {
	began, sometimes := time.Now(), rate.Sometimes{Interval: 10 * time.Second}
	opts.Progress = func(r simulation.Report) {
		sometimes.Do(func() {
			fmt.Fprintf(cmd.ErrOrStderr(), "%4.0f s  Seed %d: %d operations, %d violations\n", time.Since(began).Seconds(), r.Seed, r.Operations, r.Violations)
		})
	}
	report, err := simulation.Run(cmd.Context(), opts)
	if err != nil {
		return fmt.Errorf("the run with seed %d did not finish: %w", opts.Seed, err)
	}
	if asJSON {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	} else {
		printSimulation(cmd.OutOrStdout(), report, time.Since(began))
	}
	if report.Violations == 0 {
		return err
	}
	order := printFailures(cmd.ErrOrStderr(), report)
	return fmt.Errorf("%d violations; play that order again with --seed %d --order %d", report.Violations, opts.Seed, order)
}

func tellOrder(w io.Writer, seed uint64, order int) error {
	story, violations := simulation.Story(seed, order)
	if fmt.Fprint(w, story); len(violations) > 0 {
		return fmt.Errorf("%d violations", len(violations))
	}
	return nil
}

func printSimulation(w io.Writer, report simulation.Report, took time.Duration) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	printFaults(table, report.Faults)
	printBooks(table, report.Books)
	fmt.Fprintf(table, "\nSeed\t%d\nOrders\t%d\nOperations\t%d in %s\nSent to review\t%d\nViolations\t%d\nDigest\t%s\n",
		report.Seed, report.Orders, report.Operations, took.Round(time.Second/10), report.InReview, report.Violations, report.Digest)
	_ = table.Flush()
}

func printFaults(table *tabwriter.Writer, faults map[string]int) {
	fmt.Fprint(table, "\nFaults that took effect\n")
	for i, kind := range slices.Sorted(maps.Keys(faults)) {
		fmt.Fprintf(table, "  %s\t%d%c", kind, faults[kind], "\t\t\n"[i%3])
	}
	fmt.Fprintln(table)
}

func printBooks(table *tabwriter.Writer, books check.BooksChecked) {
	fmt.Fprintf(table, "\nCompared with the gateways' ledgers\n  Entries\t%d\n  Dashboard refunds\t%d\n  Disputes\t%d\n",
		books.Entries, books.DashboardRefunds, books.Disputes)
	for _, reason := range slices.Sorted(maps.Keys(books.Allowed)) {
		fmt.Fprintf(table, "  Allowed to differ: %s\t%d\n", reason, books.Allowed[reason])
	}
}

// printFailures lists the first violations, tells the shortest of their stories, and returns that story's order.
func printFailures(w io.Writer, report simulation.Report) (order int) {
	fmt.Fprintln(w)
	var shortest string
	for _, f := range report.Failures[:min(len(report.Failures), storiesCompared)] {
		summary, _, _ := strings.Cut(f.Detail, "\n")
		fmt.Fprintf(w, "%s (%s) in order %d: %s\n", f.Kind, f.Guarantee, f.Order, summary)
		if story, _ := simulation.Story(report.Seed, f.Order); order == 0 || len(story) < len(shortest) {
			shortest, order = story, f.Order
		}
	}
	fmt.Fprintf(w, "\n%s\n", shortest)
	return order
}
