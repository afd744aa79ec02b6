package webhook

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

const (
	// minSignalInterval is the least time between two signals from one process for one endpoint. It is shorter than the first
	// backoff. So the round of retries for one failure also finds the later failures that sent no signal.
	minSignalInterval = 4 * time.Second
	signalTimeout     = 4 * time.Second
	overdueInterval   = 5 * time.Second
	signalsRemembered = 10_000
)

// reserveSignal reports whether the caller should signal the endpoint's retry workflow, and assumes that the caller will.
func (d *Dispatcher) reserveSignal(endpoint store.EndpointKey) bool {
	_, recent := d.recentlySignalled.Peek(endpoint)
	if !recent {
		d.recentlySignalled.Add(endpoint, struct{}{})
	}
	return !recent
}

func (d *Dispatcher) signalRetryWorkflow(ctx context.Context, endpoint store.EndpointKey) {
	callCtx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	id := endpoint.Tenant + "/" + endpoint.ID
	_, err := d.temporal.SignalWithStartWorkflow(callCtx, id, workflows.WakeSignal, nil,
		client.StartWorkflowOptions{ID: id, TaskQueue: workflows.WebhookTaskQueue}, workflows.WebhookRetriesWorkflow, endpoint.ID)
	warnOnError(ctx, "an endpoint's retries were not started; they stay due", err)
}

// signalOverdueRetries recovers from a lost signal or a terminated workflow, and resumes an endpoint that was enabled again.
func (d *Dispatcher) signalOverdueRetries(ctx context.Context) {
	late, err := d.store.DueEndpoints(ctx, store.Retries, overdueInterval)
	warnOnError(ctx, "overdue webhook retries could not be listed", err)
	for _, endpoint := range late {
		if d.reserveSignal(endpoint) {
			d.signalRetryWorkflow(ctx, endpoint)
		}
	}
}
