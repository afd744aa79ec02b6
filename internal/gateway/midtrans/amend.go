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
	// GrossAmount is left out for the whole hold, which may include a payer's fee.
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
	request := c.keyed("/v2/capture", call)
	if request.Body, err = wire.Encode(body); err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	return c.amend(ctx, request, call)
}

// cancel picks the verb that cannot undo a payment just made. Midtrans's own
// "cancel" also voids a captured card, so it is kept for a hold.
func (c *client) cancel(ctx context.Context, call gateway.Call) operation.Reply {
	verb := "expire"
	switch {
	case call.Target.Status == operation.Authorized:
		verb = "cancel"
		if reply, held := c.checkHold(ctx, call.Target); !held {
			return reply
		}
	case call.Target.AwaitsGateway:
		verb = "deny"
	}
	path, err := pathOf(call.Target.ID, verb)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	return c.amend(ctx, c.keyed(path, call), call)
}

// checkHold reports whether a read shows that the payment is still only held. If
// it does not, the reply stands for the cancel, which must not be sent. Sekali
// never captures and cancels at once, but the dashboard can capture.
func (c *client) checkHold(ctx context.Context, target operation.Target) (reply operation.Reply, held bool) {
	query := gateway.Query{Reference: target.Reference, Details: operation.Details{Method: target.Method}}
	t, err := c.status(ctx, query, target.ID, false)
	switch {
	case err != nil:
		return afterFailedRead(err), false
	case t.Status == operation.Succeeded:
		return operation.Reply{
			Outcome: operation.Refused, Code: operation.AlreadyPaid, ReadFirst: true, Detail: "the hold has been captured",
		}, false
	case t.Status.Unpaid():
		return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: "the hold has ended already"}, false
	default:
		// A status that lags behind the hold may lag behind its capture too.
		return operation.Reply{Outcome: operation.NotSent, Detail: "the status does not show the hold"}, t.Status == operation.Authorized
	}
}

// afterFailedRead is the reply to a call that has changed nothing, and that
// cannot go on without a read of its payment.
func afterFailedRead(err error) operation.Reply {
	return gateway.ReplyForFailedRead(fmt.Errorf("the payment could not be read: %w", err))
}

// keyed starts a POST under the call's idempotency key.
func (c *client) keyed(path string, call gateway.Call) gateway.Request {
	request := c.request(http.MethodPost, path)
	request.Header.Set("Idempotency-Key", call.Key)
	return request
}

// amend sends a capture or cancel, and decides what it did.
func (c *client) amend(ctx context.Context, request gateway.Request, call gateway.Call) operation.Reply {
	a, err := ask(ctx, request)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	clean := c.cleaner("")
	switch {
	case a.code == codeDenied && call.Kind == operation.Capture:
		// The reply says "deny", but the hold stays.
		return operation.Reply{Outcome: operation.Refused, Code: operation.Declined, Detail: a.describe(clean)}
	case a.code != codeOK && a.code != codeExpired:
		return a.rejection(clean).Reply()
	}
	if err := a.belongs(call.Target.Reference, call.Target.ID, false); err != nil {
		return gateway.ReplyForError(err)
	}
	t, err := a.transaction(operation.Details{Method: call.Target.Method}, clean)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	if t.Status.Open() {
		return gateway.ReplyForError(errors.New(clean("reply leaves the payment at " + a.label())))
	}
	// transaction_time is that of the hold.
	t.PaidAt = time.Time{}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: a.describe(clean)}
}
