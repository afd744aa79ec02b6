package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/tenant"
)

func migrateCommand() *cobra.Command {
	var downTo int64
	cmd := &cobra.Command{
		Use: "migrate", Short: "Prepare the database schema, search attributes and schedules; safe to repeat", Args: cobra.NoArgs,
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) (err error) {
			done := "The database and Temporal are up to date."
			if cmd.Flags().Changed("down-to") {
				done = fmt.Sprintf("The database schema is at version %d. Start the binary that was built for it.", downTo)
				err = a.Store.MigrateDown(cmd.Context(), downTo)
			} else {
				err = a.Migrate(cmd.Context())
			}
			if err != nil {
				return err
			}
			return printResult(cmd, struct {
				Migrated bool `json:"migrated"`
			}{true}, done)
		}),
	}
	cmd.Flags().Int64Var(&downTo, "down-to", 0, "take the schema back to this `version`, for an older binary; stop every process first")
	return cmd
}

func tenantCreateCommand() *cobra.Command {
	var live bool
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Create a tenant, with a key that has every scope but payouts", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			issued, err := a.Tenants.Create(cmd.Context(), args[0], live)
			return printIssuedKey(cmd, issued, err)
		}),
	}
	cmd.Flags().BoolVar(&live, "live", false, "use the gateways' live addresses, not their sandboxes")
	return cmd
}

func keyCreateCommand() *cobra.Command {
	var tenantID string
	var scopes []string
	cmd := &cobra.Command{
		Use: "create", Short: "Create a further API key for a tenant", Args: cobra.NoArgs,
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			issued, err := a.Tenants.CreateKey(cmd.Context(), tenantID, scopes)
			return printIssuedKey(cmd, issued, err)
		}),
	}
	cmd.Flags().StringVar(&tenantID, "tenant", "", "the tenant's ID")
	cmd.Flags().StringSliceVar(&scopes, "scopes", nil, "some of read,payments,refunds,payouts,webhooks")
	requireFlags(cmd, "tenant", "scopes")
	return cmd
}

func printIssuedKey(cmd *cobra.Command, issued tenant.Issued, err error) error {
	if err != nil {
		return err
	}
	return printResult(cmd, issued, fmt.Sprintf("id: %s\napi_key: %s\nThe key is stored hashed and cannot be shown again.", issued.ID, issued.APIKey))
}

func sendingCommand(name, short string, on bool) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if err := a.Accounts.SetSending(cmd.Context(), on); err != nil {
				return err
			}
			return printResult(cmd, struct {
				Sending bool `json:"sending"`
			}{on}, "Sending is "+name+".")
		}),
	}
}
