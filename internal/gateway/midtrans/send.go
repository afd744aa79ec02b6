package midtrans

import (
	"context"
	"errors"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// The values of status_code that have a meaning of their own. They look like
// HTTP statuses, but several mean something else.
const (
	codeOK           = 200
	codePending      = 201
	codeDenied       = 202
	codeNotFound     = 404
	codeDuplicate    = 406
	codeExpired      = 407
	codeInvalidToken = 411
	codeWrongState   = 412
	codeWrongAmount  = 414
	codeRateLimited  = 429
)

var errNotOffered = errors.New("not offered at midtrans")

// Send makes one request that moves money.
func (c *client) Send(ctx context.Context, call gateway.Call) operation.Reply {
	switch call.Kind {
	case operation.Charge:
		return c.charge(ctx, call)
	case operation.Capture:
		return c.capture(ctx, call)
	case operation.Cancel:
		return c.cancel(ctx, call)
	case operation.Refund:
		return c.refund(ctx, call)
	default:
		return gateway.Unsendable(errNotOffered)
	}
}

func (c *client) charge(ctx context.Context, call gateway.Call) operation.Reply {
	request, err := c.chargeRequest(call)
	if err != nil {
		return gateway.Unsendable(err)
	}
	response, err := gateway.Exchange(ctx, request)
	if err != nil {
		return gateway.Unanswered(err)
	}
	return classify(response, call, c.cleaner(call.Token))
}

func (c *client) chargeRequest(call gateway.Call) (gateway.Request, error) {
	channel, ok := channelOf(call.Details.Method)
	if !ok {
		return gateway.Request{}, errNotOffered
	}
	body, err := channel.chargeBody(call)
	if err != nil {
		return gateway.Request{}, err
	}
	request := c.request(http.MethodPost, "/v2/charge")
	request.Body = body
	if !channel.keyless {
		request.Header.Set("Idempotency-Key", call.Key)
	}
	if c.callbackURL != "" {
		request.Header.Set("X-Override-Notification", c.callbackURL)
	}
	return request, nil
}

// classify is the one place that decides what a charge request did.
func classify(response gateway.Response, call gateway.Call, clean cleaner) operation.Reply {
	a, err := readAnswer(response)
	if err != nil {
		return gateway.Unanswered(err)
	}
	reply := operation.Reply{Detail: a.describe(clean)}
	switch a.code {
	case codeOK, codePending, codeDenied, codeExpired:
		// A stored reply is replayed for its key whatever the request was.
		if string(a.OrderID) != call.Reference {
			return gateway.Unanswered(errOtherOrder)
		}
		if reply.Transaction, err = a.transaction(call.Details.Method, clean); err != nil {
			return gateway.Unanswered(err)
		}
		reply.Outcome = operation.Answered
	case codeDuplicate:
		reply.Outcome = operation.Conflict
	case codeRateLimited:
		reply.Outcome = operation.NotSent
	case codeInvalidToken:
		// A charge that succeeded spends its token too.
		reply.Outcome, reply.Code, reply.ReadFirst = operation.Refused, operation.InvalidToken, true
	default:
		reply.Outcome = operation.Unknown
		if a.invalidRequest() {
			// A refusal that names a transaction has left something to look at.
			reply.Outcome, reply.Code, reply.ReadFirst = operation.Refused, operation.GatewayRefused, a.TransactionID != ""
		}
	}
	return reply
}
