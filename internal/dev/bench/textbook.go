package bench

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/sekali/sekali/internal/app"
	"github.com/sekali/sekali/internal/engine/callback"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

const (
	textbookWorkflow = "Textbook"
	textbookSignal   = "payer-has-acted"
)

// Textbook is the usual shape of a payment workflow, with ordinary activities. Three of them make the charge. If that leaves
// the payment pending, the workflow waits for a signal or for the expiry, and two more read the status and record it.
func Textbook(ctx workflow.Context, ref workflows.Ref) ([]byte, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	var t *textbook
	var permit operation.Permit
	var reply operation.Reply
	var state recorded
	if err := workflow.ExecuteActivity(ctx, t.Mark, ref).Get(ctx, &permit); err != nil {
		return nil, err
	}
	if err := workflow.ExecuteActivity(ctx, t.Charge, ref).Get(ctx, &reply); err != nil {
		return nil, err
	}
	err := workflow.ExecuteActivity(ctx, t.Record, ref, permit, reply).Get(ctx, &state)
	for err == nil && state.Status == operation.Pending {
		workflow.GetSignalChannel(ctx, textbookSignal).ReceiveWithTimeout(ctx, max(state.ExpiresAt.Sub(workflow.Now(ctx)), time.Second), nil)
		var findings []operation.Finding
		if err = workflow.ExecuteActivity(ctx, t.ReadStatus, ref).Get(ctx, &findings); err == nil {
			err = workflow.ExecuteActivity(ctx, t.RecordStatus, ref, findings).Get(ctx, &state)
		}
	}
	return state.Object, err
}

// recorded is a payment as an activity has committed it.
type recorded struct {
	Status    operation.Status
	ExpiresAt time.Time
	Object    []byte
}

// textbook has the textbook service's activities, which are its exported methods, and its callback handler.
type textbook struct {
	app *app.App
	// answers holds a channel for each request that waits for a payer's code.
	answers sync.Map
}

func (t *textbook) Mark(ctx context.Context, ref workflows.Ref) (permit operation.Permit, err error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err == nil {
		err = t.app.Committer.Apply(ctx, op, func(now time.Time) { permit, _ = op.Permit(now, time.Minute, 0) })
	}
	return permit, err
}

func (t *textbook) Charge(ctx context.Context, ref workflows.Ref) (operation.Reply, error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err != nil {
		return operation.Reply{}, err
	}
	adapter, err := t.app.Accounts.Open(ctx, op.Current().Account)
	if err != nil {
		return operation.Reply{}, err
	}
	var token []byte
	if op.SealedToken != nil {
		if token, err = t.app.Box.Open(string(op.ID), op.SealedToken); err != nil {
			return operation.Reply{}, err
		}
	}
	return adapter.Send(ctx, chargeOf(op, string(token))), nil
}

func chargeOf(op *operation.Operation, token string) gateway.Call {
	return gateway.Call{
		Kind: op.Kind, Reference: op.ID.Reference(1), Key: op.ID.GatewayKey(1, string(op.Kind)),
		Amount: op.Amount, Details: op.Details, Token: token, AcceptedAt: op.CreatedAt,
	}
}

func (t *textbook) Record(ctx context.Context, ref workflows.Ref, permit operation.Permit, reply operation.Reply) (recorded, error) {
	state, err := t.commit(ctx, ref, func(op *operation.Operation, now time.Time) { op.RecordReply(permit, reply, now) })
	if err == nil {
		if answer, waits := t.answers.LoadAndDelete(ref.ID); waits {
			answer.(chan []byte) <- state.Object
		}
	}
	return state, err
}

func (t *textbook) ReadStatus(ctx context.Context, ref workflows.Ref) ([]operation.Finding, error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err != nil {
		return nil, err
	}
	return t.app.Gateways.AskAll(ctx, op, op.PrepareRead(t.app.Now()))
}

func (t *textbook) RecordStatus(ctx context.Context, ref workflows.Ref, findings []operation.Finding) (recorded, error) {
	return t.commit(ctx, ref, func(op *operation.Operation, now time.Time) { op.RecordRead(op.PrepareRead(now), findings, now) })
}

func (t *textbook) commit(ctx context.Context, ref workflows.Ref, change func(*operation.Operation, time.Time)) (recorded, error) {
	op, err := t.app.Store.Operation(ctx, ref.Tenant, ref.ID)
	if err == nil {
		// The mark makes the last commit remove the payment's poll, which Sekali's poller would otherwise find.
		err = t.app.Committer.Apply(commit.ForWorkflowOf(ctx, op.ID), op, func(now time.Time) { change(op, now) })
	}
	if err != nil {
		return recorded{}, err
	}
	object, err := resource.JSON(op)
	return recorded{op.Status, op.ExpiresAt, object}, err
}

// serveCallback verifies and stores a callback. It signals the workflow unless the callback only says that the payment is pending.
func (t *textbook) serveCallback(w http.ResponseWriter, r *http.Request) {
	if err := t.receiveCallback(r.Context(), r); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (t *textbook) receiveCallback(ctx context.Context, r *http.Request) error {
	source, accountErr := t.app.Callbacks.Account(ctx, r.PathValue("account"))
	body, bodyErr := io.ReadAll(r.Body)
	if err := errors.Join(accountErr, bodyErr); err != nil {
		return err
	}
	verified, err := callback.Verify(ctx, source, r.Header, body)
	for i := 0; err == nil && i < len(verified); i++ {
		c := verified[i]
		id, _ := operation.FromReference(c.Reference)
		err = t.app.Store.Save(ctx, nil, &store.Callback{
			Account: source.ID, Key: c.Key, Tenant: source.Tenant, Reference: c.Reference, OperationID: id,
			TransactionID: c.Report.ID, Label: c.Label, LastAt: t.app.Now(),
		})
		if err == nil && c.Report.Status != operation.Pending {
			err = t.app.Temporal.SignalWorkflow(ctx, workflows.Ref{Tenant: source.Tenant, ID: id}.WorkflowID(), "", textbookSignal, nil)
		}
	}
	return err
}

// textbookWaiter starts the textbook workflow in the ordinary way.
type textbookWaiter struct{ service *textbook }

// Wait waits for a card's workflow to end. A virtual account's workflow goes on, so its answer comes from the activity that records
// the reply. An update or a query is more usual for that, but would cost the textbook service more.
func (w textbookWaiter) Wait(ctx context.Context, op *operation.Operation, _ time.Duration, leaveGate func()) (intake.Answer, error) {
	leaveGate() // The benchmark repeats no request, so it is never nil.
	ref, early := workflows.Ref{Tenant: op.Tenant, ID: op.ID}, make(chan []byte, 1)
	answer, isCard := intake.Answer{ID: op.ID, Final: true}, op.SealedToken != nil
	if !isCard {
		w.service.answers.Store(op.ID, early)
	}
	run, err := w.service.app.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: ref.WorkflowID(), TaskQueue: baselineQueue}, Textbook, ref)
	if err != nil {
		return answer, err
	}
	if isCard {
		err = run.Get(ctx, &answer.Object)
		return answer, err
	}
	select {
	case answer.Object = <-early:
		return answer, nil
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}
