package midtrans

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// captureRequest is the body of POST /v2/capture.
type captureRequest struct {
	TransactionID string `json:"transaction_id"`
	// GrossAmount is left out to capture the whole authorization, which may include a fee that Midtrans put on the payer.
	GrossAmount int64 `json:"gross_amount,omitzero"`
}

func (c *client) capture(ctx context.Context, call gateway.Call) operation.Reply {
	rupiah, err := wire.WholeRupiah(call.Amount)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	body := captureRequest{TransactionID: call.Target.ID}
	if call.Amount != call.Target.Amount {
		body.GrossAmount = rupiah
	}
	request := c.keyedPost("/v2/capture", call)
	if request.Body, err = wire.Encode(body); err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	return c.amend(ctx, request, call)
}

// cancel chooses the Midtrans call that cannot undo a payment that has just been made.
// Midtrans's own "cancel" also voids a captured card, so Sekali uses that call only for an authorization.
func (c *client) cancel(ctx context.Context, call gateway.Call) operation.Reply {
	verb := "expire"
	switch {
	case call.Target.Status == operation.Authorized:
		verb = "cancel"
		if reply, authorized := c.checkStillAuthorized(ctx, call.Target); !authorized {
			return reply
		}
	case call.Target.AwaitsGateway:
		verb = "deny"
	}
	path, err := pathOf(call.Target.ID, verb)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	return c.amend(ctx, c.keyedPost(path, call), call)
}

// checkStillAuthorized reads the payment, and reports whether it is still authorized and not captured.
// If not, the cancel must not be sent, and reply is the cancel's result.
// Sekali never captures and cancels at once, but someone can capture in the dashboard.
func (c *client) checkStillAuthorized(ctx context.Context, target operation.Target) (reply operation.Reply, authorized bool) {
	query := gateway.Query{Reference: target.Reference, Details: operation.Details{Method: target.Method}}
	t, err := c.readTransaction(ctx, query, target.ID, false)
	switch {
	case err != nil:
		return replyForFailedRead(err), false
	case t.Status == operation.Succeeded:
		return operation.Reply{
			Outcome: operation.Refused, Code: operation.AlreadyPaid, ReadFirst: true, Detail: "the hold has been captured",
		}, false
	case t.Status.Unpaid():
		return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: "the hold has ended already"}, false
	default:
		// If the status does not show the authorization yet, it may not show a capture yet either.
		// Only `authorized` allows the cancel.
		return operation.Reply{Outcome: operation.NotSent, Detail: "the status does not show the hold"}, t.Status == operation.Authorized
	}
}

func replyForFailedRead(err error) operation.Reply {
	return gateway.ReplyForFailedRead(fmt.Errorf("the payment could not be read: %w", err))
}

// keyedPost starts a POST under the call's idempotency key.
func (c *client) keyedPost(path string, call gateway.Call) gateway.Request {
	request := c.request(http.MethodPost, path)
	request.Header.Set("Idempotency-Key", call.Key)
	return request
}

// amend sends a capture or cancel, and decides what it did.
func (c *client) amend(ctx context.Context, request gateway.Request, call gateway.Call) operation.Reply {
	body, err := roundTrip(ctx, request)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	clean := c.cleaner("")
	switch {
	case body.code == codeDenied && call.Kind == operation.Capture:
		// Midtrans replies "deny" to the capture, but the authorization remains.
		return operation.Reply{Outcome: operation.Refused, Code: operation.Declined, Detail: body.describe(clean)}
	case body.code != codeOK && body.code != codeExpired:
		return body.rejection(clean).Reply()
	}
	if err := body.checkIDs(call.Target.Reference, call.Target.ID, false); err != nil {
		return gateway.ReplyForError(err)
	}
	t, err := body.transaction(operation.Details{Method: call.Target.Method}, clean)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	if t.Status.Open() {
		return gateway.ReplyForError(errors.New(clean("reply leaves the payment at " + body.label())))
	}
	// transaction_time is the time of the authorization, and not the time of the capture.
	t.PaidAt = time.Time{}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: body.describe(clean)}
}
