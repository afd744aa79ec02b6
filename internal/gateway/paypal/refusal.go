package paypal

import (
	"errors"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// replyTo is the one place that decides what a failed request did.
func replyTo(err error) operation.Reply {
	if tokenless, ok := errors.AsType[*tokenError](err); ok {
		if refusedWith(tokenless.cause, http.StatusUnauthorized) {
			return gateway.Unsendable(err)
		}
		return notSent(err)
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return gateway.Unanswered(err)
	}
	reply := operation.Reply{Outcome: operation.Unknown}
	switch refused.status {
	case http.StatusUnauthorized, http.StatusTooManyRequests:
		reply.Outcome = operation.NotSent // after a 401, the next try has a new token
	case http.StatusBadRequest, http.StatusForbidden:
		reply = operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused}
		if strings.HasSuffix(string(refused.field), "vault_id") {
			reply.Code = operation.InvalidToken
		}
	case http.StatusNotFound:
		reply = operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true}
	case http.StatusUnprocessableEntity:
		reply = refused.byIssue()
	}
	reply.Detail = refused.words
	return reply
}

func notSent(err error) operation.Reply {
	return operation.Reply{Outcome: operation.NotSent, Detail: gateway.Clean(err.Error())}
}

func (r *refusal) byIssue() operation.Reply {
	refused := operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused}
	switch r.issue {
	case "ORDER_ALREADY_CAPTURED", "ORDER_ALREADY_AUTHORIZED", "ORDER_COMPLETED_OR_VOIDED", "DUPLICATE_INVOICE_ID":
		return operation.Reply{Outcome: operation.Conflict} // probably paid, and never a decline
	case "INSTRUMENT_DECLINED", "TRANSACTION_REFUSED", "PAYER_CANNOT_PAY", "CARD_EXPIRED", "REFERENCED_CARD_EXPIRED",
		"PAYER_ACCOUNT_LOCKED_OR_CLOSED", "PAYER_ACCOUNT_RESTRICTED", "PAYMENT_SOURCE_DECLINED_BY_PROCESSOR",
		"DECLINED_DUE_TO_RELATED_TXN", "REDIRECT_PAYER_FOR_ALTERNATE_FUNDING", "CARD_BRAND_NOT_SUPPORTED":
		refused.Code = operation.Declined
	case "TOKEN_ID_NOT_FOUND", "TOKEN_EXPIRED", "MISMATCHED_VAULT_ID_TO_PAYMENT_SOURCE":
		refused.Code = operation.InvalidToken
	case "REFUND_FAILED_INSUFFICIENT_FUNDS":
		refused.Code = operation.InsufficientBalance
	case "PENDING_CAPTURE":
		refused.Code = operation.NotSettled
	case "AUTHORIZATION_ALREADY_CAPTURED", "AUTHORIZATION_VOIDED", "AUTHORIZATION_DENIED", issueHoldExpired, "PREVIOUSLY_CAPTURED",
		"PREVIOUSLY_VOIDED", "CANNOT_BE_VOIDED", "MAX_CAPTURE_COUNT_EXCEEDED", "MAX_CAPTURE_AMOUNT_EXCEEDED",
		"CAPTURE_FULLY_REFUNDED", "REFUND_AMOUNT_EXCEEDED", "MAX_NUMBER_OF_REFUNDS_EXCEEDED", "MAX_NUMBER_OF_PAYMENT_ATTEMPTS_EXCEEDED":
		// Our own earlier try may have caused it.
		refused.ReadFirst = true
	case issueChallenge, "ORDER_NOT_APPROVED", "ORDER_EXPIRED", "RETURN_URL_REQUIRED", "CANCEL_URL_REQUIRED",
		"DECIMAL_PRECISION", "DECIMALS_NOT_SUPPORTED", "INVALID_CURRENCY_CODE", "CURRENCY_NOT_SUPPORTED", "MAX_VALUE_EXCEEDED",
		"PAYEE_ACCOUNT_INVALID", "PAYEE_ACCOUNT_LOCKED_OR_CLOSED", "PAYEE_ACCOUNT_RESTRICTED", "PAYEE_BLOCKED_TRANSACTION",
		"TRANSACTION_BLOCKED_BY_PAYEE", "TRANSACTION_LIMIT_EXCEEDED", "TRANSACTION_RECEIVING_LIMIT_EXCEEDED",
		"COMPLIANCE_VIOLATION", "DOMESTIC_TRANSACTION_REQUIRED", "AUTH_CAPTURE_NOT_ENABLED", "NOT_ENABLED_FOR_CARD_PROCESSING",
		"PAYEE_NOT_ENABLED_FOR_CARD_PROCESSING", "REFUND_NOT_ALLOWED", "REFUND_IS_RESTRICTED", "REFUND_TIME_LIMIT_EXCEEDED",
		"REFUND_AMOUNT_TOO_LOW", "PARTIAL_REFUND_NOT_ALLOWED", "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK", "TRANSACTION_DISPUTED":
	default:
		return operation.Reply{Outcome: operation.Unknown}
	}
	return refused
}

// The issues that also tell how the payment stands.
const (
	issueChallenge   = "PAYER_ACTION_REQUIRED"
	issueHoldExpired = "AUTHORIZATION_EXPIRED"
)
