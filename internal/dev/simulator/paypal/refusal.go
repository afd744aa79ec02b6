package paypal

import (
	"cmp"
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// errorWords are fixed by PayPal's specification.
var errorWords = map[int]struct{ name, message string }{
	400: {"INVALID_REQUEST", "Request is not well-formed, syntactically incorrect, or violates schema."},
	401: {"AUTHENTICATION_FAILURE", "Authentication failed due to missing authorization header, or invalid authentication credentials."},
	403: {"NOT_AUTHORIZED", "Authorization failed due to insufficient permissions."},
	404: {"RESOURCE_NOT_FOUND", "The specified resource does not exist."},
	409: {"RESOURCE_CONFLICT", "The server has detected a conflict while processing this request."},
	415: {"UNSUPPORTED_MEDIA_TYPE", "The server does not support the request payload's media type."},
	422: {"UNPROCESSABLE_ENTITY", "The requested action could not be performed, semantically incorrect, or failed business validation."},
	429: {"RATE_LIMIT_REACHED", "Too many requests. Blocked due to rate limiting."},
	500: {"INTERNAL_SERVER_ERROR", "An internal server error occurred."},
	503: {"SERVICE_UNAVAILABLE", "Service Unavailable."},
}

type errorDetail struct {
	Issue string `json:"issue"`
	Field string `json:"field,omitempty"`
}

type errorBody struct {
	Name    string        `json:"name"`
	Message string        `json:"message"`
	DebugID string        `json:"debug_id"`
	Details []errorDetail `json:"details,omitempty"`
	Links   []link        `json:"links,omitempty"`
}

func refusal(status int, issue, field string, links ...link) engine.Reply {
	words := cmp.Or(errorWords[status], errorWords[http.StatusInternalServerError])
	body := errorBody{Name: words.name, Message: words.message, DebugID: engine.NewID("f############"), Links: links}
	if issue != "" {
		body.Details = []errorDetail{{issue, field}}
	}
	return wire.JSON(status, cmp.Or(issue, words.name), body)
}

func malformed(issue, field string) *engine.Reply {
	return new(refusal(http.StatusBadRequest, issue, field))
}

func undecodable(err error) *engine.Reply {
	if err == nil {
		return nil
	}
	return malformed("INVALID_PARAMETER_SYNTAX", err.Error())
}

func unprocessable(issue string) engine.Reply {
	return refusal(http.StatusUnprocessableEntity, issue, "")
}

func notFound() engine.Reply { return refusal(http.StatusNotFound, "INVALID_RESOURCE_ID", "") }

func tooLong(field, text string, most int) *engine.Reply {
	if len([]rune(text)) > most {
		return malformed("INVALID_STRING_LENGTH", field)
	}
	return nil
}
