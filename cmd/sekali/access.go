package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/store"
)

func accessListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the API keys, gateway accounts and webhook endpoints that work; it shows no secret", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			accesses, err := a.Store.Accesses(cmd.Context(), tenant)
			if err != nil {
				return err
			}
			return printAccesses(cmd, accesses, "ID")
		}),
	}
	addTenantFlag(cmd)
	return cmd
}

func accessEndCommand() *cobra.Command {
	var keepFile string
	var all bool
	cmd := &cobra.Command{
		Use: "end", Short: "Revoke API keys, and disable gateway accounts and webhook endpoints; safe to repeat", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			accesses, err := a.Store.Accesses(cmd.Context(), tenant)
			if err != nil {
				return err
			}
			if !all {
				keep, err := readAccessList(keepFile)
				if err != nil {
					return err
				}
				accesses = slices.DeleteFunc(accesses, func(access store.Access) bool { return keep[access] })
			}
			for i, access := range accesses {
				if err := endAccess(cmd.Context(), a, access); err != nil {
					// A second run would not list the accesses that have already ended, and their tenants must be told.
					_ = printAccesses(cmd, accesses[:i], "ENDED")
					return fmt.Errorf("end %s: %w", access.ID, err)
				}
			}
			return printAccesses(cmd, accesses, "ENDED")
		}),
	}
	addTenantFlag(cmd)
	cmd.Flags().StringVar(&keepFile, "except", "", "keep what this `file`, from \"access list --json\", holds with the same secret")
	cmd.Flags().BoolVar(&all, "all", false, "keep nothing")
	cmd.MarkFlagsOneRequired("except", "all")
	cmd.MarkFlagsMutuallyExclusive("except", "all")
	return cmd
}

// readAccessList reads the output of `sekali access list --json`. It refuses any other file, because with a wrong file the command
// would end every access, and a revoked key cannot be restored.
func readAccessList(path string) (map[store.Access]bool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var list struct {
		Data []store.Access `json:"data"`
	}
	err = json.Unmarshal(text, &list)
	if err != nil || len(list.Data) == 0 || slices.ContainsFunc(list.Data, func(a store.Access) bool { return a.SecretVersion == "" }) {
		return nil, fmt.Errorf("%s is empty or is not from `sekali access list --json`; nothing was ended", path)
	}
	listed := map[store.Access]bool{}
	for _, access := range list.Data {
		listed[access] = true
	}
	return listed, nil
}

func endAccess(ctx context.Context, a *app.App, access store.Access) error {
	switch access.Kind {
	case store.KeyAccess:
		return a.Tenants.Revoke(ctx, access.ID)
	case store.AccountAccess:
		_, err := a.Accounts.Change(ctx, access.ID, store.AccountChange{Enabled: new(false)})
		return err
	case store.EndpointAccess:
		return a.WebhookSender.RevokeEndpoint(ctx, access.ID)
	default:
		return fmt.Errorf("%q is not a kind of access", access.Kind)
	}
}

func printAccesses(cmd *cobra.Command, accesses []store.Access, firstColumn string) error {
	return printList(cmd, accesses, firstColumn+"\tTENANT\tKIND\tDETAIL\tSECRET VERSION", func(a store.Access) string {
		return joinCells(a.ID, a.Tenant, string(a.Kind), a.Detail, a.SecretVersion)
	})
}
