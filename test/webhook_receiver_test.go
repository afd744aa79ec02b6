package test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

const endpointsPath = "/v1/webhook_endpoints"

type webhookEndpoint struct {
	ID         string   `json:"id,omitempty"`
	URL        string   `json:"url"`
	EventTypes []string `json:"event_types,omitempty"`
	Status     string   `json:"status,omitempty"`
	Secret     string   `json:"secret,omitempty"`
}

func (e webhookEndpoint) path() string { return endpointsPath + "/" + e.ID }

type webhookDelivery struct {
	EventID   string `json:"event_id"`
	EventType string `json:"event_type"`
	Status    string `json:"status"`
	Attempts  []struct {
		HTTPStatus int `json:"http_status"`
	} `json:"attempts"`
}

func (d webhookDelivery) statuses() []int {
	var statuses []int
	for _, attempt := range d.Attempts {
		statuses = append(statuses, attempt.HTTPStatus)
	}
	return statuses
}

// arrival is one request that a receiver got.
type arrival struct {
	at     time.Time
	header http.Header
	body   []byte
}

func (a arrival) id() string { return a.header.Get("webhook-id") }

func (a arrival) verifies(secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.Verify(a.body, a.header) == nil
}

// hang is the status of a receiver that does not answer.
const hang = 0

// receiver is a registered endpoint that answers with status.
type receiver struct {
	webhookEndpoint
	shop   *shop
	status atomic.Int64

	mu       sync.Mutex
	arrivals []arrival
}

func (s *shop) receiver(status int64, eventTypes ...string) *receiver {
	r := &receiver{shop: s}
	r.status.Store(status)
	server := httptest.NewServer(r)
	s.t.Cleanup(server.Close)
	request := merchant.Post(endpointsPath, rand.Text(), webhookEndpoint{URL: server.URL, EventTypes: eventTypes})
	r.webhookEndpoint = s.decode[webhookEndpoint](s.do(request), http.StatusCreated)
	// Its port may go to another test's server, which must not get its retries.
	s.t.Cleanup(r.remove)
	return r
}

func (r *receiver) remove() {
	_, err := r.shop.api.Do(context.Background(), merchant.Request{Method: http.MethodDelete, Path: r.path()})
	require.NoError(r.shop.t, err)
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	at, status := time.Now(), int(r.status.Load())
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	r.arrivals = append(r.arrivals, arrival{at: at, header: request.Header, body: body})
	r.mu.Unlock()
	if status != hang {
		w.WriteHeader(status)
		return
	}
	select {
	case <-request.Context().Done():
	case <-r.shop.t.Context().Done():
	}
}

func (r *receiver) got() []arrival {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.arrivals)
}

// await returns the nth arrival, counted from 1.
func (r *receiver) await(n int) arrival {
	r.shop.t.Helper()
	r.shop.eventually("a webhook arrives", func() bool { return len(r.got()) >= n })
	return r.got()[n-1]
}

func (r *receiver) deliveries(query string) []webhookDelivery {
	return r.shop.list[webhookDelivery](r.path() + "/deliveries" + query)
}

// awaitDelivery waits until an event's delivery has a status and at least one attempt.
func (r *receiver) awaitDelivery(event, status string) (delivery webhookDelivery) {
	r.shop.t.Helper()
	r.shop.eventually("the delivery is "+status, func() bool {
		delivery = r.shop.decode[webhookDelivery](r.shop.do(get(r.path()+"/deliveries/"+event)), http.StatusOK)
		return delivery.Status == status && len(delivery.Attempts) > 0
	})
	return delivery
}

func (e webhookEndpoint) post(action, key, body string) merchant.Request {
	return merchant.Request{Method: http.MethodPost, Path: e.path() + action, Key: key, Body: []byte(body)}
}

func (e webhookEndpoint) redeliver(event string) merchant.Request {
	return e.post("/deliveries/"+event+"/redeliver", "", "")
}

// cardPayment takes a payment whose order, card and key all have one name.
func cardPayment(name string) merchant.Request {
	return merchant.NewOrder(name, merchant.Card(name)).Pay(name).Waiting(60)
}

// delay is the time from the event to its arrival.
func (a arrival) delay(t testing.TB) time.Duration {
	var event struct {
		Timestamp time.Time `json:"timestamp"`
	}
	require.NoError(t, json.Unmarshal(a.body, &event))
	return a.at.Sub(event.Timestamp)
}
