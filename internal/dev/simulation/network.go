package simulation

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"path"
	"syscall"
	"time"
)

const (
	// A message to a gateway takes up to gatewayLatency, and one to PostgreSQL or Temporal up to serviceLatency.
	gatewayLatency  = 150 * time.Millisecond
	serviceLatency  = 4 * time.Millisecond
	callbackTimeout = 15 * time.Second
)

// toGateway carries the adapters' requests to the simulator.
type toGateway struct{ *world }

func (w toGateway) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if w.step(); ctx.Err() != nil || w.elapsed < w.refusingUntil[request.URL.Host] {
		w.tell("Sekali cannot connect to %s", request.URL.Host)
		return nil, syscall.ECONNREFUSED
	}
	httptrace.ContextClientTrace(ctx).GotConn(httptrace.GotConnInfo{})
	deadline, _ := ctx.Deadline()
	var reply *httptest.ResponseRecorder
	answered := w.callOn(nil, deadline.Sub(w.Now()), func() {
		w.Sleep(w.Random(gatewayLatency))
		reply = w.serve(request)
		w.Sleep(w.Random(gatewayLatency))
	})
	w.step()
	switch {
	case !answered:
		w.tell("Sekali: %s %s times out", request.Method, request.URL)
		return nil, context.DeadlineExceeded
	case reply == nil:
		w.tell("Sekali: %s %s is reset", request.Method, request.URL)
		return nil, syscall.ECONNRESET
	default:
		w.tell("Sekali: %s %s gets %d", request.Method, request.URL, reply.Code)
		return &http.Response{StatusCode: reply.Code, Header: reply.Header(), Body: io.NopCloser(reply.Body)}, nil
	}
}

// serve returns nil if the simulator resets the connection.
func (w toGateway) serve(request *http.Request) *httptest.ResponseRecorder {
	defer func() {
		if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
	}()
	incoming := request.WithContext(context.Background())
	incoming.Header = make(http.Header, len(request.Header))
	for name, values := range request.Header {
		incoming.Header[http.CanonicalHeaderKey(name)] = values
	}
	reply := httptest.NewRecorder()
	w.gateways.ServeHTTP(reply, incoming)
	return reply
}

// toSekali carries the simulator's callbacks to a Sekali process.
type toSekali struct{ *world }

func (w toSekali) RoundTrip(request *http.Request) (*http.Response, error) {
	w.Sleep(w.Random(gatewayLatency))
	body, p, status := must(io.ReadAll(request.Body)), w.anyProcess(), 0
	if !w.callOn(&p.host, callbackTimeout, func() { status = p.receiveCallback(path.Base(request.URL.Path), request.Header, body) }) {
		w.tell("A callback gets no response")
		return nil, syscall.ECONNRESET
	}
	w.tell("A callback gets %d", status)
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}
