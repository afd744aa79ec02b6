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
	errCaptureInDoubt = errors.New("a capture of the order may still land")
	errNoResult       = errors.New("the call was accepted, but the order does not show its result yet")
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
	response, err := c.roundTripWithToken(ctx, r)
	if err != nil {
		return c.replyForError(ctx, call, err)
	}
	if call.Kind == operation.Cancel && response.Status == http.StatusNoContent {
		return acknowledged(targetWithStatus(call, operation.Canceled), "PayPal VOIDED")
	}
	o, err := decodeObject(response)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	t, err := o.transactionFor(call, c.now())
	if err != nil {
		return gateway.ReplyForError(err)
	}
	reply := acknowledged(t, gateway.Clean("PayPal "+string(o.Status)))
	switch {
	case call.LaterCall != "" && isUncaptured(t) && (t.NeedsCall == call.LaterCall || response.Status == http.StatusAccepted):
		// The capture may still take effect, so Sekali must not end the order as unpaid.
		return gateway.ReplyForError(errNoResult)
	case call.LaterCall == chargeCall && call.Details.Method.ThreeDS && t.Handle != "" && t.Status.HoldsOrder() && !o.threeDSResult().passed():
		reply.Transaction.GatewayUnsure = true // PayPal took the card with no challenge, and shows no passed 3DS.
	case call.Kind == operation.Capture && t.Status == operation.Failed:
		// Only a read can say whether the authorization remains after the failed capture.
		return operation.Reply{Outcome: operation.Refused, Code: t.Failure.Code, Detail: t.Failure.Message, ReadFirst: true}
	case call.Kind == operation.Capture && t.Status == operation.Pending:
		reply.Receipt = t.Handle
	}
	return reply
}

func acknowledged(t operation.Transaction, detail string) operation.Reply {
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: detail}
}

func targetWithStatus(call gateway.Call, status operation.Status) operation.Transaction {
	return operation.Transaction{ID: call.Target.ID, Status: status, Amount: call.Target.Amount}
}

// transactionFor reads a 2xx reply. A 2xx reply can also report a decline.
func (o object) transactionFor(call gateway.Call, now time.Time) (operation.Transaction, error) {
	switch {
	case call.Kind == operation.Capture:
		return o.captureTransaction(call.Target.ID)
	case call.Kind == operation.Cancel && string(o.ID) == call.Target.Handle && o.Status == "VOIDED":
		return targetWithStatus(call, operation.Canceled), nil
	case call.Kind == operation.Refund && (o.CustomID == "" || o.isRefundFor(call.Reference)):
		return o.refundTransaction()
	case call.Kind == operation.Charge && call.LaterCall == "" && string(o.unit().CustomID) == call.Reference,
		call.LaterCall != "" && string(o.ID) == call.Target.ID:
		return o.orderTransaction(call.Details.Method, now)
	default:
		return operation.Transaction{}, errOtherID
	}
}

// replyForError returns the reply for a failed send. Some of PayPal's errors show the payment's state, and count as acknowledged.
func (c *client) replyForError(ctx context.Context, call gateway.Call, err error) operation.Reply {
	reply := gateway.ReplyForError(err)
	rejected, ok := errors.AsType[*rejection](err)
	switch {
	case !ok || reply.Outcome != operation.Refused:
	case call.LaterCall == chargeCall && rejected.Name == issueChallenge:
		return c.replyForChallenge(ctx, call, rejected)
	case call.LaterCall != "" && reply.Code == operation.Declined:
		// The decline is PayPal's result for this request ID, so it also covers an earlier send whose reply was lost.
		// The order stays open at PayPal, but only Sekali can capture it.
		t := targetWithStatus(call, operation.Failed)
		t.Failure = operation.Failure{Code: reply.Code, Message: reply.Detail}
		return acknowledged(t, reply.Detail)
	case call.Kind.Amends() && rejected.Name == issueAuthorizationExpired:
		return acknowledged(targetWithStatus(call, operation.Expired), reply.Detail)
	}
	return reply
}

// replyForChallenge finds the link to the 3DS challenge. It looks in PayPal's error first, and then reads the order.
func (c *client) replyForChallenge(ctx context.Context, call gateway.Call, rejected *rejection) operation.Reply {
	t := targetWithStatus(call, operation.Pending)
	if t.Stage, t.NextAction = stageWithPayer, rejected.links.redirect(); t.NextAction.URL != "" {
		return acknowledged(t, rejected.Detail)
	}
	t, err := c.readOrder(ctx, call.Target.ID, call.Details.Method)
	if err != nil || t.NeedsCall == chargeCall {
		return operation.Reply{Outcome: operation.Unknown, Detail: gateway.Clean(rejected.Detail)}
	}
	return acknowledged(t, rejected.Detail)
}

// cancelPending cancels a payment that was not yet authorized. PayPal has no call that cancels an unfinished order.
// It is enough that Sekali will never capture the order. Sekali accepts no cancel while a capture is in doubt.
func (c *client) cancelPending(ctx context.Context, call gateway.Call) operation.Reply {
	t, err := c.readOrder(ctx, call.Target.ID, call.Target.Method)
	switch {
	case call.Target.Handle == "" && (errors.Is(err, errNotFound) || err == nil && isUncaptured(t)):
		t = targetWithStatus(call, operation.Canceled)
		t.NoGatewayRecord = true
		return acknowledged(t, "the PayPal order will not be captured")
	case err != nil:
		return gateway.ReplyForFailedRead(err)
	case t.Status == operation.Authorized:
		call.Target.Status, call.Target.Handle = t.Status, t.Handle
		return c.Send(ctx, call)
	case t.Status == operation.Pending:
		return operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true, Detail: "PayPal is still deciding on the payment."}
	default:
		return acknowledged(t, "the PayPal order has ended already")
	}
}

func isUncaptured(t operation.Transaction) bool {
	return t.Status == operation.Pending && t.Handle == ""
}

// Close only reads the order, because PayPal has no call that cancels an unfinished order. See cancelPending.
func (c *client) Close(ctx context.Context, query gateway.Query, transactionID string) (operation.Transaction, error) {
	t, err := c.readOrder(ctx, transactionID, query.Details.Method)
	forgotten := errors.Is(err, errNotFound)
	switch {
	case !forgotten && (err != nil || !isUncaptured(t)):
		return t, err
	case query.LaterCallInDoubt || len(query.Handles) > 0: // A handle means that the read is out of date.
		return operation.Transaction{}, errCaptureInDoubt
	default:
		return operation.Transaction{ID: transactionID, Status: operation.Expired, NoGatewayRecord: true, Amount: query.Amount}, nil
	}
}
