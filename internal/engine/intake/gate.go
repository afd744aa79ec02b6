package intake

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/problem"
)

const (
	// gateSlots is how many requests may be between their key's claim and the start of their workflow. That part is
	// slow only if PostgreSQL or Temporal is slow, so a slow gateway does not cause refusals.
	gateSlots = 32
	// longestStay frees the slot of a start that hangs.
	longestStay = 2 * time.Second
	// A burst may wait for up to burstWait. If a queue has existed for that long, Sekali
	// is overloaded, and a request waits only for overloadWait.
	burstWait    = 5 * time.Second
	overloadWait = 500 * time.Millisecond
	// maxQueued bounds one tenant's queue.
	maxQueued = 2000
)

// gate refuses new requests, before they claim a key, when more arrive than can be started.
// Tenants take turns, so a tenant that floods the gate delays only itself.
type gate struct {
	mu     sync.Mutex
	inside int
	queues map[string]*queue
	turns  list.List // of *queue
}

type queue struct {
	tenant  string
	since   time.Time
	turn    *list.Element
	waiters list.List // of chan struct{}
}

var errOverloaded = problem.New(problem.Unavailable, "Sekali has more work than it can start. Nothing was done: send the same request again shortly.")

// enter waits for a slot. leave may be called more than once.
func (g *gate) enter(ctx context.Context, tenant string) (leave func(), err error) {
	if err := g.wait(ctx, tenant); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(g.release)
	limit := time.AfterFunc(longestStay, release)
	return func() { limit.Stop(); release() }, nil
}

func (g *gate) wait(ctx context.Context, tenant string) error {
	g.mu.Lock()
	if g.inside < gateSlots {
		g.inside++
		g.mu.Unlock()
		return nil
	}
	q := g.queueOf(tenant)
	if q.waiters.Len() >= maxQueued {
		g.mu.Unlock()
		return errOverloaded
	}
	admitted := make(chan struct{})
	entry, patience := q.waiters.PushBack(admitted), max(burstWait-time.Since(q.since), overloadWait)
	g.mu.Unlock()

	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	case <-time.After(patience):
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-admitted:
		return nil
	default:
		g.remove(q, entry)
		return errOverloaded
	}
}

func (g *gate) queueOf(tenant string) *queue {
	if g.queues[tenant] == nil {
		if g.queues == nil {
			g.queues = map[string]*queue{}
		}
		q := &queue{tenant: tenant, since: time.Now()}
		q.turn, g.queues[tenant] = g.turns.PushBack(q), q
	}
	return g.queues[tenant]
}

func (g *gate) remove(q *queue, entry *list.Element) {
	if q.waiters.Remove(entry); q.waiters.Len() == 0 {
		g.turns.Remove(q.turn)
		delete(g.queues, q.tenant)
	}
}

// release gives the slot to the tenant whose turn it is.
func (g *gate) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	turn := g.turns.Front()
	if turn == nil {
		g.inside--
		return
	}
	g.turns.MoveToBack(turn)
	q := turn.Value.(*queue)
	close(q.waiters.Front().Value.(chan struct{}))
	g.remove(q, q.waiters.Front())
}
