package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/operation"
)

func reviewListCommand() *cobra.Command {
	var cursor string
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List what needs a person, oldest first", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			page, err := a.Reviews.List(cmd.Context(), tenant, cursor, limit)
			if err != nil {
				return err
			}
			text := tabulate(page.Data, "ID\tTENANT\tSTATUS\tREASON\tAMOUNT\tGATEWAY\tCREATED\tORDER", queueRow)
			if len(page.Data) == 0 {
				text = "Nothing needs review."
			} else if page.NextCursor != nil {
				text += "\nThere is more: add --cursor " + *page.NextCursor
			}
			return printResult(cmd, page, text)
		}),
	}
	addTenantFlag(cmd)
	cmd.Flags().StringVar(&cursor, "cursor", "", "carry on after an earlier page")
	cmd.Flags().IntVar(&limit, "limit", review.MaxLimit, "the most to list")
	return cmd
}

func queueRow(item review.Item) string {
	status := item.Status
	if change := item.OpenAmendment; change.ID != "" {
		status += fmt.Sprintf(" (%s %s)", change.Kind, change.Status)
	}
	reasons := make([]string, len(item.Reasons))
	for i, reason := range item.Reasons {
		reasons[i] = string(reason)
	}
	return joinCells(item.ID, item.Tenant, status, strings.Join(reasons, ","), string(item.Currency)+" "+item.Amount,
		item.Gateway, item.CreatedAt.Format(time.RFC3339), item.OrderID)
}

// joinCells builds one row of a table. It quotes any text with control or invisible characters, which a terminal could run or hide.
func joinCells(texts ...string) string {
	for i, text := range texts {
		if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			texts[i] = strconv.QuoteToGraphic(text)
		}
	}
	return strings.Join(texts, "\t")
}

func reviewRecheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "recheck ID", Short: "Read the gateway now; nothing is sent that could move money", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			result, err := a.Reviews.Recheck(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return printResult(cmd, result, result.Message)
		}),
	}
}

func reviewResolveCommand() *cobra.Command {
	decision := operation.Decision{SeenVersionAssumed: true}
	cmd := &cobra.Command{
		Use: "resolve ID...", Short: "Decide an outcome, unless the gateway contradicts it", Args: cobra.MinimumNArgs(1),
		Long: "Reads the gateway, then applies your decision unless the gateway contradicts it.\n" +
			"Naming the status that the gateway has given only takes it out of the queue.\n" +
			"If a review has followed the one that put it there, the command names it and refuses once.\n" +
			"On a payment with a stuck capture or cancel, `failed` ends that capture or cancel.\n" +
			"Several IDs are read and decided one by one; a refusal stops none of the others.",
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, ids []string) error {
			var failures []error
			for _, id := range ids {
				result, err := a.Reviews.Resolve(cmd.Context(), id, decision)
				if err == nil {
					err = printResult(cmd, result, result.Message)
				} else if len(ids) > 1 {
					err = fmt.Errorf("%s: %w", id, err)
				}
				failures = append(failures, err)
			}
			return errors.Join(failures...)
		}),
	}
	addDecisionFlags(cmd, &decision, "succeeded, failed, canceled, expired, reversed or the present status; dismissed for a callback")
	return cmd
}

func addDecisionFlags(cmd *cobra.Command, decision *operation.Decision, outcomes string) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&decision.Outcome), "outcome", "", outcomes)
	flags.StringVar(&decision.Operator, "operator", "", "your name, for the timeline")
	flags.StringVar(&decision.Reason, "reason", "", "how you know, for the timeline")
	requireFlags(cmd, "outcome", "operator", "reason")
}
