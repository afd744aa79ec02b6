package client

import (
	"errors"
	"fmt"
)

// Code is the stable name of a kind of refusal. Match one with [errors.Is].
type Code string

// The codes.
const (
	CodeInvalidRequest        Code = "invalid_request"
	CodeKeyMissing            Code = "idempotency_key_missing"
	CodeKeyInUse              Code = "idempotency_key_in_use"
	CodeKeyMismatch           Code = "idempotency_key_mismatch"
	CodeOrderConflict         Code = "order_conflict"
	CodeReferenceConflict     Code = "reference_conflict"
	CodeAlreadyPaid           Code = "already_paid"
	CodeInvalidState          Code = "invalid_state"
	CodeRefundExceedsCaptured Code = "refund_exceeds_captured"
	CodeDestinationRequired   Code = "refund_destination_required"
	CodeUnauthorized          Code = "unauthorized"
	CodeForbidden             Code = "forbidden"
	CodeNotFound              Code = "not_found"
	CodeMethodNotAllowed      Code = "method_not_allowed"
	CodeTooLarge              Code = "request_too_large"
	CodeRateLimited           Code = "rate_limited"
	CodeUnavailable           Code = "unavailable"
	CodeInternal              Code = "internal_error"
)

func (c Code) Error() string { return string(c) }

// Error is a refusal. Sending the same request again at once will not help.
type Error struct {
	// HTTPStatus is zero if the request was refused before it was sent.
	HTTPStatus int `json:"-"`
	// Code is empty if the reply was not Sekali's.
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Param names the field, header or query parameter at fault.
	Param string `json:"param"`
	// ObjectID names the object that the key already belongs to.
	ObjectID string `json:"object_id"`
	// The payment or payout that stands in the way, if one does.
	PaymentID     string `json:"payment_id"`
	PaymentStatus Status `json:"payment_status"`
	PayoutID      string `json:"payout_id"`
	PayoutStatus  Status `json:"payout_status"`
}

func (e *Error) Error() string {
	if e.Code == "" {
		return "sekali: " + e.Detail
	}
	return fmt.Sprintf("sekali: %s: %s", e.Code, e.Detail)
}

// Is matches the refusal's [Code].
func (e *Error) Is(target error) bool { return target == e.Code }

// ignoresKey reports a refusal that was made without a look at the key, and
// so says nothing about an earlier try.
func (e *Error) ignoresKey() bool {
	return e.Code == "" || e.Code == CodeUnauthorized || e.Code == CodeForbidden
}

var errUnderWay = errors.New("accepted, and still under way")

// NoAnswerError means that the call ended before the outcome was known. It is
// not a failure: call again with the same key, or wait for the webhook. The
// object returned with it is as it was last seen, or zero if it never was.
type NoAnswerError struct {
	// ObjectID is set if Sekali is known to have accepted the request.
	ObjectID string
	// Last is what the last try met.
	Last error

	cause error
}

func (e *NoAnswerError) Error() string {
	return fmt.Sprintf("sekali: no answer yet, so repeat the same call: %v", e.Last)
}

// Unwrap gives the context's error, if any. It leaves out Last, which could pass for a refusal.
func (e *NoAnswerError) Unwrap() error { return e.cause }
