package review

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Dismissed is the only outcome that an operator can choose for a callback about an unknown reference.
const Dismissed operation.Status = "dismissed"

// These limits make a whole decision fit in one line of the timeline.
const (
	MaxOperatorLength = 80
	MaxReasonLength   = 400
)

// Result is the state of an item after a recheck or a decision.
type Result struct {
	Item
	// GatewayRead is false if the read failed or was not made, for example because the gateway has no status call.
	GatewayRead bool `json:"gateway_read"`
	// Message says what happened, in plain words.
	Message string `json:"message"`
}

// Recheck reads the gateway now and records what it says. It sends nothing that could move money.
func (s Service) Recheck(ctx context.Context, id string) (Result, error) {
	if strings.HasPrefix(id, store.UnknownReferencePrefix) {
		return Result{}, problem.New(problem.InvalidState, "%q names callbacks with no payment to read: look the reference up at the gateway, then resolve it as %s", id, Dismissed)
	}
	op, err := s.Find(ctx, id)
	if err != nil {
		return Result{}, err
	}
	target, readResult, err := s.readGateway(ctx, op)
	if err != nil {
		return Result{}, err
	}
	message := "The gateway was read."
	if readResult != operation.ReadWorked {
		message = "The gateway " + whyNotRead(target, readResult) + "."
	}
	return newResult(target, readResult, message), nil
}

// whyNotRead completes a sentence that starts with "the gateway". No message may claim a read that did not happen.
func whyNotRead(op *operation.Operation, readResult operation.ReadResult) string {
	switch {
	case readResult == operation.ReadFailed:
		return "could not be read"
	case !slices.ContainsFunc(op.Subject().Attempts, func(a operation.Attempt) bool { return !a.FirstReached().IsZero() }):
		return "was not asked, since no request has reached it"
	default:
		return "was not read: " + operation.DescribeNoStatusCall(op.MainRoute().Provider, op.Main.ID != "")
	}
}

// readGateway reads the gateway and updates op. It returns op's open capture or cancel if there is one, and otherwise op itself.
func (s Service) readGateway(ctx context.Context, op *operation.Operation) (*operation.Operation, operation.ReadResult, error) {
	// A decision ends the search after a database restore, so the check for a lost record must come first. A failed check is only
	// logged, because operators must be able to work while Temporal is down.
	if err := s.Restores.Check(ctx, op, workflows.LastSeen{}); err != nil {
		slog.WarnContext(ctx, "Temporal could not say whether an operation ran before a restore", "id", op.ID, "error", err)
		if op, err = s.Committer.Load(ctx, op.Tenant, op.ID); err != nil {
			return nil, operation.ReadFailed, err
		}
	}
	readResult, err := s.Refresher.Refresh(ctx, op)
	if err != nil {
		return nil, readResult, err
	}
	if !op.Amendment.Open() {
		return op, readResult, nil
	}
	amendment, err := s.Committer.Load(ctx, op.Tenant, op.Amendment.ID)
	if err == nil {
		err = s.Committer.Apply(ctx, amendment, amendment.Advance)
	}
	if err != nil {
		return nil, readResult, err
	}
	if amendment.Status.Definite() {
		s.Refresher.WakeWorkflow(ctx, amendment.Tenant, amendment.ID)
		return amendment.Payment, readResult, nil
	}
	return amendment, readResult, nil
}

// Resolve reads the gateway, then applies a named person's decision unless the gateway contradicts it.
func (s Service) Resolve(ctx context.Context, id string, decision operation.Decision) (Result, error) {
	decision, err := normalizeDecision(decision)
	if err != nil {
		return Result{}, err
	}
	if strings.HasPrefix(id, store.UnknownReferencePrefix) {
		return s.dismiss(ctx, id, decision)
	}
	requested, err := s.load(ctx, id)
	if err != nil {
		return Result{}, err
	}
	return s.ResolveOperation(ctx, requested, decision)
}

// ResolveOperation is Resolve for an operation that is loaded already, and a decision whose text has been checked.
func (s Service) ResolveOperation(ctx context.Context, requested *operation.Operation, decision operation.Decision) (Result, error) {
	if decision.SeenVersionAssumed {
		decision.SeenVersion = requested.Subject().Version
	}
	target, readResult, err := s.readGateway(ctx, requested.Subject())
	if err != nil {
		return Result{}, err
	}
	if requested.Kind.Amends() && target.ID != requested.ID {
		return Result{}, problem.New(problem.InvalidState, "%s has ended already, and %s is %s", requested.ID, requested.PaymentID, target.Subject().Status)
	}
	target, decision.Outcome = decisionTarget(target, decision.Outcome)
	message := "Resolved, after reading the gateway."
	if readResult != operation.ReadWorked {
		message = "Resolved on your word alone: the gateway " + whyNotRead(target, readResult) + "."
		decision.Reason += " (the gateway " + whyNotRead(target, readResult) + ")"
	}
	if err := s.decide(ctx, target, decision); err != nil {
		return Result{}, err
	}
	if target.Kind.Amends() {
		message += fmt.Sprintf(" The %s %s is %s.", target.Kind, target.ID, target.Status)
	}
	return newResult(target, readResult, message), nil
}

// decisionTarget returns the operation that a decision applies to, and the outcome for that operation. The operator chooses an
// outcome for the payment, but while a capture or cancel is open, the decision is usually about that capture or cancel.
func decisionTarget(target *operation.Operation, outcome operation.Status) (*operation.Operation, operation.Status) {
	if !target.Kind.Amends() {
		return target, outcome
	}
	switch unchanged := outcome == target.Payment.Status; {
	case unchanged && !target.Reviews.AnyOpen():
		return target.Payment, outcome // the capture or cancel has no open review, so the decision is about the payment
	case unchanged:
		// Closing only the review would hide an open capture or cancel, which blocks every later capture or cancel.
		return target, operation.Failed
	case outcome == operation.Canceled || outcome == operation.Expired:
		// The operator claims that the payment has ended, which only the gateway can say. The claim is passed on as a success of
		// the capture or cancel, and Operation.Resolve checks that success against the gateway's status.
		return target, operation.Succeeded
	default:
		return target, outcome
	}
}

func (s Service) decide(ctx context.Context, op *operation.Operation, decision operation.Decision) error {
	var refusal error
	if err := s.Committer.Apply(ctx, op, func(now time.Time) { refusal = op.Resolve(decision, now) }); err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	slog.InfoContext(ctx, "resolved by an operator", "tenant", op.Tenant, "id", op.ID, "outcome", decision.Outcome, "operator", decision.Operator)
	if op.Kind.Amends() { // For any other operation, the commit that closes the reviews wakes the workflow.
		s.Refresher.WakeWorkflow(ctx, op.Tenant, op.ID)
	}
	return nil
}

func (s Service) dismiss(ctx context.Context, id string, decision operation.Decision) (Result, error) {
	unknown, err := s.Store.UnknownReference(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return Result{}, s.explainMissingCallback(ctx, id)
	} else if err != nil {
		return Result{}, err
	}
	if decision.Outcome != Dismissed {
		return Result{}, problem.Invalid("outcome", "must be %s for a callback, which has no payment to change", Dismissed)
	}
	if !decision.SeenVersionAssumed && decision.SeenVersion < unknown.Reports {
		return Result{}, problem.New(problem.InvalidState, "nothing was dismissed, because a newer callback says that %s is %q. Look into that, and then decide again", unknown.Reference, unknown.Label)
	}
	err = s.Store.Dismiss(ctx, unknown, decision.Operator, decision.Reason, s.Committer.Now())
	if errors.Is(err, store.ErrNotFound) {
		return Result{}, s.explainMissingCallback(ctx, id)
	} else if err != nil {
		return Result{}, err
	}
	slog.InfoContext(ctx, "dismissed by an operator", "tenant", unknown.Tenant, "reference", unknown.Reference, "operator", decision.Operator)
	item := callbackItem(unknown)
	item.Reason, item.Reasons, item.Outcomes = "", nil, nil
	return Result{Item: item, Message: "The callbacks about " + unknown.Reference + " are dismissed."}, nil
}

func (s Service) explainMissingCallback(ctx context.Context, id string) error {
	dismissal, err := s.Store.Dismissal(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.NotFound, "the queue has no callback %q", id)
	} else if err != nil {
		return err
	}
	return problem.New(problem.InvalidState, "%s already dismissed %s: %s", dismissal.Operator, id, dismissal.Reason)
}

func newResult(target *operation.Operation, readResult operation.ReadResult, message string) Result {
	item := ItemOf(target.Subject())
	message += fmt.Sprintf(" %s is %s", item.ID, item.Status)
	if item.Reason != "" {
		message += ", and needs review: " + string(item.Reason)
	}
	return Result{Item: item, GatewayRead: readResult == operation.ReadWorked, Message: message + "."}
}

func normalizeDecision(decision operation.Decision) (_ operation.Decision, err error) {
	decision.Outcome = operation.Status(strings.ToLower(strings.TrimSpace(string(decision.Outcome))))
	if decision.Operator, err = normalizeLine("operator", decision.Operator, MaxOperatorLength); err == nil {
		decision.Reason, err = normalizeLine("reason", decision.Reason, MaxReasonLength)
	}
	return decision, err
}

func normalizeLine(name, text string, limit int) (string, error) {
	text = strings.Join(strings.Fields(text), " ")
	switch {
	case text == "":
		return "", problem.Invalid(name, "must not be empty: the timeline records who decided, and why")
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", problem.Invalid(name, "must be UTF-8 text with no control characters")
	case utf8.RuneCountInString(text) > limit:
		return "", problem.Invalid(name, "must be at most %d characters", limit)
	}
	return text, nil
}
