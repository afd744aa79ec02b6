package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
)

func disputeListCommand() *cobra.Command {
	var status string
	cmd := &cobra.Command{
		Use: "list", Short: "List the disputes of one status, with the nearest deadline first", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			disputes, err := a.Reviews.Disputes(cmd.Context(), tenant, "", operation.DisputeStatus(strings.ToLower(status)))
			if err != nil {
				return err
			}
			return printList(cmd, disputes, "ID\tPAYMENT\tAMOUNT\tGATEWAY\tDUE\tORDER", func(d resource.Dispute) string {
				due := "-"
				if d.DueBy != nil {
					due = d.DueBy.Format(time.RFC3339)
				}
				return joinCells(string(d.ID), string(d.PaymentID), string(d.Currency)+" "+d.Amount, d.Gateway, due, d.OrderID)
			})
		}),
	}
	addTenantFlag(cmd)
	cmd.Flags().StringVar(&status, "status", string(operation.DisputeOpen), "open, won or lost")
	return cmd
}

func disputeResolveCommand() *cobra.Command {
	var decision operation.Decision
	cmd := &cobra.Command{
		Use: "resolve ID", Short: "Record a dispute's result that the gateway does not report", Args: cobra.ExactArgs(1),
		Long: "Records that a dispute is won or lost, on your word, and books the money.\n" +
			"A won dispute's amount can be refunded again. A later result from the gateway overrides yours.",
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			d, err := a.Reviews.ResolveDispute(cmd.Context(), args[0], decision)
			if err != nil {
				return err
			}
			return printResult(cmd, d, fmt.Sprintf("%s, for %s %s of %s, is %s.", d.ID, d.Currency, d.Amount, d.PaymentID, d.Status))
		}),
	}
	addDecisionFlags(cmd, &decision, "won or lost")
	return cmd
}
