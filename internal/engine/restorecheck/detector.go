// Package restorecheck finds out whether a restore of the database has lost a part of an
// operation's record. Such an operation may have been sent, although its row shows no permit.
package restorecheck

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Detector compares an operation's row with what Temporal, the database and the gateway know.
type Detector struct {
	Store     store.Records
	Committer *commit.Committer
	Accounts  *account.Directory
	Gateways  *gatewaycall.Caller
	Workflows workflowclient.Scheduler
}

// Check asks Temporal, and then the database, whether a restore has lost a part of an operation's record. If so, and the operation has no
// answer yet, it sends nothing until its accounts have been read. lastSeen is zero unless the caller is a workflow.
func (d *Detector) Check(ctx context.Context, op *operation.Operation, lastSeen workflows.LastSeen) error {
	if op.AnsweredAt.IsZero() {
		if err := d.checkLoss(ctx, op, lastSeen); err != nil {
			return err
		}
	}
	return d.checkEnding(ctx, op)
}

func (d *Detector) checkLoss(ctx context.Context, op *operation.Operation, lastSeen workflows.LastSeen) error {
	loss, temporalErr := d.lossKnownToTemporal(ctx, op, lastSeen)
	var err error
	if loss.Since.IsZero() {
		loss, err = d.lossKnownToDatabase(ctx, op)
	}
	if loss.Since.IsZero() {
		return cmp.Or(temporalErr, err)
	}
	if kind := op.GatewayKind(); kind == operation.Charge || kind == operation.Payout {
		if loss.Routes, err = d.Accounts.EveryRoute(ctx, op); err != nil {
			return err
		}
	}
	compared := workflows.LastSeenOf(op)
	return d.Committer.Apply(ctx, op, func(now time.Time) {
		// If the record has changed since we loaded it, then Temporal may only have been newer than our copy.
		movedOn := op.Attempts.Permits() != compared.Permits || op.Status != compared.Status && lastSeen.AcceptedAt.IsZero()
		if !movedOn || lastSeen.KnowsMoreThan(op) {
			slog.WarnContext(ctx, "an operation ran before the database was restored, so its accounts are read first", "tenant", op.Tenant, "id", op.ID)
			op.RecordLoss(loss, now)
		}
	})
}

// checkEnding stops the sends of an operation that had ended before a restore. Some restores
// cannot be detected, so it asks Temporal about every operation that is not new.
func (d *Detector) checkEnding(ctx context.Context, op *operation.Operation) error {
	if !op.NeedsEndingCheck() || d.isNew(op) && op.Loss.Since.IsZero() {
		return nil
	}
	ending, err := d.Workflows.FindEnding(ctx, op)
	if ending == "" {
		return err
	}
	return d.Committer.Apply(ctx, op, func(now time.Time) { op.RecordEnding(ending, now) })
}

const shortestRestore = 2 * time.Second

// isNew reports whether the operation is unsent, and too young to have come from a backup.
func (d *Detector) isNew(op *operation.Operation) bool {
	return op.Attempts.Permits() == 0 && d.Committer.Now().Sub(op.CreatedAt) < shortestRestore
}

// lossKnownToDatabase finds the case that Temporal cannot know: an activity took its permit after the backup, and never finished.
func (d *Detector) lossKnownToDatabase(ctx context.Context, op *operation.Operation) (operation.Loss, error) {
	if d.isNew(op) {
		return operation.Loss{}, nil
	}
	restoredAt, err := d.Store.LastRestore(ctx, d.Committer.Now())
	if err != nil || !op.LastActivityAt().Before(restoredAt) {
		return operation.Loss{}, err
	}
	return operation.Loss{Since: op.CreatedAt}, nil
}

// lossKnownToTemporal returns the zero Loss unless Temporal knows more than the record.
func (d *Detector) lossKnownToTemporal(ctx context.Context, op *operation.Operation, lastSeen workflows.LastSeen) (operation.Loss, error) {
	switch {
	case lastSeen.AcceptedAt.IsZero() && op.Loss.Since.IsZero():
		return d.Workflows.FindLoss(ctx, op)
	case lastSeen.KnowsMoreThan(op):
		return operation.Loss{Since: lastSeen.AcceptedAt, Status: lastSeen.Status}, nil
	default:
		return operation.Loss{}, nil
	}
}

// ConfirmRecord runs Check for an operation that is about to end because its record shows no send, or no
// code that was shown. It returns store.ErrStale if the check has changed the operation.
func (d *Detector) ConfirmRecord(ctx context.Context, op *operation.Operation) error {
	stored, err := d.Committer.Load(ctx, op.Tenant, op.ID)
	if err != nil {
		return err
	}
	if err := d.Check(ctx, stored, workflows.LastSeen{}); err != nil {
		return fmt.Errorf("%s cannot end while Temporal or the database is %w: %w", op.ID, store.ErrUnavailable, err)
	}
	if err := d.Gateways.CheckBeforeLateSend(ctx, stored); err != nil || stored.Version == op.Version {
		return err
	}
	return store.ErrStale
}
