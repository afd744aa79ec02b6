package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/store"
)

const (
	credentialsHelp = "a JSON file with the account's credentials"
	priorityHelp    = "accounts with a lower number are tried first"
	usesHelp        = "what the account is chosen for: all, none, or some of payments, payouts and method types such as qris"
)

func gatewayCommand() *cobra.Command {
	return commandGroup("gateway", "Manage gateway accounts", gatewayAddCommand(), gatewayListCommand(), gatewaySetCommand(), gatewayCredentialsCommand(),
		gatewayVerifyCommand(),
		gatewaySwitchCommand("pause", "Give an account no new payments or payouts; all else goes on", store.AccountChange{Paused: new(true)}),
		gatewaySwitchCommand("resume", "Give a paused account new payments and payouts again", store.AccountChange{Paused: new(false)}),
		gatewaySwitchCommand("disable", "Stop an account from sending anything; it still reads status and takes callbacks", store.AccountChange{Enabled: new(false)}),
		gatewaySwitchCommand("enable", "Let a disabled account send again", store.AccountChange{Enabled: new(true)}))
}

func gatewayAddCommand() *cobra.Command {
	var tenantID, credentialsFile string
	var settings account.Settings
	cmd := &cobra.Command{
		Use: "add", Short: "Add a gateway account to a tenant", Args: cobra.NoArgs,
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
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
			return printResult(cmd, added, fmt.Sprintf("id: %s\ncallback_path: %s", added.ID, added.CallbackPath)+notTriedLine(added.NotTried))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&tenantID, "tenant", "", "the tenant's ID")
	flags.StringVar(&settings.Provider, "provider", "", "the gateway's name")
	flags.StringVar(&credentialsFile, "credentials-file", "", credentialsHelp)
	flags.StringVar(&settings.BaseURL, "base-url", "", "an address to use instead of the gateway's own")
	flags.IntVar(&settings.Priority, "priority", 0, priorityHelp)
	flags.StringSliceVar(&settings.Uses, "uses", []string{"all"}, usesHelp)
	requireFlags(cmd, "tenant", "provider", "credentials-file")
	return cmd
}

func notTriedLine(why string) string {
	if why == "" {
		return ""
	}
	return "\nThe credentials were not tried (" + why + "). `sekali doctor` tries them again."
}

func gatewayCredentialsCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "set-credentials ID", Short: "Replace an account's credentials with new ones for the same merchant", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			credentials, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			replaced, err := a.Accounts.SetCredentials(cmd.Context(), args[0], credentials)
			if err != nil {
				return err
			}
			text := args[0] + " uses the new credentials." + notTriedLine(replaced.NotTried)
			if !replaced.SameMerchant {
				text += "\nNothing could show that the merchant is the same. Whatever was sent before now, and cannot be found, is left to a person."
			}
			return printResult(cmd, replaced, text)
		}),
	}
	cmd.Flags().StringVar(&file, "credentials-file", "", credentialsHelp)
	requireFlags(cmd, "credentials-file")
	return cmd
}

const accountHeader = "ID\tTENANT\tPROVIDER\tPRIORITY\tENABLED\tPAUSED\tUSES\tREFUSAL"

func accountRow(l account.Summary) string {
	return fmt.Sprintf("%s\t%s\t%s\t%d\t%t\t%t\t%s\t%s",
		l.ID, l.Tenant, l.Provider, l.Priority, l.Enabled, l.Paused, strings.Join(l.Uses, ","), l.DescribeRefusal())
}

func gatewayListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List gateway accounts, by priority", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			accounts, err := a.Accounts.List(cmd.Context(), tenant)
			if err != nil {
				return err
			}
			return printList(cmd, accounts, accountHeader, accountRow)
		}),
	}
	addTenantFlag(cmd)
	return cmd
}

func gatewaySetCommand() *cobra.Command {
	var change store.AccountChange
	var priority int
	cmd := &cobra.Command{
		Use: "set ID", Short: "Change an account's priority or uses", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			if cmd.Flags().Changed("priority") {
				change.Priority = &priority
			}
			listed, err := a.Accounts.Change(cmd.Context(), args[0], change)
			if err != nil {
				return err
			}
			return printResult(cmd, listed, tabulate([]account.Summary{listed}, accountHeader, accountRow))
		}),
	}
	cmd.Flags().IntVar(&priority, "priority", 0, priorityHelp)
	cmd.Flags().StringSliceVar(&change.Uses, "uses", nil, usesHelp)
	cmd.MarkFlagsOneRequired("priority", "uses")
	return cmd
}

func gatewaySwitchCommand(name, short string, change store.AccountChange) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			listed, err := a.Accounts.Change(cmd.Context(), args[0], change)
			if err != nil {
				return err
			}
			return printResult(cmd, listed, args[0]+" is "+name+"d.")
		}),
	}
}
