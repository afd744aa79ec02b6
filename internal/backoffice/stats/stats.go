// Package stats reports how often requests and callbacks were duplicates.
package stats

import (
	"context"
	"time"

	"github.com/sekali/sekali/internal/engine/duplicatecount"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// These are the default and the maximum length of a report, in days.
const (
	DefaultDays = 30
	MaxDays     = 366
)

const day = 24 * time.Hour

// Counts has the numbers of requests and duplicates in a period.
type Counts struct {
	// Requests counts every request with an idempotency key that was accepted or recognised as a duplicate.
	Requests           int64 `json:"requests"`
	Replayed           int64 `json:"replayed"`
	InUse              int64 `json:"in_use"`
	Mismatched         int64 `json:"mismatched"`
	OrderConflicts     int64 `json:"order_conflicts"`
	DuplicateCallbacks int64 `json:"duplicate_callbacks"`
}

func (c *Counts) add(outcome duplicatecount.Outcome, times int64) {
	switch outcome {
	case duplicatecount.DuplicateCallback:
		c.DuplicateCallbacks += times
		return
	case duplicatecount.Replayed:
		c.Replayed += times
	case duplicatecount.InUse:
		c.InUse += times
	case duplicatecount.Mismatched:
		c.Mismatched += times
	case duplicatecount.OrderConflict:
		c.OrderConflicts += times
	case duplicatecount.Accepted, duplicatecount.StillUncertain:
	}
	c.Requests += times
}

// Day is one UTC day's counts.
type Day struct {
	Date string `json:"date"`
	Counts
}

// Report has the totals of a period, and the counts of each day, oldest first.
type Report struct {
	Counts
	Days     []Day                    `json:"days"`
	Gateways []store.GatewayConflicts `json:"gateways"`
}

// Reader reads reports.
type Reader struct {
	Store      *store.Store
	Duplicates *duplicatecount.Counter
	Now        func() time.Time
}

// Read reports on the days up to and including today. An empty tenant means every tenant.
func (r Reader) Read(ctx context.Context, tenant string, days int) (Report, error) {
	now := r.Now()
	if days < 1 || days > MaxDays {
		return Report{}, problem.Invalid("days", "must be a whole number from 1 to %d", MaxDays)
	}
	r.Duplicates.Flush(ctx)
	first := now.UTC().Truncate(day).AddDate(0, 0, 1-days)
	counts, err := r.Store.Counts(ctx, tenant, first)
	if err != nil {
		return Report{}, err
	}
	report := Report{Days: make([]Day, days)}
	for i := range report.Days {
		report.Days[i].Date = first.AddDate(0, 0, i).Format(time.DateOnly)
	}
	for _, count := range counts {
		// Another process's clock may already show tomorrow. Its counts are added to today.
		report.Days[min(int(count.Day.Sub(first)/day), days-1)].add(duplicatecount.Outcome(count.Outcome), count.Times)
		report.add(duplicatecount.Outcome(count.Outcome), count.Times)
	}
	report.Gateways, err = r.Store.Conflicts(ctx, tenant, first)
	return report, err
}
