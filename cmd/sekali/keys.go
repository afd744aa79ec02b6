package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/store"
)

func keyListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List API keys; the keys themselves cannot be shown", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			keys, err := a.Store.APIKeys(cmd.Context(), tenant)
			if err != nil {
				return err
			}
			return printList(cmd, keys, "ID\tTENANT\tSCOPES\tCREATED\tREVOKED", func(k store.ListedKey) string {
				return fmt.Sprintf("%s\t%s\t%s\t%s\t%t", k.ID, k.Tenant, strings.Join(k.Scopes, ","), k.CreatedAt.Format(time.DateOnly), k.RevokedAt != nil)
			})
		}),
	}
	addTenantFlag(cmd)
	return cmd
}

func keyRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "Revoke an API key, in every process", Args: cobra.ExactArgs(1),
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			if err := a.Tenants.Revoke(cmd.Context(), args[0]); err != nil {
				return err
			}
			return printResult(cmd, struct {
				ID string `json:"id"`
			}{args[0]}, args[0]+" is revoked.")
		}),
	}
}

func masterKeyRotateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rotate", Short: "Encrypt every secret under the first key in SEKALI_MASTER_KEY; safe to repeat", Args: cobra.NoArgs,
		RunE: withCheckedApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			count, err := a.Store.Reseal(cmd.Context(), a.Box.ID(), a.Box.Reseal)
			if err != nil {
				return err
			}
			return printResult(cmd, struct {
				Resealed int64 `json:"resealed"`
			}{count}, fmt.Sprintf("%d secrets were encrypted again. Once every process has this key first, and a repeat finds none, the others can go.", count))
		}),
	}
}
