package webhook

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/telemetry"
)

const (
	// roundPause is the pause between two rounds of Run. Under load it lets each query handle many events. At light load the pause
	// is over before the next event comes.
	roundPause = 50 * time.Millisecond
	// pollInterval is how often Run looks for deliveries that another process committed and did not send before it died.
	pollInterval = time.Second

	// MaxEndpoints is how many endpoints a tenant can have.
	MaxEndpoints = 16
	// maxPerTenant lets every endpoint reach maxPerEndpoint, whatever the tenant's other endpoints do. Only a tenant that keeps
	// deleting busy endpoints and creating new endpoints reaches this limit.
	maxPerTenant = MaxEndpoints * maxPerEndpoint

	retention     = 30 * 24 * time.Hour
	pruneInterval = 10 * time.Minute
	pruneBatch    = 2000
)

// Dispatcher makes the first attempt of each delivery, and starts the retry workflow for failed attempts. Any number of dispatchers
// may run, because PostgreSQL leases each delivery to only one of them.
type Dispatcher struct {
	sender            *Sender
	store             *store.Store
	temporal          client.Client
	recentlySignalled *expirable.LRU[store.EndpointKey, struct{}]
	wakes             chan struct{}
	running           sync.WaitGroup

	mu sync.Mutex
	// inFlight counts the running attempts by endpoint ID and by tenant ID.
	inFlight map[string]int
	finished []store.DeliveryResult
}

// NewDispatcher returns a Dispatcher, which does nothing until Run is called.
func NewDispatcher(sender *Sender, temporal client.Client) *Dispatcher {
	return &Dispatcher{
		sender: sender, store: sender.store, temporal: temporal,
		recentlySignalled: expirable.NewLRU[store.EndpointKey, struct{}](signalsRemembered, nil, minSignalInterval),
		wakes:             make(chan struct{}, 1),
		inFlight:          map[string]int{},
	}
}

// Wake tells the dispatcher that a delivery may have become due. It never blocks.
func (d *Dispatcher) Wake() {
	select {
	case d.wakes <- struct{}{}:
	default:
	}
}

// Run works until ctx ends, then lets the attempts under way finish.
func (d *Dispatcher) Run(ctx context.Context) {
	d.running.Go(func() { every(ctx, overdueInterval, d.signalOverdueRetries) })
	d.running.Go(func() { every(ctx, pruneInterval, d.prune) })
	for ctx.Err() == nil {
		d.recordResults(ctx)
		telemetry.WarnOnError(ctx, "webhooks could not be taken for delivery", d.dispatch(ctx))
		time.Sleep(roundPause)
		select {
		case <-ctx.Done():
		case <-d.wakes:
		case <-time.After(pollInterval):
		}
	}
	d.running.Wait()
	d.recordResults(ctx)
	d.running.Wait()
}

// dispatch starts as many due first attempts as the limits allow.
func (d *Dispatcher) dispatch(ctx context.Context) error {
	due, err := d.store.DueEndpoints(ctx, store.FirstAttempts, 0)
	slots := d.freeSlots(due)
	if len(slots) == 0 {
		return err
	}
	// The call is not cancelled, because a delivery that is leased and then not sent must wait until its lease ends.
	deliveries, err := d.store.LeaseDeliveries(context.WithoutCancel(ctx), store.FirstAttempts, slots, leaseTime)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, delivery := range deliveries {
		d.addInFlight(delivery.EndpointKey, 1)
		d.running.Go(func() { d.finish(d.sender.attempt(ctx, delivery)) })
	}
	return err
}

// freeSlots returns how many more attempts each endpoint may start. Tenants share no limit, so one tenant's slow endpoints cannot
// delay another tenant.
func (d *Dispatcher) freeSlots(due []store.EndpointKey) map[string]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	slots, granted := map[string]int{}, map[string]int{}
	for _, endpoint := range due {
		free := min(maxPerEndpoint-d.inFlight[endpoint.ID], maxPerTenant-d.inFlight[endpoint.Tenant]-granted[endpoint.Tenant])
		if free > 0 {
			slots[endpoint.ID] = free
			granted[endpoint.Tenant] += free
		}
	}
	return slots
}

func (d *Dispatcher) addInFlight(endpoint store.EndpointKey, change int) {
	for _, id := range []string{endpoint.ID, endpoint.Tenant} {
		if d.inFlight[id] += change; d.inFlight[id] == 0 {
			delete(d.inFlight, id)
		}
	}
}

func (d *Dispatcher) finish(result store.DeliveryResult) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addInFlight(result.Delivery.EndpointKey, -1)
	d.finished = append(d.finished, result)
	d.Wake()
}

// recordResults records the finished attempts. If the commit fails, or the process dies first, the leases end and the deliveries
// are sent again.
func (d *Dispatcher) recordResults(ctx context.Context) {
	d.mu.Lock()
	results := d.finished
	d.finished = nil
	d.mu.Unlock()
	if len(results) == 0 {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if err := d.store.RecordDeliveryResults(ctx, results); err != nil {
		telemetry.WarnOnError(ctx, "webhook attempts were not recorded, and will be made again", err)
		return
	}
	for _, result := range results {
		if endpoint := result.Delivery.EndpointKey; result.Status == store.DeliveryPending && d.reserveSignal(endpoint) {
			d.running.Go(func() { d.signalRetryWorkflow(ctx, endpoint) })
		}
	}
}

func (d *Dispatcher) prune(ctx context.Context) {
	for {
		pruned, err := d.store.PruneDeliveries(ctx, retention, pruneBatch)
		if err != nil || pruned < pruneBatch {
			telemetry.WarnOnError(ctx, "old webhook deliveries were not pruned", err)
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
