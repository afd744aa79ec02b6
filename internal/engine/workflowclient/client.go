// Package dispatch starts and wakes workflows. Any call may fail without harm:
// the work stays due in PostgreSQL, where the sweep finds it.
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
	"github.com/sekali/sekali/workflows"
)

const (
	callTimeout = 4 * time.Second
	// After an outage every waiting client and callback calls at once. Let
	// through together, all would time out and repeat, and Temporal would finish
	// nothing. So callsAtOnce run, and the rest wait up to queueTimeout.
	callsAtOnce  = 16
	queueTimeout = 2 * time.Second
	// startsKept is how many starts are remembered, so that repeats need no call.
	startsKept = 10_000
)

// ErrBusy means that Temporal was not even called.
var ErrBusy = errors.New("too many calls are waiting for Temporal")

// Client speaks to Temporal for the use cases.
type Client struct {
	client     client.Client
	namespace  string
	background sync.WaitGroup

	slots    chan struct{}
	starting singleflight.Group
	started  *lru.Cache[operation.ID, time.Time]
}

// New returns a Dispatcher.
func New(c client.Client, namespace string) *Client {
	started, _ := lru.New[operation.ID, time.Time](startsKept) // It refuses only a size below 1.
	return &Client{client: c, namespace: namespace, slots: make(chan struct{}, callsAtOnce), started: started}
}

// call gives work a slot and then the whole of its time.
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
		// After a restore, a repeated key makes the same ID at a later time.
		if createdAt, ok := c.started.Get(op.ID); ok && createdAt.Equal(op.CreatedAt) {
			return nil, nil
		}
		return nil, c.call(ctx, func(ctx context.Context) error { return c.startOrResume(ctx, op) })
	})
	return err
}

func (c *Client) startOrResume(ctx context.Context, op *operation.Operation) error {
	fresh, err := c.start(ctx, op)
	if err != nil || fresh || op.Version > 0 {
		return err
	}
	// Usually a repeat has started it first. A workflow that is older than the row ran before a restore.
	if first, startedAt, err := c.describeFirst(ctx, op); first == nil || !startedAt.Before(op.CreatedAt) {
		return err
	}
	return c.wake(ctx, op, workflows.WakeSignal)
}

// start reports whether Temporal had no workflow with the operation's ID.
func (c *Client) start(ctx context.Context, op *operation.Operation) (fresh bool, err error) {
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	options := startOptions(op, ref.WorkflowID())
	options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	options.EnableEagerStart = true // used only when this process has a worker with a free slot
	_, err = c.client.ExecuteWorkflow(ctx, options, workflows.OperationWorkflow, workflows.Input{Ref: ref, LastSeen: workflows.LastSeenOf(op)})
	if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, fmt.Errorf("start workflow: %w", err)
	}
	c.started.Add(op.ID, op.CreatedAt)
	return err == nil, nil
}

// Wake signals an operation's workflow or, when that is not running, its follow-up.
func (c *Client) Wake(ctx context.Context, op *operation.Operation, signal string) error {
	return c.call(ctx, func(ctx context.Context) error { return c.wake(ctx, op, signal) })
}

func (c *Client) wake(ctx context.Context, op *operation.Operation, signal string) error {
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	err := c.client.SignalWorkflow(ctx, ref.WorkflowID(), "", signal, nil)
	if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
		if op.Status == operation.Processing && op.Attempts.Permits() == 0 {
			// Its start may have been lost, and only the first workflow's ID makes Temporal remember the key.
			if fresh, err := c.start(ctx, op); fresh || err != nil {
				return err
			}
		}
		// A new run hides the last one, so it must be given what that one knew.
		in := workflows.Input{Ref: ref, Resume: true}
		if in.LastSeen, err = c.followUpMemory(ctx, op); err == nil {
			_, err = c.client.SignalWithStartWorkflow(ctx, ref.FollowUpID(), signal, nil, startOptions(op, ref.FollowUpID()), workflows.OperationWorkflow, in)
		}
	}
	if err != nil {
		return fmt.Errorf("signal workflow: %w", err)
	}
	return nil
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
	c.background.Go(func() { work(context.WithoutCancel(ctx)) })
}

// Drain waits for detached work. Call it once no more requests can come.
func (c *Client) Drain() { c.background.Wait() }
