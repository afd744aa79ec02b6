package simulation

import (
	"fmt"
	"time"

	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/store"
)

// service is PostgreSQL or Temporal, as a process sees it.
type service struct {
	downUntil time.Duration
	// mishap is what happens to the next call.
	mishap mishap
	delay  time.Duration
}

type mishap int

const (
	noMishap mishap = iota
	callLost
	replyLost
	// callLate fails the call for its caller, and runs it after the service's delay.
	callLate
)

var errNoReply = fmt.Errorf("service %w: no reply", store.ErrUnavailable)

// callService makes one call to PostgreSQL or Temporal.
func (w *world) callService[T any](s *service, work func() (T, error)) (result T, err error) {
	w.step()
	mishap := s.mishap
	switch s.mishap, err = noMishap, errNoReply; {
	case w.elapsed < s.downUntil || mishap == callLost:
	case mishap == callLate:
		w.After(s.delay, func() { _, _ = work() })
	case mishap == replyLost:
		_, _ = work()
	default:
		result, err = work()
	}
	w.step()
	return result, err
}

// awaitServices skips the retries that an outage would fail.
func (w *world) awaitServices() {
	bothFrozenUntil := min(w.processes[0].frozenUntil, w.processes[1].frozenUntil)
	if wait := max(w.databaseService.downUntil, w.temporalService.downUntil, w.stoppedUntil, bothFrozenUntil) - w.elapsed; wait > 0 {
		w.Sleep(wait + w.Random(longestRetry))
	}
}

func (s *service) spoil(m mishap, d plan.Dice) {
	s.mishap, s.delay = m, d.Between(0, d.OneOf(10*time.Millisecond, time.Second, 10*time.Second))
}
