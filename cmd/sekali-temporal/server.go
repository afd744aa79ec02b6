package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/temporal"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	retention = 30 * 24 * time.Hour

	namespaceTimeout = time.Minute
	retryInterval    = 25 * time.Millisecond
)

// serve runs until the process is ended. It has no shutdown of its own: all
// that Temporal knows is in PostgreSQL, and a graceful one only spends seconds
// handing work to other hosts, of which there are none.
func serve(ctx context.Context, cfg settings) error {
	logger := log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "warn"}))
	if err := migrate(cfg, logger); err != nil {
		return err
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(serverConfig(cfg)),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(staticHosts(cfg)),
		temporal.WithDynamicConfigClient(dynamicConfig()),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(logger),
	)
	if err != nil {
		return fmt.Errorf("configure Temporal: %w", err)
	}
	if err := server.Start(); err != nil {
		return fmt.Errorf("start Temporal: %w", err)
	}
	if err := ensureNamespace(ctx, cfg, logger); err != nil {
		return fmt.Errorf("create the namespace %s: %w", cfg.Namespace, err)
	}
	// The UI opens last, because the stack takes its answer to mean that all is ready.
	return uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host:                loopback,
		Port:                cfg.UIPort,
		TemporalGRPCAddress: address(cfg.FrontendPort),
		EnableUI:            true,
		DefaultNamespace:    cfg.Namespace,
		DisableNewsFetch:    true,
		NotifyOnNewVersion:  false,
		CORS:                uiconfig.CORS{CookieInsecure: true}, // The UI is served over plain HTTP.
		HideLogs:            true,
	})).Start()
}

// ensureNamespace returns once the namespace exists and is usable.
func ensureNamespace(ctx context.Context, cfg settings, logger log.Logger) error {
	temporalClient, err := client.NewLazyClient(client.Options{
		HostPort:  address(cfg.FrontendPort),
		Namespace: cfg.Namespace,
		Logger:    log.NewSdkLogger(logger),
	})
	if err != nil {
		return err
	}
	defer temporalClient.Close()
	ctx, cancel := context.WithTimeout(ctx, namespaceTimeout)
	defer cancel()
	for {
		err := registerAndProbe(ctx, temporalClient, cfg.Namespace)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryInterval):
		}
	}
}

func registerAndProbe(ctx context.Context, temporalClient client.Client, namespace string) error {
	_, err := temporalClient.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace:                        namespace,
		WorkflowExecutionRetentionPeriod: durationpb.New(retention),
	})
	if _, exists := errors.AsType[*serviceerror.NamespaceAlreadyExists](err); err != nil && !exists {
		return err
	}
	// "No such workflow" shows that the frontend and history both know the namespace.
	_, err = temporalClient.DescribeWorkflowExecution(ctx, "readiness-probe", "")
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		return nil
	}
	return err
}
