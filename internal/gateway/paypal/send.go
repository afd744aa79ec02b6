package paypal

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

var (
	errUnsettled = errors.New("a capture of the order may still land")
	errNoResult  = errors.New("the call was accepted, but the order does not show its result yet")
)

// Send makes at most one request that changes anything.
func (c *client) Send(ctx context.Context, call gateway.Call) operation.Reply {
	if call.Kind == operation.Cancel && call.Target.Status != operation.Authorized {
		return c.cancelPending(ctx, call)
	}
	r, err := requestFor(call)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	response, err := c.do(ctx, r)
	if err != nil {
		return c.turnedDown(ctx, call, err)
	}
	if call.Kind == operation.Cancel && response.Status == http.StatusNoContent {
		return answered(ended(call, operation.Canceled), "PayPal VOIDED")
	}
	o, err := decodeObject(response)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	t, err := o.answerTo(call, c.now())
	if err != nil {
		return gateway.ReplyForError(err)
	}
	reply := answered(t, gateway.Clean("PayPal "+string(o.Status)))
	switch {
	case call.LaterCall != "" && uncaptured(t) && (t.NeedsCall == call.LaterCall || response.Status == http.StatusAccepted):
		// The capture may still land, so the order must not be given up as unpaid.
		return gateway.ReplyForError(errNoResult)
	case call.LaterCall == charge && call.Details.Method.ThreeDS && t.Handle != "" && t.Status.HoldsOrder() && !o.authentication().passed():
		reply.Transaction.GatewayUnsure = true // PayPal took the card with no challenge, and shows no 3DS.
	case call.Kind == operation.Capture && t.Status == operation.Failed:
		// Whether the hold outlives it is for a read to say.
		return operation.Reply{Outcome: operation.Refused, Code: t.Failure.Code, Detail: t.Failure.Message, ReadFirst: true}
	case call.Kind == operation.Capture && t.Status == operation.Pending:
		reply.Receipt = t.Handle
	}
	return reply
}

func answered(t operation.Transaction, detail string) operation.Reply {
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: detail}
}

func ended(call gateway.Call, status operation.Status) operation.Transaction {
	return operation.Transaction{ID: call.Target.ID, Status: status, Amount: call.Target.Amount}
}

// answerTo reads a 2xx reply, which may well report a decline.
func (o object) answerTo(call gateway.Call, now time.Time) (operation.Transaction, error) {
	switch {
	case call.Kind == operation.Capture:
		return o.capture(call.Target.ID)
	case call.Kind == operation.Cancel && string(o.ID) == call.Target.Handle && o.Status == "VOIDED":
		return ended(call, operation.Canceled), nil
	case call.Kind == operation.Refund && (o.CustomID == "" || o.refunds(call.Reference)):
		return o.refund()
	case call.Kind == operation.Charge && call.LaterCall == "" && string(o.unit().CustomID) == call.Reference,
		call.LaterCall != "" && string(o.ID) == call.Target.ID:
		return o.order(call.Details.Method, now)
	default:
		return operation.Transaction{}, errOtherID
	}
}

// turnedDown picks out the errors that tell how the payment stands.
func (c *client) turnedDown(ctx context.Context, call gateway.Call, err error) operation.Reply {
	reply := gateway.ReplyForError(err)
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case !ok || reply.Outcome != operation.Refused:
	case call.LaterCall == charge && refused.Name == issueChallenge:
		return c.challenged(ctx, call, refused)
	case call.LaterCall != "" && reply.Code == operation.Declined:
		// It is the result of this request ID, so it also accounts for a try
		// whose reply was lost. The order stays open, but only we can capture it.
		t := ended(call, operation.Failed)
		t.Failure = operation.Failure{Code: reply.Code, Message: reply.Detail}
		return answered(t, reply.Detail)
	case call.Kind.Amends() && refused.Name == issueHoldExpired:
		return answered(ended(call, operation.Expired), reply.Detail)
	}
	return reply
}

// challenged finds the link to the 3DS challenge, in the error or else in the order.
func (c *client) challenged(ctx context.Context, call gateway.Call, refused *refusal) operation.Reply {
	t := ended(call, operation.Pending)
	if t.Stage, t.NextAction = stageWithPayer, refused.links.redirect(); t.NextAction.URL != "" {
		return answered(t, refused.Detail)
	}
	t, err := c.readOrder(ctx, call.Target.ID, call.Details.Method)
	if err != nil || t.NeedsCall == charge {
		return operation.Reply{Outcome: operation.Unknown, Detail: gateway.Clean(refused.Detail)}
	}
	return answered(t, refused.Detail)
}

// cancelPending has no call to make for an unfinished order. It is enough that
// we will never capture it, and no cancel is accepted while a capture is in doubt.
func (c *client) cancelPending(ctx context.Context, call gateway.Call) operation.Reply {
	t, err := c.readOrder(ctx, call.Target.ID, call.Target.Method)
	switch {
	case call.Target.Handle == "" && (errors.Is(err, errNotFound) || err == nil && uncaptured(t)):
		t = ended(call, operation.Canceled)
		t.NoGatewayRecord = true
		return answered(t, "the PayPal order will not be captured")
	case err != nil:
		return gateway.ReplyForFailedRead(err)
	case t.Status == operation.Authorized:
		call.Target.Status, call.Target.Handle = t.Status, t.Handle
		return c.Send(ctx, call)
	case t.Status == operation.Pending:
		return operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true, Detail: "PayPal is still deciding on the payment."}
	default:
		return answered(t, "the PayPal order has ended already")
	}
}

func uncaptured(t operation.Transaction) bool { return t.Status == operation.Pending && t.Handle == "" }

// Close only reads, as cancelPending does.
func (c *client) Close(ctx context.Context, query gateway.Query, transactionID string) (operation.Transaction, error) {
	t, err := c.readOrder(ctx, transactionID, query.Details.Method)
	forgotten := errors.Is(err, errNotFound)
	switch {
	case !forgotten && (err != nil || !uncaptured(t)):
		return t, err
	case query.LaterCallInDoubt || len(query.Handles) > 0: // with a handle, the read is stale
		return operation.Transaction{}, errUnsettled
	default:
		return operation.Transaction{ID: transactionID, Status: operation.Expired, NoGatewayRecord: true, Amount: query.Amount}, nil
	}
}
