package webhook

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

const (
	// quietTime is the least time between a process's signals for one endpoint.
	// It is under the first backoff, so the round that one failure asks for
	// finds those that came just after it.
	quietTime      = 4 * time.Second
	wakeTimeout    = 4 * time.Second
	rescueInterval = 5 * time.Second
	wokenKept      = 10_000
)

// needs reports whether the caller should wake the endpoint, and takes it that they will.
func (c *Dispatcher) needs(endpoint store.EndpointKey) bool {
	_, recent := c.woken.Peek(endpoint)
	if !recent {
		c.woken.Add(endpoint, struct{}{})
	}
	return !recent
}

func (c *Dispatcher) wake(ctx context.Context, endpoint store.EndpointKey) {
	callCtx, cancel := context.WithTimeout(ctx, wakeTimeout)
	defer cancel()
	id := endpoint.Tenant + "/" + endpoint.ID
	_, err := c.temporal.SignalWithStartWorkflow(callCtx, id, workflows.WakeSignal, nil,
		client.StartWorkflowOptions{ID: id, TaskQueue: workflows.WebhookTaskQueue}, workflows.WebhookRetriesWorkflow, endpoint.ID)
	report(ctx, "an endpoint's retries were not started; they stay due", err)
}

// rescue covers a lost signal, a terminated workflow and an endpoint that was enabled again.
func (c *Dispatcher) rescue(ctx context.Context) {
	late, err := c.store.DueEndpoints(ctx, store.Retries, rescueInterval)
	report(ctx, "overdue webhook retries could not be listed", err)
	for _, endpoint := range late {
		if c.needs(endpoint) {
			c.wake(ctx, endpoint)
		}
	}
}
