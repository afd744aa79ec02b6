package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/api"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func simulatorCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use: "simulator", Short: "Run the gateway simulator alone, keeping nothing", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", listen)
			if err != nil {
				return err
			}
			gateway, err := simulator.New(simulator.Options{})
			if err != nil {
				return err
			}
			closed := make(chan error, 1)
			go func() {
				<-cmd.Context().Done()
				closed <- gateway.Close() // ends the requests that a fault holds open
			}()
			if err := api.Serve(cmd.Context(), listener, gateway); cmd.Context().Err() == nil {
				return err
			}
			return <-closed
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8090", "address to listen on; the controls take no credential")
	return cmd
}
