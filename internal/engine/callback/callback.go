// Package callback receives gateways' callbacks: verify, store, acknowledge, then signal.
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

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/duplicates"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// replyGrace lets the charge's own reply arrive first, when a callback overtakes it.
const replyGrace = 200 * time.Millisecond

// Receiver takes callbacks.
type Receiver struct {
	Store      *store.Store
	Accounts   *account.Directory
	Committer  *commit.Committer
	Refresher  *refresh.Refresher
	Workflows  *workflowclient.Client
	Duplicates *duplicates.Counter

	// overtaking holds the operations that this process is about to read for.
	overtaking sync.Map
	// existing holds the IDs of accounts that have been found. None is ever deleted.
	existing sync.Map
	opening  singleflight.Group
}

// Account returns the account that a callback names, or store.ErrNotFound.
// Anyone can name one, so however many do, it costs the database few queries.
func (r *Receiver) Account(ctx context.Context, id string) (account.Opened, error) {
	if _, found := r.existing.Load(id); !found {
		if err := r.Store.FindAccountID(ctx, id); err != nil {
			return account.Opened{}, err
		}
		r.existing.Store(id, true)
	}
	opened, err, _ := r.opening.Do(id, func() (any, error) { return r.Accounts.Open(context.WithoutCancel(ctx), id) })
	return opened.(account.Opened), err
}

// Verify returns what an authentic body reports. Its error holds both the
// refusal for the sender and the cause for the log.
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

// Receive returns nil once the verified callbacks are stored. It waits for
// neither Temporal nor the gateway, which may itself be waiting for our answer.
func (r *Receiver) Receive(ctx context.Context, source account.Opened, callbacks []gateway.Callback) error {
	for _, callback := range callbacks {
		if err := r.take(context.WithoutCancel(ctx), source, callback); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) take(ctx context.Context, source account.Opened, callback gateway.Callback) error {
	row := &store.Callback{
		Account: source.ID, Key: callback.Key, Tenant: source.Tenant, Reference: callback.Reference,
		TransactionID: callback.Report.ID, Label: callback.Label, LastAt: r.Committer.Now(),
	}
	_, ourForm := operation.FromReference(callback.Reference)
	op, reference, err := r.addressee(ctx, source, callback)
	if errors.Is(err, store.ErrNotFound) {
		// Other forms belong to the merchant's other systems. Ours means that we have lost a record.
		if row.NeedsReview = ourForm; ourForm {
			slog.ErrorContext(ctx, "a verified callback names a reference that we do not know", "account", source.ID, "reference", callback.Reference)
		}
		if err = r.Store.AddCallback(ctx, row); err == nil {
			r.noteDuplicate(ctx, row)
		}
		return err
	} else if err != nil {
		return err
	}

	// The callback and the due time commit together. If the process dies
	// before it signals, the sweep does.
	row.OperationID = op.ID
	var news bool
	err = r.Committer.ApplyCallback(ctx, op, row, func(now time.Time) {
		switch {
		case callback.AboutRefund && op.Kind == operation.Charge:
			if callback.Signed {
				op.KeepUnmatchedRefund(callback.Report)
			}
		case callback.Signed:
			news = op.RecordSignedCallback(reference, callback.Report, now)
		default:
			news = op.RecordCallbackHint(reference, callback.Report, now)
		}
	})
	if err != nil {
		return err
	}
	r.noteDuplicate(ctx, row)
	if news {
		r.Workflows.InBackground(ctx, func(ctx context.Context) { r.announce(ctx, op) })
	}
	return nil
}

func (r *Receiver) noteDuplicate(ctx context.Context, row *store.Callback) {
	if row.Deliveries <= 1 {
		return
	}
	slog.InfoContext(ctx, "duplicate callback", "tenant", row.Tenant, "id", row.OperationID, "deliveries", row.Deliveries)
	r.Duplicates.Count(row.Tenant, duplicates.DuplicateCallback, row.LastAt)
}

// addressee returns the operation that a callback is about, and its reference.
func (r *Receiver) addressee(ctx context.Context, source account.Opened, callback gateway.Callback) (*operation.Operation, string, error) {
	id, _ := operation.FromReference(callback.Reference)
	op, err := r.Committer.Load(ctx, source.Tenant, id)
	switch {
	case err != nil:
		return nil, "", err
	case callback.Signed && !slices.ContainsFunc(op.Attempts, func(a operation.Attempt) bool { return a.Provider == source.Provider }):
		return nil, "", store.ErrNotFound // one gateway's word is no evidence about another's
	case op.Kind.Amends():
		return op.Payment, op.Target.Reference, nil
	case !callback.AboutRefund || op.Kind != operation.Charge:
		return op, callback.Reference, nil
	}
	refunds, err := r.Store.OperationsOn(ctx, op)
	slices.Reverse(refunds) // If two refunds match, the newer one has replaced the older.
	i := slices.IndexFunc(refunds, func(refund *operation.Operation) bool { return refund.Attempts.HasTransaction(callback.Report.ID) })
	if i < 0 && callback.Signed {
		i = slices.IndexFunc(refunds, func(refund *operation.Operation) bool { return refund.MayOwn(callback.Report) })
	}
	if i < 0 {
		return op, callback.Reference, err
	}
	return refunds[i], refunds[i].ID.Reference(len(refunds[i].Attempts)), nil
}

func (r *Receiver) announce(ctx context.Context, op *operation.Operation) {
	if op.Sending(r.Committer.Now()) && r.readForSender(ctx, op) {
		return
	}
	if err := r.Workflows.Wake(ctx, op, workflows.CallbackSignal); err != nil {
		slog.WarnContext(ctx, "the callback is stored but not signalled; the sweep will deliver it", "id", op.ID, "error", err)
	}
}

// readForSender reads the status on behalf of a workflow that is waiting for
// the gateway's reply, and so hears no signal until its timeout. It reports
// whether the callback has been dealt with.
func (r *Receiver) readForSender(ctx context.Context, stale *operation.Operation) bool {
	if _, busy := r.overtaking.LoadOrStore(stale.ID, true); busy {
		return false
	}
	defer r.overtaking.Delete(stale.ID)
	time.Sleep(replyGrace)
	op, err := r.Committer.Load(ctx, stale.Tenant, stale.ID)
	if err == nil && op.Sending(r.Committer.Now()) {
		_, err = r.Refresher.Refresh(ctx, op)
	} else if err == nil {
		// A sender that has recorded its reply saw the callback, and planned the read itself.
		return true
	}
	return err == nil && len(op.Hints) == 0
}
