package midtrans

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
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
		return gateway.ReplyForUnsendable(err)
	}
	a, err := ask(ctx, request)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	clean := c.cleaner("")
	if a.code != codeOK {
		rejection := a.rejection(clean)
		if rejection.Code == "" && (a.code == codeWrongState || a.code == codeWrongAmount) {
			return c.explain(ctx, rejection, call.Target)
		}
		return rejection.Reply()
	}
	if string(a.Key) != call.Reference {
		return gateway.ReplyForError(errors.New("reply is not for this refund"))
	}
	t, err := a.refund.transaction()
	if err != nil {
		return gateway.ReplyForError(err)
	}
	if t.Amount.Minor > call.Amount.Minor {
		// In this reply refund_amount may be the total of the payment's refunds. The
		// status lists each refund with its own amount, so only a read may end this one.
		t = operation.Transaction{ID: t.ID, Amount: call.Amount, Status: operation.Pending, AwaitsGateway: true}
	}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: a.describe(clean)}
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

// explain reads the payment after a 412 or 414, which does not say what is in
// the way. The cause matters: money that has gone back must not be paid out again.
func (c *client) explain(ctx context.Context, rejection *gateway.Rejection, target operation.Target) operation.Reply {
	a, err := c.lookUp(ctx, target.Reference, target.ID, false)
	if err != nil {
		return afterFailedRead(err)
	}
	switch status := a.TransactionStatus.Lower(); {
	case status == "capture":
		rejection.Code, rejection.Detail = operation.NotSettled, notSettled
	case slices.Contains([]string{"refund", "chargeback", "partial_chargeback", "cancel", "deny"}, status),
		slices.ContainsFunc(a.Refunds, func(r refund) bool { return !r.ours() }):
		rejection.Code = operation.PaymentEnded
		rejection.Detail = c.cleaner("")("Money has gone back to the payer already. The status at Midtrans is " + a.label() + ".")
	}
	return rejection.Reply()
}

// readRefunds looks for our refund_key in the payment's status. A payment that
// is not found is an error: it says nothing about its refunds.
func (c *client) readRefunds(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	a, err := c.lookUp(ctx, query.Target.Reference, query.Target.ID, false)
	if err != nil {
		return nil, err
	}
	if len(a.Refunds) == 0 && strings.HasSuffix(a.TransactionStatus.Lower(), "refund") {
		return nil, errors.New("the status says that the payment has refunds, but lists none")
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

// ours reports whether Sekali made the refund, and not someone in the dashboard.
func (r refund) ours() bool {
	_, ours := operation.FromReference(string(r.Key))
	return ours
}

// transaction is pending until the bank confirms it. Midtrans documents no
// refund that fails once it has been approved.
func (r refund) transaction() (operation.Transaction, error) {
	amount, err := money.Parse(string(r.Amount), idr)
	if err != nil || !r.ID.IsID() {
		return operation.Transaction{}, errors.New("refund without a usable ID and amount")
	}
	t := operation.Transaction{ID: string(r.ID), Amount: amount, Status: operation.Pending, AwaitsGateway: true}
	if r.ConfirmedAt != "" {
		t.Status, t.AwaitsGateway, t.PaidAt = operation.Succeeded, false, timeOf(r.ConfirmedAt)
	}
	return t, nil
}
