package paypal

import (
	"cmp"
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const refundWindow = 180 * wire.Day

type captureRequest struct {
	Amount    *money `json:"amount"`
	InvoiceID string `json:"invoice_id"`
	Final     bool   `json:"final_capture"`
}

// holdIssues say why an authorization in each state cannot be captured.
var holdIssues = map[engine.State]string{
	engine.StateCanceled: "AUTHORIZATION_VOIDED", engine.StateExpired: "AUTHORIZATION_EXPIRED",
	engine.StateDenied: "AUTHORIZATION_DENIED", engine.StateFailed: "AUTHORIZATION_DENIED",
	engine.StatePending: "TRANSACTION_REFUSED",
}

func parseCapture(in wire.Incoming) engine.Request {
	c, err := wire.Decode[captureRequest](in.Body, "note_to_payer", "soft_descriptor")
	amount, badAmount := c.Amount.optional()
	run := func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		switch {
		case v.State != engine.StateAuthorized:
			return unprocessable(cmp.Or(holdIssues[v.State], "AUTHORIZATION_ALREADY_CAPTURED"))
		case c.Amount != nil && c.Amount.Currency != v.Currency:
			return unprocessable("AUTH_CAPTURE_CURRENCY_MISMATCH")
		case amount > v.Amount:
			return unprocessable("MAX_CAPTURE_AMOUNT_EXCEEDED")
		case c.InvoiceID != v.kept.Unit.InvoiceID && invoiceUsed(b, c.InvoiceID):
			return unprocessable("DUPLICATE_INVOICE_ID")
		case v.detail.Card.NoCapture:
			return unprocessable("TRANSACTION_REFUSED")
		}
		b.SpendToken(c.InvoiceID)
		v.detail.CaptureInvoice, v.detail.NotFinal = c.InvoiceID, !c.Final
		v.State, v.Amount, v.Detail = engine.StateSettled, cmp.Or(amount, v.Amount), wire.Marshal(v.detail)
		b.Update(r, v.Transaction)
		return captures.reply(b, v.captureID(), http.StatusCreated, wantsWhole(in))
	}
	refused := cmp.Or(undecodable(err), badAmount, tooLong("invoice_id", c.InvoiceID, 127))
	return captures.write(in, engine.CallCapture, refused, authorizations.with(in.ID, run))
}

func parseVoid(in wire.Incoming) engine.Request {
	run := func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		switch {
		case v.hasCapture():
			return unprocessable("PREVIOUSLY_CAPTURED")
		case v.State.In(engine.StateCanceled, engine.StateExpired):
			return unprocessable("PREVIOUSLY_VOIDED")
		case v.State != engine.StateAuthorized:
			return unprocessable("CANNOT_BE_VOIDED")
		}
		if b.Move(r, engine.StateCanceled); !wantsWhole(in) {
			return wire.Stored(engine.Reply{Status: http.StatusNoContent, Code: "VOIDED"})
		}
		return authorizations.reply(b, in.ID, http.StatusOK, true)
	}
	return authorizations.write(in, engine.CallCancel, nil, authorizations.with(in.ID, run))
}

type refundRequest struct {
	Amount    *money `json:"amount,omitempty"`
	CustomID  string `json:"custom_id,omitempty"`
	InvoiceID string `json:"invoice_id,omitempty"`
	Note      string `json:"note_to_payer,omitempty"`
}

func parseRefund(in wire.Incoming) engine.Request {
	asked, err := wire.Decode[refundRequest](in.Body)
	amount, badAmount := asked.Amount.optional()
	reference := cmp.Or(asked.CustomID, asked.InvoiceID)
	run := func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		if issue := asked.obstacle(b, v, amount); issue != "" {
			return unprocessable(issue)
		}
		b.SpendToken(asked.InvoiceID)
		refund := engine.Refund{
			ID: b.NewID("1R###############"), Key: reference, Amount: cmp.Or(amount, v.Refundable()), Detail: wire.Marshal(asked),
		}
		b.Refund(r, refund)
		return refunds.reply(b, refund.ID, http.StatusCreated, wantsWhole(in))
	}
	refused := cmp.Or(undecodable(err), badAmount,
		tooLong("custom_id", asked.CustomID, 127), tooLong("invoice_id", asked.InvoiceID, 127), tooLong("note_to_payer", asked.Note, 255))
	request := refunds.write(in, engine.CallRefund, refused, captures.with(in.ID, run))
	request.RefundReference = reference
	return request
}

func (r refundRequest) obstacle(b *engine.Book, v view, amount int64) string {
	switch {
	case v.State == engine.StatePending:
		return "PENDING_CAPTURE"
	case v.Disputed > 0, v.State == engine.StateReversed:
		return "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK"
	case !v.State.Paid():
		return "REFUND_NOT_ALLOWED"
	case r.Amount != nil && r.Amount.Currency != v.Currency:
		return "REFUND_CAPTURE_CURRENCY_MISMATCH"
	case v.Refundable() == 0:
		return "CAPTURE_FULLY_REFUNDED"
	case amount > v.Refundable():
		return "REFUND_AMOUNT_EXCEEDED"
	case b.Now.Sub(v.SettledAt) >= refundWindow:
		return "REFUND_TIME_LIMIT_EXCEEDED"
	case invoiceUsed(b, r.InvoiceID):
		return "DUPLICATE_INVOICE_ID"
	default:
		return ""
	}
}
