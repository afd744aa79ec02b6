package webhook

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/store"
)

const (
	// pace is the pause between turns. Under load it gathers many events into
	// each query; at light load it has passed before the next event comes.
	pace = 50 * time.Millisecond
	// pollInterval finds what another process committed and did not live to send.
	pollInterval = time.Second

	// MaxEndpoints is how many endpoints a tenant can have.
	MaxEndpoints = 16
	// perTenant leaves every endpoint its whole share, whatever the others do. It
	// binds only a tenant that keeps deleting busy endpoints and making new ones.
	perTenant = MaxEndpoints * perEndpoint

	retention     = 30 * 24 * time.Hour
	pruneInterval = 10 * time.Minute
	pruneBatch    = 2000
)

// Dispatcher makes first attempts, and sees that failures have a workflow. Any
// number may run: PostgreSQL leases each delivery to one of them.
type Dispatcher struct {
	sender   *Sender
	store    *store.Store
	temporal client.Client
	woken    *expirable.LRU[store.EndpointKey, struct{}]
	nudges   chan struct{}
	running  sync.WaitGroup

	mu sync.Mutex
	// underWay counts attempts by endpoint ID and by tenant ID.
	underWay map[string]int
	finished []store.DeliveryResult
}

// NewDispatcher returns a Courier.
func NewDispatcher(sender *Sender, temporal client.Client) *Dispatcher {
	return &Dispatcher{
		sender: sender, store: sender.store, temporal: temporal,
		woken:  expirable.NewLRU[store.EndpointKey, struct{}](wokenKept, nil, quietTime),
		nudges: make(chan struct{}, 1), underWay: map[string]int{},
	}
}

// Wake says that a delivery may have fallen due. It never blocks.
func (c *Dispatcher) Wake() {
	select {
	case c.nudges <- struct{}{}:
	default:
	}
}

// Run works until ctx ends, then lets the attempts under way finish.
func (c *Dispatcher) Run(ctx context.Context) {
	c.running.Go(func() { every(ctx, rescueInterval, c.rescue) })
	c.running.Go(func() { every(ctx, pruneInterval, c.prune) })
	for ctx.Err() == nil {
		c.settle(ctx)
		report(ctx, "webhooks could not be taken for delivery", c.dispatch(ctx))
		time.Sleep(pace)
		select {
		case <-ctx.Done():
		case <-c.nudges:
		case <-time.After(pollInterval):
		}
	}
	c.running.Wait()
	c.settle(ctx)
	c.running.Wait()
}

// dispatch starts as many due first attempts as there is room for.
func (c *Dispatcher) dispatch(ctx context.Context) error {
	due, err := c.store.DueEndpoints(ctx, store.FirstAttempts, 0)
	room := c.room(due)
	if len(room) == 0 {
		return err
	}
	// Leases taken and then abandoned would hold their deliveries up.
	parcels, err := c.store.LeaseDeliveries(context.WithoutCancel(ctx), store.FirstAttempts, room, lease)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, parcel := range parcels {
		c.count(parcel.EndpointKey, 1)
		c.running.Go(func() { c.finish(c.sender.attempt(ctx, parcel)) })
	}
	return err
}

// room says how many more attempts each endpoint may have. Tenants share no
// limit, so one's slow endpoints cannot hold up another's.
func (c *Dispatcher) room(due []store.EndpointKey) map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	room, granted := map[string]int{}, map[string]int{}
	for _, endpoint := range due {
		free := min(perEndpoint-c.underWay[endpoint.ID], perTenant-c.underWay[endpoint.Tenant]-granted[endpoint.Tenant])
		if free > 0 {
			room[endpoint.ID] = free
			granted[endpoint.Tenant] += free
		}
	}
	return room
}

func (c *Dispatcher) count(endpoint store.EndpointKey, change int) {
	for _, id := range []string{endpoint.ID, endpoint.Tenant} {
		if c.underWay[id] += change; c.underWay[id] == 0 {
			delete(c.underWay, id)
		}
	}
}

func (c *Dispatcher) finish(receipt store.DeliveryResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count(receipt.Delivery.EndpointKey, -1)
	c.finished = append(c.finished, receipt)
	c.Wake()
}

// settle records finished attempts. If it fails, or the process dies first,
// their leases end and they are made again.
func (c *Dispatcher) settle(ctx context.Context) {
	c.mu.Lock()
	receipts := c.finished
	c.finished = nil
	c.mu.Unlock()
	if len(receipts) == 0 {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if err := c.store.RecordDeliveryResults(ctx, receipts); err != nil {
		report(ctx, "webhook attempts were not recorded, and will be made again", err)
		return
	}
	for _, receipt := range receipts {
		if endpoint := receipt.Delivery.EndpointKey; receipt.Status == store.DeliveryPending && c.needs(endpoint) {
			c.running.Go(func() { c.wake(ctx, endpoint) })
		}
	}
}

func (c *Dispatcher) prune(ctx context.Context) {
	for {
		pruned, err := c.store.PruneDeliveries(ctx, retention, pruneBatch)
		if err != nil || pruned < pruneBatch {
			report(ctx, "old webhook deliveries were not pruned", err)
			return
		}
	}
}

// every does work now and after each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, work func(context.Context)) {
	for ctx.Err() == nil {
		work(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func report(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, message, "error", err)
	}
}
