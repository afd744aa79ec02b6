package midtrans

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"uuid"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// Midtrans's error codes, which only look like HTTP's.
const (
	errValidation = 400
	errNotFound   = 404
	errDuplicate  = 406
	errDataType   = 408
	errToken      = 411
	errState      = 412
	errSyntax     = 413
	errAmount     = 414
)

var errorMessages = map[int]string{
	errValidation: "One or more parameters in the payload is invalid.",
	401:           "Unknown Merchant server_key/id",
	402:           "Payment channel is not activated.",
	errNotFound:   "Transaction doesn't exist.",
	405:           "HTTP method is not allowed.",
	errDuplicate:  "The request could not be completed due to a conflict with the current state of the target resource, please try again",
	errDataType:   "Merchant has sent the wrong data type.",
	errToken:      "Token id is missing, invalid, or timed out",
	errState:      "Merchant cannot modify the status of the transaction",
	errSyntax:     "The request cannot be processed due to malformed syntax in the request body",
	errAmount:     "Refund request is rejected due to invalid amount",
	418:           "Payment Provider doesn't allow refund within this time",
	429:           "API rate limit exceeded",
}

// refusal is an error answer. It changes nothing and is never replayed.
type refusal struct {
	code     int
	message  string
	problems []string
}

func invalid(problems ...string) *refusal {
	return &refusal{code: errValidation, problems: problems}
}

type errorBody struct {
	StatusCode    string `json:"status_code"`
	StatusMessage string `json:"status_message"`
	// ID looks like a transaction ID and is not one.
	ID                 string   `json:"id"`
	ValidationMessages []string `json:"validation_messages,omitempty"`
}

// send answers in the merchant's error style.
func (r refusal) send(b *engine.Book) engine.Reply {
	if style := b.Settings().Errors; style != engine.ErrorsMixed {
		return r.reply(style == engine.ErrorsInBody)
	}
	documentedInBody := slices.Contains([]int{errDuplicate, errState, errAmount}, r.code)
	return r.reply(documentedInBody || b.TakeTurn("error "+strconv.Itoa(r.code)))
}

func (r refusal) reply(inBody bool) engine.Reply {
	body := errorBody{
		StatusCode:         strconv.Itoa(r.code),
		StatusMessage:      cmp.Or(r.message, errorMessages[r.code], "Sorry, we encountered an unexpected issue. Please retry."),
		ID:                 uuid.NewV4().String(),
		ValidationMessages: r.problems,
	}
	reply := jsonReply(body.StatusCode, body)
	if !inBody {
		reply.Status = r.code
	}
	return reply
}

func jsonReply[T errorBody | transactionBody](code string, body T) engine.Reply {
	return wire.JSON(http.StatusOK, code, body)
}

// decode tells bad syntax from a wrong data type, as Midtrans does.
func decode[T any](body []byte) (T, *refusal) {
	var value T
	err := json.Unmarshal(body, &value)
	var wrongType *json.UnmarshalTypeError
	switch {
	case err == nil:
		return value, nil
	case errors.As(err, &wrongType):
		return value, &refusal{code: errDataType, problems: []string{wrongType.Field + " has the wrong type"}}
	default:
		return value, &refusal{code: errSyntax}
	}
}

// wholeRupiah reads an amount. Decimals are refused, ".00" included.
func wholeRupiah(amount json.Number) (int64, bool) {
	rupiah, err := amount.Int64()
	return rupiah, err == nil && rupiah > 0
}
