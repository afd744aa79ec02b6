package test

import (
	"crypto/rand"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// BenchmarkWebhookLatency times one event after another, from the event's
// timestamp, which is taken just before its commit, until it arrives.
func BenchmarkWebhookLatency(b *testing.B) {
	var r *receiver
	measure(b, func(s *shop, name string) time.Duration {
		if r == nil {
			r = s.receiver(http.StatusOK, "payment.succeeded")
		}
		n := len(r.got()) + 1
		s.send(cardPayment(name), http.StatusCreated)
		return r.await(n).delay(b)
	})
}

// BenchmarkWebhookCost compares a tenant that has no endpoint with one that has
// a healthy one, in alternating rounds. A round lasts until its last webhook has arrived.
func BenchmarkWebhookCost(b *testing.B) {
	plain, hooked := newShop(b), newShop(b)
	r := hooked.receiver(http.StatusOK)
	round := func(s *shop) time.Duration {
		began, owed := time.Now(), len(r.got())+paymentsInARound
		payAtOnce(b, s)
		if s == hooked {
			r.await(owed)
		}
		return time.Since(began)
	}
	round(hooked) // warms the stack up
	var without, with time.Duration
	for b.Loop() {
		without += round(plain)
		with += round(hooked) + round(hooked)
		without += round(plain)
	}
	each := float64(2 * paymentsInARound * b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(each/without.Seconds(), "payments/s-without")
	b.ReportMetric(each/with.Seconds(), "payments/s-with")
	b.ReportMetric(100*(1-without.Seconds()/with.Seconds()), "cost-%")
}

const paymentsInARound = 200

// payAtOnce makes one round of card payments from 16 clients.
func payAtOnce(b *testing.B, s *shop) {
	var group errgroup.Group
	group.SetLimit(16)
	for range paymentsInARound {
		group.Go(func() error {
			response, err := s.api.Do(b.Context(), cardPayment(rand.Text()))
			if err == nil && response.Status != http.StatusCreated {
				b.Errorf("HTTP %d: %s", response.Status, response.Body)
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
}
