package intake

import (
	"bytes"
	"regexp"

	"github.com/sekali/sekali/internal/operation"
)

// ParseCapture reads the body of POST /v1/payments/{id}/capture, which may be empty.
func ParseCapture(paymentID string, body []byte) (Request, error) {
	in, err := decodeOptional[struct {
		Amount *string `json:"amount"`
	}](body)
	return Request{Kind: operation.Capture, PaymentID: operation.ID(paymentID), amountText: in.Amount}, err
}

// ParseCancel reads the body of POST /v1/payments/{id}/cancel, which has no fields.
func ParseCancel(paymentID string, body []byte) (Request, error) {
	_, err := decodeOptional[struct{}](body)
	return Request{Kind: operation.Cancel, PaymentID: operation.ID(paymentID)}, err
}

func decodeOptional[T any](body []byte) (T, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	return decode[T](body)
}

type refundBody struct {
	PaymentID   string                 `json:"payment_id"`
	Amount      *string                `json:"amount"`
	Reason      string                 `json:"reason"`
	Destination *operation.Destination `json:"destination"`
	Metadata    map[string]string      `json:"metadata"`
}

// ParseRefund reads the body of POST /v1/refunds.
func ParseRefund(body []byte) (Request, error) {
	in, err := decode[refundBody](body)
	if err != nil {
		return Request{}, err
	}
	var f fields
	request := Request{
		Kind: operation.Refund, PaymentID: operation.ID(f.identifier("payment_id", plainText(in.PaymentID), maxCode)), amountText: in.Amount,
		Details: operation.Details{Reason: f.text("reason", in.Reason, maxName), Metadata: f.metadata(in.Metadata)},
	}
	if in.Destination != nil {
		request.Details.Destination = f.destination(in.Destination)
	}
	return request, f.err
}

type payoutBody struct {
	Reference   string                 `json:"reference"`
	Amount      string                 `json:"amount"`
	Currency    string                 `json:"currency"`
	Destination *operation.Destination `json:"destination"`
	Gateway     string                 `json:"gateway"`
	Description string                 `json:"description"`
	Metadata    map[string]string      `json:"metadata"`
}

// ParsePayout reads the body of POST /v1/payouts.
func ParsePayout(body []byte) (Request, error) {
	in, err := decode[payoutBody](body)
	if err != nil {
		return Request{}, err
	}
	var f fields
	request := Request{
		Kind: operation.Payout, OrderID: f.identifier("reference", in.Reference, maxOrderID), Amount: f.money(in.Amount, in.Currency),
		Details: operation.Details{
			Destination: f.destination(in.Destination), Gateway: f.code("gateway", in.Gateway),
			Description: f.text("description", in.Description, maxDescription), Metadata: f.metadata(in.Metadata),
		},
	}
	return request, f.err
}

var accountNumber = regexp.MustCompile(`^[0-9]{4,34}$`)

func (f *fields) destination(in *operation.Destination) operation.Destination {
	if in == nil {
		f.refuse("destination", "is required")
		return operation.Destination{}
	}
	destination := operation.Destination{
		Bank:          f.require("destination.bank", f.code("destination.bank", in.Bank)),
		AccountNumber: withoutSeparators(in.AccountNumber),
		AccountName:   f.require("destination.account_name", f.line("destination.account_name", oneLine(in.AccountName), maxName)),
	}
	if !accountNumber.MatchString(destination.AccountNumber) {
		f.refuse("destination.account_number", "must be 4 to 34 digits")
	}
	return destination
}
