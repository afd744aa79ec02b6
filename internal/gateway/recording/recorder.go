package recording

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// Recorder keeps one account's calls in memory, until Save removes what must not be shared and writes the rest.
type Recorder struct {
	provider gateway.Provider
	account  gateway.Account

	mu    sync.Mutex
	steps map[string][]rawStep
}

// rawStep is a step as it happened. It still contains secrets.
type rawStep struct {
	action     Action
	input      Input
	exchanges  []*rawExchange
	understood Understanding
}

type rawExchange struct {
	request     rawRequest
	status      int
	replyHeader http.Header
	replyBody   bytes.Buffer
}

type rawRequest struct {
	method string
	// path includes the query, and leaves out the account's base URL.
	path   string
	header http.Header
	body   string
}

// NewRecorder returns a recorder for an account.
func NewRecorder(provider gateway.Provider, account gateway.Account) *Recorder {
	return &Recorder{provider: provider, account: account, steps: map[string][]rawStep{}}
}

// Wrap returns an adapter whose sends and reads are recorded under the channel's name.
func (r *Recorder) Wrap(channel string, adapter gateway.SandboxGateway) gateway.SandboxGateway {
	return recordedGateway{adapter, r, channel}
}

type recordedGateway struct {
	gateway.SandboxGateway
	recorder *Recorder
	channel  string
}

func (g recordedGateway) Send(ctx context.Context, call gateway.Call) operation.Reply {
	watcher := &watcher{recorder: g.recorder, next: gateway.TransportOf(ctx)}
	reply := g.SandboxGateway.Send(gateway.WithTransport(ctx, watcher), call)
	g.keep(rawStep{Send, inputOfCall(call), watcher.exchanges, understandingOfReply(reply)})
	return reply
}

func (g recordedGateway) Read(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	watcher := &watcher{recorder: g.recorder, next: gateway.TransportOf(ctx)}
	found, err := g.SandboxGateway.Read(gateway.WithTransport(ctx, watcher), query)
	g.keep(rawStep{Read, inputOfQuery(query), watcher.exchanges, understandingOfRead(found, err)})
	return found, err
}

// keep stores a step, unless no reply came from the gateway.
func (g recordedGateway) keep(step rawStep) {
	if len(step.exchanges) == 0 {
		return
	}
	g.recorder.mu.Lock()
	defer g.recorder.mu.Unlock()
	g.recorder.steps[g.channel] = append(g.recorder.steps[g.channel], step)
}

// watcher passes one step's requests to the network, and keeps a copy of each request and reply.
type watcher struct {
	recorder  *Recorder
	next      http.RoundTripper
	exchanges []*rawExchange
}

func (w *watcher) RoundTrip(request *http.Request) (*http.Response, error) {
	raw, err := copyRequest(request, w.recorder.account.BaseURL)
	if err != nil {
		return nil, err
	}
	reply, err := w.next.RoundTrip(request)
	if err != nil || raw.path == w.recorder.provider.Sandbox.Recording.SignInPath {
		return reply, err
	}
	exchange := &rawExchange{request: raw, status: reply.StatusCode, replyHeader: reply.Header}
	w.exchanges = append(w.exchanges, exchange)
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(reply.Body, &exchange.replyBody), reply.Body}
	return reply, nil
}

// apiVersion matches a version at the end of a base URL. The version belongs to the recorded path, because the adapter chooses it.
var apiVersion = regexp.MustCompile(`/v[0-9]+$`)

// copyRequest returns a copy of the request, and leaves the request ready to be sent.
func copyRequest(request *http.Request, baseURL string) (rawRequest, error) {
	base, err := url.Parse(baseURL)
	if err != nil {
		return rawRequest{}, err
	}
	body, err := io.ReadAll(request.Body)
	if len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	path := strings.TrimPrefix(request.URL.RequestURI(), apiVersion.ReplaceAllString(base.EscapedPath(), ""))
	return rawRequest{request.Method, path, request.Header.Clone(), string(body)}, err
}
