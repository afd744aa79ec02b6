package midtrans

import (
	"context"
	"errors"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// refundKeyWindow is how long Midtrans deduplicates by refund_key.
const refundKeyWindow = 7 * day

const notSettledMessage = "Midtrans refunds a card only once it has settled, usually on the next day. " +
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
	body, err := roundTrip(ctx, request)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	clean := c.cleaner("")
	if body.code != codeOK {
		rejection := body.rejection(clean)
		if rejection.Code == "" && (body.code == codeWrongState || body.code == codeWrongAmount) {
			return c.explainRefundRejection(ctx, rejection, call.Target)
		}
		return rejection.Reply()
	}
	if string(body.Key) != call.Reference {
		return gateway.ReplyForError(errors.New("reply is not for this refund"))
	}
	t, err := body.refund.transaction()
	if err != nil {
		return gateway.ReplyForError(err)
	}
	if t.Amount.Minor > call.Amount.Minor {
		// In this reply, refund_amount may be the total of all the payment's refunds.
		// A read lists each refund with its own amount, so keep this refund pending until a read ends it.
		t = operation.Transaction{ID: t.ID, Amount: call.Amount, Status: operation.Pending, AwaitsGateway: true}
	}
	return operation.Reply{Outcome: operation.Acknowledged, Transaction: t, Detail: body.describe(clean)}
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
	request := c.keyedPost(path, call)
	request.Body, err = wire.Encode(refundRequest{Key: call.Reference, Amount: rupiah, Reason: wire.Cut(call.Details.Reason, 255)})
	return request, err
}

// explainRefundRejection reads the payment after a 412 or 414, because those codes do not say why Midtrans refused the refund.
// The cause matters: money that has already gone back must not be refunded again by payout.
func (c *client) explainRefundRejection(ctx context.Context, rejection *gateway.Rejection, target operation.Target) operation.Reply {
	body, err := c.fetchStatus(ctx, target.Reference, target.ID, false)
	if err != nil {
		return replyForFailedRead(err)
	}
	switch status := body.TransactionStatus.Lower(); {
	case status == "capture":
		rejection.Code, rejection.Detail = operation.NotSettled, notSettledMessage
	case slices.Contains([]string{"refund", "chargeback", "partial_chargeback", "cancel", "deny"}, status),
		slices.ContainsFunc(body.Refunds, func(r refund) bool { return !r.madeBySekali() }):
		rejection.Code = operation.PaymentEnded
		rejection.Detail = c.cleaner("")("Money has gone back to the payer already. The status at Midtrans is " + body.label() + ".")
	}
	return rejection.Reply()
}

// readRefunds looks in the payment's status for Sekali's refund_key, and for the known IDs.
// If the payment is not found, it returns an error, because that says nothing about the payment's refunds.
func (c *client) readRefunds(ctx context.Context, query gateway.Query) ([]operation.Transaction, error) {
	body, err := c.fetchStatus(ctx, query.Target.Reference, query.Target.ID, false)
	if err != nil {
		return nil, err
	}
	if body.hidesRefunds() {
		return nil, errors.New("the status says that the payment has refunds, but lists none")
	}
	var found []operation.Transaction
	for _, r := range body.Refunds {
		if string(r.Key) != query.Reference && !slices.Contains(query.KnownIDs, string(r.ID)) {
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

// madeBySekali reports whether Sekali made the refund, and not someone in the dashboard.
func (r refund) madeBySekali() bool { return gateway.IsOwnRefund(string(r.Key)) }

// transaction returns the refund as pending until the bank confirms it.
// Midtrans's documentation describes no way for an approved refund to fail.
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
