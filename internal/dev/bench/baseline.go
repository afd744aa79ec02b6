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
)

// BaselineCommand is the hidden sub-command of sekali-dev that runs ServeBaseline.
const BaselineCommand = "bench-baseline"

const (
	baselineQueue = "baseline"
	ceilingPath   = "/ceiling"
	// signalQuery makes the empty workflow wait for one signal, which comes after signalDelay, as a refund's callback does.
	signalQuery = "?signal"
	signalDelay = time.Second
	// pollers is generous for one host, so that tasks never wait for one.
	pollers = 16
)

// ServeBaseline serves what Sekali is measured against, with the same runtime
// tuning: the textbook service behind Sekali's own HTTP layer and store, and the ceiling.
func ServeBaseline(ctx context.Context, a *app.App, listener net.Listener) error {
	app.TuneRuntime()
	b, service := &baseline{app: a}, &textbook{app: a}
	w := worker.New(a.Temporal, baselineQueue, worker.Options{
		MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers,
	})
	w.RegisterWorkflow(Textbook)
	w.RegisterWorkflowWithOptions(b.empty, workflow.RegisterOptions{Name: "Empty"})
	w.RegisterActivity(service)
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
	a.Intake.Waiter = textbookWaiter{service}
	mux := http.NewServeMux()
	mux.Handle("/", api.Handler(a))
	mux.HandleFunc("POST /callbacks/{account}", service.serveCallback)
	mux.HandleFunc(ceilingPath, b.runEmpty)
	return api.Serve(ctx, listener, mux)
}

type baseline struct {
	app *app.App
	// ran holds a channel for each empty workflow that a request waits for.
	ran sync.Map
}

// runEmpty starts an empty workflow eagerly, and answers when its code has run,
// as Sekali answers when its result has committed.
func (b *baseline) runEmpty(w http.ResponseWriter, r *http.Request) {
	id, ran := r.Header.Get(intake.KeyHeader), make(chan struct{})
	b.ran.Store(id, ran)
	options := client.StartWorkflowOptions{ID: id, TaskQueue: baselineQueue, EnableEagerStart: true}
	waits := r.URL.RawQuery != ""
	if _, err := b.app.Temporal.ExecuteWorkflow(r.Context(), options, "Empty", waits); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if waits {
		// If the signal fails, so does the round, because the workflow never completes.
		time.AfterFunc(signalDelay, func() {
			_ = b.app.Temporal.SignalWorkflow(context.WithoutCancel(r.Context()), id, "", textbookSignal, nil)
		})
	}
	select {
	case <-ran:
		w.WriteHeader(http.StatusCreated)
	case <-r.Context().Done():
	}
}

func (b *baseline) empty(ctx workflow.Context, waits bool) error {
	if ran, ok := b.ran.LoadAndDelete(workflow.GetInfo(ctx).WorkflowExecution.ID); ok {
		close(ran.(chan struct{}))
	}
	if waits {
		workflow.GetSignalChannel(ctx, textbookSignal).Receive(ctx, nil)
	}
	return nil
}
