// Package gatewaycall makes an operation's calls to its gateway: sends, reads and closes. Each method is safe to run twice,
// even at the same time. Start with sendOnce, which is the only code that asks a gateway to move money.
package gatewaycall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/engine/commit"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/account"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/secret"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/internal/telemetry"
)

// recordTries limits how long a sender keeps trying to store a reply while the database is down.
const (
	recordTries = 20
	recordPause = time.Second
)

const maxCallsInARow = 4

const otherMerchant = "the account's credentials have changed since this was sent, and may belong to another merchant"

type Caller struct {
	Committer *commit.Committer
	Accounts  *account.Directory
	Box       *secret.Box
	// Timeout bounds one call to a gateway.
	Timeout time.Duration

	limiter callLimiter
}

// Send makes each send that is due now: the first call, and then any later call or any call to
// the next account. So a payment of several calls needs only one activity.
func (c *Caller) Send(ctx context.Context, op *operation.Operation) error {
	if err := c.CheckBeforeLateSend(ctx, op); err != nil { // This does nothing for a send that is on time.
		return err
	}
	for calls := 0; calls < maxCallsInARow && ctx.Err() == nil; calls++ {
		if now := c.Committer.Now(); !op.Next(now).Due(operation.DoSend, now) {
			break
		}
		if err := c.sendOnce(ctx, op); err != nil {
			return err
		}
	}
	return nil
}

// CheckBeforeLateSend asks the gateway about an operation whose first send is overdue. If the gateway has it, a restore has lost the
// permit, and sends are blocked. A failed read blocks nothing, because the usual cause of a late send is an outage.
func (c *Caller) CheckBeforeLateSend(ctx context.Context, op *operation.Operation) error {
	permits := op.Attempts.Permits()
	for _, question := range op.QuestionsBeforeLateSend(c.Committer.Now()) {
		finding, err := c.Ask(ctx, op, question)
		if err != nil {
			return err
		}
		if len(finding.Found) > 0 {
			return c.Committer.Apply(ctx, op, func(now time.Time) {
				if op.Attempts.Permits() == permits { // Otherwise another worker has just sent it.
					op.RecordLoss(operation.Loss{Since: op.CreatedAt, Status: finding.Found[0].Status, Routes: op.FallbackRoutes}, now)
				}
			})
		}
	}
	return nil
}

// sendOnce commits a permit, calls the gateway and records the reply. This is what stops a second send. If two workers ask at once,
// PostgreSQL accepts only one commit. The other worker reloads the operation, gets no permit, and calls nobody.
func (c *Caller) sendOnce(ctx context.Context, op *operation.Operation) error {
	// Steps that can fail come before the permit, because a failure after it would leave the send in doubt.
	adapter, err := c.Accounts.Open(ctx, op.Current().Account)
	if err != nil {
		return err
	}
	var token []byte
	if op.SealedToken != nil {
		if token, err = c.Box.Open(string(op.ID), op.SealedToken); err != nil {
			return fmt.Errorf("open the token of %s: %w", op.ID, err)
		}
	}

	// A process can be paused for hours between the read and the permit. Each of the payment's attempts may take one timeout to read.
	readTooOldAt := c.Committer.Now().Add(c.Timeout * time.Duration(len(op.PaymentOrSelf().Attempts)+1))
	unread, err := c.readPaymentFirst(ctx, op)
	if err != nil {
		return err
	}

	// From here on the work is finished even if the activity is cancelled.
	ctx = context.WithoutCancel(ctx)
	var permit operation.Permit
	var granted bool
	var sentAt, grantedAt time.Time
	err = c.Committer.Apply(ctx, op, func(now time.Time) {
		// A concurrent change may have moved on to an account other than the one opened above.
		op.Advance(now)
		if granted = op.Current().Account == adapter.ID; granted {
			sentAt, grantedAt = op.Current().FirstReached(), now
			permit, granted = op.Permit(now, c.Timeout, rand.Uint32())
		}
	})
	if !granted || errors.Is(err, store.ErrBroken) {
		return err
	}
	if now := c.Committer.Now(); err != nil || permit.Deadline.Sub(now) < now.Sub(grantedAt) {
		// The permit's commit has failed but may yet succeed, or it took more than half of
		// the call's time. Record that the permit was never used.
		unused := notSent("the database did not confirm the permit in time, so nobody was called")
		return c.recordReply(ctx, op, func(now time.Time) { op.RecordReply(permit, unused, now) })
	}

	if op.NeedsPaymentRead() && grantedAt.After(readTooOldAt) {
		unread = "the read of the payment was too old, so the payout was not sent"
	}
	if unread != "" {
		return c.recordReply(ctx, op, func(now time.Time) { op.RecordReply(permit, notSent(unread), now) })
	}

	// If the process dies below, the permit has no reply. The operation becomes
	// uncertain at the permit's deadline, and its status is read.
	call := gateway.Call{
		Kind: op.GatewayKind(), LaterCall: permit.LaterCall, Reference: op.ID.Reference(permit.Attempt),
		Key:    op.ID.GatewayKey(permit.Attempt, cmp.Or(string(permit.LaterCall), string(op.Kind))),
		Amount: op.Amount, Details: op.Details, Target: permit.Target, Token: string(token), AcceptedAt: op.CreatedAt,
		OrderID: op.OrderID, Version: op.RequestVersion,
	}
	reply := c.callGateway(ctx, adapter.ID, call, sentAt, permit.Deadline)
	err = c.recordReply(ctx, op, func(now time.Time) { op.RecordReply(permit, reply, now) })
	c.Accounts.UpdateRefusalAfterSend(ctx, adapter, call, reply)
	return err
}

// readPaymentFirst records the payment's refunds and disputes before a refund by payout asks for its permit. If the gateway does
// not show them, it returns the reason, and the permit must stay unused. The send is then tried again later, like any unsent one.
func (c *Caller) readPaymentFirst(ctx context.Context, op *operation.Operation) (unread string, err error) {
	if !op.NeedsPaymentRead() {
		return "", nil
	}
	payment := op.Payment
	read := payment.PrepareAuditRead(c.Committer.Now())
	findings, err := c.AskAll(ctx, payment, read)
	if err != nil {
		return "", err
	}
	if !op.PaymentReadIsEnough(read, findings) {
		unread = "the payment's gateway did not show its refunds and disputes, so the payout was not sent"
	}
	return unread, c.Committer.Apply(ctx, payment, func(now time.Time) { payment.RecordRead(read, findings, now) })
}

// callGateway uses a permit. sentAt is when the same attempt first reached the gateway, if it has.
func (c *Caller) callGateway(ctx context.Context, accountID string, call gateway.Call, sentAt, deadline time.Time) operation.Reply {
	// The permit's commit may have been slow, and the credentials may have changed meanwhile.
	adapter, err := c.Accounts.Open(ctx, accountID)
	switch {
	case err != nil:
		return notSent("the gateway account could not be loaded")
	case !adapter.MaySend:
		return notSent("the gateway account is disabled")
	case call.LaterCall == "" && adapter.MayBeOtherMerchant(sentAt):
		// Another merchant has never seen the key or the reference, and would move the money again.
		return notSent(otherMerchant)
	}
	metric := telemetry.GatewayCall{Provider: adapter.Provider, Name: "send", Reference: call.Reference}
	leave, entered := c.limiter.enter(sends, adapter)
	if !entered {
		metric.CountSkipped()
		return notSent("too many calls to this gateway are still open")
	}
	defer leave()
	ctx, cancel := clock.WithTimeout(ctx, deadline.Sub(c.Committer.Now()))
	defer cancel()
	metric = metric.Begin(ctx)
	reply := adapter.Send(ctx, call)
	metric.EndSend(reply)
	return reply
}

func notSent(why string) operation.Reply {
	return operation.Reply{Outcome: operation.NotSent, Detail: why}
}

// recordReply keeps trying through a short database outage. A reply can contain what no
// read returns: a payer's code, or the proof that nothing was sent.
func (c *Caller) recordReply(ctx context.Context, op *operation.Operation, change func(time.Time)) error {
	err := c.Committer.Apply(ctx, op, change)
	for try := 1; err != nil && !errors.Is(err, store.ErrBroken) && try < recordTries; try++ {
		clock.Sleep(ctx, recordPause)
		var fresh *operation.Operation
		if fresh, err = c.Committer.Load(ctx, op.Tenant, op.ID); err == nil {
			*op = *fresh
			err = c.Committer.Apply(ctx, op, change)
		}
	}
	return err
}
