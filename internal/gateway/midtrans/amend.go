package midtrans

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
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
		return gateway.Unsendable(err)
	}
	body := captureRequest{TransactionID: call.Target.ID}
	if call.Amount != call.Target.Amount {
		body.GrossAmount = rupiah
	}
	request := c.keyed("/v2/capture", call)
	if request.Body, err = wire.Encode(body); err != nil {
		return gateway.Unsendable(err)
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
		// Sekali never captures and cancels at once, but the dashboard can capture.
		if a, err := c.target(ctx, call.Target); err == nil && a.state(true).Status == operation.Succeeded {
			return operation.Reply{
				Outcome: operation.Refused, Code: operation.AlreadyPaid, ReadFirst: true, Detail: "the hold has been captured",
			}
		}
	case call.Target.Deciding:
		verb = "deny"
	}
	path, err := pathOf(call.Target.ID, verb)
	if err != nil {
		return gateway.Unsendable(err)
	}
	return c.amend(ctx, c.keyed(path, call), call)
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
		return gateway.Unanswered(err)
	}
	clean := c.cleaner("")
	switch {
	case a.code == codeDenied && call.Kind == operation.Capture:
		// The reply says "deny", but the hold stays.
		return operation.Reply{Outcome: operation.Refused, Code: operation.Declined, Detail: a.describe(clean)}
	case a.code != codeOK && a.code != codeExpired:
		return a.turnedDown(clean)
	}
	if err := a.belongs(call.Target.Reference, call.Target.ID, false); err != nil {
		return gateway.Unanswered(err)
	}
	t, err := a.transaction(call.Target.Method, clean)
	if err != nil {
		return gateway.Unanswered(err)
	}
	if t.Status.Open() {
		return gateway.Unanswered(errors.New(clean("reply leaves the payment at " + a.label())))
	}
	// transaction_time is that of the hold.
	t.PaidAt = time.Time{}
	return operation.Reply{Outcome: operation.Answered, Transaction: t, Detail: a.describe(clean)}
}

// turnedDown reads any answer but success to a call on an existing transaction.
func (a answer) turnedDown(clean cleaner) operation.Reply {
	reply := operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, Detail: a.describe(clean)}
	switch {
	case a.code == codeRateLimited:
		reply.Outcome, reply.Code = operation.NotSent, ""
	case a.code == codeDenied:
		reply.Code, reply.ReadFirst = operation.Declined, true
	case a.code == codeWrongState, a.code == codeWrongAmount:
		// The payer, or our own earlier try, may have caused it.
		reply.ReadFirst = true
	case !a.invalidRequest():
		reply.Outcome, reply.Code = operation.Unknown, ""
	}
	return reply
}
