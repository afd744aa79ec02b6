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

// item has the signed fields of a webhook and its signature. The others could be
// anyone's. Of those only reason is read, and only to forbid a refund by payout.
type item struct {
	PSPReference      wire.Text               `json:"pspReference"`
	OriginalReference wire.Text               `json:"originalReference"`
	MerchantAccount   wire.Text               `json:"merchantAccountCode"`
	Reference         wire.Text               `json:"merchantReference"`
	Amount            wire.Optional[reported] `json:"amount"`
	Event             wire.Text               `json:"eventCode"`
	Success           wire.Text               `json:"success"`
	Reason            wire.Text               `json:"reason"`
	Additional        wire.Optional[struct {
		Signature wire.Text `json:"hmacSignature"`
	}] `json:"additionalData"`
}

// separators is how many colons the signed text has when no field holds one.
const separators = 7

func (i item) signed() string {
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
			Item item `json:"NotificationRequestItem"`
		}] `json:"notificationItems"`
	}](body)
	if err != nil || len(webhook.Items) == 0 {
		return nil, fmt.Errorf("%w: no notificationItems", gateway.ErrMalformed)
	}
	var callbacks []gateway.Callback
	for _, entry := range webhook.Items {
		i, text := entry.Item, entry.Item.signed()
		signedWith := func(key []byte) bool {
			return hmac.Equal([]byte(i.Additional.Value.Signature), []byte(signature(key, text)))
		}
		if !slices.ContainsFunc(c.hmacKeys, signedWith) {
			return nil, fmt.Errorf("%w: hmacSignature does not match", gateway.ErrUnauthentic)
		}
		// What is not ours is acknowledged, or it would hold up the endpoint's
		// one queue. No field of ours has a colon, which could shift the others.
		if string(i.MerchantAccount) != c.merchantAccount || strings.Count(text, ":") != separators {
			continue
		}
		if callback, ok := i.callback(); ok {
			callbacks = append(callbacks, callback)
		}
	}
	return callbacks, nil
}

func (i item) callback() (gateway.Callback, bool) {
	label := string(i.Event)
	if i.Success != "true" {
		label += " " + string(i.Success)
	}
	callback := gateway.Callback{
		Reference: gateway.Clean(string(i.Reference)), Key: wire.Digest(i.Event, i.PSPReference, i.Success), Signed: true, Label: label,
	}
	// A modification has a pspReference of its own, and names its payment apart.
	claim := operation.Transaction{ID: string(cmp.Or(i.OriginalReference, i.PSPReference)), Amount: i.Amount.Value.money()}
	refund := func(status operation.Status) {
		claim.ID, claim.Status, callback.AboutRefund = string(i.PSPReference), status, true
	}
	// The events that undo a success come with success "true" themselves.
	switch label {
	case "AUTHORISATION":
		claim.ID, claim.Status, claim.Stage = string(i.PSPReference), operation.Authorized, stageHeld
	case "AUTHORISATION false":
		claim.ID, claim.Status = string(i.PSPReference), operation.Failed
		claim.Failure = operation.Failure{Code: operation.Declined, Message: refusedMessage}
	case "CAPTURE":
		claim.Status = operation.Succeeded
	case "CAPTURE_FAILED":
		// Adyen usually captures again by itself, so the order must not become free.
		// The event only ever follows a CAPTURE, even when it is delivered first.
		claim.Status, claim.GatewayUnsure = operation.Succeeded, true
	case "CANCEL_OR_REFUND":
		// Only an unsigned field says which it was. Either way the payer has all the money back.
		claim.Status, claim.UndoesSuccess = operation.Canceled, true
	case "CANCELLATION", "TECHNICAL_CANCEL":
		claim.Status = operation.Canceled
	case "CAPTURE false", "CANCELLATION false":
		claim.RejectedReceipt = string(i.PSPReference)
	case "EXPIRE", "OFFER_CLOSED":
		claim.Status = operation.Expired
	case "NOTIFICATION_OF_CHARGEBACK", "CHARGEBACK", "SECOND_CHARGEBACK":
		claim.Disputed = true
	case "REFUND":
		refund(operation.Succeeded)
	case "REFUND false":
		refund(operation.Failed)
		claim.Failure = operation.Failure{Code: gateway.RefusalCode(string(i.Reason)), Message: "Adyen took the refund, and then turned it down."}
	case "REFUND_FAILED":
		// Adyen usually refunds again by itself, so the amount must not become free.
		refund(operation.Succeeded)
		claim.GatewayUnsure = true
	case "REFUNDED_REVERSED":
		refund(operation.Reversed)
	default:
		return callback, false
	}
	callback.Report = claim
	return callback, i.PSPReference.IsID() && wire.Text(claim.ID).IsID()
}
