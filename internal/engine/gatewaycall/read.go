package gatewaycall

import (
	"context"
	"errors"
	"time"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/telemetry"
)

// Read asks the gateway and commits the findings. It wakes no workflow, so a caller outside the workflow must use package refresh.
func (c *Caller) Read(ctx context.Context, op *operation.Operation) error {
	read := op.PrepareRead(c.Committer.Now())
	findings, err := c.AskAll(ctx, op, read)
	if err != nil {
		return err
	}
	return c.Committer.Apply(ctx, op, func(now time.Time) { op.RecordRead(read, findings, now) })
}

// AskAll returns one finding for each of the read's questions.
func (c *Caller) AskAll(ctx context.Context, op *operation.Operation, read operation.ReadRequest) (findings []operation.Finding, err error) {
	findings = make([]operation.Finding, len(read.Questions))
	for i := 0; i < len(findings) && err == nil; i++ {
		question := read.Questions[i]
		findings[i], err = c.Ask(ctx, op, question)
		if len(findings[i].Found) > 0 && op.SearchesForTries() {
			findings[i].NamedByCallbacks, err = c.Committer.Store.TransactionsInCallbacks(ctx, op.ID, question.Account, question.Reference)
		}
	}
	return findings, err
}

// Ask closes the transactions that the question lists, and then reads the status. It commits nothing.
func (c *Caller) Ask(ctx context.Context, op *operation.Operation, question operation.Question) (operation.Finding, error) {
	var finding operation.Finding
	adapter, err := c.Accounts.Open(ctx, question.Account)
	if err != nil {
		return finding, err
	}
	metric := telemetry.GatewayCall{Provider: adapter.Provider, Name: "read", Reference: question.Reference}
	leave, entered := c.enterForRead(ctx, op, adapter)
	if !entered {
		metric.CountSkipped()
		return operation.Finding{ReadError: "too many reads of this gateway are still open"}, nil
	}
	defer leave()
	query := account.QueryOf(op, question)
	for _, id := range question.Close {
		if !adapter.MaySend {
			break
		}
		closeCtx, cancel := clock.WithTimeout(ctx, c.Timeout)
		closing := telemetry.GatewayCall{Provider: adapter.Provider, Name: "close", Reference: question.Reference}.Begin(ctx)
		closed, err := adapter.Close(closeCtx, query, id)
		closing.EndReadOrClose(err)
		// A close fails if the payer has just paid. The read below shows what happened.
		if err == nil {
			finding.Closed = append(finding.Closed, closed)
		}
		cancel()
	}
	readCtx, cancel := clock.WithTimeout(ctx, c.Timeout)
	defer cancel()
	metric = metric.Begin(ctx)
	finding.Found, err = adapter.Read(readCtx, query)
	c.Accounts.UpdateRefusalAfterRead(ctx, adapter, err)
	if errors.Is(err, gateway.ErrNoStatusCall) {
		finding.NoStatusCall, err = adapter.Provider, nil
	}
	metric.EndReadOrClose(err)
	switch {
	case err != nil:
		finding.Found, finding.ReadError, finding.RateLimited = nil, err.Error(), errors.Is(err, gateway.ErrRateLimited)
	case len(finding.Found) == 0 && adapter.MayBeOtherMerchant(question.SentAt):
		finding = operation.Finding{ReadError: "nothing was found, but " + otherMerchant}
	}
	return finding, nil
}
