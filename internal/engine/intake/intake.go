// Package intake is the idempotency layer: it turns any number of equal
// requests into one operation and one answer.
package intake

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/duplicates"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
)

// Intake accepts requests.
type Intake struct {
	Store      *store.Store
	Committer  *commit.Committer
	Accounts   *account.Directory
	Box        *secret.Box
	Workflows  *workflowclient.Client
	Duplicates *duplicates.Counter
	// Driver, if set, runs new operations instead of Sekali's workflow. The
	// benchmark puts its baseline behind the same HTTP layer and store this way.
	Driver func(context.Context, *operation.Operation) (Answer, error)

	gate    gate
	lookout answerPoller
	// startFailedAt is in Unix seconds.
	startFailedAt atomic.Int64
}

// Submission is a request as it arrived.
type Submission struct {
	Request
	Grant store.Grant
	Key   string
	// Wait is how long the client will wait for the gateway's answer.
	Wait time.Duration
}

// Answer is the reply to an accepted request.
type Answer struct {
	ID     operation.ID
	Status operation.Status // empty for a stored answer
	Object []byte
	// Final says that the gateway has answered. Otherwise the client should repeat the request.
	Final bool
	// Refusal replaces the object when a cancel came too late.
	Refusal  *problem.Error
	Replayed bool
}

// maxRaces bounds how often admission is tried again after losing to other requests.
const maxRaces = 50

// Submit accepts a request, or recognises it as a repeat, and waits for its answer.
func (in *Intake) Submit(ctx context.Context, s Submission) (answer Answer, err error) {
	for race := range maxRaces {
		if answer, err = in.try(ctx, s); !errors.Is(err, store.ErrStale) {
			break
		}
		commit.PauseAfterRace(race)
	}
	return answer, err
}

func (in *Intake) try(ctx context.Context, s Submission) (Answer, error) {
	payment, err := in.findPayment(ctx, &s)
	if err != nil {
		return Answer{}, err
	}
	fingerprint, err := s.Fingerprint()
	if err != nil {
		return Answer{}, err
	}
	// A repeat is recognised before any check that depends on the present state.
	claim, err := in.Store.FindClaim(ctx, s.Grant.Tenant, s.Key)
	if errors.Is(err, store.ErrNotFound) {
		var leave func()
		if leave, err = in.gate.enter(ctx, s.Grant.Tenant); err != nil {
			return Answer{}, err
		}
		var op *operation.Operation
		if op, err = in.admit(ctx, s, payment, fingerprint); op != nil {
			in.Duplicates.Count(op.Tenant, duplicates.Accepted, op.CreatedAt)
			return in.drive(ctx, op, s.Wait, leave)
		}
		leave()
		claim, err = in.claimAfter(ctx, s, err)
	}
	if err != nil {
		return Answer{}, err
	}
	return in.repeat(ctx, s, claim, fingerprint)
}

// claimAfter looks for the key again after admit refused. A request with the
// same key may have won the race, and may be the very cause of the refusal.
func (in *Intake) claimAfter(ctx context.Context, s Submission, refusal error) (store.Claim, error) {
	if errors.Is(refusal, store.ErrUnavailable) {
		return store.Claim{}, refusal
	}
	claim, err := in.Store.FindClaim(ctx, s.Grant.Tenant, s.Key)
	if !errors.Is(err, store.ErrNotFound) {
		return claim, err
	}
	if held, ok := errors.AsType[*problem.Error](refusal); ok && (held.Code == problem.OrderConflict || held.Code == problem.ReferenceConflict) {
		in.noteDuplicate(ctx, s, operation.ID(held.ObjectID), duplicates.OrderConflict)
	}
	return claim, refusal
}

func (in *Intake) repeat(ctx context.Context, s Submission, claim store.Claim, fingerprint []byte) (Answer, error) {
	id := operation.ID(claim.ObjectID)
	if !bytes.Equal(claim.Fingerprint, fingerprint) {
		in.noteDuplicate(ctx, s, id, duplicates.Mismatched)
		return Answer{}, keyProblem(problem.KeyMismatch, id, "This key was first used for a different request, which created "+string(id)+". A new operation needs a new key.")
	}
	answer := Answer{ID: id, Object: claim.Answer, Final: true}
	if claim.Answer == nil {
		op, err := in.Committer.Load(ctx, s.Grant.Tenant, id)
		if err == nil {
			answer, err = in.await(ctx, op, s.Wait)
		}
		if err != nil {
			return Answer{}, err
		}
	}
	switch {
	case answer.Final:
		answer.Replayed = true
		in.noteDuplicate(ctx, s, id, duplicates.Replayed)
	case answer.Status == operation.Processing:
		in.noteDuplicate(ctx, s, id, duplicates.InUse)
		return answer, keyProblem(problem.KeyInUse, id, "The first request with this key is still waiting for the gateway. Send the same request again shortly.")
	default:
		in.noteDuplicate(ctx, s, id, duplicates.StillUncertain)
	}
	return answer, nil
}

func keyProblem(code problem.Code, id operation.ID, detail string) *problem.Error {
	refusal := &problem.Error{Code: code, Detail: detail, ObjectID: string(id)}
	if id.Kind() == operation.Charge {
		refusal.PaymentID = string(id)
	}
	return refusal
}

func (in *Intake) noteDuplicate(ctx context.Context, s Submission, id operation.ID, outcome duplicates.Outcome) {
	slog.InfoContext(ctx, "duplicate request", "tenant", s.Grant.Tenant, "id", id, "idempotency_key", s.Key, "outcome", outcome)
	in.Duplicates.Add(s.Grant.Tenant, id, outcome, in.Committer.Now())
}
