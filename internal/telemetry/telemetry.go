// Package telemetry provides metrics, traces and the IDs in log lines. No label or attribute contains a user's text.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/sekali/sekali/internal/config"
)

// flushTimeout bounds how long a dead collector can delay an exit.
const flushTimeout = 3 * time.Second

// Telemetry holds one process's exporters.
type Telemetry struct {
	registry *prometheus.Registry
	traces   *trace.TracerProvider
}

// Start turns on the metrics and tracing that the settings ask for, and adds them to the Temporal client's options.
func Start(cfg config.Config, temporal *client.Options) (*Telemetry, error) {
	t := &Telemetry{registry: prometheus.NewRegistry()}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("telemetry was lost", "error", err) }))
	if cfg.MetricsListen != "" {
		if err := t.startTemporalMetrics(temporal); err != nil {
			return nil, fmt.Errorf("start metrics: %w", err)
		}
	}
	if cmp.Or(cfg.OTLPTracesEndpoint, cfg.OTLPEndpoint) != "" {
		if err := t.startTracing(cfg, temporal); err != nil {
			return nil, fmt.Errorf("start tracing: %w", err)
		}
	}
	return t, nil
}

func (t *Telemetry) startTemporalMetrics(temporal *client.Options) error {
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(t.registry),
		otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
	if err != nil {
		return err
	}
	// Temporal's SDK measures in seconds, but the default buckets are made for milliseconds.
	seconds := metric.NewView(metric.Instrument{Kind: metric.InstrumentKindHistogram},
		metric.Stream{Aggregation: metric.AggregationExplicitBucketHistogram{Boundaries: latencyBuckets}})
	temporal.MetricsHandler = opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
		Meter:                metric.NewMeterProvider(metric.WithReader(exporter), metric.WithView(seconds)).Meter("temporal"),
		OnError:              otel.Handle, // The default handler panics.
		UseMonotonicCounters: true,
	})
	return nil
}

// startTracing leaves the address, headers, TLS and sampling to the standard OTEL_ settings.
func (t *Telemetry) startTracing(cfg config.Config, temporal *client.Options) error {
	ctx := context.Background()
	collector := otlptracehttp.NewClient()
	if cfg.OTLPProtocol == "grpc" {
		collector = otlptracegrpc.NewClient()
	}
	exporter, err := otlptrace.New(ctx, collector)
	if err != nil {
		return err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "sekali")), resource.WithFromEnv())
	if err != nil {
		return err
	}
	t.traces = trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	otel.SetTracerProvider(t.traces)
	interceptor, err := opentelemetry.NewTracingInterceptor(opentelemetry.TracerOptions{
		TextMapPropagator: propagation.TraceContext{}, DisableBaggage: true,
		AllowInvalidParentSpans: true, // a bad header must not fail a payment's workflow
	})
	temporal.Interceptors = append(temporal.Interceptors, interceptor)
	return err
}

// Metrics returns the handler of GET /metrics. Call it once.
func (t *Telemetry) Metrics(source GaugeSource, clock func() time.Time) http.Handler {
	t.registry.MustRegister(
		events, gatewayCalls, gatewaySeconds, requests, requestSeconds, &gauges{source: source, clock: clock},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	return mux
}

// Close exports the spans that are still buffered.
func (t *Telemetry) Close() {
	if t.traces == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.traces.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
