package midtrans

import (
	"cmp"
	"encoding/json"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
)

const (
	refundKeyWindow        = 7 * day
	shopeeQRISRefundWindow = 365 * day
)

var refundKeyPattern = regexp.MustCompile(`^[A-Za-z0-9_-]*$`)

type refundRequest struct {
	RefundKey string      `json:"refund_key"`
	Amount    json.Number `json:"amount"`
	Reason    string      `json:"reason"`
}

func parseRefund(body []byte) (refundRequest, *refusal) {
	if len(body) == 0 {
		return refundRequest{}, nil
	}
	request, refused := decode[refundRequest](body)
	switch {
	case refused != nil:
	case !refundKeyPattern.MatchString(request.RefundKey):
		refused = invalid("refund_key may hold only letters, digits, dashes and underscores")
	case utf8.RuneCountInString(request.Reason) > maxTextLength:
		refused = invalid("reason is longer than 255 characters")
	}
	return request, refused
}

func refund(b *engine.Book, r *engine.Record, body []byte) engine.Reply {
	request, refused := parseRefund(body)
	if refused != nil {
		return refused.send(b)
	}
	if original, repeated := versionOfRefund(r, request.RefundKey, b.Now); repeated {
		// Midtrans's pages disagree on what a repeated key gets.
		if b.TakeTurn("refund key") {
			return newView(r.Terms, original).refundReply()
		}
		return refusal{code: errDuplicate, message: "Duplicate refund ID"}.send(b)
	}
	v := newView(r.Terms, r.Current())
	rules := channels[v.Channel]
	if v.Acquirer == acquirerShopee {
		rules.refundWindow = shopeeQRISRefundWindow
	}
	amount, valid := amountUpTo(request.Amount, v.Amount)
	switch {
	case !v.State.In(engine.StateSettled, engine.StatePartlyRefunded), v.Disputed > 0,
		b.Now.Sub(v.SettledAt) >= rules.refundWindow:
		return refusal{code: errState}.send(b)
	case !valid, amount > v.Refundable(), rules.fullRefundOnly && amount != v.Amount:
		return refusal{code: errAmount}.send(b)
	}
	v.Transaction = b.Refund(r, engine.Refund{Key: request.RefundKey, Amount: amount, Reason: request.Reason})
	return v.refundReply()
}

// keyOf returns the refund's key. Midtrans makes a key if the merchant sent none.
func keyOf(r engine.Refund) string { return cmp.Or(r.Key, r.ID) }

// versionOfRefund finds the version that a refund key made, while the key is
// remembered. With no key, or an old one, every call is a new refund.
func versionOfRefund(r *engine.Record, key string, now time.Time) (engine.Transaction, bool) {
	for _, t := range r.Versions {
		if key == "" || len(t.Refunds) == 0 {
			continue
		}
		if last := t.Refunds[len(t.Refunds)-1]; keyOf(last) == key && now.Sub(last.CreatedAt) < refundKeyWindow {
			return t, true
		}
	}
	return engine.Transaction{}, false
}

// refundReply answers for the newest refund. Midtrans calls its refund_amount
// the total to be refunded, so it is the running total.
func (v view) refundReply() engine.Reply {
	last := v.Refunds[len(v.Refunds)-1]
	body := v.common()
	body.RefundChargebackID, body.RefundAmount, body.RefundKey = numberOf(last.ID), rupiahText(v.Refunded()), keyOf(last)
	return body.success("Success, refund request is approved")
}
