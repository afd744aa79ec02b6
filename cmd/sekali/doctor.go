package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/doctor"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the database, Temporal, the master key and each gateway account", Args: cobra.NoArgs,
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			findings := doctor.Examine(cmd.Context(), a)
			err := printList(cmd, findings, "CHECK\tRESULT\t", func(f doctor.CheckResult) string {
				return fmt.Sprintf("%s\t%s\t%s", f.Check, map[bool]string{true: "ok", false: "FAILED"}[f.OK], f.Detail)
			})
			if err == nil && slices.ContainsFunc(findings, func(f doctor.CheckResult) bool { return !f.OK }) {
				return errors.New("some checks failed")
			}
			return err
		}),
	}
}

// version is set by `make dist`. Other builds have the module's version.
var version string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if info, ok := debug.ReadBuildInfo(); ok && version == "" {
				version = info.Main.Version
			}
			return printResult(cmd, struct {
				Version string `json:"version"`
			}{version}, fmt.Sprintf("sekali %s %s/%s", version, runtime.GOOS, runtime.GOARCH))
		},
	}
}
