package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/activities"
	"github.com/sekali/sekali/api"
	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/engine"
	"github.com/sekali/sekali/internal/engine/callback"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/duplicatecount"
	"github.com/sekali/sekali/internal/engine/intake"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/tenant"
)

const (
	// gatewayTimeout and answerWait are Sekali's defaults.
	gatewayTimeout = 30 * time.Second
	answerWait     = 10 * time.Second
)

// process is one `sekali serve`, from its start to its crash.
type process struct {
	host
	*engine.Engine
	world      *world
	activities activities.Activities
	reviews    review.Service
	// skew is how wrong the host's clock is.
	skew time.Duration
}

func newProcess(w *world) *process {
	p := &process{world: w}
	e := engine.New(config.Config{PublicURL: publicURL, GatewayTimeout: gatewayTimeout}, engine.Parts{
		Store: w.database, Workflows: w.temporal, Box: box(), Duplicates: duplicatecount.NewCounter(nil),
		Clock: func() time.Time { return w.Now().Add(p.skew) },
	})
	e.Intake.Waiter, e.Committer.OnStatusChange, e.Committer.OnEvent = p, func(commit.Change) {}, func(*operation.Operation, string) {}
	p.Engine, p.reviews = e, review.Service{Committer: e.Committer, Refresher: e.Refresher, Restores: e.Restores}
	p.activities = activities.Activities{Committer: e.Committer, Gateways: e.Gateways, Intake: e.Intake, Restores: e.Restores}
	return p
}

// anyProcess prefers a process that is running, as a load balancer or a task queue does.
func (w *world) anyProcess() *process {
	i := w.jitter.IntN(len(w.processes))
	if p := w.processes[i]; p.crashed || p.frozenUntil > w.elapsed {
		i = (i + 1) % len(w.processes)
	}
	return w.processes[i]
}

// currentProcess returns the process whose code is running.
func (w *world) currentProcess() *process {
	return w.processes[slices.IndexFunc(w.processes[:], func(p *process) bool { return &p.host == w.current.host })]
}

// submit does the work of the API's routes that move money.
func (p *process) submit(key string, request intake.Request) merchant.Response {
	grant := store.Grant{Tenant: tenantID, Scopes: []string{tenant.Payouts}}
	answer, err := p.Intake.Submit(p.world.ctx, intake.Submission{Request: request, Grant: grant, Key: key, Wait: answerWait})
	switch {
	case answer.Refusal != nil:
		return refusalOf(answer.Refusal)
	case err != nil:
		return refusalOf(err)
	case !answer.Final:
		return merchant.Response{Status: http.StatusAccepted, Body: answer.Object}
	case request.Kind.Amends():
		return merchant.Response{Status: http.StatusOK, Body: answer.Object}
	default:
		return merchant.Response{Status: http.StatusCreated, Body: answer.Object}
	}
}

func refusalOf(err error) merchant.Response {
	refusal := api.ProblemOf(err)
	return merchant.Response{Status: api.StatusOf(refusal.Code), Body: must(json.Marshal(refusal))}
}

// Wait implements intake.Waiter without the goroutines of the real waiter.
func (p *process) Wait(ctx context.Context, op *operation.Operation, limit time.Duration, leaveGate func()) (intake.Answer, error) {
	w := p.world
	if leaveGate != nil {
		leaveGate()
		_, withdraw := p.Committer.HandOff(op)
		defer withdraw()
	}
	if !op.Status.Definite() && w.temporal.Start(ctx, op) == nil {
		w.await(&w.database.committed, limit, func() bool { return w.database.find(op.ID).Status != operation.Processing })
		if fresh, err := p.Committer.Load(ctx, op.Tenant, op.ID); err == nil {
			op = fresh
		}
	}
	return intake.CurrentAnswer(ctx, w.database, op)
}

// receiveCallback does the work of the API's route for callbacks, and returns the HTTP status.
func (p *process) receiveCallback(accountID string, header http.Header, body []byte) int {
	ctx, cancel := clock.WithTimeout(p.world.ctx, callbackTimeout) // The gateway hangs up then.
	defer cancel()
	source, err := p.Accounts.Open(ctx, accountID)
	if err != nil {
		return refusalOf(err).Status
	}
	callbacks, err := callback.Verify(ctx, source, header, body)
	if err == nil {
		err = p.Callbacks.Receive(ctx, source, callbacks)
	}
	if err != nil {
		return refusalOf(err).Status
	}
	return http.StatusOK
}

// isRefusal reports whether Sekali said no, so that the request certainly had no effect.
func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*problem.Error](err)
	return ok && refusal.Code != problem.Unavailable
}
