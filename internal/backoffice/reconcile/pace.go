package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/problem"
)

const (
	// DefaultRate is how many reads a second one account gets. It is half of the
	// tightest live limit that a gateway publishes, Xendit's 600 a minute, which
	// leaves the rest to payments.
	DefaultRate      = 5
	minRate, maxRate = 0.01, 1000

	// Each failure doubles the gap between reads, from leastBackoff. maxFailures
	// in a row so outlast a limit that is counted by the minute.
	leastBackoff = 400 * time.Millisecond
	maxBackoff   = 30 * time.Second
	maxFailures  = 9
	// rest is how long an account that keeps failing is left alone.
	rest = time.Minute
)

// CheckRate refuses a rate that a run cannot keep to.
func CheckRate(rate float64) error {
	if rate >= minRate && rate <= maxRate {
		return nil
	}
	return problem.Invalid("rate", "must be from %v to %v reads a second", minRate, maxRate)
}

// pacer spaces one account's reads.
type pacer struct {
	// turn is held while waiting, so that each wait sees the failures before it.
	turn chan struct{}
	last time.Time

	mu       sync.Mutex
	least    time.Duration
	gap      time.Duration
	failures int
}

func newPacer(rate float64) *pacer {
	gap := time.Duration(float64(time.Second) / rate)
	return &pacer{turn: make(chan struct{}, 1), least: gap, gap: gap}
}

// wait returns true when a read may begin, and false at once while the account is resting.
func (p *pacer) wait(ctx context.Context) bool {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	for {
		p.mu.Lock()
		gap, failing := p.gap, p.failures >= maxFailures
		p.mu.Unlock()
		since := time.Since(p.last)
		if ctx.Err() != nil || failing && since < rest {
			return false
		}
		if since >= gap {
			p.last = time.Now()
			return true
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(gap-since, leastBackoff)): // a read under way may change the gap
		}
	}
}

// report slows down after a failure, and speeds up again, more gently, after a success.
func (p *pacer) report(ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ok {
		p.gap, p.failures = max(p.gap/3*2, p.least), 0
	} else {
		p.gap = max(min(2*p.gap, maxBackoff), leastBackoff, p.least)
		p.failures++
	}
}
