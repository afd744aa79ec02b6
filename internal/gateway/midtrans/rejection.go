package midtrans

import (
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// These values of status_code have their own meaning.
// They look like HTTP statuses, but several mean something else (Midtrans, "Code 4xx").
const (
	codeOK           = 200
	codePending      = 201
	codeDenied       = 202
	codeWrongKey     = 401
	codeNotActivated = 402
	codeNotFound     = 404
	codeDuplicate    = 406
	codeExpired      = 407
	codeWrongType    = 408
	codeBlocked      = 410
	codeInvalidToken = 411
	codeWrongState   = 412
	codeWrongAmount  = 414
	codeWrongHour    = 418
	codeNoFeature    = 501
)

// rejection reads a reply that is not the success that the request expected.
// Midtrans has no names for its errors, so the reply's messages serve as the name.
func (b replyBody) rejection(clean cleaner) *gateway.Rejection {
	r := &gateway.Rejection{Status: b.code, Name: b.messages(), Detail: b.describe(clean)}
	switch {
	case b.code == codeDuplicate:
		r.Meaning = gateway.Exists
	case b.code == codeWrongType, b.code == codeNoFeature:
		// At Midtrans, 408 is not a timeout, and 501 is not a failure in the middle of a request. Treat both as a plain 400.
		r.Status = http.StatusBadRequest
	case b.code == codeDenied, b.code == http.StatusConflict && b.says("too many transactions for the same card"):
		r.Meaning, r.Code = gateway.InvalidReadFirst, operation.Declined
	case b.code == codeInvalidToken:
		// An earlier send that succeeded would also have spent the token.
		r.Meaning, r.Code = gateway.InvalidReadFirst, operation.InvalidToken
	case b.code == codeWrongState:
		r.Meaning = gateway.InvalidReadFirst
	case b.code == codeWrongAmount && b.says("insufficient"):
		r.Meaning, r.Code = gateway.InvalidReadFirst, operation.InsufficientBalance
	case b.code == codeWrongHour:
		// For example, ShopeePay takes no refunds at night.
		r.Meaning, r.Code = gateway.Invalid, operation.TryLater
	case b.refusesAccount() && b.TransactionID != "":
		// Midtrans has created a transaction, so Sekali must read it before it tries another account.
		r.Meaning = gateway.InvalidReadFirst
	case b.refusesAccount():
		r.Meaning = gateway.AccountRefused
	}
	return r
}

// refusesAccount checks the message where a code has two uses. For example, an account that lacks GoPay gets a 404.
func (b replyBody) refusesAccount() bool {
	return b.code == codeWrongKey || b.code == codeNotActivated ||
		b.code == codeNotFound && b.says("merchant pop id") || b.code == codeBlocked && b.says("account is deactivated")
}

func (b replyBody) says(phrase string) bool { return strings.Contains(b.StatusMessage.Lower(), phrase) }
