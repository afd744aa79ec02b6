// Package problem describes refusals that a user can act on.
package problem

import "fmt"

// Code is the stable name of a kind of refusal.
type Code string

const (
	InvalidRequest        Code = "invalid_request"
	KeyMissing            Code = "idempotency_key_missing"
	KeyInUse              Code = "idempotency_key_in_use"
	KeyMismatch           Code = "idempotency_key_mismatch"
	OrderConflict         Code = "order_conflict"
	ReferenceConflict     Code = "reference_conflict"
	AlreadyPaid           Code = "already_paid"
	InvalidState          Code = "invalid_state"
	RefundExceedsCaptured Code = "refund_exceeds_captured"
	DestinationRequired   Code = "refund_destination_required"
	Unauthorized          Code = "unauthorized"
	Forbidden             Code = "forbidden"
	NotFound              Code = "not_found"
	MethodNotAllowed      Code = "method_not_allowed"
	TooLarge              Code = "request_too_large"
	RateLimited           Code = "rate_limited"
	Unavailable           Code = "unavailable"
	Internal              Code = "internal_error"
)

// Error is a refusal. Its text never quotes a secret.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Param names the offending field, header or query parameter.
	Param string `json:"param,omitempty"`
	// ObjectID names the object that an idempotency key already belongs to.
	ObjectID      string `json:"object_id,omitempty"`
	PaymentID     string `json:"payment_id,omitempty"`
	PaymentStatus string `json:"payment_status,omitempty"`
	PayoutID      string `json:"payout_id,omitempty"`
	PayoutStatus  string `json:"payout_status,omitempty"`
}

func (e *Error) Error() string { return e.Detail }

// New returns a refusal.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses one field. The formatted text completes a sentence that starts with the field's name.
func Invalid(param, format string, args ...any) *Error {
	return &Error{Code: InvalidRequest, Param: param, Detail: param + " " + fmt.Sprintf(format, args...)}
}
