package test

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

// collector takes OTLP traces over either protocol.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []*tracepb.Span
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *collector) listen(t *testing.T, protocol string) (url string) {
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		server := grpc.NewServer()
		otlp.RegisterTraceServiceServer(server, c)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return "http://" + listener.Addr().String()
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		if body, err := io.ReadAll(r.Body); err == nil && assert.NoError(t, proto.Unmarshal(body, &request)) {
			_, _ = c.Export(r.Context(), &request)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// trace returns the names of a trace's spans from its root down to the gateway
// call, as far as they have come, and all that the trace holds as text.
func (c *collector) trace(id string) (path []string, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	byID := map[string]*tracepb.Span{}
	var at *tracepb.Span
	for _, span := range c.spans {
		if hex.EncodeToString(span.TraceId) == id {
			byID[string(span.SpanId)] = span
			text += span.String()
			if span.Name == "gateway send" {
				at = span
			}
		}
	}
	for ; at != nil; at = byID[string(at.ParentSpanId)] {
		path = append([]string{at.Name}, path...)
	}
	return path, text
}

func TestOneTraceRunsFromTheRequestToTheGateway(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			s := parallelShop(t)
			var spans collector
			process := s.ownProcess("OTEL_EXPORTER_OTLP_ENDPOINT="+spans.listen(t, protocol),
				"OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_BSP_SCHEDULE_DELAY=100")
			var traceID string
			id := s.payThrough(process, func(request merchant.Request) merchant.Request {
				traceID = hex.EncodeToString([]byte(rand.Text()[:16]))
				return withHeaders(request, "Traceparent", "00-"+traceID+"-00f067aa0ba902b7-01", "Tracestate", "a=private", "Baggage", "a=private")
			})

			var path []string
			var text string
			s.eventually("the whole trace has come", func() bool {
				path, text = spans.trace(traceID)
				return len(path) > 0 && strings.HasPrefix(path[0], "POST")
			})
			assert.Equal(t, []string{
				"POST /v1/payments", "StartWorkflow:Operation", "RunWorkflow:Operation", "StartActivity:Send", "RunActivity:Send", "gateway send",
			}, path)
			assert.Contains(t, text, id+"-1")
			for _, hidden := range []string{"private", s.APIKey, s.ServerKey} {
				assert.NotContains(t, text, hidden)
			}
			line := s.logged(process, func(l logLine) bool { return l.Msg == "payment.succeeded" && l.ID == id })
			assert.Equal(t, traceID, line.TraceID)
		})
	}
}
