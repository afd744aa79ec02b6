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
)

func exportCommand() *cobra.Command {
	var periodInput periodFlags
	var request export.Request
	var objects []string
	var output string
	cmd := &cobra.Command{
		Use: "export", Short: "Write a period's payments, refunds and payouts as CSV", Args: cobra.NoArgs,
		RunE: withTenantFilter(func(cmd *cobra.Command, a *app.App, tenant string) (err error) {
			if request.Period, request.Zone, err = periodInput.parse(tenant, time.Now()); err != nil {
				return err
			}
			if request.Kinds, err = parseKinds(objects); err != nil {
				return err
			}
			if output != "" {
				return exportToFile(cmd, a, request, output)
			}
			if cmd.Flags().Changed("json") {
				return errors.New("--json needs --output, since the CSV itself goes to standard output")
			}
			_, err = export.Write(cmd.Context(), a.Store, cmd.OutOrStdout(), request)
			return err
		}),
	}
	periodInput.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&objects, "objects", []string{"payments", "refunds", "payouts"}, "what to export")
	flags.BoolVar(&request.ByPaidAt, "paid", false, "select by when it was paid, not by when it was accepted")
	flags.StringVarP(&output, "output", "o", "", "a file to write, in place of standard output")
	return cmd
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
		return nil, errors.New("--objects must be some of payments,refunds,payouts")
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
	rows, err := export.Write(cmd.Context(), a.Store, partial, request)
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
