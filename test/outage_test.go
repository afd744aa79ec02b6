package test

import (
	"crypto/rand"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// outage returns how long the API took to answer while a server was down, and
// how long the payment took once it was back. Nothing restarts Sekali.
type outage func(*shop, *devstack.Stack) (answer, recovery time.Duration)

func freshPayment() merchant.Request {
	key := rand.Text()
	return merchant.NewOrder(key, merchant.Card("saved-card")).Pay(key)
}

func postgresOutage(s *shop, own *devstack.Stack) (answer, recovery time.Duration) {
	var all simulator.Filter
	s.await(s.idOf(s.do(freshPayment())), "succeeded") // so that the outage meets open connections
	requests, charges := len(own.Simulator.Requests(all)), own.Simulator.Ledger(all).Charges
	require.NoError(s.t, own.Postgres.Kill())

	request, began := freshPayment(), time.Now()
	s.refused(request, http.StatusServiceUnavailable, "unavailable")
	answer = time.Since(began)
	assert.Equal(s.t, http.StatusServiceUnavailable, s.do(get("/readyz")).Status)
	assert.Len(s.t, own.Simulator.Requests(all), requests, "nothing was sent")

	require.NoError(s.t, own.Postgres.Start(s.t.Context()))
	began = time.Now()
	s.eventually("the same key is answered", func() bool { return s.do(request).Status == http.StatusCreated })
	assert.Equal(s.t, charges+1, own.Simulator.Ledger(all).Charges)
	return answer, time.Since(began)
}

func temporalOutage(s *shop, own *devstack.Stack) (answer, recovery time.Duration) {
	s.await(s.idOf(s.do(freshPayment())), "succeeded")
	require.NoError(s.t, own.Temporal.Kill())

	began := time.Now()
	payment := s.send(freshPayment(), http.StatusAccepted)
	answer = time.Since(began)
	assert.Equal(s.t, "processing", payment.Status)

	require.NoError(s.t, own.Temporal.Start(s.t.Context()))
	began = time.Now()
	s.await(payment.ID, "succeeded") // with no repeat from the client
	assert.Equal(s.t, 1, own.Simulator.Ledger(simulator.Filter{Reference: payment.ID}).Charges)
	return answer, time.Since(began)
}

func (s *shop) idOf(response merchant.Response) string {
	s.t.Helper()
	require.Less(s.t, response.Status, http.StatusMultipleChoices, "%s", response.Body)
	return s.decode[merchant.Payment](response, response.Status).ID
}

func TestOutagesOfTemporalAndPostgreSQLNeedNoRestart(t *testing.T) {
	t.Parallel()
	own := ownStack(t, devstack.Options{Env: []string{"SEKALI_SWEEP_INTERVAL=2s"}})
	for _, outage := range []outage{temporalOutage, postgresOutage} {
		outage(shopOn(t, own), own)
	}
}

// BenchmarkOutage runs with the default settings.
func BenchmarkOutage(b *testing.B) {
	for name, outage := range map[string]outage{"postgres": postgresOutage, "temporal": temporalOutage} {
		b.Run(name, func(b *testing.B) {
			own := ownStack(b, devstack.Options{})
			var worstAnswer, worstRecovery time.Duration
			for b.Loop() {
				answer, recovery := outage(shopOn(b, own), own)
				worstAnswer, worstRecovery = max(worstAnswer, answer), max(worstRecovery, recovery)
			}
			b.ReportMetric(worstAnswer.Seconds(), "worst-answer-s")
			b.ReportMetric(worstRecovery.Seconds(), "worst-recovery-s")
		})
	}
}
