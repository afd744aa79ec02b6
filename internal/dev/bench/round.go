package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/dev/devstack"
)

// A job is one kind of work, done over and over.
type job struct {
	name string
	// server is the process whose CPU counts as the service's.
	server *devstack.Process
	// brief shortens its rounds to a quarter, for work so quick that a short round has thousands of it.
	brief bool
	// prepare, if set, runs once before the first round.
	prepare func(ctx context.Context) error
	// setUp, if set, runs before each round, and what it returns runs after the round. Neither is measured.
	setUp func(ctx context.Context) (tearDown func() error, err error)
	// finished, if set, reports whether work outside Temporal has caught up.
	finished func() bool
	// do does it once, and fails unless the outcome is right.
	do func(ctx context.Context) error
	// workflows is how many workflows of a type must have completed for each job done.
	workflowType string
	workflows    int
}

// alternate measures jobs in turn, several times over. Every other pass runs backwards, so that drift in the machine falls
// on all alike, and jobs that are neighbours in the list are always neighbours in time.
func (b *bench) alternate(ctx context.Context, rounds, clients int, length time.Duration, jobs ...job) ([]Figures, error) {
	samples := make([][]sample, len(jobs))
	for _, j := range jobs {
		if j.prepare != nil {
			if err := j.prepare(ctx); err != nil {
				return nil, err
			}
		}
	}
	for round := range rounds {
		for i := range jobs {
			if round%2 == 1 {
				i = len(jobs) - 1 - i
			}
			measured, err := b.round(ctx, jobs[i], clients, length)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], measured)
		}
	}
	figures := make([]Figures, len(jobs))
	for i := range samples {
		figures[i] = figuresOf(samples[i])
		figures[i].Name, figures[i].Clients = jobs[i].name, clients
	}
	return figures, nil
}

// round has clients repeat a job for a while. It counts processor time until every workflow has completed and been indexed.
//
// Most of that last wait is idle, because Temporal indexes once a second. So the round's time is the time under load, plus
// the time that the work after the last answer would have taken at the same use of the processors.
func (b *bench) round(ctx context.Context, j job, clients int, length time.Duration) (measured sample, err error) {
	if j.brief {
		length /= 4
	}
	if j.setUp != nil {
		tearDown, setUpErr := j.setUp(ctx)
		if setUpErr != nil {
			return measured, setUpErr
		}
		defer func() { err = errors.Join(err, tearDown()) }()
	}
	before, err := b.stack.Usage(ctx)
	if err != nil {
		return measured, err
	}
	meter := b.startMeter(j.server)
	if measured.latencies, err = repeat(ctx, clients, length, j.do); err != nil {
		return measured, err
	}
	loadTime, loadCPU := time.Since(meter.began), meter.aboveIdle().total()
	if err := b.drain(ctx, j.workflowType, meter.began, j.workflows*len(measured.latencies)); err != nil {
		return measured, err
	}
	for j.finished != nil && !j.finished() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	measured.elapsed, measured.cpu = time.Since(meter.began), meter.aboveIdle()
	if loadCPU > 0 {
		measured.elapsed = min(measured.elapsed, time.Duration(float64(loadTime)*measured.cpu.total()/loadCPU))
	}
	after, err := b.stack.Usage(ctx)
	measured.written = devstack.Usage{
		Commits: after.Commits - before.Commits, Bytes: after.Bytes - before.Bytes, TemporalBytes: after.TemporalBytes - before.TemporalBytes,
	}
	return measured, err
}

func repeat(ctx context.Context, clients int, length time.Duration, do func(context.Context) error) ([]time.Duration, error) {
	var mu sync.Mutex
	var latencies []time.Duration
	group, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(length)
	for range clients {
		group.Go(func() error {
			for began := time.Now(); began.Before(end); began = time.Now() {
				if err := do(ctx); err != nil {
					return err
				}
				mu.Lock()
				latencies = append(latencies, time.Since(began))
				mu.Unlock()
			}
			return nil
		})
	}
	err := group.Wait()
	return latencies, err
}

func (b *bench) drain(ctx context.Context, workflowType string, since time.Time, want int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	query := fmt.Sprintf(`WorkflowType = %q AND ExecutionStatus = "Completed" AND CloseTime >= %q`, workflowType, since.UTC().Format(time.RFC3339Nano))
	for want > 0 {
		time.Sleep(250 * time.Millisecond) // Each count costs processor time, which falls on the job.
		completed, err := b.temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		if err != nil {
			return fmt.Errorf("wait for %d %s workflows to complete: %w", want, workflowType, err)
		}
		if completed.GetCount() >= int64(want) {
			break
		}
	}
	return nil
}
