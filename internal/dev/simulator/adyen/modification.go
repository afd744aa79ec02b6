package adyen

import (
	"cmp"
	"net/http"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const wrongState = "Transaction is not in a state that allows this operation"

// modifier is one kind of modification. Its reply is only a receipt; its
// webhook says whether it was carried out.
type modifier struct {
	call      engine.Call
	event     string
	hasAmount bool
	// apply carries it out, or else returns why not.
	apply func(b *engine.Book, r *engine.Record, n notice) string
}

var (
	captures         = modifier{engine.CallCapture, "CAPTURE", true, capture}
	cancels          = modifier{engine.CallCancel, "CANCELLATION", false, cancel}
	technicalCancels = modifier{engine.CallCancel, eventTechnicalCancel, false, cancel}
	refunds          = modifier{engine.CallRefund, "REFUND", true, refund}
	reversals        = modifier{engine.CallCancel, eventReversal, false, reverse}
)

type modificationRequest struct {
	MerchantAccount  string `json:"merchantAccount"`
	Reference        string `json:"reference,omitempty"`
	PaymentReference string `json:"paymentReference,omitempty"`
	Amount           amount `json:"amount,omitzero"`
	RefundReason     string `json:"merchantRefundReason,omitempty"`
}

type receipt struct {
	modificationRequest
	PSPReference        string `json:"pspReference"`
	PaymentPSPReference string `json:"paymentPspReference,omitempty"`
	Status              string `json:"status"`
}

func (m modifier) parse(in wire.Incoming) engine.Request {
	body, err := wire.Decode[modificationRequest](in.Body, "applicationInfo", "lineItems", "capturePspReference")
	request := engine.Request{Call: m.call, Subject: cmp.Or(in.ID, body.PaymentReference)}
	if m.call == engine.CallRefund || m.event == eventReversal {
		request.RefundReference = body.Reference
	}
	request.Process = func(b *engine.Book) engine.Reply {
		if refused := cmp.Or(checkCommon(b, err, body.MerchantAccount, body.Reference), m.check(body)); refused != nil {
			return *refused
		}
		r := b.ByID(in.ID)
		if m.event == eventTechnicalCancel {
			// Of several payments under one reference, only the newest is canceled.
			for _, payment := range b.ByReference(body.PaymentReference) {
				r = payment
			}
		} else if r == nil || r.Current().ID != in.ID {
			return *invalid("167", "Original pspReference required for this operation")
		}
		received := receipt{body, m.run(b, r, body), in.ID, "received"}
		return wire.JSON(http.StatusCreated, received.Status, received)
	}
	return request
}

func (m modifier) check(body modificationRequest) *engine.Reply {
	switch {
	case (body.PaymentReference != "") != (m.event == eventTechnicalCancel):
		return new(malformed("paymentReference is required by /cancels, and unknown elsewhere"))
	case body.RefundReason != "" && (m.call != engine.CallRefund || !validRefundReasons[body.RefundReason]):
		return new(malformed("Invalid merchantRefundReason"))
	case m.hasAmount:
		return body.Amount.check()
	case body.Amount != amount{}:
		return new(malformed("Structure contains the following unknown fields: [amount]"))
	default:
		return nil
	}
}

var validRefundReasons = map[string]bool{"FRAUD": true, "CUSTOMER REQUEST": true, "RETURN": true, "DUPLICATE": true, "OTHER": true}

// run carries the modification out or rejects it, and returns its pspReference.
func (m modifier) run(b *engine.Book, r *engine.Record, body modificationRequest) string {
	n := notice{
		Event: m.event, PSPReference: b.NewID(pspFormat), Reference: body.Reference, Amount: body.Amount,
		// Which reference the webhook carries is not documented.
		OwnReference: b.TakeTurn("reference in " + m.event),
	}
	if r == nil {
		n.Rejection = "Original payment not found"
		b.Notify(n.on(engine.Transaction{Provider: Name, Reference: body.PaymentReference, Currency: "EUR"}))
		return n.PSPReference
	}
	t := r.Current()
	if m.hasAmount && n.Amount.Currency != t.Currency {
		n.Rejection = "Currency does not match the payment's"
	} else {
		n.Rejection = m.apply(b, r, n)
	}
	if n.Rejection != "" {
		b.Update(r, n.on(t))
	}
	return n.PSPReference
}

func capture(b *engine.Book, r *engine.Record, n notice) string {
	t := r.Current()
	switch {
	case t.State != engine.StateAuthorized, n.Amount.Value > t.Amount:
		return "Insufficient balance on payment"
	case wire.Unmarshal[private](r.Terms.Private).Card.NoCapture:
		return "Capture was refused"
	}
	// Kept for a CAPTURE_FAILED, which names this capture.
	t.State, t.Amount, t.Detail = engine.StateSettled, n.Amount.Value, wire.Marshal(n)
	b.Update(r, n.on(t))
	if failOnce(b, r, n, "CAPTURE_FAILED") {
		b.Update(r, n.on(r.Current()))
	}
	return ""
}

// failOnce reports a failure that Adyen then mends by itself, if the card asks for one. No money comes back.
func failOnce(b *engine.Book, r *engine.Record, n notice, event string) bool {
	retried := wire.Unmarshal[private](r.Terms.Private).Retried
	if n.Event = event; retried {
		b.Update(r, n.on(r.Current()))
	}
	return retried
}

func cancel(b *engine.Book, r *engine.Record, n notice) string {
	t := r.Current()
	if t.State != engine.StateAuthorized || (n.Event == eventTechnicalCancel && b.Now.Sub(t.CreatedAt) >= wire.Day) {
		return wrongState
	}
	t.State = engine.StateCanceled
	b.Update(r, n.on(t))
	return ""
}

// refund caps only the total, so a new key repeats a partial refund.
func refund(b *engine.Book, r *engine.Record, n notice) string {
	switch t := r.Current(); {
	case !t.State.Paid():
		return "Transaction hasn't been captured, refund not possible"
	case n.Amount.Value == 0 || n.Amount.Value > t.Refundable():
		return "Insufficient balance on payment"
	}
	b.Refund(r, engine.Refund{ID: n.PSPReference, Key: n.Reference, Amount: n.Amount.Value, Detail: wire.Marshal(n)})
	failOnce(b, r, n, "REFUND_FAILED")
	return ""
}

func reverse(b *engine.Book, r *engine.Record, n notice) string {
	t := r.Current()
	if !t.State.Paid() {
		return cancel(b, r, n)
	}
	n.Amount = amount{t.Currency, t.Refundable()}
	return refund(b, r, n)
}
