package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/api"
	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/backoffice/console"
	"github.com/sekali/sekali/internal/telemetry"
	"github.com/sekali/sekali/worker"
)

func serveCommand() *cobra.Command {
	var listen string
	var noWorker bool
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the API, with a worker", Args: cobra.NoArgs,
		RunE: longRunning(func(cmd *cobra.Command, a *app.App, _ []string) error {
			return serve(cmd.Context(), a, listen, !noWorker)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8080", "address to listen on")
	cmd.Flags().BoolVar(&noWorker, "no-worker", false, "leave the workflows to `sekali worker` processes")
	return cmd
}

// longRunning prepares the process for `serve` or `worker`. It tunes the runtime, and adds request and trace IDs to log lines.
func longRunning(run action) func(*cobra.Command, []string) error {
	return withCheckedApp(func(cmd *cobra.Command, a *app.App, args []string) error {
		app.TuneRuntime()
		slog.SetDefault(slog.New(telemetry.WithIDs(slog.Default().Handler())))
		return run(cmd, a, args)
	})
}

// serveForOperators serves the console or the metrics on a listener that is separate from the API's listener.
func serveForOperators(ctx context.Context, name, setting, address string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%s: %w; each process needs an address of its own", setting, err)
	}
	slog.Info("serving "+name, "address", listener.Addr().String())
	return api.Serve(ctx, listener, handler)
}

func serve(ctx context.Context, a *app.App, listen string, withWorker bool) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr().String())

	// The worker stops after the API, so that the requests in progress still get their answers.
	group, ctx := errgroup.WithContext(ctx)
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer stopBackground()
		defer a.Workflows.Drain()
		return api.Serve(ctx, listener, api.Handler(a))
	})
	group.Go(func() error {
		a.Duplicates.Run(background)
		return nil
	})
	if a.Config.ConsolePassword != "" {
		group.Go(func() error {
			return serveForOperators(ctx, "the console", "SEKALI_CONSOLE_LISTEN", a.Config.ConsoleListen, console.Handler(a))
		})
	}
	group.Go(func() error { return runBackgroundTasks(background, a, withWorker) })
	return group.Wait()
}

// runBackgroundTasks runs the webhook dispatcher and the database watcher, which every long-running process needs. It also runs the
// worker and the metrics server if they are enabled.
func runBackgroundTasks(ctx context.Context, a *app.App, withWorker bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		a.WebhookDispatcher.Run(ctx)
		return nil
	})
	group.Go(func() error {
		a.Store.Watch(ctx)
		return nil
	})
	if address := a.Config.MetricsListen; address != "" {
		group.Go(func() error {
			return serveForOperators(ctx, "metrics", "SEKALI_METRICS_LISTEN", address, api.RateLimited(a.Telemetry.Metrics(a.Store.Gauges, a.Now)))
		})
	}
	if withWorker {
		group.Go(func() error { return worker.Run(ctx, a) })
	}
	return group.Wait()
}

func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "worker", Short: "Run a worker alone", Args: cobra.NoArgs,
		RunE: longRunning(func(cmd *cobra.Command, a *app.App, _ []string) error {
			return runBackgroundTasks(cmd.Context(), a, true)
		}),
	}
}
