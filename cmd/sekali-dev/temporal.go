package main

import (
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/devstack"
	"github.com/sekali/sekali/internal/devstack/temporalserver"
)

func temporalCommand() *cobra.Command {
	return &cobra.Command{
		Use:    devstack.TemporalCommand,
		Short:  "Run a stack's Temporal server and UI",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The server has nothing to finish, so a signal simply ends the process.
			signal.Reset(stopSignals()...)
			config, err := devstack.InheritedTemporalConfig()
			if err != nil {
				return err
			}
			return temporalserver.Run(cmd.Context(), config)
		},
	}
}
