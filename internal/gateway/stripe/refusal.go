package stripe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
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
	name := cmp.Or(e.DeclineCode, e.Code, e.Type)
	if e.Param != "" {
		name += " in " + e.Param
	}
	return fmt.Sprintf("Stripe %d %s: %s", status, name, e.Message)
}

// says is for the errors that Stripe gives no code.
func (e apiError) says(phrase string) bool { return strings.Contains(e.Message.Lower(), phrase) }

func (e apiError) failureCode() operation.FailureCode {
	switch {
	case e.Code == "processing_error", e.Type == "api_error":
		return operation.ProcessingError
	case e.Type == "card_error", e.Code == "payment_intent_authentication_failure", e.Code == "authentication_required":
		return operation.Declined
	case e.Param == "payment_method", e.Code == "payment_method_unexpected_state", e.Code == "token_already_used",
		e.says("may not be used again"):
		return operation.InvalidToken
	case e.Code == "charge_already_refunded", e.Code == "charge_disputed", e.Code == "refund_disputed_payment", e.says("unrefunded amount"):
		// Sekali never asks for more than it has left, so the rest went back in some other way.
		return operation.PaymentEnded
	case e.Code == "balance_insufficient":
		return operation.InsufficientBalance
	default:
		return operation.GatewayRefused
	}
}

// meaning is Unlisted wherever the class of the status says enough.
func (e apiError) meaning(status int) gateway.Meaning {
	switch {
	case status == http.StatusTooManyRequests:
		return gateway.TryLater
	case status/100 != 4, e.Type == "api_error", e.Type == "idempotency_error", e.Code == "idempotency_key_in_use", e.Code == "token_in_use":
		// A 500 stays unknown even with Stripe-Should-Retry: false, since Stripe may yet roll it forward.
		return gateway.Undecided
	case status == http.StatusForbidden, e.Code == "testmode_charges_only", e.says("cannot currently make live charges"):
		// A restricted key lacks a permission, or the account is not activated.
		return gateway.AccountRefused
	case e.Type == "card_error":
		return gateway.Invalid
	case e.Code == "charge_already_captured", e.Code == "payment_intent_unexpected_state", e.failureCode() != operation.GatewayRefused:
		// The payer, or our own earlier try, may have caused it.
		return gateway.InvalidNow
	default:
		return gateway.Unlisted
	}
}

// refusal is an error that Stripe itself wrote.
type refusal struct {
	gateway.Rejection
	// intent comes with a decline.
	intent object
}

// Unwrap lets callers outside the adapter see the rejection.
func (r *refusal) Unwrap() error { return &r.Rejection }

// ask returns the body of a 200. An error page from a proxy on the way is not a
// refusal, whatever its status.
func (c *client) ask[T any](ctx context.Context, request gateway.Request, token string) (T, error) {
	var none T
	response, err := gateway.RoundTrip(ctx, request)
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
	e := body.Error.apiError
	refused := &refusal{intent: body.Error.Intent.Value, Rejection: gateway.Rejection{
		Status: response.Status, Name: string(cmp.Or(e.Code, e.Message)), Meaning: e.meaning(response.Status),
		Detail: c.clean(e.describe(response.Status), token),
	}}
	if refused.Meaning != gateway.TryLater && response.Header.Get("Stripe-Should-Retry") == "true" {
		refused.Meaning = gateway.Undecided
	}
	if refused.Reply().Outcome == operation.Refused {
		refused.Code = e.failureCode()
	}
	return none, refused
}
