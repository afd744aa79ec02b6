// Package workflowclient is Sekali's client for Temporal. It starts and wakes workflows, and installs their schedules. A
// failed start or signal does no harm: the work stays due in PostgreSQL, where the sweep finds it.
package workflowclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/singleflight"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/stack"
	"github.com/sekali/sekali/workflows"
)

const (
	callTimeout = 4 * time.Second
	// After an outage, every waiting request and callback calls Temporal at once. If all were let through, all would
	// time out and repeat. So only concurrentCalls run, and the rest wait for up to queueTimeout.
	concurrentCalls = 16
	queueTimeout    = 2 * time.Second
	// startsKept is how many starts are remembered, so that repeats need no call.
	startsKept = 10_000
)

// ErrBusy means that Temporal was not even called.
var ErrBusy = errors.New("too many calls are waiting for Temporal")

// Scheduler is the part of the Client that the engine uses. It is an interface only so that `sekali-dev simulate` can do without Temporal.
type Scheduler interface {
	Start(ctx context.Context, op *operation.Operation) error
	Wake(ctx context.Context, op *operation.Operation, signal string) error
	WakeIfOpen(ctx context.Context, ref workflows.Ref) error
	InBackground(ctx context.Context, work func(context.Context))
	FindLoss(ctx context.Context, op *operation.Operation) (operation.Loss, error)
	RememberEnding(ctx context.Context, op *operation.Operation) error
	FindEnding(ctx context.Context, op *operation.Operation) (operation.Status, error)
}

type Client struct {
	sdk        client.Client
	namespace  string
	background sync.WaitGroup

	slots    chan struct{}
	starting singleflight.Group
	started  *lru.Cache[operation.ID, time.Time]
}

func New(c client.Client, namespace string) *Client {
	started, _ := lru.New[operation.ID, time.Time](startsKept) // It refuses only a size below 1.
	return &Client{sdk: c, namespace: namespace, slots: make(chan struct{}, concurrentCalls), started: started}
}

// call waits for a slot, and then runs work. The wait does not count against callTimeout.
func (c *Client) call(ctx context.Context, work func(context.Context) error) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-time.After(queueTimeout):
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return work(ctx)
}

// Start starts an operation's first workflow, unless it has been started before.
// Repeats of one request share one call.
func (c *Client) Start(ctx context.Context, op *operation.Operation) error {
	_, err, _ := c.starting.Do(string(op.ID), func() (any, error) {
		// After a restore, a repeated key creates the same ID again, with a later time.
		if createdAt, ok := c.started.Get(op.ID); ok && createdAt.Equal(op.CreatedAt) {
			return nil, nil
		}
		return nil, c.call(ctx, func(ctx context.Context) error { return c.startOrResume(ctx, op) })
	})
	return err
}

func (c *Client) startOrResume(ctx context.Context, op *operation.Operation) error {
	started, err := c.start(ctx, op)
	if err != nil || started || op.Version > 0 {
		return err
	}
	// The workflow exists. Usually a repeat has started it, but a workflow that is older than the row ran before a restore.
	if first, startedAt, err := c.describeFirst(ctx, op); first == nil || !startedAt.Before(op.CreatedAt) {
		return err
	}
	return c.wake(ctx, op, workflows.WakeSignal)
}

// start reports whether it started the workflow. Temporal rejects a second workflow with the same ID.
func (c *Client) start(ctx context.Context, op *operation.Operation) (started bool, err error) {
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	options := startOptions(op, ref.WorkflowID())
	options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	options.EnableEagerStart = true // This applies only if this process has a worker with a free slot.
	_, err = c.sdk.ExecuteWorkflow(ctx, options, workflows.OperationWorkflow, workflows.Input{Ref: ref, LastSeen: workflows.LastSeenOf(op)})
	if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, fmt.Errorf("start workflow: %w", err)
	}
	c.started.Add(op.ID, op.CreatedAt)
	return err == nil, nil
}

// Wake signals an operation's workflow. If that workflow has closed, as when a callback comes after the payment has expired, Wake signals the
// operation's follow-up, and starts it if necessary. A follow-up runs the same Operation workflow with no first send.
func (c *Client) Wake(ctx context.Context, op *operation.Operation, signal string) error {
	return c.call(ctx, func(ctx context.Context) error { return c.wake(ctx, op, signal) })
}

func (c *Client) wake(ctx context.Context, op *operation.Operation, signal string) error {
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	err := c.sdk.SignalWorkflow(ctx, ref.WorkflowID(), "", signal, nil)
	if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
		if op.Status == operation.Processing && op.Attempts.Permits() == 0 {
			// The start may have been lost. Use the first workflow's ID, because Temporal remembers the key only by that ID.
			if started, err := c.start(ctx, op); started || err != nil {
				return err
			}
		}
		// A new run of the follow-up hides the previous run, so it is given what the previous run saw.
		in := workflows.Input{Ref: ref, Resume: true}
		if in.LastSeen, err = c.lastSeenByFollowUp(ctx, op); err == nil {
			_, err = c.sdk.SignalWithStartWorkflow(ctx, ref.FollowUpID(), signal, nil, startOptions(op, ref.FollowUpID()), workflows.OperationWorkflow, in)
		}
	}
	if err != nil {
		return fmt.Errorf("signal workflow: %w", err)
	}
	return nil
}

// WakeIfOpen signals an operation's workflow or its follow-up. Unlike Wake, it starts nothing if both have closed.
func (c *Client) WakeIfOpen(ctx context.Context, ref workflows.Ref) error {
	return c.call(ctx, func(ctx context.Context) error {
		for _, id := range []string{ref.WorkflowID(), ref.FollowUpID()} {
			err := c.sdk.SignalWorkflow(ctx, id, "", workflows.WakeSignal, nil)
			if _, closed := errors.AsType[*serviceerror.NotFound](err); !closed {
				return err
			}
		}
		return nil
	})
}

func startOptions(op *operation.Operation, id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:            id,
		TaskQueue:     workflows.TaskQueue,
		StaticSummary: op.Summary(),
		TypedSearchAttributes: temporal.NewSearchAttributes(
			workflows.TenantAttribute.ValueSet(op.Tenant),
			workflows.OrderAttribute.ValueSet(op.OrderID),
			workflows.GatewayAttribute.ValueSet(op.Current().Provider),
			workflows.StatusAttribute.ValueSet(string(op.Status)),
			workflows.ReviewAttribute.ValueSet(op.InQueue()),
		),
	}
}

// InBackground runs work that must outlive the request which caused it.
func (c *Client) InBackground(ctx context.Context, work func(context.Context)) {
	c.background.Go(func() {
		stack.Grow()
		work(context.WithoutCancel(ctx))
	})
}

// Drain waits for the background work. Call it when no more requests can come.
func (c *Client) Drain() { c.background.Wait() }
