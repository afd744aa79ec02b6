package paypal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// maxDisputed bounds the reads that one dispute, or one list of disputes, causes.
const maxDisputed = 10

type event struct {
	ID           wire.Text               `json:"id"`
	Type         wire.Text               `json:"event_type"`
	ResourceType wire.Text               `json:"resource_type"`
	Resource     wire.Optional[resource] `json:"resource"`
}

// resource is an event's object, read both as a dispute and as any other object.
type resource struct {
	object  object
	dispute dispute
}

// UnmarshalJSON never fails.
func (r *resource) UnmarshalJSON(data []byte) error {
	r.object, _ = wire.Decode[object](data)
	r.dispute, _ = wire.Decode[dispute](data)
	return nil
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
	o := e.Resource.Value.object
	callback := gateway.Callback{Reference: string(o.CustomID)}
	var err error
	switch {
	case e.Type == "PAYMENT.CAPTURE.REVERSED":
		return c.reversalCallbacks(ctx, e)
	case e.ResourceType == "dispute":
		return c.disputeCallbacks(ctx, e.Resource.Value.dispute)
	case e.ResourceType == "checkout-order":
		callback.Reference = string(o.unit().CustomID)
		callback.Report, err = o.orderTransaction(operation.Method{}, c.now())
	case e.ResourceType == "capture":
		callback.Report, err = o.captureTransaction(o.orderID())
	case e.ResourceType == "authorization":
		callback.Report, err = o.authorizationTransaction(o.orderID(), c.now())
	case e.ResourceType == "refund" && gateway.IsOwnRefund(callback.Reference):
		callback.Report, err = o.refundTransaction()
	case e.ResourceType == "refund":
		return c.outsideRefundCallbacks(ctx, o)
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

// outsideRefundCallbacks gives a hint about the refund's payment.
func (c *client) outsideRefundCallbacks(ctx context.Context, refund object) ([]gateway.Callback, error) {
	capture, ours, err := c.ourCapture(ctx, refund.captureID(), refund.CustomID)
	if !ours {
		return nil, err
	}
	disputes, err := c.disputesOf(ctx, capture)
	if err != nil {
		return nil, err
	}
	// The hint must name only a refund that a read will show. With empty Returns, Sekali still reads the payment.
	news := &operation.Returns{}
	if report, err := refund.refundReport(capture.CustomID); err == nil && !refund.isReversal() && !disputes.match(refund) {
		news.Refunds = append(news.Refunds, report)
	}
	return []gateway.Callback{{Reference: string(capture.CustomID), Report: operation.Transaction{ID: capture.orderID(), Returns: news}}}, nil
}

// reversalCallbacks reports the dispute that took the money, if there is one. Otherwise it reports the capture as PayPal now shows
// it. Unless the capture shows as reversed, a person must then decide: no source says how an order shows a reversal, and a reversal
// may be partial.
func (c *client) reversalCallbacks(ctx context.Context, e event) ([]gateway.Callback, error) {
	o := e.Resource.Value.object
	id := string(o.ID)
	if e.ResourceType == "refund" {
		id = o.captureID()
	}
	capture, ours, err := c.ourCapture(ctx, id, o.CustomID)
	if !ours {
		return nil, err
	}
	disputes, err := c.disputesOf(ctx, capture)
	if err != nil {
		return nil, err
	}
	report := operation.Transaction{ID: capture.orderID(), Disputed: true, Returns: &operation.Returns{Disputes: disputes.reports}}
	if len(disputes.taken) == 0 {
		if report, err = capture.captureTransaction(capture.orderID()); err != nil {
			return nil, err
		}
		report.GatewayUnsure = report.Status != operation.Reversed
	}
	return []gateway.Callback{{Reference: string(capture.CustomID), Signed: true, Report: report}}, nil
}

// disputeCallbacks reports on each of Sekali's payments that the dispute is about. The reports have no status.
func (c *client) disputeCallbacks(ctx context.Context, announced dispute) ([]gateway.Callback, error) {
	var all []gateway.Callback
	for _, disputed := range announced.Transactions[:min(len(announced.Transactions), maxDisputed)] {
		capture, ours, err := c.ourCapture(ctx, string(disputed.Capture), disputed.CustomID)
		if err != nil {
			return nil, err
		}
		if !ours {
			continue
		}
		callback, err := c.disputeCallback(ctx, announced, capture)
		if err != nil {
			return nil, err
		}
		all = append(all, callback)
	}
	return all, nil
}

// disputeCallback gives the dispute as PayPal's API shows it, as evidence. If the API is behind the event, the event is a hint.
// If the app may not read disputes, the verified event is the evidence, because no read will ever show the dispute.
func (c *client) disputeCallback(ctx context.Context, announced dispute, capture object) (gateway.Callback, error) {
	report, usable := announced.report(string(capture.ID))
	fetched, err := c.fetchDispute(ctx, announced.ID)
	current, currentUsable := fetched.report(string(capture.ID))
	signed := true
	switch {
	case lacksDisputesScope(err):
	case errors.Is(err, errNotFound), err == nil && current.Stage < report.Stage:
		signed = false
	case err != nil:
		return gateway.Callback{}, err
	default:
		report, usable = current, currentUsable
	}
	t := operation.Transaction{ID: capture.orderID(), Disputed: true}
	if usable {
		t.Returns = &operation.Returns{Disputes: []operation.DisputeReport{report}}
	}
	return gateway.Callback{Reference: string(capture.CustomID), Signed: signed, Report: t}, nil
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
