package midtrans

import (
	"context"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// maxRefundCallbacks bounds the work that an unsigned list can cause. Older
// refunds are still polled.
const maxRefundCallbacks = 32

// Verify checks a notification's signature_key. That covers only order_id,
// status_code and gross_amount, so everything else in the result is a claim.
func (c *client) Verify(_ context.Context, _ http.Header, body []byte) ([]gateway.Callback, error) {
	r, err := wire.Decode[report](body)
	if err != nil {
		return nil, fmt.Errorf("%w: not a JSON object", gateway.ErrMalformed)
	}
	if r.OrderID == "" || r.StatusCode == "" || r.GrossAmount == "" {
		return nil, fmt.Errorf("%w: order_id, status_code and gross_amount are required", gateway.ErrMalformed)
	}
	digest := sha512.Sum512([]byte(string(r.OrderID+r.StatusCode+r.GrossAmount) + c.serverKey))
	if subtle.ConstantTimeCompare([]byte(hex.EncodeToString(digest[:])), []byte(r.Signature.Lower())) != 1 {
		return nil, fmt.Errorf("%w: signature_key does not match", gateway.ErrUnauthentic)
	}
	if !r.TransactionID.IsID() {
		return nil, fmt.Errorf("%w: no usable transaction_id", gateway.ErrMalformed)
	}
	clean := c.cleaner("")
	payment := gateway.Callback{
		Reference: gateway.Clean(string(r.OrderID)),
		Key:       r.dedupKey(),
		Report:    r.outline(r.PaymentType.Lower() == cardPaymentType, clean),
		Label:     wire.Cut(clean(r.label()), 40),
	}
	return append([]gateway.Callback{payment}, r.refundCallbacks()...), nil
}

// refundCallbacks reports the refunds that Sekali made. Every notification
// lists them all, and their keys tell which are news.
func (r report) refundCallbacks() []gateway.Callback {
	var callbacks []gateway.Callback
	for _, refund := range r.Refunds[max(0, len(r.Refunds)-maxRefundCallbacks):] {
		claim, err := refund.transaction()
		if !refund.ours() || err != nil {
			continue
		}
		label := "refund"
		if claim.Status == operation.Succeeded {
			label = "refund/confirmed"
		}
		callbacks = append(callbacks, gateway.Callback{
			Reference: string(refund.Key), Key: wire.Digest(r.OrderID, refund.digest()), Report: claim, AboutRefund: true, Label: label,
		})
	}
	return callbacks
}

// dedupKey stands in for the event ID that Midtrans does not have. Each refund
// is notified twice under one status, the second time with its confirmation.
// The order ID is there because it is signed: a replayed callback of one order
// cannot take the key of another's.
func (r report) dedupKey() string {
	parts := make([]wire.Text, len(r.Refunds))
	for i, refund := range r.Refunds {
		parts[i] = refund.digest()
	}
	slices.Sort(parts)
	return wire.Digest(append(parts, r.OrderID, r.TransactionID, wire.Text(r.TransactionStatus.Lower()), wire.Text(r.FraudStatus.Lower()))...)
}

func (r refund) digest() wire.Text {
	return wire.Text(wire.Digest(r.ID, r.Key, r.Amount, r.ConfirmedAt))
}
