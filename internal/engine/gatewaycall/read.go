package gatewaycall

import (
	"context"
	"errors"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/telemetry"
)

// Read closes whatever is due to be closed, reads the gateway's status and
// records it. It reports how the reading went.
func (c *Caller) Read(ctx context.Context, op *operation.Operation) (_ operation.ReadResult, err error) {
	probe := op.PrepareRead(c.Committer.Now())
	findings := make([]operation.Finding, len(probe.Questions))
	for i, question := range probe.Questions {
		if findings[i], err = c.Ask(ctx, op, question); err != nil {
			return operation.ReadFailed, err
		}
	}
	return operation.ReadResultOf(findings), c.Committer.Apply(ctx, op, func(now time.Time) { op.RecordRead(probe, findings, now) })
}

// Ask puts one question to the gateway, after any closing that it names, and records nothing.
func (c *Caller) Ask(ctx context.Context, op *operation.Operation, question operation.Question) (operation.Finding, error) {
	var finding operation.Finding
	adapter, err := c.Accounts.Open(ctx, question.Account)
	if err != nil {
		return finding, err
	}
	reading := telemetry.GatewayCall{Provider: adapter.Provider, Name: "read", Reference: question.Reference}
	leave, entered := c.lanes.enter(readLane(ctx, op, c.Committer.Now()), adapter)
	if !entered {
		reading.Shed()
		return operation.Finding{ReadError: "too many reads of this gateway are still open"}, nil
	}
	defer leave()
	query := account.QueryOf(op, question)
	for _, id := range question.Close {
		if !adapter.Enabled {
			break
		}
		closeCtx, cancel := context.WithTimeout(ctx, c.Timeout)
		closing := telemetry.GatewayCall{Provider: adapter.Provider, Name: "close", Reference: question.Reference}.Begin(ctx)
		closed, err := adapter.Close(closeCtx, query, id)
		closing.EndWith(err)
		// A close fails when the payer has just paid. The read below tells.
		if err == nil {
			finding.Closed = append(finding.Closed, closed)
		}
		cancel()
	}
	readCtx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	reading = reading.Begin(ctx)
	finding.Found, err = adapter.Read(readCtx, query)
	c.Accounts.NoteRead(ctx, adapter, err)
	if errors.Is(err, gateway.ErrNoStatusCall) {
		finding.NoStatusCall, err = adapter.Provider, nil
	}
	reading.EndWith(err)
	switch {
	case err != nil:
		finding.Found, finding.ReadError = nil, err.Error()
	case len(finding.Found) == 0 && adapter.MayBeOtherMerchant(question.SentAt):
		finding = operation.Finding{ReadError: "nothing was found, but " + otherMerchant}
	}
	return finding, nil
}
