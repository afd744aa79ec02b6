package telemetry

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// tracer does nothing until Start has set a provider.
var tracer = otel.Tracer("github.com/sekali/sekali")

var latencyBuckets = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

var (
	events = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sekali_events_total", Help: "Events that this process committed, such as payment.succeeded.",
	}, []string{"type", "gateway"})
	gatewayCalls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sekali_gateway_calls_total", Help: "Calls to gateways, by what came of them.",
	}, []string{"gateway", "call", "outcome"})
	gatewaySeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sekali_gateway_call_duration_seconds", Help: "How long calls to gateways took.", Buckets: latencyBuckets,
	}, []string{"gateway", "call"})
)

// CountEvent counts an event that has been committed.
func CountEvent(op *operation.Operation, event string) {
	events.WithLabelValues(event, op.Current().Provider).Inc()
}

// GatewayCall is one call to a gateway, from Begin to End.
type GatewayCall struct {
	Provider string
	// Name is send, read or close.
	Name string
	// Reference is the attempt's gateway reference. It appears in the trace but in no metric.
	Reference string

	began time.Time
	span  trace.Span
}

// Begin starts the call's clock and span.
func (c GatewayCall) Begin(ctx context.Context) GatewayCall {
	c.began = time.Now()
	_, c.span = tracer.Start(ctx, "gateway "+c.Name, trace.WithSpanKind(trace.SpanKindClient))
	return c
}

// accountRefused is the outcome of a call for which the gateway refused the account itself.
const accountRefused operation.Outcome = "account_refused"

// EndSend records a send's outcome. It records no text from the gateway, because that text can contain the payer's details.
func (c GatewayCall) EndSend(reply operation.Reply) {
	if reply.AccountRefused {
		c.end(accountRefused)
	} else {
		c.end(reply.Outcome)
	}
}

func (c GatewayCall) end(outcome operation.Outcome) {
	gatewayCalls.WithLabelValues(c.Provider, c.Name, string(outcome)).Inc()
	gatewaySeconds.WithLabelValues(c.Provider, c.Name).Observe(time.Since(c.began).Seconds())
	if c.span.IsRecording() {
		c.span.SetAttributes(attribute.String("sekali.gateway", c.Provider),
			attribute.String("sekali.reference", c.Reference), attribute.String("sekali.outcome", string(outcome)))
		if outcome == operation.Unknown || outcome == operation.NotSent || outcome == accountRefused {
			c.span.SetStatus(codes.Error, string(outcome))
		}
	}
	c.span.End()
}

// EndReadOrClose records the outcome of a read or a close from the error that the call returned.
func (c GatewayCall) EndReadOrClose(err error) {
	switch {
	case errors.Is(err, gateway.ErrAccountRefused):
		c.end(accountRefused)
	case err != nil:
		c.end(operation.Unknown)
	default:
		c.end(operation.Acknowledged)
	}
}

// CountSkipped counts a call that was not made, because too many calls to its gateway are already running.
func (c GatewayCall) CountSkipped() { gatewayCalls.WithLabelValues(c.Provider, c.Name, "shed").Inc() }
