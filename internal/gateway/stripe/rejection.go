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

// says looks for a phrase in the message, for errors to which Stripe gives no code.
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
		// Sekali never refunds more than its records show as left, so the money went back to the payer outside Sekali.
		return operation.PaymentEnded
	case e.Code == "balance_insufficient":
		return operation.InsufficientBalance
	default:
		return operation.GatewayRefused
	}
}

// meaning returns Unlisted wherever the class of the HTTP status gives the right meaning.
func (e apiError) meaning(status int) gateway.Meaning {
	switch {
	case status == http.StatusTooManyRequests:
		return gateway.TryLater
	case status/100 != 4, e.Type == "api_error", e.Type == "idempotency_error", e.Code == "idempotency_key_in_use", e.Code == "token_in_use":
		// A 500 stays unknown even with Stripe-Should-Retry: false, because Stripe may still complete the request.
		return gateway.Undecided
	case status == http.StatusForbidden, e.Code == "testmode_charges_only", e.says("cannot currently make live charges"):
		// A restricted key lacks a permission, or the account is not activated.
		return gateway.AccountRefused
	case e.Type == "card_error":
		return gateway.Invalid
	case e.Code == "charge_already_captured", e.Code == "payment_intent_unexpected_state", e.failureCode() != operation.GatewayRefused:
		// The payer, or an earlier send by Sekali, may have caused this error.
		return gateway.InvalidReadFirst
	default:
		return gateway.Unlisted
	}
}

// rejection is an error that Stripe itself wrote.
type rejection struct {
	gateway.Rejection
	// intent is set if the error is a decline.
	intent object
}

// Unwrap lets callers outside the adapter see the rejection.
func (r *rejection) Unwrap() error { return &r.Rejection }

// roundTrip decodes the body of a 200. For an error that Stripe wrote, it returns a *rejection.
// An error page from a proxy is never a rejection, whatever its status.
func (c *client) roundTrip[T any](ctx context.Context, request gateway.Request, token string) (T, error) {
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
	rejected := &rejection{intent: body.Error.Intent.Value, Rejection: gateway.Rejection{
		Status: response.Status, Name: string(cmp.Or(e.Code, e.Message)), Meaning: e.meaning(response.Status),
		Detail: c.clean(e.describe(response.Status), token),
	}}
	if rejected.Meaning != gateway.TryLater && response.Header.Get("Stripe-Should-Retry") == "true" {
		rejected.Meaning = gateway.Undecided
	}
	if rejected.Reply().Outcome == operation.Refused {
		rejected.Code = e.failureCode()
	}
	return none, rejected
}
