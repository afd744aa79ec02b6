package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/dev/bench"
	"github.com/sekali/sekali/internal/dev/devstack"
)

func benchCommand() *cobra.Command {
	var opts bench.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure Sekali beside the textbook Temporal payment service and an empty workflow",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Quick && !cmd.Flags().Changed("parts") {
				opts.Parts = nil
			}
			if err := opts.Check(); err != nil {
				return err
			}
			slog.SetLogLoggerLevel(slog.LevelWarn) // seeding would log each payment
			began := time.Now()
			opts.Progress = func(step string) { fmt.Fprintf(cmd.ErrOrStderr(), "%4.0f s  %s\n", time.Since(began).Seconds(), step) }
			var report bench.Report
			err := onScratchStack(cmd.Context(), devstack.Options{}, func(stack *devstack.Stack) (err error) {
				report, err = bench.Run(cmd.Context(), stack, opts)
				return err
			})
			if asJSON {
				return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
			}
			return errors.Join(err, printBench(cmd.OutOrStdout(), report))
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Quick, "quick", false, "halve the rounds, and measure only the headline figures unless --parts is given")
	flags.BoolVar(&opts.Headline, "headline", true, "measure the headline figures; --headline=false goes straight to the parts")
	flags.StringSliceVar(&opts.Parts, "parts", bench.PartNames(), `what to measure besides the headline figures, or "pages" alone for the cost of open checkout pages`)
	flags.IntVar(&opts.Pages, "pages", 5000, "how many checkout pages --parts pages opens")
	flags.IntVar(&opts.Pending, "pending", 200_000, "how many pending payments --parts pending makes")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func printBench(w io.Writer, report bench.Report) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOB\tCLIENTS\tA SECOND\tMEDIAN MS\tP99 MS\tCPU MS: SERVICE\tTEMPORAL\tPOSTGRES\tHARNESS\tCOMMITS\tBYTES: OURS\tTEMPORAL'S")
	for _, j := range report.Jobs {
		fmt.Fprintf(table, "%s\t%d\t%.0f\t%.1f\t%.1f\t%.2f\t%.2f\t%.2f\t%.2f\t%.1f\t%.0f\t%.0f\n", j.Name, j.Clients, j.PerSecond, j.MedianMS, j.P99MS,
			j.CPUMS.Service, j.CPUMS.Temporal, j.CPUMS.Postgres, j.CPUMS.Harness, j.Commits, j.Bytes, j.TemporalBytes)
	}
	fmt.Fprintln(table)
	for _, finding := range slices.Concat(report.Findings, report.Headline()) {
		fmt.Fprintf(table, "%s\t%.2f", strings.ToUpper(finding.Name[:1])+finding.Name[1:], finding.Value)
		if spread := finding.Spread; spread.Rounds > 0 {
			fmt.Fprintf(table, "  (%.2f to %.2f over %d rounds)", spread.Lowest, spread.Highest, spread.Rounds)
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func baselineCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use: bench.BaselineCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load()
			if err != nil {
				return err
			}
			slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
			cfg.PublicURL = "http://" + listen // The gateway must call this process back.
			a, err := app.New(cfg, time.Now)
			if err != nil {
				return err
			}
			defer a.Close()
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", listen)
			if err != nil {
				return err
			}
			return bench.ServeBaseline(cmd.Context(), a, listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "address to listen on")
	return cmd
}
