package gatewaycall

import (
	"context"
	"sync"

	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
)

// pool is a kind of call that has its own slots. Each process has one set of
// pools for sandbox accounts, and one for live accounts.
type pool struct {
	name string
	// atGateway is the number of slots for one gateway, and inProcess is the number for all gateways together.
	atGateway, inProcess int
}

const (
	sendSlots = 1024
	readSlots = 256
	// MaxWorkerCalls is the most calls to gateways that a worker's activities keep open.
	MaxWorkerCalls = 2 * (sendSlots + readSlots)
)

var (
	sends = pool{"sends", sendSlots / 2, sendSlots}
	polls = pool{"polls", readSlots / 2, readSlots}
	// workerReads are the reads that confirm callbacks, resolve doubts and close expired transactions.
	workerReads = pool{"own reads", readSlots / 2, readSlots}
	// requestedReads are those that a client or an operator asks for.
	requestedReads = pool{"requested reads", readSlots / 2, readSlots}
)

type workerKey struct{}

// ForWorker marks the context of a worker's activities, so that a flood of requested reads cannot take their slots.
func ForWorker(ctx context.Context) context.Context {
	return context.WithValue(ctx, workerKey{}, true)
}

type pollSlotKey struct{}

// TakePollSlot takes a slot before a poll begins, because a poll can wait for one. Reads in the returned context take no other slot.
func (c *Caller) TakePollSlot(ctx context.Context, at account.Opened) (withSlot context.Context, leave func(), ok bool) {
	leave, ok = c.limiter.enter(polls, at)
	return context.WithValue(ctx, pollSlotKey{}, true), leave, ok
}

func (c *Caller) enterForRead(ctx context.Context, op *operation.Operation, at account.Opened) (leave func(), entered bool) {
	switch {
	case ctx.Value(pollSlotKey{}) != nil:
		return func() {}, true
	// While the worker waits for the gateway's reply, the callback receiver reads in the worker's place.
	case ctx.Value(workerKey{}) != nil || len(op.Hints) > 0 && op.AwaitingReply(c.Committer.Now()):
		return c.limiter.enter(workerReads, at)
	default:
		return c.limiter.enter(requestedReads, at)
	}
}

// group is a key for counting a pool's open calls. With a tenant, it counts that tenant's calls to one gateway. With no
// tenant, it counts all calls to that gateway. With no host either, it counts all calls in the process.
type group struct {
	pool         string
	live         bool
	host, tenant string
}

// callLimiter counts open calls.
type callLimiter struct {
	mu   sync.Mutex
	open map[group]int
}

// enter takes a slot only if the tenant has fewer slots at this gateway than are free. So one tenant can get half of the slots, two
// can get a third each, and some are always left. No call waits for a slot, because it would block a worker.
func (l *callLimiter) enter(in pool, caller account.Opened) (leave func(), entered bool) {
	process := group{pool: in.name, live: caller.Live}
	gateway := group{in.name, caller.Live, caller.Host, ""}
	own := group{in.name, caller.Live, caller.Host, caller.Tenant}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[own] >= min(in.atGateway-l.open[gateway], in.inProcess-l.open[process]) {
		return nil, false
	}
	l.add(1, process, gateway, own)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.add(-1, process, gateway, own)
	}, true
}

func (l *callLimiter) add(calls int, groups ...group) {
	if l.open == nil {
		l.open = map[group]int{}
	}
	for _, g := range groups {
		if l.open[g] += calls; l.open[g] == 0 {
			delete(l.open, g)
		}
	}
}
