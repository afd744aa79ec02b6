// Package commit saves changes to an operation. The new state, its event and its stored answer go into one transaction.
package commit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// maxRaces limits how often a change is tried again after another writer has committed first.
const maxRaces = 50

// Committer loads and saves operations. Packages engine and app set its functions, because they come from packages that import this one.
type Committer struct {
	Store store.Records
	Clock func() time.Time

	// WakeWorkflow is called for each operation whose workflow may be sleeping on a
	// plan that a commit has made wrong. It must not block.
	WakeWorkflow func(ctx context.Context, tenant string, id operation.ID)
	// ConfirmRecord is called before an operation ends because it was never sent, or its code was never
	// shown. That is true only if no database restore has lost a part of the record.
	ConfirmRecord func(ctx context.Context, op *operation.Operation) error
	// RememberEnding is called before an operation ends in a way that no gateway has a record of.
	RememberEnding func(ctx context.Context, op *operation.Operation) error
	// OnStatusChange and OnEvent are called after a commit, and must not block.
	OnStatusChange func(Change)
	OnEvent        func(op *operation.Operation, event string)

	handedOff sync.Map // of operation.ID to *operation.Operation
}

// Change is a new status that this process has just committed.
type Change struct {
	ID     operation.ID
	Status operation.Status
	Object []byte
	// IsAnswer says that Object is the stored answer.
	IsAnswer bool
}

type workflowKey struct{}

// ForWorkflowOf marks the context of a step of an operation's own workflow. That workflow needs no signal to learn of the step's commits.
func ForWorkflowOf(ctx context.Context, id operation.ID) context.Context {
	return context.WithValue(ctx, workflowKey{}, id)
}

// Now returns the time, rounded down to the precision that PostgreSQL stores.
func (c *Committer) Now() time.Time { return c.Clock().UTC().Truncate(time.Microsecond) }

// Load returns an operation as last committed.
func (c *Committer) Load(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error) {
	op, err := c.Store.Operation(ctx, tenant, id)
	return op, c.haltIfBroken(ctx, tenant, id, err)
}

// haltIfBroken sends an operation to review when trying again cannot help. It returns the cause. If
// the halt itself fails, it returns that error, so that the caller tries again.
func (c *Committer) haltIfBroken(ctx context.Context, tenant string, id operation.ID, cause error) error {
	if !errors.Is(cause, store.ErrBroken) {
		return cause
	}
	halted, err := c.Store.Halt(ctx, tenant, id, cause.Error(), c.Now())
	if halted {
		slog.ErrorContext(ctx, "an operation is halted and needs review", "tenant", tenant, "id", id, "error", cause)
		c.WakeWorkflow(ctx, tenant, id)
	}
	return cmp.Or(err, cause)
}

// Apply runs change, which must alter only op, and commits the result. If
// someone else committed first, it reloads op and runs change again. After an
// error, op no longer matches the database.
func (c *Committer) Apply(ctx context.Context, op *operation.Operation, change func(now time.Time)) error {
	return c.ApplyCallback(ctx, op, nil, change)
}

// ApplyCallback is like Apply, and also stores a callback in the same transaction.
func (c *Committer) ApplyCallback(ctx context.Context, op *operation.Operation, callback *store.Callback, change func(now time.Time)) error {
	for race := range maxRaces {
		change(c.Now())
		err := c.commit(ctx, op, func(writes []store.Write) error {
			if len(writes) == 0 && callback == nil {
				return nil
			}
			return c.Store.Save(ctx, writes, callback)
		})
		if !errors.Is(err, store.ErrStale) {
			return c.haltIfBroken(ctx, op.Tenant, op.ID, err)
		}
		PauseAfterRace(ctx, race)
		fresh, err := c.Load(ctx, op.Tenant, op.ID)
		if err != nil {
			return err
		}
		*op = *fresh
	}
	return fmt.Errorf("%s is %w: too many are changing it at once", op.ID, store.ErrUnavailable)
}

// PauseAfterRace sleeps for a random time, so that many writers of one payment stop colliding.
func PauseAfterRace(ctx context.Context, racesLost int) {
	clock.Sleep(ctx, clock.Random(ctx, time.Duration(racesLost)*2*time.Millisecond))
}

// Create commits a newly accepted operation with its key's claim. See store.Admit.
func (c *Committer) Create(ctx context.Context, op *operation.Operation, fingerprint []byte) (holder store.Holder, err error) {
	err = c.commit(ctx, op, func(writes []store.Write) error {
		holder, err = c.Store.Admit(ctx, op, fingerprint, writes)
		return err
	})
	return holder, err
}

// commit saves the operation, its payment and that payment's refunds, if they have changed, and then notifies whoever is waiting.
func (c *Committer) commit(ctx context.Context, op *operation.Operation, save func([]store.Write) error) error {
	others, err := c.MatchRefunds(ctx, op)
	if err != nil {
		return err
	}
	var writes []store.Write
	for _, changed := range append([]*operation.Operation{op.Payment, op}, others...) {
		if changed == nil || !changed.Journal.Changed {
			continue
		}
		if err := c.guardEnding(ctx, changed); err != nil {
			return err
		}
		write, err := c.prepare(ctx, changed)
		if err != nil {
			return err
		}
		writes = append(writes, write)
	}
	if err := save(writes); err != nil {
		return err
	}
	for _, write := range writes {
		ids := outdatedBy(write.Op, write.Op != op)
		c.publish(ctx, write)
		for _, id := range ids {
			c.WakeWorkflow(ctx, op.Tenant, id)
		}
	}
	return nil
}

// guardEnding runs before an unpaid end commits. It checks that no restore has made
// the record wrong, and then tells Temporal, so that a later restore cannot undo the end.
func (c *Committer) guardEnding(ctx context.Context, op *operation.Operation) (err error) {
	if op.EndsAsNeverSent() {
		err = c.ConfirmRecord(ctx, op)
	}
	if err == nil && op.EndsWithoutGatewayRecord() {
		if err = c.RememberEnding(ctx, op); err != nil {
			err = fmt.Errorf("%s cannot end while Temporal is %w: %w", op.ID, store.ErrUnavailable, err)
		}
	}
	return err
}

// outdatedBy lists the operations whose workflows must be woken after op has changed. op itself is listed if its reviews
// changed, because Temporal UI shows them, or if the commit of another operation has changed it.
func outdatedBy(op *operation.Operation, byAnother bool) (ids []operation.ID) {
	journal := op.Journal
	if journal.ReviewOpenedOrClosed || byAnother && journal.Event != "" {
		ids = append(ids, op.ID)
	}
	if journal.StatusChanged && !byAnother && op.Amendment.Open() {
		ids = append(ids, op.Amendment.ID)
	}
	if journal.OrderContested && op.Status == operation.Succeeded && op.OrderHeldBy.ID != "" {
		ids = append(ids, op.OrderHeldBy.ID)
	}
	return ids
}

func (c *Committer) prepare(ctx context.Context, op *operation.Operation) (write store.Write, err error) {
	now := c.Now()
	op.UpdateBooks(now)
	write = store.Write{Op: op, DueAt: op.WorkflowStep(now).At, PollAt: op.PollAt(), ByWorkflow: ctx.Value(workflowKey{}) == op.ID}
	addEvent := func(eventType string, data []byte) {
		op.Events++
		write.Events = append(write.Events, store.Event{OperationID: op.ID, Sequence: op.Events, Type: eventType, CreatedAt: op.UpdatedAt, Data: data})
	}
	for _, event := range op.Journal.DisputeEvents {
		data, err := json.Marshal(resource.NewDispute(op, op.Dispute(event.Dispute)))
		if err != nil {
			return write, err
		}
		addEvent(event.Type, data)
	}
	// A cancel that came too late gets a refusal as its answer, and that is not stored.
	if (op.Journal.StatusChanged || op.Journal.Event != "") && op.Failure.Code != operation.AlreadyPaid {
		write.Object, err = resource.JSON(op)
	}
	for _, eventType := range op.Journal.Events() {
		addEvent(eventType, write.Object)
	}
	return write, err
}

func (c *Committer) publish(ctx context.Context, write store.Write) {
	op, journal := write.Op, write.Op.Journal
	op.Version++
	op.Journal = operation.Journal{}
	if journal.StatusChanged {
		c.OnStatusChange(Change{ID: op.ID, Status: op.Status, Object: write.Object, IsAnswer: journal.StoreAnswer})
	}
	for _, event := range write.Events {
		logEvent(ctx, op, event.Type)
		c.OnEvent(op, event.Type)
	}
}

func logEvent(ctx context.Context, op *operation.Operation, event string) {
	if op.Reviews.AnyOpen() || op.Status == operation.Uncertain {
		slog.WarnContext(ctx, event, "tenant", op.Tenant, "id", op.ID, "review", op.Reviews.MostSerious().Reason)
	} else {
		slog.InfoContext(ctx, event, "tenant", op.Tenant, "id", op.ID)
	}
}
