// Command sekali is the payment processor: its API, its worker and its administration.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/problem"
)

func main() {
	root := &cobra.Command{
		Use:           "sekali",
		Short:         "A payment processor that never charges twice and never loses a payment",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().Bool("json", false, "print the result as JSON")
	root.AddCommand(
		migrateCommand(), serveCommand(), workerCommand(), reconcileCommand(), lostCommand(), exportCommand(), doctorCommand(), versionCommand(),
		commandGroup("tenant", "Manage tenants", tenantCreateCommand()),
		commandGroup("review", "Work through what needs a person", reviewListCommand(), reviewRecheckCommand(), reviewResolveCommand()),
		commandGroup("dispute", "List disputes, and record a result that the gateway does not report", disputeListCommand(), disputeResolveCommand()),
		commandGroup("settlement", "Compare the gateways' settlement reports with the books", settlementImportCommand(), settlementSyncCommand()),
		commandGroup("key", "Manage API keys", keyCreateCommand(), keyListCommand(), keyRevokeCommand()),
		commandGroup("sending", "Stop or resume sending through every account, as after a restore",
			sendingCommand("off", "Send nothing; status is still read and callbacks are taken", false),
			sendingCommand("on", "Let the enabled accounts send again", true)),
		commandGroup("access", "List or end what a restore can revive: keys, accounts and webhook endpoints", accessListCommand(), accessEndCommand()),
		commandGroup("master-key", "Manage the master key", masterKeyRotateCommand()),
		gatewayCommand(),
	)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "sekali:", describeError(err))
		os.Exit(1)
	}
}

// argumentNames maps a field name in a use case's error to the name of the matching argument or flag.
var argumentNames = map[string]string{
	"name": "NAME", "scopes": "--scopes", "provider": "--provider", "credentials": "--credentials-file", "base_url": "--base-url", "uses": "--uses",
}

func describeError(err error) string {
	if refusal, ok := errors.AsType[*problem.Error](err); ok && argumentNames[refusal.Param] != "" {
		return strings.Replace(err.Error(), refusal.Param, argumentNames[refusal.Param], 1)
	}
	return err.Error()
}

func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}

type action func(cmd *cobra.Command, a *app.App, args []string) error

// withApp builds the application from the settings in the environment, and runs an action with it.
func withApp(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load()
		if err != nil {
			return err
		}
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel})))
		a, err := app.New(cfg, time.Now)
		if err != nil {
			return err
		}
		defer a.Close()
		return run(cmd, a, args)
	}
}

// withCheckedApp is like withApp, but first checks that the database is migrated and matches the master key.
func withCheckedApp(run action) func(*cobra.Command, []string) error {
	return withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
		if err := a.Check(cmd.Context()); err != nil {
			return err
		}
		return run(cmd, a, args)
	})
}

func addTenantFlag(cmd *cobra.Command) { cmd.Flags().String("tenant", "", "only this tenant's") }

// withTenantFilter passes the value of --tenant to an action. An empty value means all tenants. An unknown ID is refused, because a
// mistyped ID would look like a tenant with nothing to show.
func withTenantFilter(run func(cmd *cobra.Command, a *app.App, tenant string) error) func(*cobra.Command, []string) error {
	return withCheckedApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
		tenant, err := cmd.Flags().GetString("tenant")
		if cmd.Flags().Changed("tenant") {
			_, err = a.Tenants.Find(cmd.Context(), tenant)
		}
		if err != nil {
			return err
		}
		return run(cmd, a, tenant)
	})
}

// printResult prints the result as JSON if --json is set. Otherwise it prints the text.
func printResult[T any](cmd *cobra.Command, result T, text string) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

// printList prints items as {"data": [...]} or as a table. Tabs separate the cells of the header and of each row.
func printList[T any](cmd *cobra.Command, items []T, header string, row func(T) string) error {
	return printResult(cmd, struct {
		Data []T `json:"data"`
	}{append([]T{}, items...)}, tabulate(items, header, row))
}

func tabulate[T any](items []T, header string, row func(T) string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, header)
	for _, item := range items {
		fmt.Fprint(table, "\n", row(item))
	}
	_ = table.Flush() // writing to a strings.Builder never fails
	return text.String()
}

func requireFlags(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
}
