package intake

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/engine/commit"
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

// answerWatcher tells waiting requests when their operation changes. It hears at once of a commit in this process, and polls for
// commits in other processes. One query serves all waiting requests, so a backlog does not add to the load that caused it.
type answerWatcher struct {
	mu      sync.Mutex
	waiting map[operation.ID][]*waitingRequest
	polling bool
}

type waitingRequest struct {
	pollRarely      func() bool
	since, polledAt time.Time
	changes         chan commit.Change
}

// watch delivers the changes to an operation. A change that a poll has found has only its ID.
func (w *answerWatcher) watch(s *store.Store, id operation.ID, pollRarely func() bool) (changes <-chan commit.Change, stop func()) {
	now := time.Now()
	request := &waitingRequest{pollRarely: pollRarely, since: now, polledAt: now, changes: make(chan commit.Change, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.polling {
		w.polling, w.waiting = true, map[operation.ID][]*waitingRequest{}
		go w.poll(s)
	}
	w.waiting[id] = append(w.waiting[id], request)
	return request.changes, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.waiting[id] = slices.DeleteFunc(w.waiting[id], func(r *waitingRequest) bool { return r == request }); len(w.waiting[id]) == 0 {
			delete(w.waiting, id)
		}
	}
}

// notify never blocks. A request that still has an earlier change to handle finds this one when it loads the operation.
func (w *answerWatcher) notify(change commit.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, request := range w.waiting[change.ID] {
		if len(request.changes) == 0 {
			request.changes <- change
		}
	}
}

func (w *answerWatcher) poll(s *store.Store) {
	for anyone := true; anyone; {
		time.Sleep(shortestPoll)
		var due []operation.ID
		if due, anyone = w.due(time.Now()); len(due) > 0 {
			changed, _ := s.PastProcessing(context.Background(), due) // After a failure, the next poll tries again.
			for _, id := range changed {
				w.notify(commit.Change{ID: id})
			}
		}
	}
}

// due returns the operations to poll. When any request is due, it includes all that are at least half due.
func (w *answerWatcher) due(now time.Time) (ids []operation.ID, anyone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var halfDue []*waitingRequest
	needed := false
	for id, requests := range w.waiting {
		for _, request := range requests {
			pause := min(max(now.Sub(request.since)/4, shortestPoll), longestPoll)
			if request.pollRarely() {
				pause = rarePoll
			}
			if waited := now.Sub(request.polledAt); waited >= pause/2 {
				ids, halfDue, needed = append(ids, id), append(halfDue, request), needed || waited >= pause
			}
		}
	}
	if w.polling = len(w.waiting) > 0; !needed {
		return nil, w.polling
	}
	for _, request := range halfDue {
		request.polledAt = now
	}
	return ids, true
}
