package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/dev/demo"
	"github.com/sekali/sekali/internal/dev/devstack"
)

func demoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show lost responses, double clicks and late callbacks, each ending in one charge",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Fprintln(cmd.ErrOrStderr(), "Starting PostgreSQL, Temporal, the gateway simulator and Sekali...")
			var report struct {
				Scenarios []demo.Result `json:"scenarios"`
			}
			err := onScratchStack(cmd.Context(), devstack.Options{Env: demo.Settings}, func(stack *devstack.Stack) error {
				return demo.Run(cmd.Context(), stack, func(result demo.Result) {
					report.Scenarios = append(report.Scenarios, result)
					if !asJSON {
						printScenario(cmd.OutOrStdout(), len(report.Scenarios), result)
					}
				})
			})
			if asJSON {
				return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(report))
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "\n%d scenarios, one charge in each.\n", len(report.Scenarios))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func printScenario(w io.Writer, number int, result demo.Result) {
	outcome := result.Status
	if result.Review != "" {
		outcome += ", flagged for review: " + result.Review
	}
	fmt.Fprintf(w, "\n%d. %s\n\n%s\n  The shop was told:   %s\n  Sekali's record:     %s\n  Gateway's charges:   %d\n",
		number, result.Story, result.Timeline, strings.Join(result.Replies, "; then "), outcome, result.GatewayCharges)
}
