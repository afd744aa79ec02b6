package xendit

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const refundReasons = "FRAUDULENT DUPLICATE REQUESTED_BY_CUSTOMER CANCELLATION OTHERS"

type refundRequest struct {
	ReferenceID string `json:"reference_id,omitempty"`
	PaymentID   string `json:"payment_id"`
	Reason      string `json:"reason"`
	Amount      amount `json:"amount"`
	Currency    string `json:"currency"`
}

type refundBody struct {
	ID string `json:"refund_id"`
	refundRequest
	ChannelCode string `json:"channel_code"`
	stamps
}

func parseRefund(in wire.Incoming) engine.Request {
	r, err := wire.Decode[refundRequest](in.Body, "metadata")
	request := on(engine.CallRefund, paymentPrefix, r.PaymentID, r.run)
	request.RefundReference = r.ReferenceID
	switch {
	case err != nil:
		request.Process = wire.Refuse(invalid(err.Error()))
	case r.PaymentID == "" || r.ReferenceID == "" || len(r.ReferenceID) > maxText:
		request.Process = wire.Refuse(invalid("payment_id is required, and a reference_id of 1 to 255 characters"))
	case !wire.OneOf(r.Reason, refundReasons) || cmp.Or(r.Currency, "IDR") != "IDR":
		request.Process = wire.Refuse(invalid("currency must be IDR, and reason one of " + refundReasons))
	}
	return request
}

// run refunds again for a repeated reference_id: that it would be refused is only inferred.
func (r refundRequest) run(b *engine.Book, record *engine.Record, v view) engine.Reply {
	rules, rupiah := channels[v.Channel], cmp.Or(int64(r.Amount), v.Amount)
	switch {
	case rules.refundWindow == 0, v.issuer() == otherIssuer:
		return badRequest("REFUND_NOT_SUPPORTED", "The channel has no refunds")
	case !v.State.Paid(), v.Disputed > 0 && v.Refundable() == 0, b.Now.Sub(v.SettledAt) >= rules.refundWindow:
		return badRequest("INELIGIBLE_TRANSACTION", "The payment cannot be refunded")
	case rules.fullRefundOnly && rupiah < v.Amount:
		return badRequest("PARTIAL_REFUND_NOT_SUPPORTED", "The channel has no partial refunds")
	case strings.Contains(b.Secret(), wordOneRefund) &&
		slices.ContainsFunc(v.Refunds, func(r engine.Refund) bool { return r.State == engine.StatePending }):
		return badRequest("REFUND_IN_PROGRESS", "Wait until the pending refund has completed")
	case rupiah > v.Refundable():
		return badRequest("REFUND_AMOUNT_EXCEEDED", "The amount exceeds what is left to refund")
	}
	id := b.NewID("rfd-" + uuidFormat)
	v.Transaction = b.Refund(record, engine.Refund{ID: id, Key: r.ReferenceID, Amount: rupiah, Reason: r.Reason})
	body := v.refund(v.Refunds[len(v.Refunds)-1])
	return wire.JSON(http.StatusOK, body.Status, body)
}

func listRefunds(in wire.Incoming) engine.Request {
	id := in.URL.Query().Get("payment_id")
	return on(engine.CallStatus, paymentPrefix, id, func(b *engine.Book, _ *engine.Record, v view) engine.Reply {
		bodies := []refundBody{}
		for _, r := range slices.Backward(v.Refunds) {
			if b.Now.Sub(r.CreatedAt) >= b.Settings().ListDelay {
				bodies = append(bodies, v.refund(r))
			}
		}
		return wire.JSON(http.StatusOK, "", bodies)
	})
}

func (v view) refund(r engine.Refund) refundBody {
	body := refundBody{
		ID: r.ID, ChannelCode: v.Channel, stamps: v.stamps(statusOf(r.State)),
		ReferenceID: r.Key, PaymentID: v.paymentID(), Reason: cmp.Or(r.Reason, "OTHERS"), Amount: amount(r.Amount), Currency: v.Currency,
	}
	if r.State == engine.StateSettled {
		body.Updated = timeText(r.ConfirmedAt)
	}
	if body.Created = timeText(r.CreatedAt); !r.State.Live() {
		body.Status, body.FailureCode = "FAILED", "REFUND_FAILED"
	}
	return body
}
