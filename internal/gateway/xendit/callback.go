package xendit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// disputeLookUp is well below the 30 s that Xendit waits for our answer to a callback.
const disputeLookUp = 3 * time.Second

// Verify checks x-callback-token. That is a fixed secret which covers no field,
// so everything in the result is a claim.
func (c *client) Verify(ctx context.Context, header http.Header, body []byte) ([]gateway.Callback, error) {
	// Digests are compared, so that the time does not tell the token's length.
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
		callback.Report.Handle = o.handle()
	case "refund.succeeded", "refund.failed":
		callback.Report, callback.AboutRefund = o.refund(), true
	case "payout.succeeded", "payout.failed", "payout.reversed":
		callback.Report = o.payout()
	default:
		// The account's other products call the same address.
		return nil, nil
	}
	if callback.Reference == "" || !wire.Text(callback.Report.ID).IsID() {
		return nil, fmt.Errorf("%w: data needs a reference_id and a usable ID", gateway.ErrMalformed)
	}
	// Neither webhook-id nor the body is promised to be the same in a repeat.
	callback.Key = wire.Digest(event.Name, o.Reference, wire.Text(callback.Report.ID), wire.Text(callback.Report.Handle), o.Status)
	return []gateway.Callback{callback}, nil
}

// disputeCallback reads the flat body of a dispute. It names the payment but not
// the request, which is our ID for the transaction, and its reference may be null.
// The payment supplies both.
func (c *client) disputeCallback(ctx context.Context, event wire.Text, body []byte) ([]gateway.Callback, error) {
	dispute, err := wire.Decode[object](body)
	if err != nil || !dispute.ID.IsID() {
		return nil, fmt.Errorf("%w: a dispute needs a usable ID", gateway.ErrMalformed)
	}
	var payment object
	if dispute.handle() != "" {
		ctx, cancel := context.WithTimeout(ctx, disputeLookUp)
		defer cancel()
		payment, err = c.withReserve().fetch(ctx, paymentsPath, dispute.handle())
	}
	reference := gateway.Clean(string(cmp.Or(payment.Reference, dispute.Reference)))
	if reference == "" && transient(err) {
		return nil, fmt.Errorf("find the disputed payment: %w", err)
	}
	// Without the request's ID no read confirms the claim, so it goes to review.
	claim := operation.Transaction{ID: string(dispute.ID), Handle: dispute.handle(), Status: operation.Succeeded, Disputed: true}
	if payment.RequestID.IsID() {
		claim.ID = string(payment.RequestID)
	}
	return []gateway.Callback{{
		Reference: reference, Key: wire.Digest(event, dispute.ID, dispute.Status), Report: claim, Label: gateway.Clean(string(event)),
	}}, nil
}
