package telemetry

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/sekali/sekali/internal/operation"
)

// RequestIDHeader carries a request's ID, in both directions.
const RequestIDHeader = "X-Request-Id"

var requestIDForm = regexp.MustCompile(`^[A-Za-z0-9._:=-]{1,100}$`)

var (
	requests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sekali_http_requests_total", Help: "Requests that the API answered.",
	}, []string{"route", "code"})
	requestSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sekali_http_request_duration_seconds", Help: "How long the API took to answer.", Buckets: latencyBuckets,
	}, []string{"route"})
)

type requestIDKey struct{}

// Request is one request to the API, from BeginRequest to End.
type Request struct {
	// ID is the caller's request ID if that matches requestIDForm. Otherwise it is a new ID.
	ID string

	route string
	began time.Time
	span  trace.Span
}

// BeginRequest gives a request its ID and starts its clock and span. route must be a route pattern, never the caller's path.
func BeginRequest(r *http.Request, route string) (context.Context, Request) {
	request := Request{ID: r.Header.Get(RequestIDHeader), route: route, began: time.Now()}
	if !requestIDForm.MatchString(request.ID) {
		request.ID = "req_" + strings.ToLower(rand.Text())
	}
	ctx := context.WithValue(r.Context(), requestIDKey{}, request.ID)
	if parent := r.Header.Get("Traceparent"); parent != "" {
		// tracestate and baggage are ignored, because they are free text and would reach workflow histories.
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
	}
	ctx, request.span = tracer.Start(ctx, route, trace.WithSpanKind(trace.SpanKindServer))
	return ctx, request
}

// Count is called instead of End for a request in a flood. It writes no log line and no span, and records no latency.
func (r Request) Count(status int) { requests.WithLabelValues(r.route, strconv.Itoa(status)).Inc() }

// End counts and logs the response. tenant and id may be empty.
func (r Request) End(ctx context.Context, status int, tenant string, id operation.ID) {
	took := time.Since(r.began)
	r.Count(status)
	requestSeconds.WithLabelValues(r.route).Observe(took.Seconds())

	fields := append(make([]slog.Attr, 0, 5),
		slog.String("route", r.route), slog.Int("status", status), slog.Int64("duration_ms", took.Milliseconds()))
	if tenant != "" {
		fields = append(fields, slog.String("tenant", tenant))
	}
	if id != "" {
		fields = append(fields, slog.String("id", string(id)))
	}
	slog.LogAttrs(ctx, slog.LevelInfo, "request", fields...)

	if r.span.IsRecording() {
		r.span.SetAttributes(attribute.Int("http.response.status_code", status), attribute.String("sekali.request_id", r.ID),
			attribute.String("sekali.tenant", tenant), attribute.String("sekali.id", string(id)))
		if status >= http.StatusInternalServerError {
			r.span.SetStatus(codes.Error, "")
		}
	}
	r.span.End()
}

// WithIDs adds the request ID and the trace ID from the context to each log line.
func WithIDs(next slog.Handler) slog.Handler { return withIDs{next} }

type withIDs struct{ slog.Handler }

func (h withIDs) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(requestIDKey{}).(string); ok {
		record.AddAttrs(slog.String("request_id", id))
	}
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h withIDs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withIDs{h.Handler.WithAttrs(attrs)}
}

func (h withIDs) WithGroup(name string) slog.Handler { return withIDs{h.Handler.WithGroup(name)} }
