package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/verify"
)

func gatewayVerifyCommand() *cobra.Command {
	var options verify.Options
	cmd := &cobra.Command{
		Use: "verify ID", Short: "Try a sandbox account, to learn whether its gateway keeps the rules that Sekali relies on", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			if options.Wait <= 0 {
				return errors.New("--wait must be more than zero")
			}
			target, err := a.Accounts.Unseal(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if asJSON, _ := cmd.Flags().GetBool("json"); !asJSON {
				options.Progress = func(channel string) { cmd.PrintErrln("done:", channel) }
			}
			// Ctrl-C also ends a program that reads the output, such as tee. Writing to that pipe must not end the clean-up.
			signal.Ignore(syscall.SIGPIPE)
			defer context.AfterFunc(cmd.Context(), func() { cmd.PrintErrln("Cleaning up. Another interrupt would leave test transactions behind.") })()
			report, err := verify.Run(cmd.Context(), target, a.Store, options)
			if len(report.Checks) == 0 {
				return err
			}
			if report.Count(verify.Failed) > 0 {
				err = errors.Join(err, errors.New("some checks failed"))
			}
			return errors.Join(printResult(cmd, report, describeVerification(report)), err)
		}),
	}
	cmd.Flags().StringVar(&options.RecordDir, "record", "", "save the exchanges in this `directory`, without secrets or personal data")
	cmd.Flags().DurationVar(&options.Wait, "wait", verify.DefaultWait, "how long the gateway may take to show a change or to send a callback")
	return cmd
}

func describeVerification(report verify.Report) string {
	parts := []string{tabulate(report.Checks, "CHANNEL\tCHECK\tRESULT\tREASON", func(c verify.Check) string {
		return fmt.Sprintf("%s\t%s\t%s\t%s", c.Channel, c.Name, c.Result, c.Reason)
	})}
	if len(report.NotActivated) > 0 {
		parts = append(parts, "Not activated: "+strings.Join(report.NotActivated, ", "))
	}
	if len(report.Leftovers) > 0 {
		parts = append(parts, "Cancel or refund these in the gateway's dashboard:\n"+
			tabulate(report.Leftovers, "CHANNEL\tREFERENCE\tTRANSACTION\tSTATUS\tREASON", func(l verify.Leftover) string {
				return fmt.Sprintf("%s\t%s\t%s\t%s\t%s", l.Channel, l.Reference, l.TransactionID, l.Status, l.Reason)
			}))
	}
	if len(report.Recordings) > 0 {
		parts = append(parts, "Recorded:\n"+strings.Join(report.Recordings, "\n"))
	}
	summary := fmt.Sprintf("%d passed, %d failed, %d skipped.", report.Count(verify.Passed), report.Count(verify.Failed), report.Count(verify.Skipped))
	return strings.Join(append(parts, summary), "\n\n")
}
