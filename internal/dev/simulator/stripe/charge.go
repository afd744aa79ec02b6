package stripe

import (
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	chargePrefix = "ch_"
	// refundsInCharge is how many refunds a charge shows when they are expanded.
	refundsInCharge = 10
)

type chargeBody struct {
	object
	Intent   string `json:"payment_intent"`
	Paid     bool   `json:"paid"`
	Captured bool   `json:"captured"`
	Taken    int64  `json:"amount_captured"`
	Refunded bool   `json:"refunded"`
	Returned int64  `json:"amount_refunded"`
	Disputed bool   `json:"disputed"`
	Failure  string `json:"failure_code,omitempty"`
	Details  struct {
		Type string `json:"type"`
		Card struct {
			CaptureBefore int64 `json:"capture_before,omitempty"`
		} `json:"card"`
	} `json:"payment_method_details"`
	Refunds *page[part] `json:"refunds,omitempty"`
}

// part is a refund or dispute, which belongs to a charge.
type part struct {
	object
	Intent  string `json:"payment_intent"`
	Charge  string `json:"charge"`
	Reason  string `json:"reason,omitempty"`
	Failure string `json:"failure_reason,omitempty"`
}

func (v view) chargeID() string { return v.Aliases[0] }

func (v view) hasCharge() bool { return v.succeeded() || v.declined() || v.Authorized > 0 }

func (v view) charge() chargeBody {
	body := chargeBody{
		object: v.object("charge", v.chargeID(), "succeeded", v.kept.Amount), Intent: v.ID, Paid: !v.declined(),
		Captured: v.succeeded(), Refunded: v.State == engine.StateRefunded, Returned: v.Refunded(), Disputed: v.disputed(),
	}
	body.Details.Type = "card"
	if v.refundsExpanded {
		body.Refunds = new(listPage(v.refunds(), "", refundsInCharge))
	}
	switch {
	case v.succeeded():
		body.Taken = v.Amount
	case v.declined():
		body.Status, body.Failure = "failed", v.lastError().Code
	case v.State == engine.StateAuthorized:
		body.Details.Card.CaptureBefore = v.UpdatedAt.Add(holdTime).Unix()
	}
	return body
}

func readCharge(in wire.Incoming) engine.Request {
	return readForm(in).only("").on(engine.CallStatus, chargePrefix, in.ID, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		if !v.hasCharge() {
			return missing(in.ID)
		}
		return wire.JSON(http.StatusOK, "", v.charge())
	})
}
