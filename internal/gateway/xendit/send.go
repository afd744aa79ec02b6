package xendit

import (
	"context"
	"errors"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

var (
	errInvalidID = errors.New("invalid Xendit ID")
	errOtherID   = errors.New("reply is about something else")
)

// Send makes one request that moves money.
func (c *client) Send(ctx context.Context, call gateway.Call) operation.Reply {
	c = c.withReserve()
	if call.Target.Status == operation.Authorized || call.Kind == operation.Refund {
		var err error
		if call.Target.Handle, err = c.paymentOf(ctx, call.Target); err != nil {
			return operation.Reply{Outcome: operation.NotSent, Detail: err.Error()}
		}
	}
	request, err := c.requestFor(fitted(call))
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	o, err := c.ask(ctx, request, call.Token)
	rejection, ok := errors.AsType[*gateway.Rejection](err)
	if ok && call.Kind == operation.Refund && rejection.Name == refundInProgress && gateway.Refuses(rejection.Status) {
		return c.behindRefund(ctx, call, rejection.Detail)
	}
	if err != nil {
		return gateway.ReplyForError(err)
	}
	t, err := o.answerTo(call)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: "Xendit " + string(o.Status)}
}

// behindRefund answers for a refund that must wait for one in progress. Refunds
// have no key, so the next try would be a new refund. It is therefore allowed
// only once the list has shown that the refund in progress is not a copy of this one.
func (c *client) behindRefund(ctx context.Context, call gateway.Call, detail string) operation.Reply {
	found, err := c.readRefunds(ctx, gateway.Query{Reference: call.Reference, Target: call.Target}).result()
	switch {
	case err != nil:
		return operation.Reply{Outcome: operation.Unknown, Detail: detail}
	case len(found) > 0:
		return operation.Reply{Outcome: operation.Conflict, Detail: detail}
	default:
		return operation.Reply{Outcome: operation.NotSent, Detail: detail}
	}
}

// answerTo reads a 2xx reply, which may well report a failure.
func (o object) answerTo(call gateway.Call) (operation.Transaction, error) {
	if call.Kind.Amends() {
		t := o.charge()
		switch {
		case t.ID != call.Target.ID:
			return operation.Transaction{}, errOtherID
		case t.Status.Open():
			return operation.Transaction{}, errors.New("reply leaves the payment at " + string(o.Status))
		case call.Kind == operation.Capture && t.Status == operation.Succeeded && len(o.Captures) == 0:
			t.Amount = call.Amount // request_amount is still the hold's
		}
		return whole(t)
	}
	switch {
	case string(o.Reference) != call.Reference:
		return operation.Transaction{}, errOtherID
	case call.Kind == operation.Refund:
		return whole(o.refund())
	case call.Kind == operation.Payout:
		return whole(o.payoutTo(call.Details.Destination))
	default:
		return whole(o.payable(call.Details.Method))
	}
}

// Close cancels the payment request, which Xendit refuses once it has been paid.
func (c *client) Close(ctx context.Context, _ gateway.Query, transactionID string) (operation.Transaction, error) {
	reply := c.Send(ctx, gateway.Call{Kind: operation.Cancel, Target: operation.Target{ID: transactionID, Status: operation.Pending}})
	return gateway.TransactionOf(reply)
}
