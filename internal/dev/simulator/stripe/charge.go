package stripe

import (
	"cmp"
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	chargePrefix  = "ch_"
	disputePrefix = "du_"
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

func (v view) disputed() bool { return v.Disputed > 0 || v.State == engine.StateReversed }

func (v view) charge() chargeBody {
	body := chargeBody{
		object: v.object("charge", v.chargeID(), "succeeded", v.kept.Amount), Intent: v.ID, Paid: !v.declined(),
		Captured: v.succeeded(), Refunded: v.State == engine.StateRefunded, Returned: v.Refunded(), Disputed: v.disputed(),
	}
	body.Details.Type = "card"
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

func (v view) dispute() part {
	body := part{
		object: v.object("dispute", v.Aliases[1], "needs_response", cmp.Or(v.Disputed, v.Amount)),
		Intent: v.ID, Charge: v.chargeID(), Reason: "fraudulent",
	}
	// A dispute does not inherit the payment's metadata, and so lacks its reference.
	if body.Metadata = map[string]string{}; v.State == engine.StateReversed {
		body.Status = "lost"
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

func readDispute(in wire.Incoming) engine.Request {
	return readForm(in).only("").on(engine.CallStatus, disputePrefix, in.ID, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		if !v.disputed() {
			return missing(in.ID)
		}
		return wire.JSON(http.StatusOK, "", v.dispute())
	})
}

func listDisputes(in wire.Incoming) engine.Request {
	return listParts(in, func(v view) []part {
		if !v.disputed() {
			return nil
		}
		return []part{v.dispute()}
	})
}
