package xendit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// disputeLookUpTimeout is well below the 30 s for which Xendit waits for Sekali to acknowledge a callback.
const disputeLookUpTimeout = 3 * time.Second

// Verify checks x-callback-token. The token is a fixed secret and covers no field, so every report is only a hint to read.
func (c *client) Verify(ctx context.Context, header http.Header, body []byte) ([]gateway.Callback, error) {
	// Compare digests, so that the time of the comparison does not reveal the token's length.
	got, want := sha256.Sum256([]byte(header.Get("X-Callback-Token"))), sha256.Sum256([]byte(c.callbackToken))
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return nil, fmt.Errorf("%w: x-callback-token does not match", gateway.ErrUnauthentic)
	}
	event, err := wire.Decode[struct {
		Name wire.Text             `json:"event"`
		Data wire.Optional[object] `json:"data"`
	}](body)
	if err != nil {
		return nil, fmt.Errorf("%w: not a JSON object", gateway.ErrMalformed)
	}
	if strings.HasPrefix(string(event.Name), "dispute.") {
		return c.disputeCallback(ctx, event.Name, body)
	}
	o := event.Data.Value
	callback := gateway.Callback{Reference: gateway.Clean(string(o.Reference)), Label: string(event.Name)}
	switch event.Name {
	case "payment.capture", "payment.authorization", "payment.failure", "payment.expiry", "payment_request.expiry":
		callback.Report = o.charge()
		callback.Report.Handle = o.paymentID()
	case "refund.succeeded", "refund.failed":
		callback.Report, callback.AboutRefund = o.refund(), true
	case "payout.succeeded", "payout.failed", "payout.reversed":
		callback.Report = o.payout()
	default:
		// Xendit also sends the events of the account's other products to this address.
		return nil, nil
	}
	if callback.Reference == "" || !wire.Text(callback.Report.ID).IsID() {
		return nil, fmt.Errorf("%w: data needs a reference_id and a usable ID", gateway.ErrMalformed)
	}
	// Xendit does not promise that a repeat has the same webhook-id or the same body, so build the key from these fields.
	callback.Key = wire.Digest(event.Name, o.Reference, wire.Text(callback.Report.ID), wire.Text(callback.Report.Handle), o.Status)
	return []gateway.Callback{callback}, nil
}

var errNoReference = errors.New("no payment with a reference was found")

// disputeCallback reads a dispute callback, whose fields are at the top level of the body.
// A dispute names the payment but not the payment request, which is Sekali's ID for the transaction. Its reference may be null.
// So Sekali fetches the payment to get both.
func (c *client) disputeCallback(ctx context.Context, event wire.Text, body []byte) ([]gateway.Callback, error) {
	dispute, err := wire.Decode[object](body)
	if err != nil || !dispute.ID.IsID() {
		return nil, fmt.Errorf("%w: a dispute needs a usable ID", gateway.ErrMalformed)
	}
	var payment object
	if dispute.paymentID() != "" {
		ctx, cancel := clock.WithTimeout(ctx, disputeLookUpTimeout)
		defer cancel()
		payment, err = c.withReserve().fetch(ctx, paymentsPath, dispute.paymentID())
	}
	reference := gateway.Clean(string(cmp.Or(payment.Reference, dispute.Reference)))
	if reference == "" && dispute.paymentID() != "" {
		// No poll would find the dispute later, so even "not found" makes Xendit send the callback again.
		return nil, fmt.Errorf("find the disputed payment: %w", cmp.Or(err, errNoReference))
	}
	// Without the request's ID, no read can confirm the report, so the report goes to review.
	report := operation.Transaction{ID: string(dispute.ID), Handle: dispute.paymentID(), Status: operation.Succeeded, Disputed: true}
	if payment.RequestID.IsID() {
		report.ID = string(payment.RequestID)
	}
	return []gateway.Callback{{
		Reference: reference, Key: wire.Digest(event, dispute.ID, dispute.Status), Report: report, Label: gateway.Clean(string(event)),
	}}, nil
}
