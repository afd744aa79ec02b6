package webhook

import (
	"encoding/base64"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
)

func senderFor(t *testing.T, allowPrivate bool, url string) (*Sender, store.LeasedDelivery) {
	box, err := secret.NewBox(base64.StdEncoding.EncodeToString(make([]byte, 32)))
	require.NoError(t, err)
	return NewSender(nil, box, NewGuard(allowPrivate)), store.LeasedDelivery{
		ID: "whe_a", URL: url, SealedSecret: box.Seal("whe_a", []byte(NewSecret())),
	}
}

func TestNameThatResolvesToLoopbackIsRefusedWhenDialled(t *testing.T) {
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.Start()
	defer server.Close()
	url := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)

	sender, delivery := senderFor(t, false, url)
	assert.Equal(t, "address_not_allowed", sender.attempt(t.Context(), delivery).Attempt.Error)
	sender.Guard = NewGuard(true) // the URL now passes, as a public-looking name would
	assert.Equal(t, "address_not_allowed", sender.attempt(t.Context(), delivery).Attempt.Error)
	assert.Zero(t, connections.Load())

	sender, delivery = senderFor(t, true, url)
	assert.Equal(t, http.StatusNotFound, sender.attempt(t.Context(), delivery).Attempt.HTTPStatus)
}

func TestUnrulyReplies(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/redirect", http.RedirectHandler("/endless", http.StatusTemporaryRedirect))
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	mux.HandleFunc("/headers", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Filler", strings.Repeat("x", 2*maxReplyBytes))
	})
	mux.HandleFunc("/busy", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	server, selfSigned := httptest.NewServer(mux), httptest.NewTLSServer(mux)
	defer server.Close()
	defer selfSigned.Close()
	attempt := func(url string) store.DeliveryResult {
		sender, delivery := senderFor(t, true, url)
		return sender.attempt(t.Context(), delivery)
	}

	redirected := attempt(server.URL + "/redirect")
	assert.Equal(t, http.StatusTemporaryRedirect, redirected.Attempt.HTTPStatus)
	assert.Equal(t, store.DeliveryPending, redirected.Status)
	endless := attempt(server.URL + "/endless")
	assert.Equal(t, store.DeliverySucceeded, endless.Status)
	assert.Less(t, endless.Attempt.DurationMS, Timeout.Milliseconds(), "it read until the time ran out")
	assert.Equal(t, "no_valid_reply", attempt(server.URL+"/headers").Attempt.Error)
	assert.Equal(t, 2*time.Minute, attempt(server.URL+"/busy").RetryIn)
	assert.Equal(t, "untrusted_certificate", attempt(selfSigned.URL).Attempt.Error)
}

func TestRetriesEndAfterAboutThreeDays(t *testing.T) {
	var delivery store.LeasedDelivery
	var total time.Duration
	refused := store.DeliveryAttempt{HTTPStatus: http.StatusInternalServerError}
	assert.InDelta(t, 5, resultOf(delivery, refused, 0).RetryIn.Seconds(), 0.5)
	for ; resultOf(delivery, refused, 0).Status == store.DeliveryPending; delivery.Failures++ {
		total += resultOf(delivery, refused, 0).RetryIn
	}
	assert.Equal(t, 11, delivery.Failures)
	assert.InDelta(t, 75.6, total.Hours(), 7.6)
}

func TestRetryAfterOnlyLengthensTheWaitAndByADayAtMost(t *testing.T) {
	now := time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)
	for value, seconds := range map[string]float64{
		"60": 60, "Sun, 31 Jan 2027 00:10:00 GMT": 600, "99999999999999999999": 86400,
		"0": 5, "-7": 5, "soon": 5, "Fri, 01 Jan 2027 00:00:00 GMT": 5,
	} {
		result := resultOf(store.LeasedDelivery{}, store.DeliveryAttempt{HTTPStatus: http.StatusServiceUnavailable}, parseRetryAfter(value, now))
		assert.InDelta(t, seconds, result.RetryIn.Seconds(), 0.5, value)
	}
}

func TestRoomIsBoundedByEndpointAndTenantOnly(t *testing.T) {
	c := &Dispatcher{inFlight: map[string]int{}}
	key := func(tenant, id string) store.EndpointKey { return store.EndpointKey{Tenant: tenant, ID: id} }
	for i := range MaxEndpoints - 1 {
		c.addInFlight(key("busy", strconv.Itoa(i)), maxPerEndpoint)
	}
	due := []store.EndpointKey{key("busy", "0"), key("busy", "healthy"), key("other", "z")}
	assert.Equal(t, map[string]int{"healthy": maxPerEndpoint, "z": maxPerEndpoint}, c.freeSlots(due), "every other endpoint hangs")

	c.addInFlight(key("busy", "deleted"), 6)
	assert.Equal(t, map[string]int{"healthy": maxPerEndpoint - 6, "z": maxPerEndpoint}, c.freeSlots(due))
}
