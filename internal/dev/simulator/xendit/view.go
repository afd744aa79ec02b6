package xendit

import (
	"cmp"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// private is what the engine keeps for us beside a transaction.
type private struct {
	BaseURL     string        `json:"base_url,omitempty"`
	Request     echoed        `json:"request,omitzero"`
	Payout      payoutRequest `json:"payout,omitzero"`
	Card        wire.Card     `json:"card,omitzero"`
	FailureCode string        `json:"failure_code,omitempty"`
}

// view is one version of a transaction, ready to be worded.
type view struct {
	engine.Transaction
	kept private
}

func newView(terms engine.Terms, t engine.Transaction) view {
	return view{Transaction: t, kept: wire.Unmarshal[private](terms.Private)}
}

// stamps end every object.
type stamps struct {
	BusinessID  string `json:"business_id"`
	Status      string `json:"status"`
	FailureCode string `json:"failure_code,omitempty"`
	Created     string `json:"created"`
	Updated     string `json:"updated"`
}

type requestBody struct {
	ID string `json:"payment_request_id,omitempty"`
	// ShortID replaces ID in some lists.
	ShortID string `json:"id,omitempty"`
	echoed
	Actions         []action `json:"actions"`
	LatestPaymentID string   `json:"latest_payment_id,omitempty"`
	stamps
}

type action struct {
	Type       string `json:"type"`
	Descriptor string `json:"descriptor"`
	Value      string `json:"value"`
}

type paymentBody struct {
	ID        string `json:"payment_id"`
	RequestID string `json:"payment_request_id"`
	echoed
	Captures []capture      `json:"captures,omitempty"`
	Details  paymentDetails `json:"payment_details,omitzero"`
	stamps
}

type paymentDetails struct {
	Issuer string `json:"issuer_name"`
}

type capture struct {
	ID        string `json:"capture_id"`
	Amount    int64  `json:"capture_amount"`
	Timestamp string `json:"capture_timestamp"`
}

func (v view) stamps(status string) stamps {
	s := stamps{
		BusinessID: businessID(v.Transaction), Status: status,
		Created: timeText(v.CreatedAt), Updated: timeText(v.UpdatedAt),
	}
	if status == "FAILED" {
		s.FailureCode = cmp.Or(v.kept.FailureCode, v.failureCode())
	}
	return s
}

func (v view) failureCode() string {
	switch {
	case v.Payout:
		return "TRANSFER_ERROR"
	case v.State != engine.StateDenied:
		return "PROCESSOR_ERROR"
	case v.kept.Card.Fraud:
		return "SUSPECTED_FRAUDULENT"
	case v.Channel == channelCards:
		return "CARD_DECLINED"
	default:
		return "USER_DECLINED_PAYMENT"
	}
}

// statusOf words a state. A reversal shows only in the list of transactions.
func statusOf(state engine.State) string {
	switch {
	case state.Paid(), state == engine.StateReversed:
		return "SUCCEEDED"
	case state == engine.StateDenied:
		return "FAILED"
	default:
		return strings.ToUpper(string(state))
	}
}

func (v view) paymentID() string { return v.Aliases[0] }

// hasPayment reports whether the request has led to a payment object.
func (v view) hasPayment() bool {
	return !v.Payout && (v.Authorized > 0 || !v.State.In(engine.StatePending, engine.StateCanceled, engine.StateExpired))
}

func (v view) request() requestBody {
	body := requestBody{ID: v.ID, echoed: v.kept.Request, Actions: []action{}}
	status := statusOf(v.State)
	switch {
	case v.PaidAfter != "":
		// Nothing on the request betrays a late payment.
		body.stamps = v.stamps(statusOf(v.PaidAfter))
		return body
	case v.Authorized > 0:
		status = "AUTHORIZED" // Final for the request, whatever becomes of the hold.
	case v.State == engine.StatePending && (v.kept.Card.ThreeDS || !v.kept.Card.Review):
		status, body.Actions = "REQUIRES_ACTION", v.actions()
	}
	if v.hasPayment() {
		body.LatestPaymentID = v.paymentID()
	}
	body.stamps = v.stamps(status)
	return body
}

func (v view) actions() []action {
	switch descriptor := channels[v.Channel].descriptor; {
	case descriptor == "":
		return []action{}
	case v.Code != "":
		return []action{{"PRESENT_TO_CUSTOMER", descriptor, v.Code}}
	default:
		return []action{{"REDIRECT_CUSTOMER", descriptor, v.kept.BaseURL + wire.PayerPath + v.ID}}
	}
}

func (v view) payment() paymentBody {
	body := paymentBody{ID: v.paymentID(), RequestID: v.ID, echoed: v.kept.Request, stamps: v.stamps(statusOf(v.State))}
	if body.Status == "SUCCEEDED" {
		body.Captures = []capture{{"cap-" + strings.TrimPrefix(body.ID, "py-"), v.Amount, timeText(v.SettledAt)}}
		body.Details.Issuer = v.issuer()
	}
	return body
}

const otherIssuer = "BCA"

// issuer is the bank or wallet that pays a QRIS code.
func (v view) issuer() string {
	switch {
	case v.Channel != "QRIS":
		return ""
	case v.kept.Request.RequestAmount == amountOtherIssuer:
		return otherIssuer
	default:
		return "ShopeePay"
	}
}

// news gives the version's webhook event and its data, or "" if it has none.
func (v view) news() (string, []byte) {
	refund, aboutRefund := v.FindRefund(v.Change.RefundID)
	switch {
	case v.Payout && !v.State.In(engine.StatePending, engine.StateCanceled):
		body := v.payout()
		return "payout." + strings.ToLower(body.Status), wire.Marshal(body)
	case aboutRefund && refund.State != engine.StatePending:
		body := v.refund(refund)
		return "refund." + strings.ToLower(body.Status), wire.Marshal(body)
	case v.Change.Dispute && v.hasDisputeObject():
		body := v.dispute()
		body.Event = "dispute." + strings.ToLower(body.Status)
		return body.Event, wire.Marshal(body)
	case v.Payout, aboutRefund, v.Change.Dispute:
		return "", nil
	case v.State == engine.StateExpired && !v.hasPayment():
		return "payment_request.expiry", wire.Marshal(v.request())
	default:
		return paymentEvents[v.State], wire.Marshal(v.payment())
	}
}

var paymentEvents = map[engine.State]string{
	engine.StateSettled: "payment.capture", engine.StateAuthorized: "payment.authorization",
	engine.StateDenied: "payment.failure", engine.StateFailed: "payment.failure", engine.StateExpired: "payment.expiry",
}
