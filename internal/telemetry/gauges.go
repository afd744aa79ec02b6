package telemetry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// gaugeCacheTime is how long scrapes reuse one reading of the database.
const gaugeCacheTime = 10 * time.Second

// GaugeSource measures the work that is waiting.
type GaugeSource func(ctx context.Context, now time.Time) (store.Gauges, error)

// backlog is a pair of gauges: the number of items that wait, and how long the oldest item has waited.
type backlog struct{ count, age *prometheus.Desc }

func newBacklog(name, what string, labels ...string) backlog {
	return backlog{
		prometheus.NewDesc("sekali_"+name, what+".", labels, nil),
		prometheus.NewDesc("sekali_"+name+"_oldest_seconds", what+": the longest wait, or 0.", labels, nil),
	}
}

var (
	databaseUp = prometheus.NewDesc("sekali_database_up", "Whether the backlogs could be read from PostgreSQL.", nil, nil)
	inReview   = prometheus.NewDesc("sekali_review_queue", "What needs a person.", []string{"reason"}, nil)
	refused    = prometheus.NewDesc("sekali_refused_accounts", "Enabled gateway accounts that their gateways refuse.", nil, nil)
	uncertain  = newBacklog("uncertain_operations", "Operations that may or may not have moved money")
	overdue    = newBacklog("overdue_operations", "Operations whose next step is late")
	latePolls  = newBacklog("late_polls", "Waiting operations whose poll is late")
	callbacks  = newBacklog("callback_backlog", "Operations with a stored callback whose confirming read is late")
	webhooks   = newBacklog("webhook_backlog", "Deliveries owed to enabled endpoints", "lane")
)

// gauges collects values for the whole database, so every process reports the same values.
type gauges struct {
	source GaugeSource
	clock  func() time.Time

	mu     sync.Mutex
	readAt time.Time
	last   store.Gauges
	err    error
}

func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	out <- databaseUp
	out <- inReview
	out <- refused
	for _, each := range []backlog{uncertain, overdue, latePolls, callbacks, webhooks} {
		out <- each.count
		out <- each.age
	}
}

func (g *gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	pair := func(descs backlog, value store.Backlog, labels ...string) {
		gauge(descs.count, float64(value.Count), labels...)
		gauge(descs.age, value.Oldest.Seconds(), labels...)
	}
	now, err := g.read()
	if err != nil {
		// The other gauges are left out, because zeros or old values would hide the outage.
		gauge(databaseUp, 0)
		return
	}
	gauge(databaseUp, 1)
	gauge(refused, float64(now.RefusedAccounts))
	pair(uncertain, now.Uncertain)
	pair(overdue, now.Overdue)
	pair(latePolls, now.LatePolls)
	pair(callbacks, now.Callbacks)
	pair(webhooks, now.FirstWebhooks, "first")
	pair(webhooks, now.WebhookRetries, "retry")
	for _, reason := range operation.Reasons() {
		gauge(inReview, float64(now.Reviews[reason]), string(reason))
	}
}

func (g *gauges) read() (store.Gauges, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now := g.clock(); now.Sub(g.readAt) >= gaugeCacheTime {
		if g.last, g.err = g.source(context.Background(), now); g.err != nil {
			slog.Warn("the backlogs could not be measured", "error", g.err)
		}
		g.readAt = g.clock()
	}
	return g.last, g.err
}
