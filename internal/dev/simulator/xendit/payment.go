package xendit

import (
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// The prefixes that tell the kinds of object apart.
const (
	requestPrefix = "pr-"
	paymentPrefix = "py-"
	payoutPrefix  = "disb-"
)

// handler runs on an object that exists.
type handler func(b *engine.Book, r *engine.Record, v view) engine.Reply

// on makes a request about the object with this ID, which must be of the prefix's kind.
func on(call engine.Call, prefix, id string, run handler) engine.Request {
	return engine.Request{Call: call, Subject: id, Process: func(b *engine.Book) engine.Reply {
		r := b.ByID(id)
		terms, t, seen := b.See(r)
		v := newView(terms, t)
		if !seen || !strings.HasPrefix(id, prefix) || (prefix == paymentPrefix && !v.hasPayment()) {
			return notFound()
		}
		return run(b, r, v)
	}}
}

func (v view) requestReply() engine.Reply {
	body := v.request()
	return wire.JSON(http.StatusOK, body.Status, body)
}

func (v view) paymentReply() engine.Reply {
	body := v.payment()
	return wire.JSON(http.StatusOK, body.Status, body)
}

func ineligible() engine.Reply {
	return badRequest("INELIGIBLE_TRANSACTION_STATUS", "The transaction's status does not allow this")
}

func readRequest(in wire.Incoming) engine.Request {
	return on(engine.CallStatus, requestPrefix, in.ID, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		return v.requestReply()
	})
}

func readPayment(in wire.Incoming) engine.Request {
	return on(engine.CallStatus, paymentPrefix, in.ID, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		return v.paymentReply()
	})
}

func cancelRequest(in wire.Incoming) engine.Request {
	return on(engine.CallCancel, requestPrefix, in.ID, func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		if v.State != engine.StatePending {
			return badRequest("INACTIVE_PAYMENT_REQUEST", "The payment request is no longer active")
		}
		v.Transaction = b.Move(r, engine.StateCanceled)
		return v.requestReply()
	})
}

func cancelPayment(in wire.Incoming) engine.Request {
	return on(engine.CallCancel, paymentPrefix, in.ID, func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		if v.State != engine.StateAuthorized {
			return ineligible()
		}
		v.Transaction = b.Move(r, engine.StateCanceled)
		return v.paymentReply()
	})
}

func capturePayment(in wire.Incoming) engine.Request {
	request, err := wire.Decode[struct {
		Amount amount `json:"capture_amount"`
	}](in.Body)
	return on(engine.CallCapture, paymentPrefix, in.ID, func(b *engine.Book, r *engine.Record, v view) engine.Reply {
		switch {
		case err != nil:
			return invalid(err.Error())
		case request.Amount == 0:
			return invalid("capture_amount is required")
		case v.State != engine.StateAuthorized, v.kept.Card.NoCapture:
			return ineligible()
		case int64(request.Amount) > v.Amount:
			return badRequest("CAPTURE_AMOUNT_EXCEEDED", "The capture amount exceeds the authorized amount")
		}
		v.State, v.Amount = engine.StateSettled, int64(request.Amount)
		v.Transaction = b.Update(r, v.Transaction)
		return v.paymentReply()
	})
}
