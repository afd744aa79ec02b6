package webhook

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/store"
)

// backoff holds the wait after each failure: about three days in all.
var backoff = [...]time.Duration{
	5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

const (
	longestWait = 24 * time.Hour
	// roundTime is how long a round of retries goes on taking more.
	roundTime = 5 * time.Second
)

// judge decides what follows an attempt.
func judge(parcel store.LeasedDelivery, attempt store.DeliveryAttempt, retryAfter time.Duration) store.DeliveryResult {
	receipt := store.DeliveryResult{Delivery: parcel, Attempt: attempt, Gone: attempt.HTTPStatus == http.StatusGone}
	switch {
	case attempt.HTTPStatus/100 == 2:
		receipt.Status = store.DeliverySucceeded
	case receipt.Gone || parcel.Failures >= len(backoff):
		receipt.Status = store.DeliveryFailed
	default:
		wait := backoff[parcel.Failures]
		jittered := wait - wait/10 + rand.N(wait/5)
		receipt.Status, receipt.RetryIn = store.DeliveryPending, max(jittered, min(retryAfter, longestWait))
	}
	return receipt
}

// parseRetryAfter reads seconds or a date. Anything else asks for no wait.
func parseRetryAfter(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // too large a number gives the largest
	return time.Duration(seconds) * time.Second
}

// Retry makes one round of an endpoint's due retries. It returns how long
// until the next is due, and whether there is one.
func (s *Sender) Retry(ctx context.Context, endpoint string) (wait time.Duration, more bool, err error) {
	for began, full := time.Now(), true; full && time.Since(began) < roundTime; {
		parcels, err := s.store.LeaseDeliveries(ctx, store.Retries, map[string]int{endpoint: perEndpoint}, lease)
		if err != nil {
			return 0, false, err
		}
		if len(parcels) == 0 {
			break
		}
		receipts := make([]store.DeliveryResult, len(parcels))
		var attempts sync.WaitGroup
		for i, parcel := range parcels {
			attempts.Go(func() { receipts[i] = s.attempt(ctx, parcel) })
		}
		attempts.Wait()
		if err := s.store.RecordDeliveryResults(context.WithoutCancel(ctx), receipts); err != nil {
			return 0, false, err
		}
		full = len(parcels) == perEndpoint
	}
	wait, err = s.store.NextRetry(ctx, endpoint)
	if errors.Is(err, store.ErrNotFound) {
		return 0, false, nil
	}
	return wait, true, err
}
