package stripe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

// apiError is the error of a reply, or an intent's last_payment_error.
type apiError struct {
	Type        wire.Text `json:"type"`
	Code        wire.Text `json:"code"`
	DeclineCode wire.Text `json:"decline_code"`
	Param       wire.Text `json:"param"`
	Message     wire.Text `json:"message"`
}

func (e apiError) describe(status int) string {
	return fmt.Sprintf("Stripe %d %s: %s", status, cmp.Or(e.DeclineCode, e.Code, e.Type), e.Message)
}

func (e apiError) failureCode() operation.FailureCode {
	switch {
	case e.Code == "processing_error", e.Type == "api_error":
		return operation.ProcessingError
	case e.Type == "card_error", e.Code == "payment_intent_authentication_failure", e.Code == "authentication_required":
		return operation.Declined
	case e.Param == "payment_method", e.Code == "payment_method_unexpected_state":
		return operation.InvalidToken
	case e.Code == "balance_insufficient":
		return operation.InsufficientBalance
	default:
		return operation.GatewayRefused
	}
}

// refusal is an error that Stripe itself wrote.
type refusal struct {
	apiError
	status int
	// retry is Stripe's word that the same request may do better later.
	retry bool
	words string
	// intent comes with a decline.
	intent object
}

func (r *refusal) Error() string { return r.words }

// ask returns the body of a 200. An error page from a proxy on the way is not a
// refusal, whatever its status.
func (c *client) ask[T any](ctx context.Context, request gateway.Request, token string) (T, error) {
	var none T
	response, err := gateway.Exchange(ctx, request)
	if err != nil {
		return none, err
	}
	if response.Status == http.StatusOK {
		value, err := wire.Decode[T](response.Body)
		if err != nil {
			return none, response.Unreadable()
		}
		return value, nil
	}
	body, err := wire.Decode[struct {
		Error struct {
			apiError
			Intent wire.Optional[object] `json:"payment_intent"`
		} `json:"error"`
	}](response.Body)
	if err != nil || body.Error.Type == "" {
		return none, response.Unreadable()
	}
	return none, &refusal{
		apiError: body.Error.apiError, intent: body.Error.Intent.Value, status: response.Status,
		retry: response.Header.Get("Stripe-Should-Retry") == "true", words: c.clean(body.Error.describe(response.Status), token),
	}
}

// reply is the one place that decides what a refused request did. A 500 stays
// unknown even with Stripe-Should-Retry: false, since Stripe may yet roll it forward.
func (r *refusal) reply() operation.Reply {
	reply := operation.Reply{Outcome: operation.Unknown, Detail: r.words}
	switch {
	case r.status == http.StatusTooManyRequests:
		reply.Outcome = operation.NotSent
	case r.retry, r.status < http.StatusBadRequest, r.status > http.StatusNotFound, r.Code == "idempotency_key_in_use":
	case r.Type == "card_error", r.Type == "invalid_request_error":
		reply.Outcome, reply.Code = operation.Refused, r.failureCode()
		switch r.Code {
		case "payment_intent_unexpected_state", "charge_already_captured", "charge_expired_for_capture",
			"charge_already_refunded", "amount_too_large":
			// The payer, or our own earlier try, may have caused it.
			reply.ReadFirst = true
		}
	}
	return reply
}
