package adyen

import (
	"context"
	"errors"
	"fmt"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

type modification struct {
	MerchantAccount  string `json:"merchantAccount"`
	Reference        string `json:"reference"`
	PaymentReference string `json:"paymentReference,omitempty"`
	Amount           amount `json:"amount,omitzero"`
}

// modify captures, cancels or refunds. Adyen's reply is only a receipt, and a callback gives the result.
func (c *client) modify(ctx context.Context, call gateway.Call) operation.Reply {
	target := call.Target
	if call.Kind == operation.Cancel {
		return c.cancel(ctx, call.Key, target, operation.Canceled)
	}
	asked, err := amountOf(call.Amount)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	// A callback may carry the modification's reference or the payment's reference. So a capture uses the payment's reference.
	body := modification{MerchantAccount: c.merchantAccount, Reference: target.Reference, Amount: asked}
	path := "/payments/" + target.ID
	switch {
	case call.Kind == operation.Refund:
		path, body.Reference = path+"/refunds", call.Reference
	case call.Kind == operation.Capture, call.LaterCall == captureCall:
		path += "/captures"
	default:
		return gateway.ReplyForUnsendable(fmt.Errorf("a %s is not made through Adyen", call.Kind))
	}
	reply := c.post(ctx, request[modification]{path: path, key: call.Key, body: body}, replyBody.receiptReply)
	waiting := operation.Transaction{Status: operation.Pending, AwaitsGateway: true, Amount: call.Amount}
	switch {
	case reply.Outcome != operation.Acknowledged:
	case call.Kind == operation.Refund:
		waiting.ID = reply.Receipt
		reply.Transaction, reply.Receipt = waiting, ""
	case call.LaterCall == captureCall:
		waiting.ID, waiting.Stage = target.ID, stageCapturing
		reply.Transaction = waiting
	}
	return reply
}

func (b replyBody) receiptReply() operation.Reply {
	if b.Status != "received" || !b.PSPReference.IsID() {
		return unknownReply("the answer is not a receipt")
	}
	return operation.Reply{Outcome: operation.Acknowledged, Receipt: string(b.PSPReference)}
}

// cancel releases an authorization, and never undoes a capture.
//
// A payment that has no pspReference is canceled by Sekali's reference.
// That does nothing at Adyen while the payer is still redirected.
// The payment ends anyway, because only Sekali's capture could take money. Sekali releases any authorization that arrives later.
func (c *client) cancel(ctx context.Context, key string, target operation.Target, statusIfNoID operation.Status) operation.Reply {
	body := modification{MerchantAccount: c.merchantAccount, Reference: target.Reference}
	if target.ID != target.Reference {
		return c.post(ctx, request[modification]{path: "/payments/" + target.ID + "/cancels", key: key, body: body}, replyBody.receiptReply)
	}
	body.PaymentReference = target.Reference
	reply := c.post(ctx, request[modification]{path: "/cancels", key: key, body: body}, replyBody.receiptReply)
	if reply.Outcome == operation.Acknowledged {
		reply.Transaction = operation.Transaction{ID: target.ID, TemporaryID: true, NoGatewayRecord: true, Status: statusIfNoID, Amount: target.Amount}
	}
	return reply
}

// Close sends no idempotency key. With a key, Adyen would only replay the first receipt for every later try.
func (c *client) Close(ctx context.Context, query gateway.Query, transactionID string) (operation.Transaction, error) {
	reply := c.cancel(ctx, "", operation.Target{Reference: query.Reference, ID: transactionID, Amount: query.Amount}, operation.Expired)
	if reply.Outcome == operation.Acknowledged && !reply.Transaction.TemporaryID {
		return operation.Transaction{}, errors.New("the cancel is received, and only its webhook will say whether it worked")
	}
	return gateway.TransactionOf(reply)
}
