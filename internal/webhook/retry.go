package webhook

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/telemetry"
	"github.com/sekali/sekali/workflows"

	"github.com/sekali/sekali/internal/store"
)

// backoff holds the wait after each failure: about three days in all.
var backoff = [...]time.Duration{
	5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

const (
	longestWait = 24 * time.Hour
	// roundTime is how long one round of retries continues to lease more deliveries.
	roundTime = 5 * time.Second
)

// resultOf decides whether a delivery has succeeded, has failed for good, or will be retried, and when.
func resultOf(delivery store.LeasedDelivery, attempt store.DeliveryAttempt, retryAfter time.Duration) store.DeliveryResult {
	result := store.DeliveryResult{Delivery: delivery, Attempt: attempt, EndpointGone: attempt.HTTPStatus == http.StatusGone}
	switch {
	case attempt.HTTPStatus/100 == 2:
		result.Status = store.DeliverySucceeded
	case result.EndpointGone || delivery.Failures >= len(backoff):
		result.Status = store.DeliveryFailed
	default:
		wait := backoff[delivery.Failures]
		jittered := wait - wait/10 + rand.N(wait/5)
		result.Status, result.RetryIn = store.DeliveryPending, max(jittered, min(retryAfter, longestWait))
	}
	return result
}

// parseRetryAfter reads a number of seconds or a date. It returns zero for any other value.
func parseRetryAfter(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // On overflow, ParseUint returns the largest value.
	return time.Duration(seconds) * time.Second
}

// Retry makes one round of an endpoint's due retries. It returns the wait until the next retry, and whether any retry is left.
func (s *Sender) Retry(ctx context.Context, endpoint string) (wait time.Duration, more bool, err error) {
	for began, full := time.Now(), true; full && time.Since(began) < roundTime; {
		deliveries, err := s.store.LeaseDeliveries(ctx, store.Retries, map[string]int{endpoint: maxPerEndpoint}, leaseTime)
		if err != nil {
			return 0, false, err
		}
		if len(deliveries) == 0 {
			break
		}
		results := make([]store.DeliveryResult, len(deliveries))
		var attempts sync.WaitGroup
		for i, delivery := range deliveries {
			attempts.Go(func() { results[i] = s.attempt(ctx, delivery) })
		}
		attempts.Wait()
		if err := s.store.RecordDeliveryResults(context.WithoutCancel(ctx), results); err != nil {
			return 0, false, err
		}
		full = len(deliveries) == maxPerEndpoint
	}
	wait, err = s.store.NextRetry(ctx, endpoint)
	if errors.Is(err, store.ErrNotFound) {
		return 0, false, nil
	}
	return wait, true, err
}

const (
	// minSignalInterval is the least time between two signals from one process for one endpoint. It is shorter than the first
	// backoff. So the round of retries for one failure also finds the later failures that sent no signal.
	minSignalInterval = 4 * time.Second
	signalTimeout     = 4 * time.Second
	overdueInterval   = 5 * time.Second
	signalsRemembered = 10_000
)

// reserveSignal reports whether the caller should signal the endpoint's retry workflow, and assumes that the caller will.
func (d *Dispatcher) reserveSignal(endpoint store.EndpointKey) bool {
	_, recent := d.recentlySignalled.Peek(endpoint)
	if !recent {
		d.recentlySignalled.Add(endpoint, struct{}{})
	}
	return !recent
}

func (d *Dispatcher) signalRetryWorkflow(ctx context.Context, endpoint store.EndpointKey) {
	callCtx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	id := endpoint.Tenant + "/" + endpoint.ID
	_, err := d.temporal.SignalWithStartWorkflow(callCtx, id, workflows.WakeSignal, nil,
		client.StartWorkflowOptions{ID: id, TaskQueue: workflows.WebhookTaskQueue}, workflows.WebhookRetriesWorkflow, endpoint.ID)
	telemetry.WarnOnError(ctx, "an endpoint's retries were not started; they stay due", err)
}

// signalOverdueRetries recovers from a lost signal or a terminated workflow, and resumes an endpoint that was enabled again.
func (d *Dispatcher) signalOverdueRetries(ctx context.Context) {
	late, err := d.store.DueEndpoints(ctx, store.Retries, overdueInterval)
	telemetry.WarnOnError(ctx, "overdue webhook retries could not be listed", err)
	for _, endpoint := range late {
		if d.reserveSignal(endpoint) {
			d.signalRetryWorkflow(ctx, endpoint)
		}
	}
}
