package test

import (
	"crypto/rand"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// measure reports the median and the worst of the spans that one returns.
func measure(b *testing.B, one func(s *shop, name string) time.Duration) {
	s := newShop(b)
	var spans []time.Duration
	for b.Loop() {
		spans = append(spans, one(s, rand.Text()))
	}
	slices.Sort(spans)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spans[len(spans)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(spans[len(spans)-1].Seconds()*1000, "worst-ms")
}

// benchmarkLoss times a payment from the 202 that its timeout causes until GET shows it paid.
func benchmarkLoss(b *testing.B, kind simulator.FaultKind) {
	measure(b, func(s *shop, name string) time.Duration {
		s.mute()
		s.fault(simulator.Fault{Kind: kind})
		id := s.send(merchant.NewOrder(name, merchant.Card(name)).Pay(name), http.StatusAccepted).ID
		began := time.Now()
		s.await(id, "succeeded")
		return time.Since(began)
	})
}

func BenchmarkLostReply(b *testing.B)   { benchmarkLoss(b, simulator.LoseReply) }
func BenchmarkLostRequest(b *testing.B) { benchmarkLoss(b, simulator.LoseRequest) }

// BenchmarkCallback times a transfer from its payment at the gateway until GET shows it.
func BenchmarkCallback(b *testing.B) {
	measure(b, func(s *shop, name string) time.Duration {
		id := s.send(merchant.NewOrder(name, merchant.VirtualAccount("bca")).Pay(name), http.StatusCreated).ID
		began := time.Now()
		s.pay(id, simulator.PayOptions{})
		s.await(id, "succeeded")
		return time.Since(began)
	})
}
