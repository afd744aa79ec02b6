package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sekali/sekali/internal/operation"
)

const (
	maxReplyBytes  = 1 << 20
	maxHeaderBytes = 64 << 10
	maxTextBytes   = 200
	// connectTimeout limits the dial, and separately the TLS handshake, so that a dead host is reported as "not sent" well before
	// the caller's deadline.
	connectTimeout = 10 * time.Second
	// idleTimeout is below the usual 60 s of load balancers.
	// If a request uses a connection just as the server closes that connection, the request's outcome is unknown.
	idleTimeout      = 30 * time.Second
	idleConnsPerHost = 256
)

// pool serves every account of every provider.
// Sekali uses it without an http.Client, so it follows no redirects and keeps no cookies.
var pool = newPool()

func newPool() *http.Transport {
	// Use only HTTP/1. The HTTP/2 client resends a request without a body after some stream resets, and no option turns that off.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:              &protocols,
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    idleConnsPerHost,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// Request is one HTTP request to a gateway.
type Request struct {
	Method string
	URL    string
	Header http.Header
	Body   []byte
}

// Response is a gateway's whole reply, whatever its status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Unreadable is the error for a reply that is not in the gateway's format.
// The error does not quote the body, because an error page may repeat the request.
func (r Response) Unreadable() error {
	return &TransportError{Phrase: fmt.Sprintf("HTTP %d with an unreadable body", r.Status)}
}

// TransportError says why a round trip gave no usable reply.
// It leaves out the error from net/http, whose text can contain addresses and bytes of the reply.
type TransportError struct {
	// NotSent is true only if no byte of the request has been sent, or ever will be.
	NotSent bool
	Phrase  string
}

func (e *TransportError) Error() string { return e.Phrase }

// ReplyForError returns the reply for a send that ended in err. A Rejection gives its own reply. Any other error gives NotSent if
// RoundTrip proved that nothing was sent, and otherwise Unknown. The text of err must contain no secret. Never pass the error of a
// read that follows the send: a rejected read would count as a refused send, although money may have moved.
func ReplyForError(err error) operation.Reply {
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return rejection.Reply()
	}
	reply := operation.Reply{Outcome: operation.Unknown, Detail: Clean(err.Error())}
	if failure, ok := errors.AsType[*TransportError](err); ok && failure.NotSent {
		reply.Outcome = operation.NotSent
	}
	return reply
}

// ReplyForUnsendable returns the reply for a call that cannot be written as a request to the gateway.
func ReplyForUnsendable(err error) operation.Reply {
	return operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, Detail: Clean(err.Error())}
}

// ReplyForFailedRead returns the reply for a call that has changed nothing, and that stopped because a read of its payment failed.
func ReplyForFailedRead(err error) operation.Reply {
	if errors.Is(err, ErrAccountRefused) {
		return ReplyForError(err)
	}
	return operation.Reply{Outcome: operation.NotSent, Detail: Clean(err.Error())}
}

// TransactionOf returns the transaction of an acknowledged send. Any other reply becomes an error.
func TransactionOf(reply operation.Reply) (operation.Transaction, error) {
	if reply.Outcome != operation.Acknowledged {
		return operation.Transaction{}, errors.New(reply.Detail)
	}
	return reply.Transaction, nil
}

// RoundTrip sends a request and reads the reply, until ctx ends. It writes any request except a GET or HEAD at most once.
// Its errors are *TransportError.
func RoundTrip(ctx context.Context, request Request) (Response, error) {
	return roundTrip(ctx, TransportOf(ctx), request)
}

type transportKey struct{}

// WithTransport returns a context in which RoundTrip uses the given transport in place of the network. As net/http does, the
// transport must call the request's httptrace GotConn hook before it sends anything. Otherwise a failure counts as "not sent".
func WithTransport(ctx context.Context, transport http.RoundTripper) context.Context {
	return context.WithValue(ctx, transportKey{}, transport)
}

// TransportOf returns the transport that RoundTrip uses in a context.
func TransportOf(ctx context.Context) http.RoundTripper {
	if transport, ok := ctx.Value(transportKey{}).(http.RoundTripper); ok {
		return transport
	}
	return pool
}

func roundTrip(ctx context.Context, transport http.RoundTripper, request Request) (Response, error) {
	if err := ctx.Err(); err != nil {
		return Response{}, &TransportError{NotSent: true, Phrase: describeContextError(err) + " before sending"}
	}
	// A request counts as possibly sent once it has a connection, which net/http reports before it queues the request.
	// The Wrote hooks would be too late: a canceled call can return while another goroutine is about to write.
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	outgoing, err := request.withoutReplay(httptrace.WithClientTrace(ctx, trace))
	if err != nil {
		return Response{}, &TransportError{NotSent: true, Phrase: "invalid gateway address"}
	}
	reply, err := transport.RoundTrip(outgoing)
	if err != nil {
		if !connected.Load() {
			return Response{}, &TransportError{NotSent: true, Phrase: describeConnectError(err)}
		}
		return Response{}, &TransportError{Phrase: describeRoundTripError(ctx, err)}
	}
	defer func() { _ = reply.Body.Close() }()

	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	if err != nil {
		return Response{}, &TransportError{Phrase: describeRoundTripError(ctx, err)}
	}
	if len(body) > maxReplyBytes {
		return Response{}, &TransportError{Phrase: fmt.Sprintf("HTTP %d with an oversized body", reply.StatusCode)}
	}
	return Response{Status: reply.StatusCode, Header: reply.Header, Body: body}, nil
}

// withoutReplay builds a request that net/http will not replay. When a reused connection dies, net/http replays any request that
// has an idempotency header and either a GetBody or no body, although the first copy may have been delivered.
func (r Request) withoutReplay(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.GetBody = nil
	request.Header.Set("User-Agent", "sekali")
	for name, values := range r.Header {
		name = http.CanonicalHeaderKey(name)
		if len(r.Body) == 0 && (name == "Idempotency-Key" || name == "X-Idempotency-Key") {
			// net/http looks only for these two spellings, and servers ignore case.
			name = strings.ToLower(name)
		}
		request.Header[name] = values
	}
	return request, nil
}

func describeContextError(contextErr error) string {
	if errors.Is(contextErr, context.DeadlineExceeded) {
		return "timed out"
	}
	return "canceled"
}

func describeConnectError(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "could not connect: untrusted certificate"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "could not connect: name not resolved"
	}
	return "could not connect"
}

func describeRoundTripError(ctx context.Context, err error) string {
	switch {
	case ctx.Err() != nil:
		return describeContextError(ctx.Err())
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "connection reset"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "connection closed"
	default:
		return "connection failed"
	}
}

// Clean makes a gateway's text safe to store and show: one line of valid UTF-8, at most 200 bytes, with each secret hidden.
func Clean(text string, secrets ...string) string {
	// Hide the secrets first. Otherwise the cut could leave the start of a secret in the text.
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	})
	text = strings.Join(words, " ")
	if len(text) <= maxTextBytes {
		return text
	}
	end := maxTextBytes
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}
