package paypal

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// These issues also show the payment's state.
const (
	issueChallenge            = "PAYER_ACTION_REQUIRED"
	issueAuthorizationExpired = "AUTHORIZATION_EXPIRED"
)

// rejection is an error that PayPal itself wrote. Its Name is PayPal's issue.
type rejection struct {
	*gateway.Rejection
	links links
}

func (r *rejection) Unwrap() error { return r.Rejection }

func rejectedWith(err error, status int) bool {
	rejected, ok := errors.AsType[*rejection](err)
	return ok && rejected.Status == status
}

type errorDetail struct {
	Issue       wire.Text `json:"issue"`
	Field       wire.Text `json:"field"`
	Description wire.Text `json:"description"`
}

// readError returns a *rejection if PayPal wrote the error. An error page from a proxy counts as unreadable.
func readError(response gateway.Response, secrets []string) error {
	failure, err := wire.Decode[struct {
		Name    wire.Text              `json:"name"`
		Message wire.Text              `json:"message"`
		Details wire.List[errorDetail] `json:"details"`
		Links   links                  `json:"links"`
		// PayPal's OAuth errors use different fields.
		OAuthName    wire.Text `json:"error"`
		OAuthMessage wire.Text `json:"error_description"`
	}](response.Body)
	if len(failure.Details) == 0 {
		failure.Details = []errorDetail{{}}
	}
	var chosen *gateway.Rejection
	for _, detail := range failure.Details {
		detail.Issue = cmp.Or(detail.Issue, failure.Name, failure.OAuthName)
		detail.Description = cmp.Or(detail.Description, failure.Message, failure.OAuthMessage)
		// Use the first issue, unless a later issue says that money may have moved.
		if r := detail.rejection(response.Status, secrets); chosen == nil || r.Reply().Outcome != operation.Refused {
			chosen = r
		}
	}
	if err != nil || chosen.Name == "" {
		return response.Unreadable()
	}
	return &rejection{chosen, failure.Links}
}

func (d errorDetail) rejection(status int, secrets []string) *gateway.Rejection {
	words := fmt.Sprintf("PayPal %d %s: %s", status, strings.TrimSpace(string(d.Issue+" "+d.Field)), d.Description)
	r := &gateway.Rejection{Status: status, Name: string(d.Issue), Detail: gateway.Clean(words, secrets...)}
	switch status {
	case http.StatusBadRequest:
		if strings.HasSuffix(string(d.Field), "vault_id") {
			r.Meaning, r.Code = gateway.Invalid, operation.InvalidToken
		}
	case http.StatusForbidden:
		r.Meaning = gateway.AccountRefused
	case http.StatusConflict:
		r.Meaning = gateway.Undecided // PayPal uses 409 for a request that is still running.
	case http.StatusUnprocessableEntity:
		r.Meaning, r.Code = meaningOf(r.Name)
	}
	return r
}

// meaningOf lists the issues of a 422 that mean more than a plain 4xx.
func meaningOf(issue string) (gateway.Meaning, operation.FailureCode) {
	switch issue {
	case "ORDER_ALREADY_CAPTURED", "ORDER_ALREADY_AUTHORIZED", "ORDER_COMPLETED_OR_VOIDED", "DUPLICATE_INVOICE_ID",
		"AUTHORIZATION_ALREADY_CAPTURED", "PREVIOUSLY_CAPTURED", "PREVIOUSLY_VOIDED":
		return gateway.Exists, ""
	case "PAYEE_ACCOUNT_INVALID", "PAYEE_ACCOUNT_LOCKED_OR_CLOSED", "PAYEE_ACCOUNT_RESTRICTED",
		"AUTH_CAPTURE_NOT_ENABLED", "NOT_ENABLED_FOR_CARD_PROCESSING", "PAYEE_NOT_ENABLED_FOR_CARD_PROCESSING":
		return gateway.AccountRefused, ""
	case "PAYMENT_DENIED", "INSTRUMENT_DECLINED", "TRANSACTION_REFUSED", "DECLINED_DUE_TO_RELATED_TXN", "COMPLIANCE_VIOLATION",
		"PAYER_CANNOT_PAY", "PAYER_ACCOUNT_LOCKED_OR_CLOSED", "PAYER_ACCOUNT_RESTRICTED", "REDIRECT_PAYER_FOR_ALTERNATE_FUNDING",
		"CARD_EXPIRED", "REFERENCED_CARD_EXPIRED", "CARD_BRAND_NOT_SUPPORTED", "PAYEE_BLOCKED_TRANSACTION", "TRANSACTION_BLOCKED_BY_PAYEE",
		"PAYMENT_SOURCE_DECLINED_BY_PROCESSOR", "PAYMENT_SOURCE_CANNOT_BE_USED", "PAYMENT_SOURCE_INFO_CANNOT_BE_VERIFIED":
		return gateway.Invalid, operation.Declined
	case "TOKEN_ID_NOT_FOUND", "TOKEN_EXPIRED", "MISMATCHED_VAULT_ID_TO_PAYMENT_SOURCE":
		return gateway.Invalid, operation.InvalidToken
	case "REFUND_FAILED_INSUFFICIENT_FUNDS":
		return gateway.Invalid, operation.InsufficientBalance
	case "PENDING_CAPTURE":
		return gateway.Invalid, operation.NotSettled
	default:
		return gateway.Unlisted, ""
	}
}
