package intake

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

const (
	// A request is polled after a quarter of the time that it has waited, within these bounds. If
	// this process expects to commit the answer itself, rarePoll applies.
	shortestPoll = 5 * time.Millisecond
	longestPoll  = 250 * time.Millisecond
	rarePoll     = time.Second
)

// answerPoller polls for answers that other processes commit. One query serves all
// waiting requests, so a backlog does not add to the load that caused it.
type answerPoller struct {
	mu      sync.Mutex
	waiting map[*polledRequest]struct{}
	running bool
}

type polledRequest struct {
	id              operation.ID
	rarely          func() bool
	since, polledAt time.Time
	changed         chan struct{}
}

// watch signals when the operation is no longer processing.
func (l *answerPoller) watch(s *store.Store, id operation.ID, rarely func() bool) (changed <-chan struct{}, stop func()) {
	now := time.Now()
	w := &polledRequest{id: id, rarely: rarely, since: now, polledAt: now, changed: make(chan struct{}, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.running {
		l.running, l.waiting = true, map[*polledRequest]struct{}{}
		go l.run(s)
	}
	l.waiting[w] = struct{}{}
	return w.changed, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, w)
	}
}

func (l *answerPoller) run(s *store.Store) {
	for {
		time.Sleep(shortestPoll)
		due, anyone := l.due(time.Now())
		if !anyone {
			return
		}
		if len(due) == 0 {
			continue
		}
		ids := make([]operation.ID, len(due))
		for i, w := range due {
			ids[i] = w.id
		}
		changed, _ := s.PastProcessing(context.Background(), ids) // After a failure, the next poll tries again.
		for _, w := range due {
			if _, found := slices.BinarySearch(changed, w.id); found && len(w.changed) == 0 {
				w.changed <- struct{}{}
			}
		}
	}
}

// due returns the requests to poll. When any request is due, it includes all that are at least half due.
func (l *answerPoller) due(now time.Time) (due []*polledRequest, anyone bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	needed := false
	for w := range l.waiting {
		pause := min(max(now.Sub(w.since)/4, shortestPoll), longestPoll)
		if w.rarely() {
			pause = rarePoll
		}
		if waited := now.Sub(w.polledAt); waited >= pause/2 {
			due, needed = append(due, w), needed || waited >= pause
		}
	}
	if l.running = len(l.waiting) > 0; !needed {
		return nil, l.running
	}
	for _, w := range due {
		w.polledAt = now
	}
	return due, true
}
