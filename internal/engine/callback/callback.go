// Package callback receives gateways' callbacks. It verifies, stores and acknowledges a callback, and signals the workflow
// if the callback brings news. If the workflow has closed, workflowclient.Wake starts a follow-up.
package callback

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/duplicatecount"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// replyGrace gives the reply to a send some time to arrive, when the callback has come first.
const replyGrace = 200 * time.Millisecond

// Receiver verifies and records callbacks.
type Receiver struct {
	Store      store.Records
	Accounts   *account.Directory
	Committer  *commit.Committer
	Refresher  *refresh.Refresher
	Workflows  workflowclient.Scheduler
	Duplicates *duplicatecount.Counter

	// reading has the IDs of the operations for which readDuringSend is running.
	reading sync.Map
	// knownAccounts has the IDs of the accounts that have been found. Accounts are never deleted.
	knownAccounts sync.Map
	opening       singleflight.Group
}

// Account returns the account that a callback's URL names, or store.ErrNotFound. Anyone can call
// that URL, so a flood of calls must cost the database only a few queries.
func (r *Receiver) Account(ctx context.Context, id string) (account.Opened, error) {
	if _, found := r.knownAccounts.Load(id); !found {
		if err := r.Store.CheckAccountExists(ctx, id); err != nil {
			return account.Opened{}, err
		}
		r.knownAccounts.Store(id, true)
	}
	opened, err, _ := r.opening.Do(id, func() (any, error) { return r.Accounts.Open(context.WithoutCancel(ctx), id) })
	return opened.(account.Opened), err
}

// Verify authenticates a body and returns what it reports. For PayPal it calls the gateway and waits for
// the reply. Its error has both the refusal for the sender and the cause for the log.
func Verify(ctx context.Context, source account.Opened, header http.Header, body []byte) ([]gateway.Callback, error) {
	callbacks, err := source.Verify(ctx, header, body)
	if err == nil {
		return callbacks, nil
	}
	refusal := problem.New(problem.Unavailable, "The callback cannot be verified now. Send it again.")
	switch {
	case errors.Is(err, gateway.ErrUnauthentic):
		refusal = problem.New(problem.Unauthorized, "The callback failed authentication.")
	case errors.Is(err, gateway.ErrMalformed):
		refusal = problem.Invalid("body", "is not a callback from %s", source.Provider)
	}
	return nil, fmt.Errorf("%w (%w)", refusal, err)
}

// Receive returns nil once the verified callbacks are stored. The signal and any status read happen in the
// background, because the gateway may not reply to a read until we have acknowledged its callback.
func (r *Receiver) Receive(ctx context.Context, source account.Opened, callbacks []gateway.Callback) error {
	for _, callback := range callbacks {
		if err := r.record(context.WithoutCancel(ctx), source, callback); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) record(ctx context.Context, source account.Opened, callback gateway.Callback) error {
	row := &store.Callback{
		Account: source.ID, Key: callback.Key, Tenant: source.Tenant, Reference: callback.Reference,
		TransactionID: callback.Report.ID, Label: callback.Label, LastAt: r.Committer.Now(),
	}
	_, isOurReference := operation.FromReference(callback.Reference)
	op, reference, err := r.findOperation(ctx, source, callback)
	if errors.Is(err, store.ErrNotFound) {
		// A reference in another form belongs to the merchant's other systems. One in our form means that we have lost a record.
		if row.NeedsReview = isOurReference; isOurReference {
			slog.ErrorContext(ctx, "a verified callback names a reference that we do not know", "account", source.ID, "reference", callback.Reference)
		}
		if err = r.Store.Save(ctx, nil, row); err == nil {
			r.countDuplicate(ctx, row)
		}
		return err
	} else if err != nil {
		return err
	}

	// The callback and the operation's due time commit together. If the process
	// dies before it signals, the sweep wakes the workflow.
	row.OperationID = op.ID
	var needsAction bool
	err = r.Committer.ApplyCallback(ctx, op, row, func(now time.Time) {
		if callback.Signed {
			needsAction = op.RecordSignedCallback(reference, callback.Report, now)
		} else {
			needsAction = op.RecordCallbackHint(reference, callback.Report, now)
		}
	})
	if err != nil {
		return err
	}
	r.countDuplicate(ctx, row)
	if needsAction {
		r.Workflows.InBackground(ctx, func(ctx context.Context) { r.signalWorkflow(ctx, op) })
	}
	return nil
}

func (r *Receiver) countDuplicate(ctx context.Context, row *store.Callback) {
	if row.Deliveries <= 1 {
		return
	}
	slog.InfoContext(ctx, "duplicate callback", "tenant", row.Tenant, "id", row.OperationID, "deliveries", row.Deliveries)
	r.Duplicates.Count(row.Tenant, duplicatecount.DuplicateCallback, row.LastAt)
}

// findOperation returns the operation that a callback is about, and its reference.
func (r *Receiver) findOperation(ctx context.Context, source account.Opened, callback gateway.Callback) (*operation.Operation, string, error) {
	id, isOurs := operation.FromReference(callback.Reference)
	if !isOurs && callback.Signed && callback.Report.Returns != nil {
		// A person can give a refund any reference in Adyen's dashboard.
		op, err := r.Store.PaymentWithTransaction(ctx, source.Tenant, source.ID, callback.Report.ID)
		if err != nil {
			return nil, "", err
		}
		return op, op.ReferenceOf(source.ID, callback.Report.ID), nil
	}
	op, err := r.Committer.Load(ctx, source.Tenant, id)
	switch {
	case err != nil:
		return nil, "", err
	case callback.Signed && !slices.ContainsFunc(op.Attempts, func(a operation.Attempt) bool { return a.Provider == source.Provider }):
		return nil, "", store.ErrNotFound // A callback from one provider is no evidence about a send to another.
	case op.Kind.Amends():
		return op.Payment, op.Target.Reference, nil
	default:
		return op, callback.Reference, nil
	}
}

func (r *Receiver) signalWorkflow(ctx context.Context, op *operation.Operation) {
	if op.AwaitingReply(r.Committer.Now()) && r.readDuringSend(ctx, op) {
		return
	}
	if err := r.Workflows.Wake(ctx, op, workflows.CallbackSignal); err != nil {
		slog.WarnContext(ctx, "the callback is stored but not signalled; the sweep will deliver it", "id", op.ID, "error", err)
	}
}

// readDuringSend reads the status for a workflow that is waiting for the gateway's reply. Such a workflow
// receives no signal until its send ends. It reports whether the callback needs no signal.
func (r *Receiver) readDuringSend(ctx context.Context, stale *operation.Operation) bool {
	if _, busy := r.reading.LoadOrStore(stale.ID, true); busy {
		return false
	}
	defer r.reading.Delete(stale.ID)
	clock.Sleep(ctx, replyGrace)
	op, err := r.Committer.Load(ctx, stale.Tenant, stale.ID)
	if err == nil && op.AwaitingReply(r.Committer.Now()) {
		_, err = r.Refresher.Refresh(ctx, op)
	} else if err == nil {
		// The send has ended. Its activity saw the callback when it recorded the reply, and has planned the read.
		return true
	}
	return err == nil && len(op.Hints) == 0
}
