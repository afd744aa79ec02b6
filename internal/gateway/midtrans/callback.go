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

// maxRefundCallbacks limits the work that a callback's unsigned list of refunds can cause. Sekali still polls older refunds.
const maxRefundCallbacks = 32

// Verify checks a callback's signature_key.
// The signature covers only order_id, status_code and gross_amount, so every report is only a hint to read.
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
		Report:    r.baseTransaction(r.PaymentType.Lower() == cardPaymentType, clean),
		Label:     wire.Cut(clean(r.label()), 40),
	}
	payment.Report.Returns = r.outsideReturns(payment.Report)
	return append([]gateway.Callback{payment}, r.refundCallbacks()...), nil
}

// refundCallbacks reports the refunds that Sekali made.
// Every Midtrans callback lists all of the payment's refunds, so Callback.Key is what tells a new report from a repeat.
func (r report) refundCallbacks() []gateway.Callback {
	var callbacks []gateway.Callback
	for _, refund := range r.Refunds[max(0, len(r.Refunds)-maxRefundCallbacks):] {
		t, err := refund.transaction()
		if !refund.madeBySekali() || err != nil {
			continue
		}
		label := "refund"
		if t.Status == operation.Succeeded {
			label = "refund/confirmed"
		}
		callbacks = append(callbacks, gateway.Callback{
			Reference: string(refund.Key), Key: wire.Digest(r.OrderID, refund.digest()), Report: t, Label: label,
		})
	}
	return callbacks
}

// dedupKey replaces the event ID, which Midtrans does not have. It includes the refunds, because Midtrans sends two callbacks
// with the same status for each refund, and only the second has the confirmation. It includes the signed order ID, so that a
// replayed callback of one order cannot get the key of another order's callback.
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
