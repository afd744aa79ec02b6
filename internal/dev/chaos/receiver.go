package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/plan"
)

// mishap is how a receiver fails an event's first deliveries. A third failure
// would put the next try a minute away.
type mishap struct {
	name  string
	times int
}

const (
	webhookError = "webhook_error"
	webhookReset = "webhook_reset"
	webhookHang  = "webhook_hang"
)

var mishaps = []plan.Option[mishap]{
	{85, mishap{}},
	{7, mishap{webhookError, 1}},
	{1, mishap{webhookError, 2}},
	{5, mishap{webhookReset, 1}},
	{2, mishap{webhookHang, 1}},
}

// inbox is what the tenants' receivers have in common.
type inbox struct {
	// calm is closed when the faults stop.
	calm chan struct{}

	mu    sync.Mutex
	tries map[string]int
	heard check.Heard
}

func newInbox() *inbox {
	return &inbox{calm: make(chan struct{}), tries: map[string]int{}}
}

func (in *inbox) snapshot() *check.Heard {
	in.mu.Lock()
	defer in.mu.Unlock()
	return &check.Heard{Webhooks: slices.Clone(in.heard.Webhooks), Rejected: slices.Clone(in.heard.Rejected)}
}

// receiver is one tenant's endpoint.
type receiver struct {
	*world
	verifier *standardwebhooks.Webhook
}

// subscribe gives a tenant a receiver on loopback, which lasts as long as ctx.
func (w *world) subscribe(ctx context.Context, api merchant.Client) error {
	r := &receiver{world: w}
	server := httptest.NewUnstartedServer(r)
	context.AfterFunc(ctx, server.Close)
	response, err := api.Do(ctx, merchant.Post("/v1/webhook_endpoints", "receiver", map[string]string{"url": "http://" + server.Listener.Addr().String()}))
	if err != nil {
		return err
	}
	endpoint, err := merchant.Decode[struct{ Secret string }](response)
	if err != nil || response.Status != http.StatusCreated {
		return fmt.Errorf("create a webhook endpoint: HTTP %d: %s", response.Status, response.Body)
	}
	if r.verifier, err = standardwebhooks.NewWebhook(endpoint.Secret); err == nil {
		server.Start()
	}
	return err
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // The sender was killed, and must try again.
	}
	failure := r.take(request.Header, body)
	r.count(failure)
	switch failure {
	case webhookError:
		w.WriteHeader(http.StatusInternalServerError)
	case webhookHang:
		select {
		case <-request.Context().Done():
		case <-r.inbox.calm:
		}
		fallthrough
	case webhookReset:
		panic(http.ErrAbortHandler)
	}
}

// take keeps an event, or names the way in which this delivery of it fails.
func (r *receiver) take(header http.Header, body []byte) string {
	id, in := header.Get(standardwebhooks.HeaderWebhookID), r.inbox
	var event check.Event
	genuine := r.verifier.Verify(body, header) == nil && json.Unmarshal(body, &event) == nil && event.ID == id
	in.mu.Lock()
	defer in.mu.Unlock()
	if !genuine {
		in.heard.Rejected = append(in.heard.Rejected, id)
		return ""
	}
	select {
	case <-in.calm:
	default:
		in.tries[id]++
		if m := plan.NewDice(uint64(crc32.ChecksumIEEE([]byte(id))), 3).Pick(mishaps); in.tries[id] <= m.times {
			return m.name
		}
	}
	in.heard.Webhooks = append(in.heard.Webhooks, event)
	return ""
}
