package midtrans

import (
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// The values of status_code that have a meaning of their own. They look like
// HTTP statuses, but several mean something else (Midtrans, "Code 4xx").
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

// rejection reads an answer that is not the success which its request wanted.
// Midtrans has no names for its errors, so its words stand in for one.
func (a answer) rejection(clean cleaner) *gateway.Rejection {
	r := &gateway.Rejection{Status: a.code, Name: a.words(), Detail: a.describe(clean)}
	switch {
	case a.code == codeDuplicate:
		r.Meaning = gateway.Exists
	case a.code == codeWrongType, a.code == codeNoFeature:
		// Here 408 is no timeout, and 501 is no failure part of the way through.
		r.Status = http.StatusBadRequest
	case a.code == codeDenied, a.code == http.StatusConflict && a.says("too many transactions for the same card"):
		r.Meaning, r.Code = gateway.InvalidNow, operation.Declined
	case a.code == codeInvalidToken:
		// A charge that succeeded spends its token too.
		r.Meaning, r.Code = gateway.InvalidNow, operation.InvalidToken
	case a.code == codeWrongState:
		r.Meaning = gateway.InvalidNow
	case a.code == codeWrongAmount && a.says("insufficient"):
		r.Meaning, r.Code = gateway.InvalidNow, operation.InsufficientBalance
	case a.code == codeWrongHour:
		// ShopeePay, for one, takes no refunds at night.
		r.Meaning, r.Code = gateway.Invalid, operation.TryLater
	case a.refusesAccount() && a.TransactionID != "":
		// There is a transaction to look at, so no other account may be tried yet.
		r.Meaning = gateway.InvalidNow
	case a.refusesAccount():
		r.Meaning = gateway.AccountRefused
	}
	return r
}

// refusesAccount goes by the words where a code has two uses. An account that lacks GoPay gets a 404.
func (a answer) refusesAccount() bool {
	return a.code == codeWrongKey || a.code == codeNotActivated ||
		a.code == codeNotFound && a.says("merchant pop id") || a.code == codeBlocked && a.says("account is deactivated")
}

func (a answer) says(phrase string) bool { return strings.Contains(a.StatusMessage.Lower(), phrase) }
