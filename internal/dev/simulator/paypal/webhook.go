package paypal

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	algorithm = "SHA256withRSA"
	// certURL is only compared, never served: the verify call is the one way to check a signature.
	certURL = "https://api.sandbox.paypal.com/v1/notifications/certs/CERT-simulated"
)

type event struct {
	ID              string          `json:"id"`
	Type            string          `json:"event_type"`
	ResourceType    string          `json:"resource_type"`
	EventVersion    string          `json:"event_version"`
	ResourceVersion string          `json:"resource_version"`
	Created         string          `json:"create_time"`
	Resource        json.RawMessage `json:"resource"`
}

var events = map[string]string{
	"refund PENDING":        "PAYMENT.REFUND.PENDING",
	"refund COMPLETED":      "PAYMENT.CAPTURE.REFUNDED",
	"refund FAILED":         "PAYMENT.REFUND.FAILED",
	"capture PENDING":       "PAYMENT.CAPTURE.PENDING",
	"capture COMPLETED":     "PAYMENT.CAPTURE.COMPLETED",
	"capture DECLINED":      "PAYMENT.CAPTURE.DECLINED",
	"capture FAILED":        "PAYMENT.CAPTURE.DENIED",
	"authorization CREATED": "PAYMENT.AUTHORIZATION.CREATED",
	"authorization VOIDED":  "PAYMENT.AUTHORIZATION.VOIDED",
}

// news gives a version's event, which has no Type if there is none.
func (v view) news() event {
	about := func(kind string, resource body) event {
		return event{Type: events[kind+" "+resource.Status], ResourceType: kind, Resource: wire.Marshal(resource)}
	}
	switch refund, aboutRefund := v.FindRefund(v.Change.RefundID); {
	case aboutRefund:
		return about("refund", v.refund(refund))
	case v.Change.Dispute:
		return v.disputeEvent()
	case v.State == engine.StateReversed:
		return event{Type: "PAYMENT.CAPTURE.REVERSED", ResourceType: "refund", Resource: wire.Marshal(v.reversal(v.Amount, v.UpdatedAt))}
	case v.hasCapture():
		return about("capture", v.capture())
	case v.hasAuthorization():
		return about("authorization", v.authorization())
	case v.State == engine.StateApproved:
		return event{Type: "CHECKOUT.ORDER.APPROVED", ResourceType: "checkout-order", Resource: wire.Marshal(v.order())}
	default:
		return event{}
	}
}

// Announces implements engine.Provider.
func (Provider) Announces(terms engine.Terms, t engine.Transaction) bool {
	return newView(terms, t).news().Type != ""
}

// transmission is one delivery of an event, as the verify call takes it.
type transmission struct {
	Algorithm string          `json:"auth_algo"`
	CertURL   string          `json:"cert_url"`
	ID        string          `json:"transmission_id"`
	Signature string          `json:"transmission_sig"`
	Time      string          `json:"transmission_time"`
	WebhookID string          `json:"webhook_id"`
	Event     json.RawMessage `json:"webhook_event"`
}

// sign covers what PayPal's does, with an HMAC in place of its RSA key.
func (t transmission) sign(clientID string) string {
	message := fmt.Sprintf("%s|%s|%s|%d", t.ID, t.Time, t.WebhookID, crc32.ChecksumIEEE(t.Event))
	return base64.StdEncoding.EncodeToString(wire.Sign([]byte(wire.Derive(clientID, "signing key")), message))
}

// Callback implements engine.Provider.
func (Provider) Callback(clientID string, terms engine.Terms, t engine.Transaction) (engine.Message, error) {
	e := newView(terms, t).news()
	e.ID = "WH-" + strings.ToUpper(wire.Derive(t.ID, strconv.Itoa(t.Version))[:34])
	e.EventVersion, e.ResourceVersion, e.Created = "1.0", "2.0", timeText(t.UpdatedAt)
	sent := transmission{ID: uuid.NewV4().String(), Time: timeText(time.Now()), WebhookID: webhookID(clientID), Event: wire.Marshal(e)}
	return engine.Message{Body: sent.Event, Header: http.Header{
		"Content-Type": {"application/json"}, "Paypal-Auth-Algo": {algorithm}, "Paypal-Cert-Url": {certURL},
		"Paypal-Transmission-Id": {sent.ID}, "Paypal-Transmission-Time": {sent.Time},
		"Paypal-Transmission-Sig": {sent.sign(clientID)},
	}}, nil
}

// parseVerify answers 200 for a forgery too. The event must be its very bytes.
func parseVerify(in wire.Incoming) engine.Request {
	var t transmission
	err := json.Unmarshal(in.Body, &t)
	return engine.Request{Call: engine.CallVerify, Process: func(b *engine.Book) engine.Reply {
		if err != nil {
			return *undecodable(err)
		}
		if t.ID == "" || t.Signature == "" || t.Time == "" || t.WebhookID == "" || t.Event == nil {
			return *malformed("MISSING_REQUIRED_PARAMETER", "")
		}
		status := "FAILURE"
		if t.Algorithm == algorithm && t.CertURL == certURL && t.Signature == t.sign(b.Secret()) {
			status = "SUCCESS"
		}
		return wire.JSON(http.StatusOK, status, map[string]string{"verification_status": status})
	}}
}
