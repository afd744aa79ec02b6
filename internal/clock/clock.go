// Package clock measures and waits for lengths of time. It uses real time, unless the context carries the virtual clock of
// `sekali-dev simulate`. The engine and the adapters must wait only through this package, or the simulation cannot repeat a run.
//
// The times that Sekali stores do not come from here. They come from the host's calendar clock, which can be wrong.
package clock

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/semaphore"
)

// Virtual is a clock under which only one task runs at a time, and time passes only while all tasks sleep.
type Virtual interface {
	Now() time.Time
	Sleep(time.Duration)
	// Random returns a length of time from zero to limit.
	Random(limit time.Duration) time.Duration
}

type virtualKey struct{}

// WithVirtual returns a context in which this package uses the given clock.
func WithVirtual(ctx context.Context, virtual Virtual) context.Context {
	return context.WithValue(ctx, virtualKey{}, virtual)
}

func virtualOf(ctx context.Context) (Virtual, bool) {
	virtual, ok := ctx.Value(virtualKey{}).(Virtual)
	return virtual, ok
}

// Now returns the time to use for the age of a cache entry, or to compare with the context's deadline.
func Now(ctx context.Context) time.Time {
	if virtual, ok := virtualOf(ctx); ok {
		return virtual.Now()
	}
	return time.Now()
}

// Sleep waits for the whole time, even if the context ends.
func Sleep(ctx context.Context, d time.Duration) {
	if virtual, ok := virtualOf(ctx); ok {
		virtual.Sleep(d)
	} else {
		time.Sleep(d)
	}
}

// SleepUnlessDone reports whether the whole time passed before the context ended. It always uses real time, so it is only for the
// loops of a process, which the simulation does not run.
func SleepUnlessDone(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Random returns a length of time from zero to limit.
func Random(ctx context.Context, limit time.Duration) time.Duration {
	if virtual, ok := virtualOf(ctx); ok {
		return virtual.Random(limit)
	}
	return rand.N(limit + 1)
}

// WithTimeout is like context.WithTimeout. Under a virtual clock, only Deadline and Err show the timeout, and Done does not.
func WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	virtual, ok := virtualOf(ctx)
	if !ok {
		return context.WithTimeout(ctx, d)
	}
	deadline := virtual.Now().Add(d)
	if earlier, has := ctx.Deadline(); has && earlier.Before(deadline) {
		deadline = earlier
	}
	return &virtualTimeout{ctx, virtual, deadline}, func() {}
}

type virtualTimeout struct {
	context.Context
	clock    Virtual
	deadline time.Time
}

func (t *virtualTimeout) Deadline() (time.Time, bool) { return t.deadline, true }

func (t *virtualTimeout) Err() error {
	if !t.clock.Now().Before(t.deadline) {
		return context.DeadlineExceeded
	}
	return t.Context.Err()
}

const virtualPoll = 100 * time.Millisecond

// Acquire takes one slot of a semaphore. Under a virtual clock it polls, because a task that blocked would stop all other tasks.
func Acquire(ctx context.Context, slots *semaphore.Weighted) error {
	virtual, ok := virtualOf(ctx)
	if !ok {
		return slots.Acquire(ctx, 1)
	}
	for ; ctx.Err() == nil; virtual.Sleep(virtualPoll) {
		if slots.TryAcquire(1) {
			return nil
		}
	}
	return ctx.Err()
}
