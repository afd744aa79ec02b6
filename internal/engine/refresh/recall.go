package refresh

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Recall asks Temporal, and then the database, whether a restore has lost a part
// of an operation's record. If so, one that has no answer is held until its
// accounts have been read. memory is zero for a caller that is not a workflow.
func (r *Refresher) Recall(ctx context.Context, op *operation.Operation, memory workflows.LastSeen) error {
	if op.AnsweredAt.IsZero() {
		if err := r.recallLoss(ctx, op, memory); err != nil {
			return err
		}
	}
	return r.recallEnding(ctx, op)
}

func (r *Refresher) recallLoss(ctx context.Context, op *operation.Operation, memory workflows.LastSeen) error {
	loss, temporalErr := r.lossKnownToTemporal(ctx, op, memory)
	var err error
	if loss.Since.IsZero() {
		loss, err = r.lossKnownToDatabase(ctx, op)
	}
	if loss.Since.IsZero() {
		return cmp.Or(temporalErr, err)
	}
	if kind := op.GatewayKind(); kind == operation.Charge || kind == operation.Payout {
		if loss.Routes, err = r.Exchange.Accounts.EveryRoute(ctx, op); err != nil {
			return err
		}
	}
	compared := workflows.LastSeenOf(op)
	return r.Exchange.Committer.Apply(ctx, op, func(now time.Time) {
		// If the record has moved on since it was read, Temporal may only have been newer than our copy.
		movedOn := op.Attempts.Permits() != compared.Permits || op.Status != compared.Status && memory.AcceptedAt.IsZero()
		if !movedOn || memory.KnowsMoreThan(op) {
			slog.WarnContext(ctx, "an operation ran before the database was restored, so its accounts are read first", "tenant", op.Tenant, "id", op.ID)
			op.RecordLoss(loss, now)
		}
	})
}

// recallEnding keeps us from sending an operation that had ended before a restore.
// Not every restore shows itself, so only a new operation is spared the question.
func (r *Refresher) recallEnding(ctx context.Context, op *operation.Operation) error {
	if !op.MayHaveEnded() || r.isNew(op) && op.Loss.Since.IsZero() {
		return nil
	}
	ending, err := r.Dispatcher.FindEnding(ctx, op)
	if ending == "" {
		return err
	}
	return r.Exchange.Committer.Apply(ctx, op, func(now time.Time) { op.RecordEnding(ending, now) })
}

// shortestRestore is the least time that a restore takes.
const shortestRestore = 2 * time.Second

// isNew reports whether the operation is unsent, and too young to have come from a backup.
func (r *Refresher) isNew(op *operation.Operation) bool {
	return op.Attempts.Permits() == 0 && r.Exchange.Committer.Now().Sub(op.CreatedAt) < shortestRestore
}

// lossKnownToDatabase covers an activity that took its permit after the backup
// and never reported, of which Temporal knows nothing.
func (r *Refresher) lossKnownToDatabase(ctx context.Context, op *operation.Operation) (operation.Loss, error) {
	if r.isNew(op) {
		return operation.Loss{}, nil
	}
	restoredAt, err := r.Store.LastRestore(ctx, r.Exchange.Committer.Now())
	if err != nil || !op.LastCall().Before(restoredAt) {
		return operation.Loss{}, err
	}
	return operation.Loss{Since: op.CreatedAt}, nil
}

// lossKnownToTemporal returns the zero Loss unless Temporal knows more than the record.
func (r *Refresher) lossKnownToTemporal(ctx context.Context, op *operation.Operation, memory workflows.LastSeen) (operation.Loss, error) {
	switch {
	case memory.AcceptedAt.IsZero() && op.Loss.Since.IsZero():
		return r.Dispatcher.FindLoss(ctx, op)
	case memory.KnowsMoreThan(op):
		return operation.Loss{Since: memory.AcceptedAt, Status: memory.Status}, nil
	default:
		return operation.Loss{}, nil
	}
}

// ConfirmRecord is Recall for an operation that is about to end because its record
// shows no send or no code. It returns store.ErrStale if the operation is held instead.
func (r *Refresher) ConfirmRecord(ctx context.Context, op *operation.Operation) error {
	stored, err := r.Exchange.Committer.Load(ctx, op.Tenant, op.ID)
	if err != nil {
		return err
	}
	if err := r.Recall(ctx, stored, workflows.LastSeen{}); err != nil {
		return fmt.Errorf("%s cannot end while Temporal or the database is %w: %w", op.ID, store.ErrUnavailable, err)
	}
	if err := r.Exchange.CheckBeforeLateSend(ctx, stored); err != nil || stored.Version == op.Version {
		return err
	}
	return store.ErrStale
}
