package adyen

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/wire"
)

const (
	codeInFlight     = "704"
	codeUnknownToken = "800"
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
	body, err := wire.Encode(r.body)
	if err != nil {
		return gateway.Unsendable(err)
	}
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "X-Api-Key": {c.apiKey}}
	if r.key != "" {
		header.Set("Idempotency-Key", r.key)
	}
	response, err := gateway.Exchange(ctx, gateway.Request{Method: http.MethodPost, URL: c.baseURL + r.path, Header: header, Body: body})
	if err != nil {
		return gateway.Unanswered(err)
	}
	a, err := wire.Decode[answer](response.Body)
	clean := func(words wire.Text) wire.Text {
		return wire.Text(gateway.Clean(string(words), append(r.secrets, c.apiKey)...))
	}
	switch {
	case err == nil && a.ErrorCode != "":
		detail := clean(wire.Text(fmt.Sprintf("HTTP %d, error %s: %s", response.Status, a.ErrorCode, a.Message)))
		return classify(response, a, string(detail))
	case err == nil && (response.Status == http.StatusOK || response.Status == http.StatusCreated):
		a.Refusal = clean(a.Refusal)
		return read(a)
	default:
		return gateway.Unanswered(response.Unreadable())
	}
}

// classify says what an error in Adyen's own words proves about this one request.
func classify(response gateway.Response, a answer, detail string) operation.Reply {
	reply := operation.Reply{Outcome: operation.Unknown, Detail: detail}
	switch status := response.Status; {
	case a.ErrorCode == codeInFlight: // as a 422 it looks like a validation error
	case strings.EqualFold(response.Header.Get("Transient-Error"), "true"), status == http.StatusTooManyRequests:
		reply.Outcome = operation.NotSent
	case status == http.StatusUnprocessableEntity && a.ErrorCode == codeUnknownToken:
		reply.Outcome, reply.Code = operation.Refused, operation.InvalidToken
	case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden,
		status == http.StatusNotFound, status == http.StatusUnprocessableEntity,
		status == http.StatusInternalServerError && a.ErrorType == "configuration":
		reply.Outcome, reply.Code = operation.Refused, operation.GatewayRefused
	}
	return reply
}

func unknown(detail string) operation.Reply {
	return operation.Reply{Outcome: operation.Unknown, Detail: detail}
}
