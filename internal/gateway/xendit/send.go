package xendit

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

var (
	errInvalidID = errors.New("invalid Xendit ID")
	errOtherID   = errors.New("reply is about something else")
)

// Send makes one request that moves money.
func (c *client) Send(ctx context.Context, call gateway.Call) operation.Reply {
	if call.Target.Status == operation.Authorized || call.Kind == operation.Refund {
		var err error
		if call.Target.Handle, err = c.paymentOf(ctx, call.Target); err != nil {
			return operation.Reply{Outcome: operation.NotSent, Detail: err.Error()}
		}
	}
	request, err := c.requestFor(call)
	if err != nil {
		return gateway.Unsendable(err)
	}
	o, err := c.ask(ctx, request, call.Token)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.reply()
	}
	if err != nil {
		return gateway.Unanswered(err)
	}
	t, err := o.answerTo(call)
	if err != nil {
		return gateway.Unanswered(err)
	}
	return operation.Reply{Outcome: operation.Answered, Transaction: t, Detail: "Xendit " + string(o.Status)}
}

// answerTo reads a 2xx reply, which may well report a failure.
func (o object) answerTo(call gateway.Call) (operation.Transaction, error) {
	if call.Kind.Amends() {
		t := o.charge()
		switch {
		case t.ID != call.Target.ID:
			return operation.Transaction{}, errOtherID
		case t.Status.Open():
			return operation.Transaction{}, errors.New("reply leaves the payment at " + string(o.Status))
		case call.Kind == operation.Capture && t.Status == operation.Succeeded && len(o.Captures) == 0:
			t.Amount = call.Amount // request_amount is still the hold's
		}
		return whole(t)
	}
	switch {
	case string(o.Reference) != call.Reference:
		return operation.Transaction{}, errOtherID
	case call.Kind == operation.Refund:
		return whole(o.refund())
	case call.Kind == operation.Payout:
		return whole(o.payoutTo(call.Details.Destination))
	default:
		return whole(o.payable(call.Details.Method))
	}
}

// Close cancels the payment request, which Xendit refuses once it has been paid.
func (c *client) Close(ctx context.Context, _ gateway.Query, transactionID string) (operation.Transaction, error) {
	reply := c.Send(ctx, gateway.Call{Kind: operation.Cancel, Target: operation.Target{ID: transactionID, Status: operation.Pending}})
	if reply.Outcome != operation.Answered {
		return operation.Transaction{}, errors.New(reply.Detail)
	}
	return reply.Transaction, nil
}

// refusal is an error that Xendit itself wrote.
type refusal struct {
	status int
	code   wire.Text
	words  string
}

func (r *refusal) Error() string { return r.words }

// exchange returns the body of a 2xx reply. An error page from a proxy on the
// way is not a refusal, whatever its status.
func (c *client) exchange(ctx context.Context, request gateway.Request, token string) (gateway.Response, error) {
	response, err := gateway.Exchange(ctx, request)
	if err != nil || response.Status/100 == http.StatusOK/100 {
		return response, err
	}
	failure, err := wire.Decode[struct {
		Code    wire.Text `json:"error_code"`
		Message wire.Text `json:"message"`
	}](response.Body)
	if err != nil || failure.Code == "" {
		return response, response.Unreadable()
	}
	words := fmt.Sprintf("Xendit %d %s: %s", response.Status, failure.Code, failure.Message)
	return response, &refusal{status: response.Status, code: failure.Code, words: c.clean(words, token)}
}

// ask makes a request whose answer is one object.
func (c *client) ask(ctx context.Context, request gateway.Request, token string) (object, error) {
	response, err := c.exchange(ctx, request, token)
	if err != nil {
		return object{}, err
	}
	o, err := wire.Decode[object](response.Body)
	if err != nil || o.Status == "" {
		return object{}, response.Unreadable()
	}
	return o, nil
}

// reply is the one place that decides what a refused request did.
func (r *refusal) reply() operation.Reply {
	reply := operation.Reply{Outcome: operation.Unknown}
	switch {
	case r.status/100 != http.StatusBadRequest/100, r.code == "STILL_PROCESSING_ERROR":
	case r.status == http.StatusConflict:
		// Whatever the code: for a repeated card it can be DATA_NOT_FOUND.
		reply.Outcome = operation.Conflict
	case r.status == http.StatusTooManyRequests:
		reply.Outcome = operation.NotSent
	default:
		reply = r.byCode()
	}
	reply.Detail = r.words
	return reply
}

func (r *refusal) byCode() operation.Reply {
	refused := operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused}
	switch r.code {
	case "DUPLICATE_ERROR", "IDEMPOTENCY_ERROR":
		return operation.Reply{Outcome: operation.Conflict}
	case "PAYMENT_REQUEST_RATE_LIMITED", "REFUND_TEMPORARILY_UNAVAILABLE":
		return operation.Reply{Outcome: operation.NotSent}
	case "INSUFFICIENT_BALANCE":
		return operation.Reply{Outcome: operation.NotSent, Code: operation.InsufficientBalance}
	case "INVALID_TOKEN":
		refused.Code = operation.InvalidToken
	case "CARD_EXPIRED", "INVALID_PAYMENT_DETAILS", "ACCOUNT_ACCESS_BLOCKED":
		refused.Code = operation.Declined
	case "RECIPIENT_ACCOUNT_NUMBER_ERROR", "CHANNEL_CODE_NOT_SUPPORTED":
		refused.Code = operation.InvalidDestination
	case "INACTIVE_PAYMENT_REQUEST", "INELIGIBLE_TRANSACTION_STATUS", "CAPTURE_AMOUNT_EXCEEDED", "DATA_NOT_FOUND",
		"REFUND_IN_PROGRESS", "REFUND_AMOUNT_EXCEEDED", "MAXIMUM_REFUND_AMOUNT_REACHED", "MAXIMUM_REFUND_TRANSACTION_REACHED":
		// The payer, or our own earlier try, may have caused it.
		refused.ReadFirst = true
	case "API_VALIDATION_ERROR", "INVALID_VALUE_ERROR", "INVALID_API_KEY", "REQUEST_FORBIDDEN_ERROR", "SKIP_3DS_FORBIDDEN",
		"INVALID_MERCHANT_SETTINGS", "REFUND_NOT_SUPPORTED", "PARTIAL_REFUND_NOT_SUPPORTED", "PARTIAL_REFUND_COUNTS_EXCEEDED",
		"INELIGIBLE_TRANSACTION", "MINIMUM_TRANSFER_LIMIT_ERROR", "MAXIMUM_TRANSFER_LIMIT_ERROR", "AMOUNT_INCREMENT_NOT_SUPPORTED":
	default:
		return operation.Reply{Outcome: operation.Unknown}
	}
	return refused
}
