package xendit

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/wire"
)

// Verify checks x-callback-token. That is a fixed secret which covers no field,
// so everything in the result is a claim.
func (c *client) Verify(_ context.Context, header http.Header, body []byte) ([]gateway.Callback, error) {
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
	o := event.Data.Value
	callback := gateway.Callback{Reference: gateway.Clean(string(o.Reference)), Label: string(event.Name)}
	switch event.Name {
	case "payment.capture", "payment.authorization", "payment.failure", "payment.expiry", "payment_request.expiry":
		callback.Claim = o.charge()
		callback.Claim.Handle = o.handle()
	case "refund.succeeded", "refund.failed":
		callback.Claim, callback.OfRefund = o.refund(), true
	case "payout.succeeded", "payout.failed", "payout.reversed":
		callback.Claim = o.payout()
	default:
		// The account's other products call the same address.
		return nil, nil
	}
	if callback.Reference == "" || !wire.Text(callback.Claim.ID).IsID() {
		return nil, fmt.Errorf("%w: data needs a reference_id and a usable ID", gateway.ErrMalformed)
	}
	// Neither webhook-id nor the body is promised to be the same in a repeat.
	callback.Key = wire.Digest(event.Name, o.Reference, wire.Text(callback.Claim.ID), wire.Text(callback.Claim.Handle), o.Status)
	return []gateway.Callback{callback}, nil
}
