package bench

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/api"
	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/workflows"
)

// BaselineCommand is the hidden sub-command of sekali-dev that runs ServeBaseline.
const BaselineCommand = "bench-baseline"

const (
	baselineQueue = "baseline"
	ceilingPath   = "/ceiling"
	// pollers is generous for one host, so that tasks never wait for one.
	pollers = 16
)

// ServeBaseline serves what Sekali is measured against, with the same runtime
// tuning: the textbook service behind Sekali's own HTTP layer and store, and the ceiling.
func ServeBaseline(ctx context.Context, a *app.App, listener net.Listener) error {
	app.TuneRuntime()
	b := &baseline{app: a}
	w := worker.New(a.Temporal, baselineQueue, worker.Options{
		MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers,
	})
	w.RegisterWorkflow(Textbook)
	w.RegisterWorkflowWithOptions(b.empty, workflow.RegisterOptions{Name: "Empty"})
	w.RegisterActivity(&textbook{a})
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	if address := a.Config.MetricsListen; address != "" {
		metrics, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return err
		}
		go func() { _ = api.Serve(ctx, metrics, a.Telemetry.Metrics(a.Store.Gauges, time.Now)) }() // the next scrape reports a failure
	}
	a.Intake.Waiter = b
	mux := http.NewServeMux()
	mux.Handle("/", api.Handler(a))
	mux.HandleFunc(ceilingPath, b.runEmpty)
	return api.Serve(ctx, listener, mux)
}

type baseline struct {
	app *app.App
	// ran holds a channel for each empty workflow that a request waits for.
	ran sync.Map
}

// Wait starts the textbook workflow in the ordinary way and waits for its result.
func (b *baseline) Wait(ctx context.Context, op *operation.Operation, _ time.Duration, leaveGate func()) (intake.Answer, error) {
	leaveGate() // The benchmark repeats no request, so it is never nil.
	ref := workflows.Ref{Tenant: op.Tenant, ID: op.ID}
	answer := intake.Answer{ID: op.ID, Final: true}
	run, err := b.app.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: ref.WorkflowID(), TaskQueue: baselineQueue}, Textbook, ref)
	if err == nil {
		err = run.Get(ctx, &answer.Object)
	}
	return answer, err
}

// Textbook is the usual shape of a payment workflow: three ordinary activities.
func Textbook(ctx workflow.Context, ref workflows.Ref) (object []byte, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	var t *textbook
	var permit operation.Permit
	var reply operation.Reply
	if err = workflow.ExecuteActivity(ctx, t.Mark, ref).Get(ctx, &permit); err != nil {
		return nil, err
	}
	if err = workflow.ExecuteActivity(ctx, t.Charge, ref).Get(ctx, &reply); err != nil {
		return nil, err
	}
	err = workflow.ExecuteActivity(ctx, t.Record, ref, permit, reply).Get(ctx, &object)
	return object, err
}

type textbook struct {
	app *app.App
}

func (t *textbook) Mark(ctx context.Context, ref workflows.Ref) (permit operation.Permit, err error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err == nil {
		err = t.app.Committer.Apply(ctx, op, func(now time.Time) { permit, _ = op.Permit(now, time.Minute, 0) })
	}
	return permit, err
}

func (t *textbook) Charge(ctx context.Context, ref workflows.Ref) (operation.Reply, error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err != nil {
		return operation.Reply{}, err
	}
	adapter, err := t.app.Accounts.Open(ctx, op.Current().Account)
	if err != nil {
		return operation.Reply{}, err
	}
	token, err := t.app.Box.Open(string(op.ID), op.SealedToken)
	if err != nil {
		return operation.Reply{}, err
	}
	return adapter.Send(ctx, gateway.Call{
		Kind: op.Kind, Reference: op.ID.Reference(1), Key: op.ID.GatewayKey(1, string(op.Kind)),
		Amount: op.Amount, Details: op.Details, Token: string(token), AcceptedAt: op.CreatedAt,
	}), nil
}

func (t *textbook) Record(ctx context.Context, ref workflows.Ref, permit operation.Permit, reply operation.Reply) ([]byte, error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err == nil {
		err = t.app.Committer.Apply(ctx, op, func(now time.Time) { op.RecordReply(permit, reply, now) })
	}
	if err != nil {
		return nil, err
	}
	return resource.JSON(op)
}

// runEmpty starts an empty workflow eagerly, and answers when its code has run,
// as Sekali answers when its result has committed.
func (b *baseline) runEmpty(w http.ResponseWriter, r *http.Request) {
	id, ran := r.Header.Get(intake.KeyHeader), make(chan struct{})
	b.ran.Store(id, ran)
	options := client.StartWorkflowOptions{ID: id, TaskQueue: baselineQueue, EnableEagerStart: true}
	if _, err := b.app.Temporal.ExecuteWorkflow(r.Context(), options, "Empty"); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	select {
	case <-ran:
		w.WriteHeader(http.StatusCreated)
	case <-r.Context().Done():
	}
}

func (b *baseline) empty(ctx workflow.Context) error {
	if ran, ok := b.ran.LoadAndDelete(workflow.GetInfo(ctx).WorkflowExecution.ID); ok {
		close(ran.(chan struct{}))
	}
	return nil
}
