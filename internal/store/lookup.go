package store

import (
	"context"
	"sync"
	"time"
)

const (
	// lookupPause is short, because a request with a valid API key waits this long when its cached grant has expired.
	lookupPause     = 5 * time.Millisecond
	writeCheckPause = 100 * time.Millisecond
)

// sharedLookup runs a query that anyone can cause without a credential. All callers that arrive while one query runs share the next
// query. So a flood costs the database few queries, and a valid API key does not wait behind the wrong keys.
type sharedLookup[K comparable, V any] struct {
	// load returns the values of those keys that exist.
	load func(context.Context, []K) (map[K]V, error)
	// pause is the least time between two queries.
	pause time.Duration

	mu sync.Mutex
	// next is the round that new callers join. running is true while the goroutine of run exists.
	next    *lookupRound[K, V]
	running bool
}

type lookupRound[K comparable, V any] struct {
	keys []K
	// found and err are set before done is closed.
	found map[K]V
	err   error
	done  chan struct{}
}

// get returns the key's value, or ErrNotFound, from a query that starts after the call.
func (l *sharedLookup[K, V]) get(ctx context.Context, key K) (V, error) {
	l.mu.Lock()
	if l.next == nil {
		l.next = &lookupRound[K, V]{done: make(chan struct{})}
	}
	if !l.running {
		l.running = true
		go l.run()
	}
	round := l.next
	round.keys = append(round.keys, key)
	l.mu.Unlock()

	var none V
	select {
	case <-round.done:
	case <-ctx.Done():
		return none, classify(ctx.Err())
	}
	if round.err != nil {
		return none, round.err
	}
	value, found := round.found[key]
	if !found {
		return none, ErrNotFound
	}
	return value, nil
}

func (l *sharedLookup[K, V]) run() {
	for round := l.take(); round != nil; round = l.take() {
		round.found, round.err = l.load(context.Background(), round.keys)
		close(round.done)
		time.Sleep(l.pause)
	}
}

func (l *sharedLookup[K, V]) take() *lookupRound[K, V] {
	l.mu.Lock()
	defer l.mu.Unlock()
	round := l.next
	l.next, l.running = nil, round != nil
	return round
}
