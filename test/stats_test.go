package test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/stats"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/store"
)

func (s *shop) stats(query string) stats.Report {
	s.t.Helper()
	return s.decode[stats.Report](s.do(get("/v1/idempotency/stats"+query)), http.StatusOK)
}

func TestStatsCountEachKindOfDuplicateAcrossProcesses(t *testing.T) {
	s, idle := parallelShop(t), newShop(t)
	s.mute()
	payment := s.create(transfer("bca"))
	s.create(transfer("bca"))
	s.via(second).create(transfer("bca"))
	s.refused(transfer("bni").Pay("key-1"), http.StatusUnprocessableEntity, "idempotency_key_mismatch")
	s.refused(transfer("bca").Pay("key-2"), http.StatusConflict, "order_conflict")
	s.refused(transfer("no-such-bank").Pay("key-3"), http.StatusBadRequest, "invalid_request")
	for range 4 {
		s.callBack(payment, "201", "pending", s.ServerKey, http.StatusOK)
	}
	s.sql("INSERT INTO daily_counts SELECT $1, (now() AT TIME ZONE 'UTC')::date - age, 'in_use', 7 FROM unnest('{10,40}'::int[]) age", s.ID)

	want := stats.Counts{Requests: 12, Replayed: 2, InUse: 7, Mismatched: 1, OrderConflicts: 1, DuplicateCallbacks: 3}
	s.eventually("both processes' counts are in", func() bool { return s.stats("?days=30").Counts == want })
	days := s.stats("").Days
	require.Len(t, days, 30)
	assert.Equal(t, stats.Day{Date: time.Now().UTC().AddDate(0, 0, -10).Format(time.DateOnly), Requests: 7, InUse: 7}, days[19])
	assert.EqualValues(t, 14, s.stats("?days=60").InUse)
	assert.Zero(t, idle.stats("").Counts)
	for _, days := range []string{"0", "367", "week", "99999999999999999999"} {
		assert.Equal(t, "days", s.refused(get("/v1/idempotency/stats?days="+days), http.StatusBadRequest, "invalid_request").Param)
	}
}

func TestStatsCountTheConflictsThatAGatewayGaveUs(t *testing.T) {
	s := parallelShop(t)
	assert.Equal(t, []store.GatewayConflicts{{Gateway: "midtrans"}}, s.stats("").Gateways)
	s.mute()
	s.fault(simulator.Fault{Kind: simulator.ErrorAfter, Code: 406})
	s.await(s.submit(savedCard()), "succeeded")
	assert.Equal(t, []store.GatewayConflicts{{Gateway: "midtrans", Conflicts: 1}}, s.stats("").Gateways)
}
