package stripe

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// holdTime is the shortest that a card network gives.
const holdTime = 4*wire.Day + 18*time.Hour

// private is what a create fixes.
type private struct {
	BaseURL     string            `json:"base_url"`
	Amount      int64             `json:"amount"`
	Metadata    map[string]string `json:"metadata"`
	Description string            `json:"description,omitempty"`
	Customer    string            `json:"customer,omitempty"`
}

// detail is what later calls may change.
type detail struct {
	Card          wire.Card `json:"card,omitzero"`
	HasCard       bool      `json:"has_card,omitempty"`
	CardsOnly     bool      `json:"cards_only,omitempty"`
	Forces3DS     bool      `json:"forces_3ds,omitempty"`
	CaptureMethod string    `json:"capture_method"`
	ReturnURL     string    `json:"return_url,omitempty"`
	// Unattended says that nobody is there to answer a challenge.
	Unattended   bool   `json:"unattended,omitempty"`
	CancelReason string `json:"cancel_reason,omitempty"`
}

// view is one version of a transaction, ready to be worded.
type view struct {
	engine.Transaction
	kept   private
	detail detail
	// expanded puts the charge in place of its ID.
	expanded bool
	// refundsExpanded puts the newest refunds in the charge.
	refundsExpanded bool
}

func newView(terms engine.Terms, t engine.Transaction) view {
	return view{Transaction: t, kept: wire.Unmarshal[private](terms.Private), detail: wire.Unmarshal[detail](t.Detail)}
}

// object holds the fields that every object has.
type object struct {
	ID       string            `json:"id"`
	Object   string            `json:"object"`
	Status   string            `json:"status"`
	Amount   int64             `json:"amount"`
	Currency string            `json:"currency"`
	Created  int64             `json:"created"`
	Livemode bool              `json:"livemode"`
	Metadata map[string]string `json:"metadata"`
}

type intentBody struct {
	object
	Capturable    int64           `json:"amount_capturable"`
	Received      int64           `json:"amount_received"`
	CaptureMethod string          `json:"capture_method"`
	ClientSecret  string          `json:"client_secret"`
	CancelReason  string          `json:"cancellation_reason,omitempty"`
	Customer      string          `json:"customer,omitempty"`
	Description   string          `json:"description,omitempty"`
	LatestCharge  json.RawMessage `json:"latest_charge"`
	LastError     *refusal        `json:"last_payment_error"`
	NextAction    *nextAction     `json:"next_action"`
}

type nextAction struct {
	Type     string            `json:"type"`
	Redirect map[string]string `json:"redirect_to_url,omitempty"`
}

func (v view) currency() string { return strings.ToLower(v.Currency) }

func (v view) declined() bool { return v.State.In(engine.StateDenied, engine.StateFailed) }

// succeeded stays true after a reversal, which Stripe shows as a lost dispute.
func (v view) succeeded() bool { return v.State.Paid() || v.State == engine.StateReversed }

// unpaid reports whether the intent can still be confirmed.
func (v view) unpaid() bool {
	return wire.OneOf(v.status(), "requires_payment_method requires_confirmation requires_action")
}

func (v view) status() string {
	switch {
	case v.succeeded():
		return "succeeded"
	case v.declined(), !v.detail.HasCard && v.State == engine.StateCreated:
		return "requires_payment_method"
	case v.State == engine.StateCreated:
		return "requires_confirmation"
	case v.State == engine.StateAuthorized:
		return "requires_capture"
	case v.State == engine.StatePending && v.detail.Card.ThreeDS:
		return "requires_action"
	case v.State == engine.StatePending:
		return "processing"
	default:
		return "canceled"
	}
}

func (v view) object(kind, id, status string, amount int64) object {
	return object{
		ID: id, Object: kind, Status: status, Amount: amount, Currency: v.currency(),
		Created: v.CreatedAt.Unix(), Metadata: v.kept.Metadata,
	}
}

func (v view) intent() intentBody {
	body := intentBody{
		object: v.object("payment_intent", v.ID, v.status(), v.kept.Amount), CaptureMethod: v.detail.CaptureMethod,
		ClientSecret: v.ID + "_secret_" + wire.Derive(v.ID, "client secret")[:25], CancelReason: v.detail.CancelReason,
		Customer: v.kept.Customer, Description: v.kept.Description,
	}
	switch {
	case v.succeeded():
		body.Received = v.Amount
	case v.declined():
		body.LastError = new(v.lastError())
	case v.State == engine.StateAuthorized:
		body.Capturable = v.Amount
	case v.State == engine.StateExpired:
		body.CancelReason = "automatic"
	case body.Status == "requires_action" && v.detail.ReturnURL == "":
		body.NextAction = &nextAction{Type: "use_stripe_sdk"}
	case body.Status == "requires_action":
		urls := map[string]string{"url": v.kept.BaseURL + wire.PayerPath + v.ID, "return_url": v.detail.ReturnURL}
		body.NextAction = &nextAction{Type: "redirect_to_url", Redirect: urls}
	}
	if v.hasCharge() {
		if body.LatestCharge = wire.Marshal(v.chargeID()); v.expanded {
			body.LatestCharge = wire.Marshal(v.charge())
		}
	}
	return body
}

func (v view) lastError() refusal {
	r := refusal{Type: "card_error", Code: "card_declined", DeclineCode: "generic_decline", Message: "Your card was declined."}
	switch card := v.detail.Card; {
	case v.State == engine.StateFailed:
		r.Code, r.DeclineCode = "processing_error", "processing_error"
	case card.ThreeDS && v.detail.Unattended:
		r.Code, r.DeclineCode = "authentication_required", "authentication_required"
	case card.Fraud:
		r.DeclineCode = "fraudulent"
	}
	return r
}

func (v view) reply() engine.Reply { return wire.JSON(http.StatusOK, v.status(), v.intent()) }

func (v view) unexpectedState() engine.Reply {
	return refusal{
		Code: "payment_intent_unexpected_state", Message: "This PaymentIntent has a status of " + v.status() + ".",
		Intent: new(v.intent()),
	}.reply(http.StatusBadRequest)
}

// news gives the version's event type and its object, or "" if it has none.
func (v view) news() (string, []byte) {
	if refund, aboutRefund := v.FindRefund(v.Change.RefundID); aboutRefund {
		return refundStates[refund.State].event, wire.Marshal(v.refund(refund))
	}
	if v.Change.Dispute || v.State == engine.StateReversed {
		return v.disputeNews()
	}
	if v.State == engine.StateCreated {
		return "", nil
	}
	event, renamed := map[string]string{
		"requires_payment_method": "payment_failed", "requires_capture": "amount_capturable_updated",
	}[v.status()]
	if !renamed {
		event = v.status()
	}
	return "payment_intent." + event, wire.Marshal(v.intent())
}
