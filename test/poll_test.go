package test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enums "go.temporal.io/api/enums/v1"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// pollNow makes the polls of the shop's operations due, as if each had waited for a day with no read.
func (s *shop) pollNow() {
	s.sql(`
		WITH aged AS (
			UPDATE operations SET version = version + 1, progress = regexp_replace(progress::text, '"(changed_at|read_at|sure_at)":"[^"]+"',
				'"\1":' || to_json(now() - interval '1 day'), 'g')::json
			WHERE tenant_id = $1 RETURNING id)
		UPDATE polls SET due_at = now() WHERE operation_id IN (SELECT id FROM aged)`, s.ID)
}

// polls counts the shop's stored polls that are due within a length of time.
func (s *shop) polls(within time.Duration) (count int) {
	require.NoError(s.t, database.QueryRow(s.t.Context(),
		"SELECT count(*) FROM polls WHERE tenant_id = $1 AND due_at <= now() + $2::interval", s.ID, within).Scan(&count))
	return count
}

func TestOnlyAPollWithNewsReachesTheWorkflow(t *testing.T) {
	for _, provider := range []string{"midtrans", "xendit"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := shopAt(t, provider)
			id := s.create(transfer("bca")).ID
			s.awaitTimer(id)
			asleep := s.eventsOf(workflowRun{id: s.workflowID(id)})
			assert.Greater(t, asleep[len(asleep)-1].GetTimerStartedEventAttributes().GetStartToFireTimeout().AsDuration(), 23*time.Hour,
				"it sleeps until the expiry")

			for range 3 {
				reads := len(s.requests(simulator.CallStatus))
				s.pollNow()
				s.eventually("the poll is made", func() bool { return s.polls(time.Minute) == 0 })
				assert.Greater(t, len(s.requests(simulator.CallStatus)), reads)
			}
			assert.Len(t, s.eventsOf(workflowRun{id: s.workflowID(id)}), len(asleep))

			s.pay(id, simulator.PayOptions{Silent: true})
			s.pollNow()
			s.await(id, "succeeded")
			assert.Equal(t, 1, count(s.history(s.workflowID(id)), enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED))
			s.eventually("no poll is left", func() bool { return s.polls(aDay) == 0 })
		})
	}
}

func TestWorkflowThatEndsTheWaitRemovesThePoll(t *testing.T) {
	s := parallelShop(t)
	id := s.create(transfer("bca")).ID
	s.pollNow()
	s.eventually("the next poll is far off", func() bool { return s.polls(time.Minute) == 0 })
	require.Equal(t, 1, s.polls(aDay))
	s.pay(id, simulator.PayOptions{})
	s.await(id, "succeeded")
	assert.Zero(t, s.polls(aDay))
}

func TestLastPollMakesUpForALostSignal(t *testing.T) {
	s := parallelShop(t)
	s.mute()
	id := s.create(transfer("bca")).ID
	s.awaitTimer(id)
	s.pay(id, simulator.PayOptions{})
	require.Equal(t, "succeeded", s.via(cutOffServe(t)).send(refresh(id), http.StatusOK).Status)

	s.pollNow()
	assert.Equal(t, 1, count(s.history(s.workflowID(id)), enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED))
	s.eventually("no poll is left", func() bool { return s.polls(aDay) == 0 })
	_, err := temporal.DescribeWorkflow(t.Context(), s.workflowID(id)+"/follow-up", "")
	assert.ErrorContains(t, err, "not found")
}
