package chaos

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sekali/sekali/internal/dev/chaos/check"
)

const eventsPath = "/v1/events?limit=1000"

// follower reads each tenant's events by cursor while they are being written.
// It never goes back, so an event that appears behind its cursor is found missed.
type follower struct {
	mu      sync.Mutex
	cursors [tenants]string
	events  []check.Event
}

// catchUp returns all the events that have been read so far.
func (f *follower) catchUp(ctx context.Context, w *world, server int) ([]check.Event, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var errs []error
	for i, tenant := range w.tenants {
		path := eventsPath
		if f.cursors[i] != "" {
			path += "&cursor=" + f.cursors[i]
		}
		events, err := w.client(tenant, server).List[check.Event](ctx, path)
		if len(events) > 0 {
			f.events, f.cursors[i] = append(f.events, events...), events[len(events)-1].ID
		}
		errs = append(errs, err)
	}
	return slices.Clip(f.events), errors.Join(errs...)
}

// follow polls until ctx ends.
func (f *follower) follow(ctx context.Context, w *world) {
	for server := 0; sleep(ctx, retryPause); server++ {
		poll, cancel := context.WithTimeout(ctx, requestTimeout)
		_, _ = f.catchUp(poll, w, server) // Outages fail many polls, and the next one carries on.
		cancel()
	}
}
