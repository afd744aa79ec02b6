package midtrans

import (
	"encoding/json"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
)

// operation acts on a transaction that exists.
type operation func(b *engine.Book, r *engine.Record, body []byte) engine.Reply

func operationRequest(call engine.Call, id string, body []byte, run operation) engine.Request {
	process := func(b *engine.Book) engine.Reply {
		r := b.Find(id)
		if r == nil {
			return refusal{code: errNotFound}.send(b)
		}
		return run(b, r, body)
	}
	return engine.Request{Call: call, Subject: id, KeyWindow: keyWindow, Process: process}
}

func status(b *engine.Book, id string) engine.Reply {
	terms, t, found := b.Read(id)
	if !found {
		return refusal{code: errNotFound}.send(b)
	}
	v := newView(terms, t)
	body := v.report()
	body.StatusMessage = "Success, transaction is found"
	if t.Channel == channelShopeePay && t.State == engine.StatePending {
		// Midtrans's own sample of this reply has "200" and upper case.
		body.StatusCode, body.TransactionStatus = codeOK, strings.ToUpper(body.TransactionStatus)
		body.Actions = v.actions()
	}
	if _, applies := b.Quirk(engine.IDAsReference); applies {
		body.OrderID = t.ID
	}
	body.sign(b.Secret())
	return jsonReply(body.StatusCode, body)
}

// moveIf changes the state when allowed, and otherwise answers 412.
func moveIf(allowed bool, b *engine.Book, r *engine.Record, to engine.State, message string) engine.Reply {
	if !allowed {
		return refusal{code: errState}.send(b)
	}
	body := newView(r.Terms, b.Move(r, to)).common()
	if to != engine.StateExpired {
		body.StatusCode = codeOK
	}
	return body.success(message)
}

func expire(b *engine.Book, r *engine.Record, _ []byte) engine.Reply {
	return moveIf(r.Current().State == engine.StatePending, b, r, engine.StateExpired, "Success, transaction has expired")
}

func cancel(b *engine.Book, r *engine.Record, _ []byte) engine.Reply {
	v := newView(r.Terms, r.Current())
	allowed := v.State.In(engine.StatePending, engine.StateChallenged, engine.StateAuthorized, engine.StateCaptured)
	// BNI cancels a pre-authorization only after its capture, Mandiri only before.
	if v.Card.Preauthorized && ((v.Card.Bank == "bni" && v.State == engine.StateAuthorized) ||
		(v.Card.Bank == "mandiri" && v.State == engine.StateCaptured)) {
		allowed = false
	}
	return moveIf(allowed, b, r, engine.StateCanceled, "Success, transaction is canceled")
}

func approve(b *engine.Book, r *engine.Record, _ []byte) engine.Reply {
	v := newView(r.Terms, r.Current())
	return moveIf(v.State == engine.StateChallenged, b, r, v.Card.approved(), "Success, transaction is approved")
}

func deny(b *engine.Book, r *engine.Record, _ []byte) engine.Reply {
	return moveIf(r.Current().State == engine.StateChallenged, b, r, engine.StateDenied, "Success, transaction is denied")
}

type captureRequest struct {
	TransactionID string      `json:"transaction_id"`
	GrossAmount   json.Number `json:"gross_amount"`
}

func parseCapture(body []byte) engine.Request {
	parsed, refused := decode[captureRequest](body)
	if refused == nil && parsed.TransactionID == "" {
		refused = invalid("transaction_id is required")
	}
	request := operationRequest(engine.CallCapture, parsed.TransactionID, nil, parsed.capture)
	if refused != nil {
		request.Process = refused.send
	}
	return request
}

func (c captureRequest) capture(b *engine.Book, r *engine.Record, _ []byte) engine.Reply {
	v := newView(r.Terms, r.Current())
	amount, valid := amountUpTo(c.GrossAmount, v.Amount)
	switch {
	case v.ID != c.TransactionID: // Unlike the other calls, capture takes no order_id.
		return refusal{code: errNotFound}.send(b)
	case v.State != engine.StateAuthorized:
		return refusal{code: errState}.send(b)
	case !valid:
		return invalid("gross_amount must be a positive integer, at most the authorized amount").send(b)
	case v.Card.RefusesCapture:
		// The reply says "deny", yet the transaction stays authorized.
		v.State = engine.StateDenied
		body := v.common()
		body.StatusMessage = "Deny by Bank"
		return jsonReply(body.StatusCode, body)
	}
	v.State, v.Amount = engine.StateCaptured, amount
	v.Transaction = b.Update(r, v.Transaction)
	return v.common().success("Success, Credit Card capture transaction is successful")
}

// amountUpTo reads an optional amount, whose default is the limit.
func amountUpTo(amount json.Number, limit int64) (int64, bool) {
	if amount == "" {
		return limit, true
	}
	rupiah, whole := wholeRupiah(amount)
	return rupiah, whole && rupiah <= limit
}
