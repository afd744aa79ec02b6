package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/export"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// exportFlags is the text of the flags that select what to export.
type exportFlags struct {
	period  periodFlags
	objects []string
	account string
	paid    bool
}

func exportCommand() *cobra.Command {
	var input exportFlags
	var output string
	cmd := &cobra.Command{
		Use: "export", Short: "Write a period's payments, refunds and payouts, or its ledger entries, as CSV", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) error {
			request, err := input.parse(cmd, a, tenant)
			if err != nil {
				return err
			}
			if output != "" {
				return exportToFile(cmd, a, request, output)
			}
			if cmd.Flags().Changed("json") {
				return errors.New("--json needs --output, since the CSV itself goes to standard output")
			}
			_, err = request.Write(cmd.Context(), a.Store, cmd.OutOrStdout())
			return err
		}),
	}
	input.period.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&input.objects, "objects", []string{"payments", "refunds", "payouts"}, "some of payments,refunds,payouts; or ledger_entries")
	flags.StringVar(&input.account, "gateway-account", "", "only this gateway account's")
	flags.BoolVar(&input.paid, "paid", false, "select by when it was paid, not by when it was accepted")
	flags.StringVarP(&output, "output", "o", "", "a file to write, in place of standard output")
	return cmd
}

func (f exportFlags) parse(cmd *cobra.Command, a *app.App, tenant string) (export.Request, error) {
	// An unknown account is refused, because a mistyped ID would look like an account with nothing to show.
	if cmd.Flags().Changed("gateway-account") {
		account, err := a.Store.Account(cmd.Context(), f.account)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, fmt.Errorf("there is no gateway account %q", f.account)
		case err != nil:
			return nil, err
		case tenant != "" && tenant != account.Tenant:
			return nil, fmt.Errorf("gateway account %s belongs to tenant %s, not to %s", f.account, account.Tenant, tenant)
		}
		tenant = account.Tenant
	}
	period, zone, err := f.period.parse(tenant, time.Now())
	switch {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(f.objects, namesEntries):
		kinds, err := parseKinds(f.objects)
		return export.Operations{Period: period, Kinds: kinds, Account: f.account, ByPaidAt: f.paid, Zone: zone}, err
	case len(f.objects) > 1:
		return nil, errors.New("--objects ledger_entries must stand alone, because entries have their own columns")
	case f.paid:
		return nil, errors.New("--paid does not apply to ledger_entries, which are always selected by when the money moved")
	default:
		return export.Entries{Tenant: tenant, Account: f.account, From: period.From, Until: period.Until, Zone: zone}, nil
	}
}

func namesEntries(object string) bool {
	return slices.Contains([]string{"ledger_entries", "ledger-entries", "entries"}, strings.ToLower(strings.TrimSpace(object)))
}

func parseKinds(objects []string) ([]operation.Kind, error) {
	known := []operation.Kind{operation.Charge, operation.Refund, operation.Payout}
	var kinds []operation.Kind
	for _, name := range objects {
		singular := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "s")
		if i := slices.IndexFunc(known, func(k operation.Kind) bool { return k.Object() == singular }); i >= 0 {
			kinds = append(kinds, known[i])
		}
	}
	if len(kinds) == 0 || len(kinds) < len(objects) {
		return nil, errors.New("--objects must be some of payments,refunds,payouts; or ledger_entries")
	}
	return kinds, nil
}

// exportToFile creates the file only when the export is complete, because a partial export would look like a period with few
// payments.
func exportToFile(cmd *cobra.Command, a *app.App, request export.Request, path string) error {
	if existing, err := os.Lstat(path); err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("--output %q is not a plain file", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".sekali-export-*")
	if err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	defer os.Remove(partial.Name())
	rows, err := request.Write(cmd.Context(), a.Store, partial)
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	return printResult(cmd, struct {
		Rows int `json:"rows"`
	}{rows}, fmt.Sprintf("Wrote %d rows to %s.", rows, path))
}
