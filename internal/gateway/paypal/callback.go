package paypal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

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

// Verify asks PayPal whether it sent the event. Its signature covers only a
// CRC-32 of the body, so no status in it is trusted.
func (c *client) Verify(ctx context.Context, header http.Header, body []byte) ([]gateway.Callback, error) {
	e, err := wire.Decode[event](body)
	if err != nil || !e.ID.IsID() {
		return nil, fmt.Errorf("%w: not an event", gateway.ErrMalformed)
	}
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	if err := c.authenticate(ctx, header, body); err != nil {
		return nil, err
	}
	callbacks, err := c.reports(ctx, e)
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

// authenticate needs a body that is one JSON value, which can then add no field to the request.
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
	// An encoder would reformat the event, and so change its checksum.
	encoded = slices.Concat(encoded[:len(encoded)-1], []byte(`,"webhook_event":`), body, []byte("}"))
	return c.session.verifications.run(ctx, func() error { return c.askIfSigned(ctx, encoded) })
}

func (c *client) askIfSigned(ctx context.Context, question []byte) error {
	response, err := c.inquire(ctx, request{method: http.MethodPost, path: "/v1/notifications/verify-webhook-signature", body: question})
	if refusedWith(err, http.StatusBadRequest) {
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

func (c *client) reports(ctx context.Context, e event) ([]gateway.Callback, error) {
	o := e.Resource.Value
	callback := gateway.Callback{Reference: string(o.CustomID)}
	var err error
	switch {
	case e.Type == "PAYMENT.CAPTURE.REVERSED":
		return c.reversal(ctx, e)
	case e.ResourceType == "dispute":
		return c.disputes(ctx, o)
	case e.ResourceType == "checkout-order":
		callback.Reference = string(o.unit().CustomID)
		callback.Report, err = o.order(operation.Method{}, c.now())
	case e.ResourceType == "capture":
		callback.Report, err = o.capture(o.orderID())
	case e.ResourceType == "authorization":
		callback.Report, err = o.authorization(o.orderID(), c.now())
	case e.ResourceType == "refund":
		callback.Report, err = o.refund()
		callback.AboutRefund = true
	default:
		return nil, nil
	}
	// The account's other sales call the same address, in shapes of their own.
	if !isOurs(wire.Text(callback.Reference)) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its resource has no usable ID, status and amount", gateway.ErrMalformed)
	}
	return []gateway.Callback{callback}, nil
}

// reversal reports the capture as PayPal now shows it, with a doubt. No source
// says how an order shows a reversal, and it may be partial, so a person decides.
func (c *client) reversal(ctx context.Context, e event) ([]gateway.Callback, error) {
	o := e.Resource.Value
	id := string(o.ID)
	if e.ResourceType == "refund" {
		id = path.Base(o.Links.find("up")) // The link "up" leads to the refund's capture.
	}
	capture, ours, err := c.ourCapture(ctx, id, o.CustomID)
	if !ours {
		return nil, err
	}
	claim, err := capture.capture(capture.orderID())
	if err != nil {
		return nil, err
	}
	claim.GatewayUnsure = claim.Status != operation.Reversed
	return []gateway.Callback{{Reference: string(capture.CustomID), Signed: true, Report: claim}}, nil
}

// disputes are trusted, since neither the order nor the capture need show one.
// They claim no status, so the most that one can do is to raise a review.
func (c *client) disputes(ctx context.Context, dispute object) ([]gateway.Callback, error) {
	var all []gateway.Callback
	for _, disputed := range dispute.Disputed[:min(len(dispute.Disputed), maxDisputed)] {
		capture, ours, err := c.ourCapture(ctx, string(disputed.Capture), disputed.CustomID)
		if err != nil {
			return nil, err
		}
		if ours {
			claim := operation.Transaction{ID: capture.orderID(), Disputed: true}
			all = append(all, gateway.Callback{Reference: string(capture.CustomID), Signed: true, Report: claim})
		}
	}
	return all, nil
}

// ourCapture reads the capture that an event names. If the event has one of our
// references, "not found" is an error, so that PayPal sends the event again.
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
