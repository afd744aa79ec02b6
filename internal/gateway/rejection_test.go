package gateway

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/operation"
)

func TestAnUnlistedErrorIsJudgedByItsClass(t *testing.T) {
	refusal := operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, ReadFirst: true}
	for _, c := range []struct {
		status int
		name   string
		want   operation.Reply
	}{
		{400, "SOMETHING_NEW", refusal},
		{403, "", refusal},
		{422, "PAYMENT_DENIED", refusal},
		{422, "NOT_ENABLED_FOR_CARD_PROCESSING", refusal},
		{401, "", operation.Reply{Outcome: operation.Refused, Code: operation.GatewayRefused, AccountRefused: true}},
		{429, "", operation.Reply{Outcome: operation.NotSent}},
		{409, "DATA_NOT_FOUND", operation.Reply{Outcome: operation.Conflict}},
		{408, "", operation.Reply{Outcome: operation.Unknown}},
		{500, "PAYMENT_DENIED", operation.Reply{Outcome: operation.Unknown}},
		{302, "", operation.Reply{Outcome: operation.Unknown}},
	} {
		assert.Equal(t, c.want, (&Rejection{Status: c.status, Name: c.name}).Reply(), "%d %s", c.status, c.name)
	}
}

func TestAnUnlistedErrorThatMightMeanExistsIsNoRefusal(t *testing.T) {
	for _, name := range []string{
		"DUPLICATE_REFERENCE", "ORDER_ALREADY_PAID", "PREVIOUSLY_REFUNDED", "REFERENCE_EXISTS", "idempotency_error",
		"PREVIOUS_REQUEST_IN_PROGRESS", "STILL_PROCESSING_ERROR", "PAYMENT_IS_PROCESSING", "PAYMENT_PENDING", "ISSUER_TIMEOUT", "UNKNOWN_ERROR",
	} {
		assert.Equal(t, operation.Unknown, (&Rejection{Status: 422, Name: name}).Reply().Outcome, name)
	}
}

func TestOnlyTheRefusalOfAnAccountMatchesItsError(t *testing.T) {
	assert.ErrorIs(t, fmt.Errorf("read: %w", &Rejection{Status: 401}), ErrAccountRefused)
	assert.ErrorIs(t, &Rejection{Status: 403, Meaning: AccountRefused}, ErrAccountRefused)
	assert.NotErrorIs(t, &Rejection{Status: 403}, ErrAccountRefused)
}

func TestARefusalOfMoneyThatHasGoneBackSaysThatThePaymentEnded(t *testing.T) {
	for _, name := range []string{
		"CAPTURE_FULLY_REFUNDED", "REFUND_AMOUNT_EXCEEDED", "MAXIMUM_REFUND_AMOUNT_REACHED", "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK",
		"TRANSACTION_DISPUTED", "Insufficient balance on payment",
	} {
		assert.Equal(t, operation.PaymentEnded, (&Rejection{Status: 422, Name: name}).Reply().Code, name)
	}
	assert.Equal(t, operation.GatewayRefused, RefusalCode("REFUND_TIME_LIMIT_EXCEEDED"))
}
