package xendit

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const refundInProgress = "REFUND_IN_PROGRESS"

// listed holds the errors that say more than their class. Any other is left to gateway.Rejection.
var listed = map[wire.Text]gateway.Rejection{
	"DUPLICATE_ERROR":   {Meaning: gateway.Exists},
	"IDEMPOTENCY_ERROR": {Meaning: gateway.Exists},

	"PAYMENT_REQUEST_RATE_LIMITED":   {Meaning: gateway.TryLater},
	"TEMPORARILY_UNAVAILABLE":        {Meaning: gateway.TryLater},
	"REFUND_TEMPORARILY_UNAVAILABLE": {Meaning: gateway.TryLater},
	"INSUFFICIENT_BALANCE":           {Meaning: gateway.TryLater, Code: operation.InsufficientBalance},

	"INVALID_API_KEY":           {Meaning: gateway.AccountRefused},
	"UNAUTHORIZED_SENDER_IP":    {Meaning: gateway.AccountRefused},
	"REQUEST_FORBIDDEN_ERROR":   {Meaning: gateway.AccountRefused},
	"INVALID_MERCHANT_SETTINGS": {Meaning: gateway.AccountRefused},
	"SKIP_3DS_FORBIDDEN":        {Meaning: gateway.AccountRefused},
	"CHANNEL_NOT_ACTIVATED":     {Meaning: gateway.AccountRefused},
	"FEATURE_NOT_ACTIVATED":     {Meaning: gateway.AccountRefused},

	// These need no read, which matters because the list that would say "not found" is undocumented.
	"API_VALIDATION_ERROR":           {Meaning: gateway.Invalid},
	"INVALID_VALUE_ERROR":            {Meaning: gateway.Invalid},
	"INVALID_TOKEN":                  {Meaning: gateway.Invalid, Code: operation.InvalidToken},
	"CARD_EXPIRED":                   {Meaning: gateway.Invalid, Code: operation.Declined},
	"INVALID_PAYMENT_DETAILS":        {Meaning: gateway.Invalid, Code: operation.Declined},
	"ACCOUNT_ACCESS_BLOCKED":         {Meaning: gateway.Invalid, Code: operation.Declined},
	"RECIPIENT_ACCOUNT_NUMBER_ERROR": {Meaning: gateway.Invalid, Code: operation.InvalidDestination},
	"CHANNEL_CODE_NOT_SUPPORTED":     {Meaning: gateway.Invalid, Code: operation.InvalidDestination},
}

// saysExists matches a message that reports a duplicate. Xendit's own schema
// files one under the code DATA_NOT_FOUND, so a code alone cannot rule it out.
var saysExists = regexp.MustCompile(`(?i)duplicat|already (exist|(been )?used)`)

// errorBody is the format of Xendit's errors.
type errorBody struct {
	Code    wire.Text             `json:"error_code"`
	Message wire.Text             `json:"message"`
	Fields  wire.List[fieldFault] `json:"errors"`
}

// fieldFault is what is wrong with one field. The body's own message often does not name the field.
type fieldFault struct {
	Path    fieldPath `json:"path"`
	Message wire.Text `json:"message"`
}

// fieldPath is written as one string, or as a list of its parts.
type fieldPath string

// UnmarshalJSON never fails.
func (p *fieldPath) UnmarshalJSON(data []byte) error {
	whole, _ := wire.Decode[wire.Text](data)
	parts, _ := wire.Decode[wire.List[wire.Text]](data)
	for _, part := range parts {
		whole += "." + part
	}
	*p = fieldPath(strings.TrimPrefix(string(whole), "."))
	return nil
}

// rejection reads an error reply. One that Xendit did not write, such as a proxy's page, is only unreadable.
func (c *client) rejection(request gateway.Request, response gateway.Response, token string) error {
	body, err := wire.Decode[errorBody](response.Body)
	if err != nil || body.Code == "" {
		return unreadable{response}
	}
	var rejection gateway.Rejection
	switch status := response.Status; {
	case body.Code == "STILL_PROCESSING_ERROR":
		rejection.Meaning = gateway.Undecided
	case !gateway.Refuses(status):
		// The class decides. A 409 means "exists" and a 5xx is unknown, whatever the code.
	case request.Method == http.MethodGet && status == http.StatusForbidden:
		rejection.Meaning = gateway.AccountRefused
	case saysExists.MatchString(string(body.Message)):
		rejection.Meaning = gateway.Exists
	default:
		rejection = listed[body.Code]
	}
	rejection.Status, rejection.Name = response.Status, string(body.Code)
	rejection.Detail = c.clean(fmt.Sprintf("Xendit %d %s: %s", response.Status, body.Code, body.words()), token)
	return &rejection
}

// words puts the fields first, because a long text is cut at its end.
func (b errorBody) words() string {
	var parts []string
	for _, field := range b.Fields {
		if words := strings.TrimSpace(string(field.Path) + " " + string(field.Message)); words != "" {
			parts = append(parts, words)
		}
	}
	return strings.Join(append(parts, cmp.Or(string(b.Message), "no message")), "; ")
}
