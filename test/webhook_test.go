package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestWebhookIsTheSignedEventAndHeedsTheFilter(t *testing.T) {
	s := parallelShop(t)
	all, paid, refunds := s.receiver(200), s.receiver(204, " Payment.Succeeded"), s.receiver(200, "refund.*")
	payments, stranger := s.receiver(200, "payment.*"), newShop(t).receiver(200)
	orders := s.receiver(200, "order.*")
	order := transfer("bca")
	order.Description = "<Kopi> & teh ☕"
	id := s.create(order).ID
	all.await(1)
	s.pay(id, simulator.PayOptions{})
	all.await(3)

	events := s.list[json.RawMessage]("/v1/events")
	for i, event := range s.list[merchant.Event]("/v1/events") {
		// The two events of one commit can arrive in either order.
		got := all.got()[slices.IndexFunc(all.got(), func(a arrival) bool { return a.id() == event.ID })]
		assert.Equal(t, string(events[i]), string(got.body))
		assert.True(t, got.verifies(all.Secret))
		assert.False(t, got.verifies(paid.Secret))
		assert.Equal(t, []int{200}, all.awaitDelivery(event.ID, "succeeded").statuses())
	}
	assert.Equal(t, string(events[2]), string(paid.await(1).body))
	assert.Len(t, paid.deliveries(""), 1)
	assert.Len(t, payments.deliveries(""), 2)
	assert.Equal(t, string(events[1]), string(orders.await(1).body))
	assert.Len(t, orders.deliveries(""), 1)
	assert.Empty(t, refunds.deliveries(""))
	assert.Empty(t, stranger.deliveries(""))
	paged := all.deliveries("?limit=1&status=succeeded")
	require.Len(t, paged, 3)
	assert.Equal(t, "payment.succeeded", paged[0].EventType)
	stranger.shop.refused(stranger.redeliver(paged[0].EventID), http.StatusNotFound, "not_found")
}

func TestWebhookBacklogIsRetriedByOneWorkflowAndHoldsUpNobody(t *testing.T) {
	s := parallelShop(t)
	broken, hung, healthy := s.receiver(503, "order.paid"), s.receiver(hang, "order.paid"), s.receiver(200, "order.paid")
	const payments = 20 // more than one endpoint's share of attempts
	for i := range payments {
		s.send(cardPayment(fmt.Sprint("order-", i)), http.StatusCreated)
	}
	healthy.await(payments)
	assert.Empty(t, hung.deliveries("?status=succeeded"))
	first := broken.await(1)
	broken.awaitDelivery(first.id(), "pending")
	broken.status.Store(200)

	s.eventually("the backlog is delivered", func() bool { return len(broken.deliveries("?status=pending")) == 0 })
	assert.GreaterOrEqual(t, len(broken.deliveries("?status=succeeded")), payments)
	statuses := broken.awaitDelivery(first.id(), "succeeded").statuses()
	assert.Equal(t, []int{503, 200}, statuses[len(statuses)-2:])
	for _, got := range broken.got() {
		assert.True(t, got.verifies(broken.Secret))
	}
	history := fmt.Sprint(s.history(s.workflowID(broken.ID)))
	assert.Contains(t, history, "RetryWebhooks")
	assert.NotContains(t, history, broken.Secret)
	assert.NotContains(t, history, broken.URL)
}

func TestWebhookRetriesOutliveTheirWorkflowAndThenEnd(t *testing.T) {
	s := parallelShop(t)
	r := s.receiver(500, "payment.succeeded")
	s.create(savedCard())
	event := r.await(1).id()
	s.eventually("the workflow is terminated", func() bool {
		return temporal.TerminateWorkflow(t.Context(), s.workflowID(r.ID), "", "test") == nil
	})
	s.sql("UPDATE webhook_deliveries SET failures = 11, due_at = now() - interval '1 minute' WHERE endpoint_id = $1", r.ID)
	r.awaitDelivery(event, "failed")

	r.status.Store(200)
	s.decode[webhookDelivery](s.do(r.redeliver(event)), http.StatusOK)
	r.awaitDelivery(event, "succeeded")
}

func TestWebhookEndpointThatIsGoneIsDisabledUntilEnabled(t *testing.T) {
	s := parallelShop(t)
	r := s.receiver(http.StatusGone, "payment.succeeded")
	s.send(cardPayment("first"), http.StatusCreated)
	r.awaitDelivery(r.await(1).id(), "failed")
	assert.Equal(t, "disabled", s.decode[webhookEndpoint](s.do(get(r.path())), http.StatusOK).Status)
	missed := s.send(cardPayment("second"), http.StatusCreated)
	assert.Len(t, r.deliveries(""), 1)

	r.status.Store(200)
	assert.Equal(t, "enabled", s.decode[webhookEndpoint](s.do(r.post("/enable", "", "")), http.StatusOK).Status)
	event := s.list[merchant.Event]("/v1/events?payment_id=" + missed.ID)[0].ID
	s.decode[webhookDelivery](s.do(r.redeliver(event)), http.StatusOK)
	assert.Equal(t, event, r.await(2).id())
}

func TestWebhookWhoseSenderIsKilledIsSentAgain(t *testing.T) {
	// No other test runs until the kill, so the process holds none of their deliveries.
	s := newShop(t)
	event := s.list[merchant.Event]("/v1/events?payment_id=" + s.create(savedCard()).ID)[0].ID
	r := s.receiver(hang)
	doomed, err := stack.Serve(t.Context(), nil, "--no-worker")
	require.NoError(t, err)
	s.decode[webhookDelivery](s.via(doomed).do(r.redeliver(event)), http.StatusOK)
	r.await(1)
	require.NoError(t, doomed.Kill())
	r.status.Store(200)

	t.Parallel()
	r.awaitDelivery(event, "succeeded")
	assert.Equal(t, event, r.await(2).id())
}

func TestWebhookSecretRotatesWithAnOverlap(t *testing.T) {
	s := parallelShop(t)
	r := s.receiver(200, "payment.succeeded")
	rotate := func(key, body string) string {
		return s.decode[webhookEndpoint](s.do(r.post("/rotate_secret", key, body)), http.StatusOK).Secret
	}
	next := rotate("rotate-1", "")
	assert.Equal(t, next, rotate("rotate-1", "{}"))
	s.refused(r.post("/rotate_secret", "rotate-1", `{"overlap_seconds": 0}`), http.StatusUnprocessableEntity, "idempotency_key_mismatch")
	s.refused(r.post("/rotate_secret", "rotate-2", `{"overlap_seconds": -1}`), http.StatusBadRequest, "invalid_request")
	s.send(cardPayment("first"), http.StatusCreated)
	assert.True(t, r.await(1).verifies(r.Secret))
	assert.True(t, r.await(1).verifies(next))

	last := rotate("rotate-2", `{"overlap_seconds": 0}`)
	s.send(cardPayment("second"), http.StatusCreated)
	assert.True(t, r.await(2).verifies(last))
	assert.False(t, r.await(2).verifies(next))

	var stored string
	require.NoError(t, database.QueryRow(t.Context(), `
		SELECT string_agg(encode(answer || sealed_secret || sealed_previous, 'escape'), '')
		FROM idempotency_keys k JOIN webhook_endpoints w ON w.id = k.object_id WHERE w.id = $1`, r.ID).Scan(&stored))
	assert.NotContains(t, stored, "whsec_")
	assert.NotContains(t, s.logs(), "whsec_")
}
