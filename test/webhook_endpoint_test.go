package test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/store"
)

func register(key, body string) merchant.Request {
	return merchant.Request{Method: http.MethodPost, Path: endpointsPath, Key: key, Body: []byte(body)}
}

// idleEndpoint is for tests that make no payout, so nothing is ever sent to it.
const idleEndpoint = `{"url": "https://shop.example/hooks", "event_types": ["payout.*"]}`

// raceRequests sends n requests at once.
func (s *shop) raceRequests(n int, request func(i int) merchant.Request) []merchant.Response {
	responses := make([]merchant.Response, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			var err error
			responses[i], err = s.api.Do(s.t.Context(), request(i))
			assert.NoError(s.t, err)
		})
	}
	wg.Wait()
	return responses
}

func TestWebhookEndpointIsCreatedOncePerKey(t *testing.T) {
	s := parallelShop(t)
	responses := s.raceRequests(8, func(int) merchant.Request { return register("hook", idleEndpoint) })
	replays := 0
	for _, response := range responses {
		assert.Equal(t, string(responses[0].Body), string(response.Body))
		replays += len(response.Header.Values("Idempotent-Replayed"))
	}
	assert.Equal(t, 7, replays)
	endpoint := s.decode[webhookEndpoint](responses[0], http.StatusCreated)
	assert.Regexp(t, `^whsec_.{44}$`, endpoint.Secret)
	endpoint.Secret = ""
	assert.Equal(t, []webhookEndpoint{endpoint}, s.list[webhookEndpoint](endpointsPath))

	s.create(savedCard())
	s.refused(register("", idleEndpoint), http.StatusBadRequest, "idempotency_key_missing")
	for _, request := range []merchant.Request{
		register("hook", `{"url": "https://shop.example/other", "event_types": ["payout.*"]}`),
		register("key-1", idleEndpoint), endpoint.post("/rotate_secret", "hook", ""), cardPayment("hook"),
	} {
		s.refused(request, http.StatusUnprocessableEntity, "idempotency_key_mismatch")
	}

	s.sql("UPDATE idempotency_keys SET answer = NULL WHERE object_id = $1", endpoint.ID)
	assert.Equal(t, endpoint, s.decode[webhookEndpoint](s.do(register("hook", idleEndpoint)), http.StatusCreated))
}

func TestWebhookEndpointsAreBoundedAndPrivate(t *testing.T) {
	s := parallelShop(t)
	s.raceRequests(20, func(i int) merchant.Request { return register(fmt.Sprint(i), idleEndpoint) })
	endpoints := s.list[webhookEndpoint](endpointsPath + "?limit=5")
	require.Len(t, endpoints, 16)
	assert.Contains(t, s.refused(register("more", idleEndpoint), http.StatusBadRequest, "invalid_request").Detail, "at most 16")

	e, stranger, reader := endpoints[0], newShop(t), *s
	reader.api.APIKey = s.sekali("key", "create", "--tenant", s.ID, "--scopes", "read,payments").APIKey
	remove := merchant.Request{Method: http.MethodDelete, Path: e.path()}
	for _, request := range []merchant.Request{
		get(e.path()), get(e.path() + "/deliveries"), remove, e.post("/enable", "", ""), e.post("/rotate_secret", "k", ""),
	} {
		stranger.refused(request, http.StatusNotFound, "not_found")
		reader.refused(request, http.StatusForbidden, "forbidden")
	}
	s.refused(get(endpointsPath+"/%00%ff"), http.StatusNotFound, "not_found")
	s.refused(e.redeliver("%00"), http.StatusNotFound, "not_found")

	assert.Equal(t, http.StatusNoContent, s.do(remove).Status)
	s.refused(get(e.path()), http.StatusNotFound, "not_found")
	assert.Equal(t, http.StatusCreated, s.do(register("more", idleEndpoint)).Status)
}

// It is not parallel, since its process would refuse other tests' deliveries.
func TestWebhookEndpointIsRefusedByField(t *testing.T) {
	strict, err := stack.Serve(t.Context(), []string{"SEKALI_ALLOW_PRIVATE_WEBHOOKS=false"}, "--no-worker")
	require.NoError(t, err)
	defer func() { assert.NoError(t, strict.Stop()) }()
	s := newShop(t).via(strict)
	for body, param := range map[string]string{
		`{}`:                                "url",
		`{"url": "http://shop.example"}`:    "url",
		`{"url": "https://127.0.0.1:8443"}`: "url",
		`{"url": "https://shop.example", "events": []}`:                    "events",
		`{"url": "https://shop.example", "event_types": "payment.*"}`:      "event_types",
		`{"url": "https://shop.example", "event_types": ["payment.paid"]}`: "event_types",
	} {
		assert.Equal(t, param, s.refused(register("hook", body), http.StatusBadRequest, "invalid_request").Param, body)
	}
	assert.Equal(t, http.StatusCreated, s.do(register("hook", idleEndpoint)).Status)
}

func TestWebhookPruningKeepsWhatIsRecentOrStillOwed(t *testing.T) {
	s := parallelShop(t)
	live := s.decode[webhookEndpoint](s.do(register("hook", idleEndpoint)), http.StatusCreated).ID
	s.sql(`INSERT INTO webhook_deliveries (endpoint_id, operation_id, sequence, queued_at, status, due_at) VALUES
		($1, $2, 1, now() - interval '31 days', 'succeeded', NULL),
		($1, $2, 2, now() - interval '29 days', 'succeeded', NULL),
		($1, $2, 3, now() - interval '31 days', 'pending', now() + interval '1 day'),
		('whe_deleted', $2, 4, now(), 'pending', now())`, live, s.ID)
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.PruneDeliveries(t.Context(), 30*24*time.Hour, 1000)
	require.NoError(t, err)
	var kept []int
	require.NoError(t, database.QueryRow(t.Context(),
		"SELECT array_agg(sequence ORDER BY sequence) FROM webhook_deliveries WHERE operation_id = $1", s.ID).Scan(&kept))
	assert.Equal(t, []int{2, 3}, kept)
}
