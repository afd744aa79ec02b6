// Package dispatch starts and wakes workflows. Any call may fail without harm:
// the work stays due in PostgreSQL, where the sweep finds it.
package dispatch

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

// Dispatcher speaks to Temporal for the use cases.
type Dispatcher struct {
	client     client.Client
	namespace  string
	background sync.WaitGroup

	slots    chan struct{}
	starting singleflight.Group
	started  *lru.Cache[operation.ID, time.Time]
}

// New returns a Dispatcher.
func New(c client.Client, namespace string) *Dispatcher {
	started, _ := lru.New[operation.ID, time.Time](startsKept) // It refuses only a size below 1.
	return &Dispatcher{client: c, namespace: namespace, slots: make(chan struct{}, callsAtOnce), started: started}
}

// call gives work a slot and then the whole of its time.
func (d *Dispatcher) call(ctx context.Context, work func(context.Context) error) error {
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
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
func (d *Dispatcher) Start(ctx context.Context, op *operation.Operation) error {
	_, err, _ := d.starting.Do(string(op.ID), func() (any, error) {
		// After a restore, a repeated key makes the same ID at a later time.
		if createdAt, ok := d.started.Get(op.ID); ok && createdAt.Equal(op.CreatedAt) {
			return nil, nil
		}
		return nil, d.call(ctx, func(ctx context.Context) error { return d.startOrResume(ctx, op) })
	})
	return err
}

func (d *Dispatcher) startOrResume(ctx context.Context, op *operation.Operation) error {
	fresh, err := d.start(ctx, op)
	if err != nil || fresh || op.Version > 0 {
		return err
	}
	// Usually a repeat has started it first. A workflow that is older than the row ran before a restore.
	if first, startedAt, err := d.describeFirst(ctx, op); first == nil || !startedAt.Before(op.CreatedAt) {
		return err
	}
	return d.wake(ctx, op, workflows.WakeSignal)
}

// start reports whether Temporal had no workflow with the operation's ID.
func (d *Dispatcher) start(ctx context.Context, op *operation.Operation) (fresh bool, err error) {
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	options := startOptions(op, ref.WorkflowID())
	options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	options.EnableEagerStart = true // used only when this process has a worker with a free slot
	_, err = d.client.ExecuteWorkflow(ctx, options, workflows.OperationWorkflow, workflows.Input{Ref: ref, Memory: workflows.MemoryOf(op)})
	if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, fmt.Errorf("start workflow: %w", err)
	}
	d.started.Add(op.ID, op.CreatedAt)
	return err == nil, nil
}

// Wake signals an operation's workflow or, when that is not running, its follow-up.
func (d *Dispatcher) Wake(ctx context.Context, op *operation.Operation, signal string) error {
	return d.call(ctx, func(ctx context.Context) error { return d.wake(ctx, op, signal) })
}

func (d *Dispatcher) wake(ctx context.Context, op *operation.Operation, signal string) error {
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	err := d.client.SignalWorkflow(ctx, ref.WorkflowID(), "", signal, nil)
	if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
		if op.Status == operation.Processing && op.Permits() == 0 {
			// Its start may have been lost, and only the first workflow's ID makes Temporal remember the key.
			if fresh, err := d.start(ctx, op); fresh || err != nil {
				return err
			}
		}
		// A new run hides the last one, so it must be given what that one knew.
		in := workflows.Input{Ref: ref, Resume: true}
		if in.Memory, err = d.followUpMemory(ctx, op); err == nil {
			_, err = d.client.SignalWithStartWorkflow(ctx, ref.FollowUpID(), signal, nil, startOptions(op, ref.FollowUpID()), workflows.OperationWorkflow, in)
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

// Detach runs work that must outlive the request which caused it.
func (d *Dispatcher) Detach(ctx context.Context, work func(context.Context)) {
	d.background.Go(func() { work(context.WithoutCancel(ctx)) })
}

// Drain waits for detached work. Call it once no more requests can come.
func (d *Dispatcher) Drain() { d.background.Wait() }
