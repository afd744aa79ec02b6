// Command sekali-dev runs Sekali with all that it needs embedded, for
// development and demonstration. Production uses the sekali command alone.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:               "sekali-dev",
		Short:             "Run Sekali on embedded PostgreSQL, Temporal and a gateway simulator",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.AddCommand(upCommand(), simulatorCommand(), demoCommand(), benchCommand(), baselineCommand(), chaosCommand(), simulateCommand())

	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "sekali-dev:", err)
		os.Exit(1)
	}
}

// stopSignals end the context of every command.
func stopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	// A closed terminal stops the stack cleanly too, except under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}
