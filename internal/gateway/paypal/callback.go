package paypal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// maxDisputed bounds the reads that one dispute causes.
const maxDisputed = 10

type event struct {
	ID           wire.Text             `json:"id"`
	Type         wire.Text             `json:"event_type"`
	ResourceType wire.Text             `json:"resource_type"`
	Resource     wire.Optional[object] `json:"resource"`
}

// Verify asks PayPal whether PayPal sent the event.
// The signature covers only a CRC-32 of the body, so a status in the body is only a hint.
func (c *client) Verify(ctx context.Context, header http.Header, body []byte) ([]gateway.Callback, error) {
	e, err := wire.Decode[event](body)
	if err != nil || !e.ID.IsID() {
		return nil, fmt.Errorf("%w: not an event", gateway.ErrMalformed)
	}
	ctx, cancel := clock.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	if err := c.authenticate(ctx, header, body); err != nil {
		return nil, err
	}
	callbacks, err := c.callbacksOf(ctx, e)
	if err != nil {
		return nil, err
	}
	for i := range callbacks {
		callbacks[i].Key, callbacks[i].Label = string(e.ID), gateway.Clean(string(e.Type))
		if i > 0 {
			callbacks[i].Key += "/" + callbacks[i].Report.ID
		}
	}
	return callbacks, nil
}

// authenticate puts the body into the verification request as it is.
// The caller must have checked that the body is a single JSON value, so that the body cannot add a field to that request.
func (c *client) authenticate(ctx context.Context, header http.Header, body []byte) error {
	fields := map[string]string{"webhook_id": c.webhookID}
	for _, name := range []string{"auth_algo", "cert_url", "transmission_id", "transmission_sig", "transmission_time"} {
		if fields[name] = header.Get("paypal-" + strings.ReplaceAll(name, "_", "-")); fields[name] == "" {
			return fmt.Errorf("%w: a PAYPAL- header is missing", gateway.ErrUnauthentic)
		}
	}
	encoded, err := wire.Encode(fields)
	if err != nil {
		return err
	}
	// Insert the event's bytes unchanged. An encoder would reformat the event, and so change its checksum.
	encoded = slices.Concat(encoded[:len(encoded)-1], []byte(`,"webhook_event":`), body, []byte("}"))
	return c.session.verifications.run(ctx, func() error { return c.verifySignature(ctx, encoded) })
}

func (c *client) verifySignature(ctx context.Context, encoded []byte) error {
	response, err := c.repeatableRoundTrip(ctx, request{method: http.MethodPost, path: "/v1/notifications/verify-webhook-signature", body: encoded})
	if rejectedWith(err, http.StatusBadRequest) {
		return fmt.Errorf("%w: %w", gateway.ErrUnauthentic, err)
	}
	if err != nil {
		return err
	}
	verdict, _ := wire.Decode[struct {
		Status wire.Text `json:"verification_status"`
	}](response.Body)
	switch verdict.Status {
	case "SUCCESS":
		return nil
	case "FAILURE":
		return fmt.Errorf("%w: PayPal did not sign it for this webhook_id", gateway.ErrUnauthentic)
	default:
		return response.Unreadable()
	}
}

func (c *client) callbacksOf(ctx context.Context, e event) ([]gateway.Callback, error) {
	o := e.Resource.Value
	callback := gateway.Callback{Reference: string(o.CustomID)}
	var err error
	switch {
	case e.Type == "PAYMENT.CAPTURE.REVERSED":
		return c.reversalCallbacks(ctx, e)
	case e.ResourceType == "dispute":
		return c.disputeCallbacks(ctx, o)
	case e.ResourceType == "checkout-order":
		callback.Reference = string(o.unit().CustomID)
		callback.Report, err = o.orderTransaction(operation.Method{}, c.now())
	case e.ResourceType == "capture":
		callback.Report, err = o.captureTransaction(o.orderID())
	case e.ResourceType == "authorization":
		callback.Report, err = o.authorizationTransaction(o.orderID(), c.now())
	case e.ResourceType == "refund":
		callback.Report, err = o.refundTransaction()
		callback.AboutRefund = true
	default:
		return nil, nil
	}
	// PayPal also sends the account's other sales to this address, and their objects may have other shapes.
	if !isOurs(wire.Text(callback.Reference)) && !strings.HasPrefix(callback.Reference, gateway.TestReferencePrefix) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its resource has no usable ID, status and amount", gateway.ErrMalformed)
	}
	return []gateway.Callback{callback}, nil
}

// reversalCallbacks reports the capture as PayPal now shows it. Unless the capture shows as reversed, a person must decide: no
// source says how an order shows a reversal, and a reversal may be partial.
func (c *client) reversalCallbacks(ctx context.Context, e event) ([]gateway.Callback, error) {
	o := e.Resource.Value
	id := string(o.ID)
	if e.ResourceType == "refund" {
		id = path.Base(o.Links.find("up")) // The link "up" leads to the refund's capture.
	}
	capture, ours, err := c.ourCapture(ctx, id, o.CustomID)
	if !ours {
		return nil, err
	}
	report, err := capture.captureTransaction(capture.orderID())
	if err != nil {
		return nil, err
	}
	report.GatewayUnsure = report.Status != operation.Reversed
	return []gateway.Callback{{Reference: string(capture.CustomID), Signed: true, Report: report}}, nil
}

// disputeCallbacks marks its reports as signed, because the order and the capture may not show the dispute to a read.
// The reports have no status, so the most that they can do is to raise a review.
func (c *client) disputeCallbacks(ctx context.Context, dispute object) ([]gateway.Callback, error) {
	var all []gateway.Callback
	for _, disputed := range dispute.Disputed[:min(len(dispute.Disputed), maxDisputed)] {
		capture, ours, err := c.ourCapture(ctx, string(disputed.Capture), disputed.CustomID)
		if err != nil {
			return nil, err
		}
		if ours {
			report := operation.Transaction{ID: capture.orderID(), Disputed: true}
			all = append(all, gateway.Callback{Reference: string(capture.CustomID), Signed: true, Report: report})
		}
	}
	return all, nil
}

// ourCapture reads the capture that an event names.
// If the event has a Sekali reference, "not found" is an error, so that PayPal sends the event again.
func (c *client) ourCapture(ctx context.Context, id string, referenceInEvent wire.Text) (_ object, ours bool, _ error) {
	capture, err := c.fetch(ctx, capturesPath, id)
	switch {
	case errors.Is(err, errNotFound) && !isOurs(referenceInEvent), err == nil && !isOurs(capture.CustomID):
		return object{}, false, nil
	case err != nil:
		return object{}, false, err
	case !wire.Text(capture.orderID()).IsID():
		return object{}, false, errUnusable
	default:
		return capture, true, nil
	}
}

func isOurs(reference wire.Text) bool {
	_, ours := operation.FromReference(string(reference))
	return ours
}
