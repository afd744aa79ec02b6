package test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/engine/poll"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// These tests run the only poller of a database of their own, because a poller's limits start again when another takes its turn.

// pending makes transfers that wait for their payers. They have no workflows.
func (m *timeMachine) pending(s *shop, number int) {
	for i := range number {
		name := fmt.Sprint("INV-", i)
		id := s.send(merchant.NewOrder(name, merchant.VirtualAccount("bca")).Pay(name).Waiting(0), http.StatusAccepted).ID
		op, err := m.app.Committer.Load(m.t.Context(), s.ID, operation.ID(id))
		require.NoError(m.t, err)
		require.NoError(m.t, m.app.Gateways.Send(m.t.Context(), op))
	}
}

// skipAnHour makes every poll due.
func (m *timeMachine) skipAnHour() { m.newEnvironment(m.app.Now().Add(time.Hour)) }

func (m *timeMachine) startPoller() {
	var running sync.WaitGroup
	running.Go(func() {
		(&poll.Loop{Store: m.app.Store, Accounts: m.app.Accounts, Poller: m.app.Poller}).Run(m.t.Context())
	})
	m.t.Cleanup(running.Wait)
}

// reads returns the payment's reference for each status request of the shop, sorted.
func (m *timeMachine) reads(s *shop) (references []string) {
	for _, request := range m.sim.Requests(s.filter()) {
		if _, isOurs := operation.FromReference(request.Reference); isOurs && request.Call == simulator.CallStatus {
			references = append(references, request.Reference)
		}
	}
	slices.Sort(references)
	return references
}

// Xendit allows a sandbox 60 reads a minute. Polls get 15 at once, and then one every 2 s.
func TestPollsKeepToHalfOfTheGatewaysLimit(t *testing.T) {
	m := newTimeMachine(t)
	s := m.addShop("xendit")
	m.pending(s, 17)
	m.skipAnHour()
	began := time.Now()
	m.startPoller()
	s.eventually("all are polled", func() bool { return len(slices.Compact(m.reads(s))) == 17 })
	assert.GreaterOrEqual(t, time.Since(began), 4*time.Second)
}

func TestAccountRestsWhenItsGatewayAsksForFewerReads(t *testing.T) {
	m := newTimeMachine(t)
	m.pending(m.api, 1)
	m.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallStatus})
	m.skipAnHour()
	began := time.Now()
	m.startPoller()
	m.api.eventually("it is polled again", func() bool {
		m.skipAnHour()
		return len(m.reads(m.api)) > 1
	})
	assert.GreaterOrEqual(t, time.Since(began), 5*time.Second)
}

func TestPollsThatHangTakeHalfOfAGatewaysSlotsAndDelayNoOtherTenant(t *testing.T) {
	const half = 64
	m := newTimeMachine(t)
	other := m.addShop("midtrans")
	m.pending(m.api, half+2)
	m.fault(simulator.Fault{Kind: simulator.LoseRequest, Call: simulator.CallStatus, Merchant: m.api.ServerKey, Times: simulator.Always})
	m.app.Gateways.Timeout = time.Hour
	m.skipAnHour()
	m.startPoller()
	m.api.eventually("its polls hang", func() bool { return len(m.reads(m.api)) >= half })

	m.pending(other, 1)
	m.skipAnHour()
	other.eventually("the other tenant's poll is made", func() bool { return len(m.reads(other)) == 1 })
	assert.Len(t, m.reads(m.api), half)
}

func TestOneProcessAtATimeHoldsThePollersLease(t *testing.T) {
	t.Parallel()
	db, err := store.Open(ownDatabase(t))
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Migrate(t.Context()))
	take := func(holder string, length, turn time.Duration) bool {
		taken, err := db.TakePollerLease(t.Context(), holder, length, turn)
		require.NoError(t, err)
		return taken
	}
	assert.True(t, take("first", time.Hour, time.Hour))
	assert.False(t, take("second", time.Hour, time.Hour))
	assert.True(t, take("first", 0, time.Hour), "the holder renews it")
	assert.True(t, take("second", time.Hour, time.Hour), "it has run out")
	assert.False(t, take("first", time.Hour, time.Hour))
	assert.True(t, take("first", time.Hour, 0), "the holder has had its turn")
}
