package stripe

import (
	"context"
	"errors"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// Send makes one request.
func (c *client) Send(ctx context.Context, call gateway.Call) operation.Reply {
	request, err := c.requestFor(call)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	o, err := c.ask[object](ctx, request, call.Token)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return c.turnedDown(call, refused)
	}
	if err != nil {
		return gateway.ReplyForError(err)
	}
	t, err := c.answerTo(call, o)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: "Stripe " + string(o.Status)}
}

func (c *client) answerTo(call gateway.Call, o object) (operation.Transaction, error) {
	creates := call.LaterCall == "" && !call.Kind.Amends()
	switch {
	case creates && o.reference() != call.Reference, !creates && string(o.ID) != call.Target.ID:
		return operation.Transaction{}, errOtherID
	case call.Kind == operation.Refund:
		return c.refund(o)
	default:
		return c.intent(o, call.Token)
	}
}

// turnedDown takes a decline that shows its intent as an answer: unlike a bare
// refusal, that also accounts for an earlier confirm whose reply was lost.
func (c *client) turnedDown(call gateway.Call, refused *refusal) operation.Reply {
	reply := refused.Reply()
	if call.LaterCall != confirm || reply.Outcome != operation.Refused {
		return reply
	}
	if t, err := c.answerTo(call, refused.intent); err == nil && t.NeedsCall == cancel {
		return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: reply.Detail}
	}
	return reply
}

// Close cancels the intent, which Stripe refuses once it has succeeded.
func (c *client) Close(ctx context.Context, query gateway.Query, transactionID string) (operation.Transaction, error) {
	if query.Details.ManualCapture {
		// Stripe would also cancel a hold that the payer has just granted.
		o, err := c.fetchIntent(ctx, transactionID)
		if err != nil {
			return operation.Transaction{}, err
		}
		if t, err := c.intent(o, ""); err != nil || t.Status != operation.Pending {
			return t, err
		}
	}
	reply := c.Send(ctx, gateway.Call{Kind: operation.Charge, LaterCall: cancel, Target: operation.Target{ID: transactionID}})
	return gateway.TransactionOf(reply)
}
