package adyen

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const refusedMessage = "The card was refused."

// webhookItem has the signed fields of a callback, and the signature. Anyone could have written the unsigned fields.
// Sekali reads only two unsigned fields: reason, to forbid a refund by payout, and a dispute's deadline, to show it.
type webhookItem struct {
	PSPReference      wire.Text                     `json:"pspReference"`
	OriginalReference wire.Text                     `json:"originalReference"`
	MerchantAccount   wire.Text                     `json:"merchantAccountCode"`
	Reference         wire.Text                     `json:"merchantReference"`
	Amount            wire.Optional[reportedAmount] `json:"amount"`
	Event             wire.Text                     `json:"eventCode"`
	Success           wire.Text                     `json:"success"`
	Reason            wire.Text                     `json:"reason"`
	Additional        wire.Optional[struct {
		Signature wire.Text `json:"hmacSignature"`
		DueBy     wire.Text `json:"defensePeriodEndsAt"`
	}] `json:"additionalData"`
}

// signedTextColons is how many colons the signed text has when no field contains a colon.
const signedTextColons = 7

func (i webhookItem) signedText() string {
	return fmt.Sprintf("%s:%s:%s:%s:%s:%s:%s:%s", i.PSPReference, i.OriginalReference, i.MerchantAccount, i.Reference,
		i.Amount.Value.Value, i.Amount.Value.Currency, i.Event, i.Success)
}

func signature(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Verify checks each item's own signature.
func (c *client) Verify(_ context.Context, _ http.Header, body []byte) ([]gateway.Callback, error) {
	webhook, err := wire.Decode[struct {
		Items wire.List[struct {
			Item webhookItem `json:"NotificationRequestItem"`
		}] `json:"notificationItems"`
	}](body)
	if err != nil || len(webhook.Items) == 0 {
		return nil, fmt.Errorf("%w: no notificationItems", gateway.ErrMalformed)
	}
	var callbacks []gateway.Callback
	for _, entry := range webhook.Items {
		i, text := entry.Item, entry.Item.signedText()
		signedWith := func(key []byte) bool {
			return hmac.Equal([]byte(i.Additional.Value.Signature), []byte(signature(key, text)))
		}
		if !slices.ContainsFunc(c.hmacKeys, signedWith) {
			return nil, fmt.Errorf("%w: hmacSignature does not match", gateway.ErrUnauthentic)
		}
		// Skip an item that is not Sekali's, without an error. An error would block Adyen's single queue for this endpoint.
		// Sekali's own fields contain no colon, and an extra colon could move text from one signed field to the next.
		if string(i.MerchantAccount) != c.merchantAccount || strings.Count(text, ":") != signedTextColons {
			continue
		}
		if callback, ok := i.callback(); ok {
			callbacks = append(callbacks, callback)
		}
	}
	return callbacks, nil
}

func (i webhookItem) callback() (gateway.Callback, bool) {
	label := string(i.Event)
	if i.Success != "true" {
		label += " " + string(i.Success)
	}
	callback := gateway.Callback{
		Reference: gateway.Clean(string(i.Reference)), Key: wire.Digest(i.Event, i.PSPReference, i.Success), Signed: true, Label: label,
	}
	// A capture, cancel or refund has its own pspReference, and names its payment in originalReference.
	report := operation.Transaction{ID: string(cmp.Or(i.OriginalReference, i.PSPReference)), Amount: i.Amount.Value.money()}
	// An event that undoes a success, such as CAPTURE_FAILED, also has success "true".
	switch label {
	case "AUTHORISATION":
		report.ID, report.Status, report.Stage = string(i.PSPReference), operation.Authorized, stageAuthorized
	case "AUTHORISATION false":
		report.ID, report.Status = string(i.PSPReference), operation.Failed
		report.Failure = operation.Failure{Code: operation.Declined, Message: refusedMessage}
	case "CAPTURE":
		report.Status = operation.Succeeded
	case "CAPTURE_FAILED":
		// Adyen usually captures again by itself, so the payment must go on holding its order.
		// CAPTURE_FAILED always happens after a CAPTURE, even when Adyen delivers it first.
		report.Status, report.GatewayUnsure = operation.Succeeded, true
	case "CANCEL_OR_REFUND":
		// Only an unsigned field says whether Adyen canceled or refunded. In both cases the payer has all the money back.
		report.Status, report.UndoesSuccess = operation.Canceled, true
	case "CANCELLATION", "TECHNICAL_CANCEL":
		report.Status = operation.Canceled
	case "CAPTURE false", "CANCELLATION false":
		report.RejectedReceipt = string(i.PSPReference)
	case "EXPIRE", "OFFER_CLOSED":
		report.Status = operation.Expired
	case "REFUND":
		report = i.refundReport(operation.Transaction{Status: operation.Succeeded})
	case "REFUND false":
		failure := operation.Failure{Code: gateway.RefusalCode(string(i.Reason)), Message: "Adyen took the refund, and then turned it down."}
		report = i.refundReport(operation.Transaction{Status: operation.Failed, Failure: failure})
	case "REFUND_FAILED":
		// Adyen usually refunds again by itself, so the refund's amount must stay reserved.
		report = i.refundReport(operation.Transaction{Status: operation.Succeeded, GatewayUnsure: true})
	case "REFUNDED_REVERSED":
		report = i.refundReport(operation.Transaction{Status: operation.Reversed})
	default:
		dispute, known := disputeEvents[label]
		if !known {
			return callback, false
		}
		report = i.disputeReport(report.ID, dispute)
	}
	callback.Report = report
	return callback, i.PSPReference.IsID() && wire.Text(report.ID).IsID()
}
