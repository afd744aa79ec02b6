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

// These are the errorCode values whose meaning the HTTP status does not give.
const (
	codeInFlight       = "704"
	codeUnknownShopper = "800"
	codeUnknownCard    = "803"
)

// replyBody is a payment's result, an error, or the receipt for a modification (a capture, cancel or refund).
type replyBody struct {
	// In a receipt, PSPReference names the modification. In an error, it names nothing useful.
	PSPReference wire.Text                     `json:"pspReference"`
	ResultCode   wire.Text                     `json:"resultCode"`
	Reference    wire.Text                     `json:"merchantReference"`
	Amount       wire.Optional[reportedAmount] `json:"amount"`
	Refusal      wire.Text                     `json:"refusalReason"`
	Action       wire.Optional[action]         `json:"action"`
	Status       wire.Text                     `json:"status"`
	ErrorCode    wire.Text                     `json:"errorCode"`
	ErrorType    wire.Text                     `json:"errorType"`
	Message      wire.Text                     `json:"message"`
	// StoredMethodID is set only in the reply to storing a test card.
	StoredMethodID wire.Text `json:"id"`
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

// post sends the request, and passes any reply that is not an error to interpret.
func (c *client) post[T any](ctx context.Context, r request[T], interpret func(replyBody) operation.Reply) operation.Reply {
	b, err := c.roundTrip(ctx, r)
	if err != nil {
		return gateway.ReplyForError(err)
	}
	return interpret(b)
}

// roundTrip sends the request. It returns a *gateway.Rejection for an error in Adyen's own format.
func (c *client) roundTrip[T any](ctx context.Context, r request[T]) (replyBody, error) {
	body, err := wire.Encode(r.body)
	if err != nil {
		return replyBody{}, err
	}
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "X-Api-Key": {c.apiKey}}
	if r.key != "" {
		header.Set("Idempotency-Key", r.key)
	}
	response, err := gateway.RoundTrip(ctx, gateway.Request{Method: http.MethodPost, URL: c.baseURL + r.path, Header: header, Body: body})
	if err != nil {
		return replyBody{}, err
	}
	b, err := wire.Decode[replyBody](response.Body)
	secrets := append(r.secrets, c.apiKey)
	switch {
	case err == nil && b.ErrorCode != "":
		return replyBody{}, b.rejection(response, secrets)
	case err == nil && (response.Status == http.StatusOK || response.Status == http.StatusCreated):
		b.Refusal = wire.Text(gateway.Clean(string(b.Refusal), secrets...))
		return b, nil
	default:
		return replyBody{}, response.Unreadable()
	}
}

// rejection reads an error reply. It sets a meaning only where the class of the HTTP status would give the wrong meaning.
func (b replyBody) rejection(response gateway.Response, secrets []string) *gateway.Rejection {
	status := response.Status
	r := &gateway.Rejection{
		// Adyen's error codes are numbers, so only the message can suggest that something is already done.
		Status: status, Name: gateway.Clean(string(b.Message), secrets...),
		Detail: gateway.Clean(fmt.Sprintf("HTTP %d, error %s: %s", status, b.ErrorCode, b.Message), secrets...),
	}
	switch {
	case b.ErrorCode == codeInFlight: // Adyen may send this code as a 422, which looks like a validation error.
		r.Meaning = gateway.Undecided
	case strings.EqualFold(response.Header.Get("Transient-Error"), "true"):
		r.Meaning = gateway.TryLater
	case status/100 == 4 && (b.ErrorCode == codeUnknownShopper || b.ErrorCode == codeUnknownCard):
		r.Meaning, r.Code = gateway.Invalid, operation.InvalidToken
	case status == http.StatusForbidden, status == http.StatusInternalServerError && b.ErrorType == "configuration":
		// The key lacks a role, or the merchant account is wrong or is not set up for this card.
		r.Meaning = gateway.AccountRefused
	}
	return r
}

func unknownReply(detail string) operation.Reply {
	return operation.Reply{Outcome: operation.Unknown, Detail: detail}
}
