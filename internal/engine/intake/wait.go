package intake

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// A Waiter starts an accepted operation and returns its answer. After limit, it returns the
// operation as it stands. leaveGate is nil unless the caller has just created the operation.
type Waiter interface {
	Wait(ctx context.Context, op *operation.Operation, limit time.Duration, leaveGate func()) (Answer, error)
}

// outageMemory is how long Temporal counts as down after a failed start.
const outageMemory = 5 * time.Second

// WorkflowWaiter is the Waiter that starts the Operation workflow. It returns when the
// answer is committed, which is sooner than the workflow's end.
type WorkflowWaiter struct {
	Store     *store.Store
	Committer *commit.Committer
	Workflows *workflowclient.Client

	watcher answerWatcher
	// startFailedAt is in Unix seconds.
	startFailedAt atomic.Int64
}

// Wait starts the workflow for a repeat too, which repairs a crash between the key's claim and the
// first start. An outage of Temporal or the database gives no error here: the client is told to ask again.
func (w *WorkflowWaiter) Wait(ctx context.Context, op *operation.Operation, limit time.Duration, leaveGate func()) (Answer, error) {
	runsHere := func() bool { return false }
	if leaveGate == nil {
		leaveGate = func() {}
	} else {
		var withdraw func()
		runsHere, withdraw = w.Committer.HandOff(op)
		defer withdraw()
	}
	if op.Status.Definite() || time.Since(time.Unix(w.startFailedAt.Load(), 0)) < outageMemory {
		leaveGate() // While Temporal is down, slow starts must not fill the gate and block new requests.
	}
	if op.Status.Definite() {
		return CurrentAnswer(ctx, w.Store, op)
	}
	var started atomic.Bool
	changes, stopWatching := w.watcher.watch(w.Store, op.ID, func() bool { return !started.Load() || runsHere() })
	defer stopWatching()
	startFailed := w.start(ctx, op, func() { started.Store(true); leaveGate() })
	for timeout := time.After(limit); op.Status == operation.Processing; {
		select {
		case change := <-changes:
			if change.IsAnswer && change.Object != nil || change.Status == operation.Uncertain {
				return Answer{ID: op.ID, Status: change.Status, Object: change.Object, Final: change.IsAnswer}, nil
			}
		case <-startFailed:
			return CurrentAnswer(ctx, w.Store, op)
		case <-timeout:
			return CurrentAnswer(ctx, w.Store, op)
		case <-ctx.Done():
			return CurrentAnswer(ctx, w.Store, op)
		}
		if fresh, err := w.Committer.Load(ctx, op.Tenant, op.ID); err == nil {
			op = fresh
		}
	}
	return CurrentAnswer(ctx, w.Store, op)
}

// Notify tells the waiting requests about a change that this process has committed.
func (w *WorkflowWaiter) Notify(change commit.Change) { w.watcher.notify(change) }

// start tries twice, because a start that timed out has often happened, and the
// answer is then worth waiting for. It calls tried after each try.
func (w *WorkflowWaiter) start(ctx context.Context, op *operation.Operation, tried func()) (failed <-chan struct{}) {
	failure := make(chan struct{})
	w.Workflows.InBackground(ctx, func(background context.Context) {
		for try := 0; try == 0 || try == 1 && ctx.Err() == nil; try++ {
			err := w.Workflows.Start(background, op)
			if tried(); err == nil {
				return
			}
			slog.WarnContext(ctx, "the workflow did not start; a repeat or the sweep will start it", "id", op.ID, "error", err)
			if !errors.Is(err, workflowclient.ErrBusy) {
				w.startFailedAt.Store(time.Now().Unix())
			}
		}
		close(failure)
	})
	return failure
}

// CurrentAnswer returns the stored answer. If there is none yet, or it has been pruned, it returns the object as it stands.
func CurrentAnswer(ctx context.Context, records store.Records, op *operation.Operation) (Answer, error) {
	answer := Answer{ID: op.ID, Status: op.Status}
	if op.Failure.Code == operation.AlreadyPaid {
		answer.Final, answer.Refusal = true, op.AlreadyPaidError()
		return answer, nil
	}
	if !op.AnsweredAt.IsZero() {
		claim, err := records.FindClaim(ctx, op.Tenant, op.Key)
		answer.Final = err == nil && (claim.Answer != nil || op.Status.Definite())
		answer.Object = claim.Answer
	}
	var err error
	if answer.Object == nil {
		answer.Object, err = resource.JSON(op)
	}
	return answer, err
}
