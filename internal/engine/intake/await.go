package intake

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
)

// outageMemory is how long after a failed start Temporal counts as down.
const outageMemory = 5 * time.Second

// drive runs an operation that this request has just created, and calls leave
// once its workflow has started.
func (in *Intake) drive(ctx context.Context, op *operation.Operation, wait time.Duration, leave func()) (Answer, error) {
	if op.Status.Definite() || in.Driver != nil || time.Since(time.Unix(in.startFailedAt.Load(), 0)) < outageMemory {
		leave() // with Temporal down, requests are accepted and not shed
	}
	if in.Driver != nil {
		return in.Driver(ctx, op)
	}
	taken, withdraw := in.Committer.HandOff(op)
	defer withdraw()
	return in.follow(ctx, op, wait, leave, taken)
}

// await is drive for a repeat, which heals a crash between the claim and the first start.
func (in *Intake) await(ctx context.Context, op *operation.Operation, wait time.Duration) (Answer, error) {
	return in.follow(ctx, op, wait, func() {}, func() bool { return false })
}

// follow starts the workflow and waits for the answer to commit. The operation
// exists, so neither Temporal nor the database can now make the request fail:
// at worst the client is told to ask again.
func (in *Intake) follow(ctx context.Context, op *operation.Operation, wait time.Duration, leave func(), local func() bool) (Answer, error) {
	if op.Status.Definite() {
		return in.answer(ctx, op)
	}
	news, stopNews := in.Committer.Watch(op.ID)
	defer stopNews()
	var started atomic.Bool
	failed := in.start(ctx, op, func() { started.Store(true); leave() })
	if op.Status != operation.Processing {
		return in.answer(ctx, op)
	}
	moved, stopLooking := in.lookout.watch(in.Store, op.ID, func() bool { return !started.Load() || local() })
	defer stopLooking()
	for over := time.After(wait); op.Status == operation.Processing; {
		select {
		case n := <-news:
			if n.Answered && n.Object != nil || n.Status == operation.Uncertain {
				return Answer{ID: op.ID, Status: n.Status, Object: n.Object, Final: n.Answered}, nil
			}
		case <-moved:
		case <-failed:
			return in.answer(ctx, op)
		case <-over:
			return in.answer(ctx, op)
		case <-ctx.Done():
			return in.answer(ctx, op)
		}
		if fresh, err := in.Committer.Load(ctx, op.Tenant, op.ID); err == nil {
			op = fresh
		}
	}
	return in.answer(ctx, op)
}

// start tries twice, since a start that timed out has often happened, and the
// answer is then worth waiting for. It calls tried after each try.
func (in *Intake) start(ctx context.Context, op *operation.Operation, tried func()) (failed <-chan struct{}) {
	failure := make(chan struct{})
	in.Workflows.Detach(ctx, func(detached context.Context) {
		for try := 0; try == 0 || try == 1 && ctx.Err() == nil; try++ {
			err := in.Workflows.Start(detached, op)
			if tried(); err == nil {
				return
			}
			slog.WarnContext(ctx, "the workflow did not start; a repeat or the sweep will start it", "id", op.ID, "error", err)
			if !errors.Is(err, workflowclient.ErrBusy) {
				in.startFailedAt.Store(time.Now().Unix())
			}
		}
		close(failure)
	})
	return failure
}

// answer gives the stored answer, or else the object as it stands: before the
// gateway has answered, and after the stored answer has been pruned.
func (in *Intake) answer(ctx context.Context, op *operation.Operation) (Answer, error) {
	answer := Answer{ID: op.ID, Status: op.Status}
	if op.Failure.Code == operation.AlreadyPaid {
		answer.Final, answer.Refusal = true, op.TooLate()
		return answer, nil
	}
	if !op.AnsweredAt.IsZero() {
		claim, err := in.Store.FindClaim(ctx, op.Tenant, op.Key)
		answer.Final = err == nil && (claim.Answer != nil || op.Status.Definite())
		answer.Object = claim.Answer
	}
	var err error
	if answer.Object == nil {
		answer.Object, err = resource.JSON(op)
	}
	return answer, err
}
