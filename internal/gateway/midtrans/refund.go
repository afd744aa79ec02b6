package midtrans

import (
	"context"
	"errors"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

// refundKeyWindow is how long Midtrans deduplicates by refund_key.
const refundKeyWindow = 7 * day

const notSettled = "Midtrans refunds a card only once it has settled, usually on the next day. " +
	"Ask again then with a new Idempotency-Key, or void the whole payment in the Midtrans dashboard now."

// refundRequest is the body of POST /v2/{id}/refund.
type refundRequest struct {
	Key    string `json:"refund_key"`
	Amount int64  `json:"amount"`
	Reason string `json:"reason,omitzero"`
}

func (c *client) refund(ctx context.Context, call gateway.Call) operation.Reply {
	request, err := c.refundRequest(call)
	if err != nil {
		return gateway.Unsendable(err)
	}
	a, err := ask(ctx, request)
	if err != nil {
		return gateway.Unanswered(err)
	}
	clean := c.cleaner("")
	switch a.code {
	case codeOK:
		if string(a.Key) != call.Reference {
			return gateway.Unanswered(errors.New("reply is not for this refund"))
		}
		t, err := a.refund.transaction()
		if err != nil {
			return gateway.Unanswered(err)
		}
		return operation.Reply{Outcome: operation.Answered, Transaction: t, Detail: a.describe(clean)}
	case codeDuplicate:
		return operation.Reply{Outcome: operation.Conflict, Detail: a.describe(clean)}
	}
	reply := a.turnedDown(clean)
	switch {
	case a.code == codeWrongAmount && strings.Contains(a.StatusMessage.Lower(), "insufficient"):
		reply.Code = operation.InsufficientBalance
	case a.code == codeWrongState && c.awaitsSettlement(ctx, call.Target):
		reply.Code, reply.Detail = operation.NotSettled, notSettled
	}
	return reply
}

func (c *client) refundRequest(call gateway.Call) (gateway.Request, error) {
	rupiah, err := wire.WholeRupiah(call.Amount)
	if err != nil {
		return gateway.Request{}, err
	}
	path, err := pathOf(call.Target.ID, "refund")
	if err != nil {
		return gateway.Request{}, err
	}
	request := c.keyed(path, call)
	request.Body, err = wire.Encode(refundRequest{Key: call.Reference, Amount: rupiah, Reason: wire.Cut(call.Details.Reason, 255)})
	return request, err
}

// awaitsSettlement explains a 412, which does not say what the state is. For a
// card that cannot be read, this is by far the likeliest cause.
func (c *client) awaitsSettlement(ctx context.Context, target operation.Target) bool {
	if target.Method.Type != operation.Card {
		return false
	}
	a, err := c.target(ctx, target)
	return err != nil || a.TransactionStatus.Lower() == "capture"
}

// readRefunds looks for our refund_key in the payment's status. A payment that
// is not found is an error: it says nothing about its refunds.
func (c *client) readRefunds(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	a, err := c.target(ctx, query.Target)
	if err != nil {
		return nil, err
	}
	var found []operation.Transaction
	for _, r := range a.Refunds {
		if string(r.Key) != query.Reference {
			continue
		}
		t, err := r.transaction()
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

// transaction is pending until the bank confirms it. Midtrans documents no
// refund that fails once it has been approved.
func (r refund) transaction() (operation.Transaction, error) {
	amount, err := money.Parse(string(r.Amount), idr)
	if err != nil || !r.ID.IsID() {
		return operation.Transaction{}, errors.New("refund without a usable ID and amount")
	}
	t := operation.Transaction{ID: string(r.ID), Amount: amount, Status: operation.Pending, Deciding: true}
	if r.ConfirmedAt != "" {
		t.Status, t.Deciding, t.PaidAt = operation.Succeeded, false, timeOf(r.ConfirmedAt)
	}
	return t, nil
}
