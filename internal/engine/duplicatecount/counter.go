// Package duplicatecount counts repeated requests and callbacks, for timelines and statistics.
package duplicatecount

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// Outcome says what happened to a request with an idempotency key, or that a callback was a duplicate.
type Outcome string

const (
	Replayed       Outcome = "replayed"
	InUse          Outcome = "in_use"
	StillUncertain Outcome = "uncertain"
	Mismatched     Outcome = "mismatched"
	OrderConflict  Outcome = "order_conflict"

	// These two are counted only by day. The timeline gets them from the operation and from its stored callbacks.
	Accepted          Outcome = "accepted"
	DuplicateCallback Outcome = "duplicate_callback"
)

func (o Outcome) describe() string {
	switch o {
	case Replayed:
		return "the same request came again, and got the stored answer"
	case InUse:
		return "the same request came again while the gateway was answering, and got 409"
	case StillUncertain:
		return "the same request came again while the outcome was uncertain, and got 202"
	case Mismatched:
		return "a different request came with the same key, and got 422"
	default:
		return "a request with another key came for the same order, and got 409"
	}
}

const (
	flushInterval = 500 * time.Millisecond
	maxUnflushed  = 20_000
	flushBatch    = 500
)

// Counter counts in memory, by operation and by day, and writes the counts in the background. So a replay
// costs no write. A crash loses the latest counts, and no decision depends on them.
type Counter struct {
	store    *store.Store
	flushing sync.Mutex
	mu       sync.Mutex
	counts   map[operationKey]store.Note
	daily    map[dailyKey]int64
}

type dailyKey struct {
	tenant  string
	day     time.Time
	outcome Outcome
}

type operationKey struct {
	id      operation.ID
	outcome Outcome
}

func NewCounter(s *store.Store) *Counter {
	return &Counter{store: s, counts: map[operationKey]store.Note{}, daily: map[dailyKey]int64{}}
}

// Count adds one to a tenant's count for the day.
func (c *Counter) Count(tenant string, outcome Outcome, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.daily[dailyKey{tenant, now.UTC().Truncate(24 * time.Hour), outcome}]++
}

// Add counts one duplicate request, for the day and for its operation's timeline.
func (c *Counter) Add(tenant string, id operation.ID, outcome Outcome, now time.Time) {
	c.Count(tenant, outcome, now)
	c.mu.Lock()
	defer c.mu.Unlock()
	key := operationKey{id, outcome}
	note, seen := c.counts[key]
	if !seen {
		if len(c.counts) >= maxUnflushed {
			return
		}
		note = store.Note{OperationID: id, Kind: "repeat", Detail: outcome.describe(), FirstAt: now}
	}
	note.Times++
	note.LastAt = now
	c.counts[key] = note
}

// Run writes the counts at intervals, and a last time when ctx ends.
func (c *Counter) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(flushInterval):
		}
		c.Flush(ctx)
	}
}

// Flush writes the counts now.
func (c *Counter) Flush(ctx context.Context) {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	c.mu.Lock()
	counts, daily := c.counts, c.daily
	c.counts, c.daily = map[operationKey]store.Note{}, map[dailyKey]int64{}
	c.mu.Unlock()
	// Every process writes in the same order, so concurrent flushes cannot deadlock.
	var days []store.TenantCount
	for key, times := range daily {
		days = append(days, store.TenantCount{Tenant: key.tenant, Day: key.day, Outcome: string(key.outcome), Times: times})
	}
	slices.SortFunc(days, func(a, b store.TenantCount) int {
		return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), a.Day.Compare(b.Day), cmp.Compare(a.Outcome, b.Outcome))
	})
	notes := slices.SortedFunc(maps.Values(counts), func(a, b store.Note) int {
		return cmp.Or(cmp.Compare(a.OperationID, b.OperationID), cmp.Compare(a.Detail, b.Detail))
	})
	write(ctx, days, c.store.AddCounts)
	write(ctx, notes, c.store.AddNotes)
}

func write[T any](ctx context.Context, rows []T, add func(context.Context, []T) error) {
	for batch := range slices.Chunk(rows, flushBatch) {
		if err := add(context.WithoutCancel(ctx), batch); err != nil {
			slog.WarnContext(ctx, "counts of duplicate requests were lost", "error", err)
			return
		}
	}
}
