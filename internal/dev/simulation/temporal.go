package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/sweep"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

const (
	sweepInterval = 30 * time.Second
	longestRetry  = 10 * time.Second

	// In lateTimersPercent of the orders, timers are late after punctualSteps with no news. A timer then takes up to lateness
	// times as long as the workflow has had no news.
	lateTimersPercent = 97
	punctualSteps     = 3
	lateness          = 12
	latestTimer       = 10 * day
)

// temporal stands in for Temporal, and for the loop of the Operation workflow. The activities are the real ones.
type temporal struct {
	world *world
	// latest has each operation's first workflow, or its latest follow-up.
	latest     map[operation.ID]*workflow
	endings    map[operation.ID]operation.Status
	timersLate bool
}

type workflow struct {
	input workflows.Input
	// A terminated workflow is closed, but the activity that it has started goes on.
	closed, signalled bool
	changed           signal
	delay
}

// delay is what decides how late a workflow's timers or an operation's polls are.
type delay struct {
	// quietSteps counts the steps since the last signal or change of state, which was at quietSince.
	quietSteps            int
	quietSince, lateUntil time.Duration
	// lateSinceFaults means that the late timer began before the faults stopped.
	lateSinceFaults bool
}

func newTemporal(w *world) *temporal {
	return &temporal{world: w, latest: map[operation.ID]*workflow{}, endings: map[operation.ID]operation.Status{}, timersLate: w.roll("timers").Percent(lateTimersPercent)}
}

func (t *temporal) call(work func()) error {
	_, err := t.world.callService(&t.world.temporalService, func() (struct{}, error) { work(); return struct{}{}, nil })
	return err
}

func (t *temporal) Start(_ context.Context, op *operation.Operation) error {
	in := firstInput(op)
	return t.call(func() { t.startFirst(in) })
}

func firstInput(op *operation.Operation) workflows.Input {
	return workflows.Input{Tenant: op.Tenant, ID: op.ID, LastSeen: workflows.LastSeenOf(op)}
}

// startFirst rejects a duplicate, as Temporal does.
func (t *temporal) startFirst(in workflows.Input) {
	if t.latest[in.ID] == nil {
		t.start(in)
	}
}

func (t *temporal) start(in workflows.Input) {
	run := &workflow{input: in}
	t.latest[in.ID] = run
	t.world.After(0, func() { t.drive(run) })
}

func (t *temporal) Wake(_ context.Context, op *operation.Operation, _ string) error {
	in, unsent := firstInput(op), op.Status == operation.Processing && op.Attempts.Permits() == 0
	return t.call(func() {
		switch run := t.latest[in.ID]; {
		case run != nil && !run.closed:
			t.signal(run)
		case run == nil && unsent:
			t.start(in)
		default:
			t.start(workflows.Input{Ref: in.Ref, Resume: true})
		}
	})
}

func (t *temporal) WakeIfOpen(_ context.Context, ref workflows.Ref) error {
	return t.call(func() {
		if run := t.latest[ref.ID]; run != nil && !run.closed {
			t.signal(run)
		}
	})
}

func (t *temporal) signal(run *workflow) {
	run.signalled = true
	t.world.notify(&run.changed)
}

func (t *temporal) InBackground(ctx context.Context, work func(context.Context)) {
	t.world.startOn(t.world.current.host, func() { t.world.Sleep(0); work(context.WithoutCancel(ctx)) })
}

// FindLoss finds nothing, because this database is never restored.
func (t *temporal) FindLoss(context.Context, *operation.Operation) (operation.Loss, error) {
	return operation.Loss{}, t.call(func() {})
}

func (t *temporal) RememberEnding(_ context.Context, op *operation.Operation) error {
	id, status := op.ID, op.Status
	return t.call(func() { t.endings[id] = status })
}

func (t *temporal) FindEnding(_ context.Context, op *operation.Operation) (operation.Status, error) {
	id := op.ID
	return t.world.callService(&t.world.temporalService, func() (operation.Status, error) { return t.endings[id], nil })
}

// drive follows workflows.Operation: it runs the planned activity after the planned wait, or reads at once after a signal.
func (t *temporal) drive(run *workflow) {
	plan := workflows.Plan{Next: operation.DoSend}
	if run.input.Resume {
		plan.Next = operation.DoRead
	}
	for !run.closed {
		before := plan.State
		if plan = t.execute(run, plan.Next); plan.State != before {
			run.quietSteps = 0
		}
		run.input.LastSeen = plan.LastSeen
		t.world.await(&run.changed, t.lengthen(&run.delay, plan.Wait), func() bool { return run.signalled || run.closed })
		if run.lateUntil = 0; run.signalled {
			run.signalled, run.quietSteps, plan.Next = false, 0, operation.DoRead
		}
		run.closed = run.closed || plan.Next == operation.DoNothing
	}
}

// lengthen returns how long a planned wait takes. With late timers, an operation that has had no news for a while is read
// less often than planned, as it does in a backlog. That spends the run's time on faults, and not on hundreds of equal polls.
func (t *temporal) lengthen(run *delay, planned time.Duration) time.Duration {
	w := t.world
	if run.quietSteps++; run.quietSteps == 1 {
		run.quietSince = w.elapsed
	}
	if !t.timersLate || run.quietSteps <= punctualSteps || planned <= 0 {
		return planned
	}
	late := max(planned, w.Random(min(lateness*(w.elapsed-run.quietSince), latestTimer)))
	run.lateUntil, run.lateSinceFaults = w.elapsed+late, !w.calm
	return late
}

// sleepsSinceFaults reports whether a late timer has kept an operation from being read since the faults stopped.
func (t *temporal) sleepsSinceFaults() bool {
	return slices.ContainsFunc(t.world.database.rows, func(r *row) bool {
		run := t.latest[r.ID]
		sleeps := func(d delay) bool { return d.lateSinceFaults && d.lateUntil > t.world.elapsed }
		return run != nil && !run.closed && sleeps(run.delay) || !r.pollAt.IsZero() && sleeps(r.pollDelay)
	})
}

// execute tries an activity until a worker reports its result.
func (t *temporal) execute(run *workflow, action operation.Action) (plan workflows.Plan) {
	w, in := t.world, run.input
	for pause := time.Second; !run.closed; pause = min(2*pause, longestRetry) {
		w.awaitServices()
		if w.takeRepeat() {
			w.After(w.Random(w.jitter.OneOf(time.Millisecond, time.Second, time.Minute)), func() { t.try(in, action) })
		}
		if plan, ok := t.try(in, action); ok {
			return plan
		}
		w.Sleep(pause)
	}
	return plan
}

func (t *temporal) try(in workflows.Input, action operation.Action) (plan workflows.Plan, ok bool) {
	worker := t.world.anyProcess()
	activity := worker.activities.ReadStatus
	if action == operation.DoSend {
		activity = worker.activities.Send
	}
	var result workflows.Plan
	var err error
	// Temporal gives up on a frozen worker, and the worker goes on when it wakes.
	finished := t.world.callOn(&worker.host, 2*gatewayTimeout+t.world.Random(time.Minute), func() {
		if result, err = activity(gatewaycall.ForWorker(t.world.ctx), in); err == nil {
			err = t.call(func() {}) // The worker reports the result.
		}
	})
	return result, finished && err == nil
}

func (t *temporal) terminateAll() {
	for _, r := range t.world.database.rows {
		if run := t.latest[r.ID]; run != nil {
			run.closed = true
			t.world.notify(&run.changed)
		}
	}
}

// sweepWhenOverdue runs the sweeps that would find the row overdue. The other sweeps would do nothing.
func (t *temporal) sweepWhenOverdue(r *row) {
	w, due := t.world, store.OverdueOperation{At: r.dueAt, ID: r.ID, Tenant: r.Tenant}
	if due.At.IsZero() {
		return
	}
	w.After(due.At.Sub(w.Now())+maxSkew+sweep.Grace+w.Random(sweepInterval), func() {
		for ; r.dueAt.Equal(due.At); w.Sleep(sweepInterval) {
			if run := t.latest[due.ID]; run != nil && !run.closed && run.lateUntil > w.elapsed {
				w.Sleep(run.lateUntil - w.elapsed) // The backlog delays the sweep's signal too.
			} else if w.awaitServices(); r.dueAt.Equal(due.At) {
				worker := w.anyProcess()
				w.callOn(&worker.host, workflows.SweepLimit, func() { _ = worker.Sweeper.Wake(w.ctx, due) })
			}
		}
	})
}
