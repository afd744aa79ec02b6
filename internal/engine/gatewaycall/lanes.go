package gatewaycall

import (
	"context"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
)

// A lane is a kind of call that has places of its own. Sandbox and live each
// have a full set of them in every process.
type lane struct {
	name string
	// atGateway is the number of places at one gateway, and inProcess at all of them together.
	atGateway, inProcess int
}

const (
	sendPlaces = 1024
	readPlaces = 256
	// MaxWorkerCalls is the most calls to gateways that a worker's activities keep open.
	MaxWorkerCalls = 2 * (sendPlaces + readPlaces)
)

var (
	sends = lane{"sends", sendPlaces / 2, sendPlaces}
	// ownReads are polls, and the reads that confirm callbacks.
	ownReads = lane{"own reads", readPlaces / 2, readPlaces}
	// requestedReads are those that a client or an operator asks for.
	requestedReads = lane{"requested reads", readPlaces / 2, readPlaces}
)

type workerKey struct{}

// ForWorker marks the context of a worker's activities. No flood of requests can take the places of their reads.
func ForWorker(ctx context.Context) context.Context {
	return context.WithValue(ctx, workerKey{}, true)
}

func readLane(ctx context.Context, op *operation.Operation, now time.Time) lane {
	// The receiver of a callback makes the worker's read while the worker waits for the gateway's reply.
	if ctx.Value(workerKey{}) != nil || len(op.Hints) > 0 && op.Sending(now) {
		return ownReads
	}
	return requestedReads
}

// group names some of a lane's open calls: a tenant's at one gateway, all at
// that gateway if tenant is empty, or all in the process if host is empty too.
type group struct {
	lane         string
	live         bool
	host, tenant string
}

// lanes counts open calls.
type lanes struct {
	mu   sync.Mutex
	open map[group]int
}

// enter takes a place only while the tenant holds fewer at this gateway than
// are free. So one tenant gets half of the places, two get a third each, and
// there is room for the next. Nobody queues: that would hold a worker too.
func (l *lanes) enter(in lane, caller account.Opened) (leave func(), entered bool) {
	process := group{lane: in.name, live: caller.Live}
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

func (l *lanes) add(calls int, groups ...group) {
	if l.open == nil {
		l.open = map[group]int{}
	}
	for _, g := range groups {
		if l.open[g] += calls; l.open[g] == 0 {
			delete(l.open, g)
		}
	}
}
