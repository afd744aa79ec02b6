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

// Dismissed is the one outcome that a callback about an unknown reference can be given.
const Dismissed operation.Status = "dismissed"

// The limits keep a decision whole within a line of the timeline.
const (
	MaxOperatorLength = 80
	MaxReasonLength   = 400
)

// Result is how something stands after a recheck or a decision.
type Result struct {
	Item
	// GatewayRead is false when the gateway's status could not be read, or it has no status call.
	GatewayRead bool `json:"gateway_read"`
	// Message says what happened, in plain words.
	Message string `json:"message"`
}

// Recheck reads the gateway now and records what it says. It sends nothing that could move money.
func (s Service) Recheck(ctx context.Context, id string) (Result, error) {
	if strings.HasPrefix(id, store.UnknownPrefix) {
		return Result{}, problem.New(problem.InvalidState, "%q names callbacks with no payment to read: look the reference up at the gateway, then resolve it as %s", id, Dismissed)
	}
	op, err := s.Find(ctx, id)
	if err != nil {
		return Result{}, err
	}
	target, reading, err := s.read(ctx, op)
	if err != nil {
		return Result{}, err
	}
	message := "The gateway was read."
	if reading != operation.ReadWorked {
		message = "The gateway " + unread(target, reading) + "."
	}
	return result(target, reading, message), nil
}

// unread says, after "the gateway", why there was no read. Nothing may claim one that did not happen.
func unread(op *operation.Operation, reading operation.ReadResult) string {
	switch {
	case reading == operation.ReadFailed:
		return "could not be read"
	case !slices.ContainsFunc(op.Subject().Attempts, func(a operation.Attempt) bool { return !a.FirstReached().IsZero() }):
		return "was not asked, since no request has reached it"
	default:
		return "was not read: " + operation.DescribeNoStatusCall(op.PaidThrough().Provider, op.Main.ID != "")
	}
}

// read brings op up to date. It returns the capture or cancel that is still
// open on it, if there is one, and otherwise op as it now stands.
func (s Service) read(ctx context.Context, op *operation.Operation) (*operation.Operation, operation.ReadResult, error) {
	// A decision ends the search for a lost record, so that search must come first.
	// Operators must still be able to work while Temporal is down.
	if err := s.Restores.Check(ctx, op, workflows.LastSeen{}); err != nil {
		slog.WarnContext(ctx, "Temporal could not say whether an operation ran before a restore", "id", op.ID, "error", err)
		if op, err = s.load(ctx, string(op.ID)); err != nil {
			return nil, operation.ReadFailed, err
		}
	}
	reading, err := s.Refresher.Refresh(ctx, op)
	if err != nil {
		return nil, reading, err
	}
	if !op.Amendment.Open() {
		return op, reading, nil
	}
	change, err := s.Store.Operation(ctx, op.Tenant, op.Amendment.ID)
	if err == nil {
		err = s.Committer.Apply(ctx, change, change.Advance)
	}
	if err != nil {
		return nil, reading, err
	}
	if change.Status.Definite() {
		s.Refresher.WakeWorkflow(ctx, change.Tenant, change.ID)
		return change.Payment, reading, nil
	}
	return change, reading, nil
}

// Resolve reads the gateway, then applies a named person's decision unless the gateway contradicts it.
func (s Service) Resolve(ctx context.Context, id string, decision operation.Decision) (Result, error) {
	decision, err := tidy(decision)
	if err != nil {
		return Result{}, err
	}
	if strings.HasPrefix(id, store.UnknownPrefix) {
		return s.dismiss(ctx, id, decision)
	}
	named, err := s.load(ctx, id)
	if err != nil {
		return Result{}, err
	}
	if decision.Assumed {
		decision.Seen = named.Subject().Version
	}
	target, reading, err := s.read(ctx, named.Subject())
	if err != nil {
		return Result{}, err
	}
	if named.Kind.Amends() && target.ID != named.ID {
		return Result{}, problem.New(problem.InvalidState, "%s has ended already, and %s is %s", named.ID, named.PaymentID, target.Subject().Status)
	}
	target, decision.Outcome = aim(target, decision.Outcome)
	message := "Resolved, after reading the gateway."
	if reading != operation.ReadWorked {
		message = "Resolved on your word alone: the gateway " + unread(target, reading) + "."
		decision.Reason += " (the gateway " + unread(target, reading) + ")"
	}
	if err := s.decide(ctx, target, decision); err != nil {
		return Result{}, err
	}
	if target.Kind.Amends() {
		message += fmt.Sprintf(" The %s %s is %s.", target.Kind, target.ID, target.Status)
	}
	return result(target, reading, message), nil
}

// aim says what a decision about a payment means while a capture or cancel is open on it.
func aim(target *operation.Operation, outcome operation.Status) (*operation.Operation, operation.Status) {
	if !target.Kind.Amends() {
		return target, outcome
	}
	switch unchanged := outcome == target.Payment.Status; {
	case unchanged && !target.Reviews.AnyOpen():
		return target.Payment, outcome // the flag is about something else
	case unchanged:
		// Lowering the flag alone would hide a change that blocks every later one.
		return target, operation.Failed
	case outcome == operation.Canceled || outcome == operation.Expired:
		return target, operation.Succeeded // a claim that the payment has ended, which only the gateway can make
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
		return Result{}, s.dismissedAlready(ctx, id)
	} else if err != nil {
		return Result{}, err
	}
	if decision.Outcome != Dismissed {
		return Result{}, problem.Invalid("outcome", "must be %s for a callback, which has no payment to change", Dismissed)
	}
	if !decision.Assumed && decision.Seen < unknown.Reports {
		return Result{}, problem.New(problem.InvalidState, "nothing was dismissed, because a newer callback says that %s is %q. Look into that, and then decide again", unknown.Reference, unknown.Label)
	}
	err = s.Store.Dismiss(ctx, unknown, decision.Operator, decision.Reason, s.Committer.Now())
	if errors.Is(err, store.ErrNotFound) {
		return Result{}, s.dismissedAlready(ctx, id)
	} else if err != nil {
		return Result{}, err
	}
	slog.InfoContext(ctx, "dismissed by an operator", "tenant", unknown.Tenant, "reference", unknown.Reference, "operator", decision.Operator)
	item := unknownItem(unknown)
	item.Reason, item.Reasons, item.Outcomes = "", nil, nil
	return Result{Item: item, Message: "The callbacks about " + unknown.Reference + " are dismissed."}, nil
}

func (s Service) dismissedAlready(ctx context.Context, id string) error {
	by, err := s.Store.Dismissal(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.NotFound, "the queue has no callback %q", id)
	} else if err != nil {
		return err
	}
	return problem.New(problem.InvalidState, "%s already dismissed %s: %s", by.Operator, id, by.Reason)
}

func result(target *operation.Operation, reading operation.ReadResult, message string) Result {
	item := ItemOf(target.Subject())
	message += fmt.Sprintf(" %s is %s", item.ID, item.Status)
	if item.Reason != "" {
		message += ", and needs review: " + string(item.Reason)
	}
	return Result{Item: item, GatewayRead: reading == operation.ReadWorked, Message: message + "."}
}

func tidy(s operation.Decision) (_ operation.Decision, err error) {
	s.Outcome = operation.Status(strings.ToLower(strings.TrimSpace(string(s.Outcome))))
	if s.Operator, err = oneLine("operator", s.Operator, MaxOperatorLength); err == nil {
		s.Reason, err = oneLine("reason", s.Reason, MaxReasonLength)
	}
	return s, err
}

func oneLine(name, text string, limit int) (string, error) {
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
