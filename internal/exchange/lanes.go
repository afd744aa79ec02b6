package exchange

import "sync"

// The most calls that one process keeps open to one gateway. A gateway that
// hangs then holds only its share of the worker, and meets only this many reads
// when it recovers.
const (
	maxSends = 256
	maxReads = 64
)

// lanes counts open calls by gateway.
type lanes struct {
	mu   sync.Mutex
	open map[string]int
}

// enter takes a place, if there is one. Nobody queues: that would hold a worker too.
func (l *lanes) enter(gateway string, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[gateway] >= limit {
		return false
	}
	if l.open == nil {
		l.open = map[string]int{}
	}
	l.open[gateway]++
	return true
}

func (l *lanes) leave(gateway string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[gateway]--
}
