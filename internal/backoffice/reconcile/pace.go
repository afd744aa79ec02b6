package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/problem"
)

const (
	// DefaultRate is the number of reads per second for one account. The lowest live limit that a gateway publishes is Xendit's 600
	// per minute. Reconciliation uses half of that limit, and leaves the other half for payments.
	DefaultRate      = 5
	minRate, maxRate = 0.01, 1000

	// Each failure doubles the interval between reads, starting at minBackoff. So maxFailures failures in a row take more than a
	// minute, which is long enough for a gateway's per-minute limit to reset.
	minBackoff  = 400 * time.Millisecond
	maxBackoff  = 30 * time.Second
	maxFailures = 9
	// failurePause is how long an account is not read after maxFailures failures in a row.
	failurePause = time.Minute
)

// CheckRate refuses a rate that is outside the supported range.
func CheckRate(rate float64) error {
	if rate >= minRate && rate <= maxRate {
		return nil
	}
	return problem.Invalid("rate", "must be from %v to %v reads a second", minRate, maxRate)
}

// pacer keeps a minimum interval between the reads of one gateway account.
type pacer struct {
	// turn lets only one goroutine wait at a time, so that each wait takes the earlier failures into account.
	turn     chan struct{}
	lastRead time.Time

	mu          sync.Mutex
	minInterval time.Duration
	interval    time.Duration
	failures    int
}

func newPacer(rate float64) *pacer {
	interval := time.Duration(float64(time.Second) / rate)
	return &pacer{turn: make(chan struct{}, 1), minInterval: interval, interval: interval}
}

// wait returns true when a read may begin. It returns false at once during a failurePause, or when ctx has ended.
func (p *pacer) wait(ctx context.Context) bool {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	for {
		p.mu.Lock()
		interval, failing := p.interval, p.failures >= maxFailures
		p.mu.Unlock()
		since := time.Since(p.lastRead)
		if ctx.Err() != nil || failing && since < failurePause {
			return false
		}
		if since >= interval {
			p.lastRead = time.Now()
			return true
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(interval-since, minBackoff)): // a read in progress may change the interval
		}
	}
}

// recordResult doubles the interval after a failed read, and shortens the interval by a third after a successful read.
func (p *pacer) recordResult(ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ok {
		p.interval, p.failures = max(p.interval/3*2, p.minInterval), 0
	} else {
		p.interval = max(min(2*p.interval, maxBackoff), minBackoff, p.minInterval)
		p.failures++
	}
}
