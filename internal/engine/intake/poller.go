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
	// A request is looked for after a quarter of the time that it has waited,
	// within these bounds. One whose answer this process expects to commit gets only a rare look.
	shortestPoll = 5 * time.Millisecond
	longestPoll  = 250 * time.Millisecond
	rarePoll     = time.Second
)

// answerPoller polls for answers that other processes commit. One query serves all
// waiting requests, so a backlog does not add to the load that caused it.
type answerPoller struct {
	mu      sync.Mutex
	waiting map[*waiter]struct{}
	running bool
}

type waiter struct {
	id              operation.ID
	rarely          func() bool
	since, lookedAt time.Time
	moved           chan struct{}
}

// watch signals once the operation is no longer processing.
func (l *answerPoller) watch(s *store.Store, id operation.ID, rarely func() bool) (moved <-chan struct{}, stop func()) {
	now := time.Now()
	w := &waiter{id: id, rarely: rarely, since: now, lookedAt: now, moved: make(chan struct{}, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.running {
		l.running, l.waiting = true, map[*waiter]struct{}{}
		go l.run(s)
	}
	l.waiting[w] = struct{}{}
	return w.moved, func() {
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
		moved, _ := s.PastProcessing(context.Background(), ids) // after a failure, the next look tries again
		for _, w := range due {
			if _, found := slices.BinarySearch(moved, w.id); found && len(w.moved) == 0 {
				w.moved <- struct{}{}
			}
		}
	}
}

// due returns whom to look for: everyone who would soon be due, once anyone is.
func (l *answerPoller) due(now time.Time) (due []*waiter, anyone bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	needed := false
	for w := range l.waiting {
		pause := min(max(now.Sub(w.since)/4, shortestPoll), longestPoll)
		if w.rarely() {
			pause = rarePoll
		}
		if waited := now.Sub(w.lookedAt); waited >= pause/2 {
			due, needed = append(due, w), needed || waited >= pause
		}
	}
	if l.running = len(l.waiting) > 0; !needed {
		return nil, l.running
	}
	for _, w := range due {
		w.lookedAt = now
	}
	return due, true
}
