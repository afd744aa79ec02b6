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

// modify captures, cancels or refunds. The answer is only a receipt: a webhook
// says whether it was done.
func (c *client) modify(ctx context.Context, call gateway.Call) operation.Reply {
	target := call.Target
	if call.Kind == operation.Cancel {
		return c.cancel(ctx, call.Key, target, operation.Canceled)
	}
	asked, err := amountOf(call.Amount)
	if err != nil {
		return gateway.ReplyForUnsendable(err)
	}
	// A webhook may carry the modification's reference or the payment's, so for a capture they are the same.
	body := modification{MerchantAccount: c.merchantAccount, Reference: target.Reference, Amount: asked}
	path := "/payments/" + target.ID
	switch {
	case call.Kind == operation.Refund:
		path, body.Reference = path+"/refunds", call.Reference
	case call.Kind == operation.Capture, call.LaterCall == captureMove:
		path += "/captures"
	default:
		return gateway.ReplyForUnsendable(fmt.Errorf("a %s is not made through Adyen", call.Kind))
	}
	reply := c.post(ctx, request[modification]{path: path, key: call.Key, body: body}, answer.receipt)
	waiting := operation.Transaction{Status: operation.Pending, AwaitsGateway: true, Amount: call.Amount}
	switch {
	case reply.Outcome != operation.Acknowledged:
	case call.Kind == operation.Refund:
		waiting.ID = reply.Receipt
		reply.Transaction, reply.Receipt = waiting, ""
	case call.LaterCall == captureMove:
		waiting.ID, waiting.Stage = target.ID, stageCapturing
		reply.Transaction = waiting
	}
	return reply
}

func (a answer) receipt() operation.Reply {
	if a.Status != "received" || !a.PSPReference.IsID() {
		return unknown("the answer is not a receipt")
	}
	return operation.Reply{Outcome: operation.Acknowledged, Receipt: string(a.PSPReference)}
}

// cancel releases a hold, and never undoes a capture.
//
// A payment with no pspReference is canceled by our reference, which does
// nothing while the payer is still away. It ends all the same, because only our
// capture could take money; the core releases a hold that turns up later.
func (c *client) cancel(ctx context.Context, key string, target operation.Target, unnamedEnds operation.Status) operation.Reply {
	body := modification{MerchantAccount: c.merchantAccount, Reference: target.Reference}
	if target.ID != target.Reference {
		return c.post(ctx, request[modification]{path: "/payments/" + target.ID + "/cancels", key: key, body: body}, answer.receipt)
	}
	body.PaymentReference = target.Reference
	reply := c.post(ctx, request[modification]{path: "/cancels", key: key, body: body}, answer.receipt)
	if reply.Outcome == operation.Acknowledged {
		reply.Transaction = operation.Transaction{ID: target.ID, TemporaryID: true, NoGatewayRecord: true, Status: unnamedEnds, Amount: target.Amount}
	}
	return reply
}

// Close sends no key, under which every later try would only replay the first receipt.
func (c *client) Close(ctx context.Context, query gateway.Query, transactionID string) (operation.Transaction, error) {
	reply := c.cancel(ctx, "", operation.Target{Reference: query.Reference, ID: transactionID, Amount: query.Amount}, operation.Expired)
	if reply.Outcome == operation.Acknowledged && !reply.Transaction.TemporaryID {
		return operation.Transaction{}, errors.New("the cancel is received, and only its webhook will say whether it worked")
	}
	return gateway.TransactionOf(reply)
}
