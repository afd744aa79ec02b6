// Package poll reads the status of waiting operations outside their workflows, so that a poll that learns nothing costs Temporal
// nothing. A workflow gets a signal only when a poll brings news. This file makes one poll, and loop.go finds those that are due.
package poll

import (
	"context"
	"errors"
	"slices"

	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/engine/gatewaycall"
	"github.com/sekali/sekali/internal/engine/refresh"
	"github.com/sekali/sekali/internal/engine/workflowclient"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// Poller makes polls. It sends nothing that could move money, so it is safe to make the same poll twice at once.
// Like any read, a poll first closes a transaction that is due to be closed.
type Poller struct {
	Store     store.Records
	Committer *commit.Committer
	Gateways  *gatewaycall.Caller
	Refresher *refresh.Refresher
	Workflows workflowclient.Scheduler
}

// Poll makes one poll that the store has listed as due. It reports whether the gateway has asked for fewer reads.
func (p *Poller) Poll(ctx context.Context, due store.Poll) (rateLimited bool, err error) {
	op, err := p.Committer.Load(ctx, due.Tenant, due.ID)
	switch {
	case errors.Is(err, store.ErrBroken), errors.Is(err, store.ErrNotFound):
		return false, p.drop(ctx, due)
	case err != nil:
		return false, err
	case op.PollAt().IsZero():
		return false, p.drop(ctx, due)
	case op.PollAt().After(p.Committer.Now()):
		return false, nil // Someone has read the status since the poll was listed.
	}
	read := op.PrepareRead(p.Committer.Now())
	findings, err := p.Gateways.AskAll(ctx, op, read)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(findings, func(f operation.Finding) bool { return f.RateLimited }), p.Refresher.Record(ctx, op, read, findings)
}

// drop removes the poll of an operation that no longer waits. Its workflow did not end the wait, or it would have removed the poll
// itself. So the workflow is woken first, in case the signal for that change was lost.
func (p *Poller) drop(ctx context.Context, due store.Poll) error {
	if err := p.Workflows.WakeIfOpen(ctx, workflows.Ref{Tenant: due.Tenant, ID: due.ID}); err != nil {
		return err
	}
	return p.Store.DropPoll(ctx, due)
}
