package adyen

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	eventTechnicalCancel = "TECHNICAL_CANCEL"
	eventReversal        = "CANCEL_OR_REFUND"
	eventChargeback      = "CHARGEBACK"
)

var amsterdam = time.FixedZone("CET", 60*60)

// notice is what a webhook has to tell. Empty fields are the payment's own.
type notice struct {
	Event        string `json:"event"`
	PSPReference string `json:"psp_reference"`
	Reference    string `json:"reference,omitempty"`
	// OwnReference sends Reference, if there is one, in place of the payment's.
	OwnReference bool   `json:"own_reference,omitempty"`
	Amount       amount `json:"amount,omitzero"`
	// Rejection is why success is "false".
	Rejection string `json:"rejection,omitempty"`
}

// on makes the notice a version's news.
func (n notice) on(t engine.Transaction) engine.Transaction {
	t.Change.Note = wire.Marshal(n)
	return t
}

// noticeOf gives a version's news, which has no Event if there is none.
func noticeOf(terms engine.Terms, t engine.Transaction) notice {
	if refund, aboutRefund := t.FindRefund(t.Change.RefundID); aboutRefund {
		return refundNotice(t, refund)
	}
	own := notice{PSPReference: derivedReference(t.ID, strconv.Itoa(t.Version))}
	switch held := t.Change.From == engine.StateAuthorized; {
	case t.Change.Note != nil:
		return wire.Unmarshal[notice](t.Change.Note)
	case t.Change.Dispute:
		return disputeNotice(t)
	case t.State == engine.StateReversed:
		own = cmp.Or(wire.Unmarshal[notice](t.Detail), own)
		own.Event = "CAPTURE_FAILED"
	case held && t.State == engine.StateExpired:
		own.Event = "EXPIRE"
	case held:
		own.Event = "CANCELLATION"
	case t.State == engine.StateExpired:
		return notice{Event: "OFFER_CLOSED"}
	case t.State == engine.StatePending:
		return notice{}
	case t.State.Live():
		return notice{Event: "AUTHORISATION"}
	default:
		_, _, reason := whyRefused(t.State, wire.Unmarshal[private](terms.Private).Card)
		return notice{Event: "AUTHORISATION", Rejection: reason}
	}
	return own
}

// disputeNotice words the opening or the result of a dispute.
func disputeNotice(t engine.Transaction) notice {
	n := notice{PSPReference: derivedReference(t.ID, "dispute"), Amount: amount{t.Currency, t.Dispute.Amount}}
	switch t.Dispute.State {
	case engine.DisputeOpen:
		n.Event = eventChargeback
	case engine.DisputeLost:
		n.Event = "DISPUTE_DEFENSE_PERIOD_ENDED"
	case engine.DisputeWon:
		// With Adyen's default settings, this event has the payment's pspReference and no originalReference.
		n.Event, n.PSPReference = "CHARGEBACK_REVERSED", ""
	}
	return n
}

// derivedReference makes the pspReference of something that Adyen starts by itself.
func derivedReference(paymentID, topic string) string {
	return "SIM" + strings.ToUpper(wire.Derive(paymentID, topic)[:13])
}

// refundNotice words the undoing of a success as an event that itself succeeds.
func refundNotice(t engine.Transaction, refund engine.Refund) notice {
	// A refund from the Customer Area has no request, and so no Detail.
	n := notice{Event: "REFUND", PSPReference: refund.ID, Amount: amount{t.Currency, refund.Amount}}
	if refund.Detail != nil {
		n = wire.Unmarshal[notice](refund.Detail)
	}
	switch {
	case refund.State == engine.StatePending:
		n.Event = ""
	case refund.State == engine.StateReversed:
		n.Event = "REFUNDED_REVERSED"
	case refund.State == engine.StateFailed && t.Change.RefundFrom == engine.StatePending:
		n.Rejection = "Refund was refused"
	case refund.State == engine.StateFailed:
		n.Event = "REFUND_FAILED"
	}
	return n
}

type item struct {
	AdditionalData    map[string]string `json:"additionalData"`
	Amount            amount            `json:"amount"`
	EventCode         string            `json:"eventCode"`
	EventDate         string            `json:"eventDate"`
	MerchantAccount   string            `json:"merchantAccountCode"`
	MerchantReference string            `json:"merchantReference"`
	OriginalReference string            `json:"originalReference,omitempty"`
	PaymentMethod     string            `json:"paymentMethod,omitempty"`
	PSPReference      string            `json:"pspReference"`
	Reason            string            `json:"reason"`
	Success           string            `json:"success"`
}

// Announces implements engine.Provider.
func (Provider) Announces(terms engine.Terms, t engine.Transaction) bool {
	return noticeOf(terms, t).Event != ""
}

// Callback implements engine.Provider.
func (Provider) Callback(secret string, terms engine.Terms, t engine.Transaction) (engine.Message, error) {
	n := noticeOf(terms, t)
	i := item{
		Amount: cmp.Or(n.Amount, amount{t.Currency, t.Amount}), EventCode: n.Event,
		EventDate: t.UpdatedAt.In(amsterdam).Format(time.RFC3339), MerchantAccount: merchantAccount(secret),
		MerchantReference: t.Reference, PaymentMethod: strings.Replace(t.Channel, methodCard, "visa", 1),
		PSPReference: cmp.Or(n.PSPReference, t.ID), Reason: n.Rejection, Success: strconv.FormatBool(n.Rejection == ""),
	}
	if n.PSPReference != "" {
		i.OriginalReference = t.ID
	}
	if n.OwnReference {
		i.MerchantReference = cmp.Or(n.Reference, t.Reference)
	}
	key, err := hex.DecodeString(hmacKey(secret))
	i.AdditionalData = map[string]string{"hmacSignature": i.signature(key)}
	if n.Event == eventChargeback {
		i.AdditionalData["defensePeriodEndsAt"] = t.Dispute.DueBy.In(amsterdam).Format(time.RFC3339)
	}
	if n.Event == eventReversal {
		if i.AdditionalData["modification.action"] = "cancel"; t.State.Paid() {
			i.AdditionalData["modification.action"] = "refund"
		}
	}
	body := wire.Marshal(struct {
		Live  string            `json:"live"`
		Items []map[string]item `json:"notificationItems"`
	}{"false", []map[string]item{{"NotificationRequestItem": i}}})
	return engine.Message{Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, err
}

func (i item) signature(key []byte) string {
	signed := strings.Join([]string{
		i.PSPReference, i.OriginalReference, i.MerchantAccount, i.MerchantReference,
		strconv.FormatInt(i.Amount.Value, 10), i.Amount.Currency, i.EventCode, i.Success,
	}, ":")
	return base64.StdEncoding.EncodeToString(wire.Sign(key, signed))
}
