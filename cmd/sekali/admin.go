package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/account"
	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/tenant"
)

func migrateCommand() *cobra.Command {
	var downTo int64
	cmd := &cobra.Command{
		Use: "migrate", Short: "Prepare the database schema, search attributes and schedules; safe to repeat", Args: cobra.NoArgs,
		RunE: unchecked(func(cmd *cobra.Command, a *app.App, _ []string) (err error) {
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
			return report(cmd, struct {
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
		RunE: checked(func(cmd *cobra.Command, a *app.App, args []string) error {
			issued, err := a.Tenants.Create(cmd.Context(), args[0], live)
			return reportIssued(cmd, issued, err)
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
		RunE: checked(func(cmd *cobra.Command, a *app.App, _ []string) error {
			issued, err := a.Tenants.CreateKey(cmd.Context(), tenantID, scopes)
			return reportIssued(cmd, issued, err)
		}),
	}
	cmd.Flags().StringVar(&tenantID, "tenant", "", "the tenant's ID")
	cmd.Flags().StringSliceVar(&scopes, "scopes", nil, "some of read,payments,refunds,payouts,webhooks")
	require(cmd, "tenant", "scopes")
	return cmd
}

func reportIssued(cmd *cobra.Command, issued tenant.Issued, err error) error {
	if err != nil {
		return err
	}
	return report(cmd, issued, fmt.Sprintf("id: %s\napi_key: %s\nThe key is stored hashed and cannot be shown again.", issued.ID, issued.APIKey))
}

func gatewayCommand() *cobra.Command {
	return group("gateway", "Manage gateway accounts", gatewayAddCommand(), gatewayListCommand(), gatewayCredentialsCommand(),
		gatewaySwitchCommand("enable", "Let an account send again", true),
		gatewaySwitchCommand("disable", "Stop an account from sending; it still reads status and takes callbacks", false))
}

func gatewayAddCommand() *cobra.Command {
	var tenantID, credentialsFile string
	var settings account.Settings
	cmd := &cobra.Command{
		Use: "add", Short: "Add a gateway account to a tenant", Args: cobra.NoArgs,
		RunE: checked(func(cmd *cobra.Command, a *app.App, _ []string) error {
			owner, err := a.Tenants.Find(cmd.Context(), tenantID)
			if err != nil {
				return err
			}
			if settings.Credentials, err = os.ReadFile(credentialsFile); err != nil {
				return err
			}
			added, err := a.Accounts.Add(cmd.Context(), owner, settings)
			if err != nil {
				return err
			}
			return report(cmd, added, fmt.Sprintf("id: %s\ncallback_path: %s", added.ID, added.CallbackPath))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&tenantID, "tenant", "", "the tenant's ID")
	flags.StringVar(&settings.Provider, "provider", "", "the gateway's name")
	flags.StringVar(&credentialsFile, "credentials-file", "", "a JSON file with the account's credentials")
	flags.StringVar(&settings.BaseURL, "base-url", "", "an address to use instead of the gateway's own")
	flags.IntVar(&settings.Priority, "priority", 0, "accounts with a lower number are tried first")
	require(cmd, "tenant", "provider", "credentials-file")
	return cmd
}

func gatewayListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List gateway accounts, by priority", Args: cobra.NoArgs,
		RunE: forTenants(func(cmd *cobra.Command, a *app.App, tenant string) error {
			accounts, err := a.Accounts.List(cmd.Context(), tenant)
			if err != nil {
				return err
			}
			return reportList(cmd, accounts, "ID\tTENANT\tPROVIDER\tPRIORITY\tENABLED", func(l account.Listed) string {
				return fmt.Sprintf("%s\t%s\t%s\t%d\t%t", l.ID, l.Tenant, l.Provider, l.Priority, l.Enabled)
			})
		}),
	}
	tenantFlag(cmd)
	return cmd
}

func gatewaySwitchCommand(name, short string, enabled bool) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: checked(func(cmd *cobra.Command, a *app.App, args []string) error {
			if err := a.Accounts.Enable(cmd.Context(), args[0], enabled); err != nil {
				return err
			}
			return report(cmd, struct {
				ID      string `json:"id"`
				Enabled bool   `json:"enabled"`
			}{args[0], enabled}, args[0]+" is "+name+"d.")
		}),
	}
}

func sendingCommand(name, short string, on bool) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: checked(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if err := a.Accounts.SetSending(cmd.Context(), on); err != nil {
				return err
			}
			return report(cmd, struct {
				Sending bool `json:"sending"`
			}{on}, "Sending is "+name+".")
		}),
	}
}
