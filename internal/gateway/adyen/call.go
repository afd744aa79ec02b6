package adyen

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// The errorCode values whose meaning the HTTP status does not give.
const (
	codeInFlight       = "704"
	codeUnknownShopper = "800"
	codeUnknownCard    = "803"
)

// answer is a payment's result, a modification's receipt or an error.
type answer struct {
	// PSPReference names a modification in its receipt, and nothing of use in an error.
	PSPReference wire.Text               `json:"pspReference"`
	ResultCode   wire.Text               `json:"resultCode"`
	Reference    wire.Text               `json:"merchantReference"`
	Amount       wire.Optional[reported] `json:"amount"`
	Refusal      wire.Text               `json:"refusalReason"`
	Action       wire.Optional[action]   `json:"action"`
	Status       wire.Text               `json:"status"`
	ErrorCode    wire.Text               `json:"errorCode"`
	ErrorType    wire.Text               `json:"errorType"`
	Message      wire.Text               `json:"message"`
}

type action struct {
	Type   wire.Text `json:"type"`
	Method wire.Text `json:"method"`
	URL    wire.Text `json:"url"`
}

// request is one POST. Its secrets are hidden wherever Adyen quotes them.
type request[T any] struct {
	path, key string
	body      T
	secrets   []string
}

// post makes the call, and has read interpret any answer that is not an error.
func (c *client) post[T any](ctx context.Context, r request[T], read func(answer) operation.Reply) operation.Reply {
	a, err := c.exchange(ctx, r)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	return read(a)
}

// exchange makes the call. An error in Adyen's own format is a *gateway.Rejection.
func (c *client) exchange[T any](ctx context.Context, r request[T]) (answer, error) {
	body, err := wire.Encode(r.body)
	if err != nil {
		return answer{}, err
	}
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "X-Api-Key": {c.apiKey}}
	if r.key != "" {
		header.Set("Idempotency-Key", r.key)
	}
	response, err := gateway.RoundTrip(ctx, gateway.Request{Method: http.MethodPost, URL: c.baseURL + r.path, Header: header, Body: body})
	if err != nil {
		return answer{}, err
	}
	a, err := wire.Decode[answer](response.Body)
	secrets := append(r.secrets, c.apiKey)
	switch {
	case err == nil && a.ErrorCode != "":
		return answer{}, a.rejection(response, secrets)
	case err == nil && (response.Status == http.StatusOK || response.Status == http.StatusCreated):
		a.Refusal = wire.Text(gateway.Clean(string(a.Refusal), secrets...))
		return a, nil
	default:
		return answer{}, response.Unreadable()
	}
}

// rejection gives a meaning only where the class of the status would be wrong.
func (a answer) rejection(response gateway.Response, secrets []string) *gateway.Rejection {
	status := response.Status
	r := &gateway.Rejection{
		// Adyen's codes are numbers, so only the message can sound like "already done".
		Status: status, Name: gateway.Clean(string(a.Message), secrets...),
		Detail: gateway.Clean(fmt.Sprintf("HTTP %d, error %s: %s", status, a.ErrorCode, a.Message), secrets...),
	}
	switch {
	case a.ErrorCode == codeInFlight: // As a 422 it looks like a validation error.
		r.Meaning = gateway.Undecided
	case strings.EqualFold(response.Header.Get("Transient-Error"), "true"):
		r.Meaning = gateway.TryLater
	case status/100 == 4 && (a.ErrorCode == codeUnknownShopper || a.ErrorCode == codeUnknownCard):
		r.Meaning, r.Code = gateway.Invalid, operation.InvalidToken
	case status == http.StatusForbidden, status == http.StatusInternalServerError && a.ErrorType == "configuration":
		// The key lacks a role, the merchant account is wrong, or it is not set up for this card.
		r.Meaning = gateway.AccountRefused
	}
	return r
}

func unknown(detail string) operation.Reply {
	return operation.Reply{Outcome: operation.Unknown, Detail: detail}
}
