package paypal

import (
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	// disputePrefix is followed by the order's ID.
	disputePrefix = "PP-D-"
	// wordNoDisputes in a client ID stands for an app that does not have the feature for disputes.
	wordNoDisputes = "no-disputes"
)

// disputeSummary is what the list of disputes shows.
type disputeSummary struct {
	ID      string `json:"dispute_id"`
	Created string `json:"create_time"`
	Updated string `json:"update_time"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Stage   string `json:"dispute_life_cycle_stage"`
	Channel string `json:"dispute_channel"`
	Amount  money  `json:"dispute_amount"`
	DueBy   string `json:"seller_response_due_date,omitempty"`
}

type disputeBody struct {
	disputeSummary
	Transactions []disputedTransaction `json:"disputed_transactions"`
	Outcome      disputeOutcome        `json:"dispute_outcome,omitzero"`
}

type disputedTransaction struct {
	Capture   string `json:"seller_transaction_id"`
	CustomID  string `json:"custom,omitempty"`
	InvoiceID string `json:"invoice_number,omitempty"`
}

type disputeOutcome struct {
	Code     string `json:"outcome_code"`
	Refunded money  `json:"amount_refunded,omitzero"`
}

func (v view) dispute() disputeBody {
	d := v.Dispute
	body := disputeBody{
		disputeSummary: disputeSummary{
			ID: disputePrefix + v.ID, Created: timeText(d.OpenedAt), Updated: timeText(d.DecidedAt), Status: "RESOLVED",
			Reason: "UNAUTHORISED", Stage: "CHARGEBACK", Channel: "INTERNAL", Amount: v.money(d.Amount),
		},
		Transactions: []disputedTransaction{{v.captureID(), v.kept.Unit.CustomID, v.kept.Unit.InvoiceID}},
	}
	switch d.State {
	case engine.DisputeOpen:
		body.Status, body.Updated, body.DueBy = "WAITING_FOR_SELLER_RESPONSE", body.Created, timeText(d.DueBy)
	case engine.DisputeWon:
		body.Outcome.Code = "RESOLVED_SELLER_FAVOUR"
	case engine.DisputeLost:
		body.Outcome = disputeOutcome{"RESOLVED_BUYER_FAVOUR", body.Amount}
	}
	return body
}

func (v view) disputeEvent() event {
	e := event{Type: "CUSTOMER.DISPUTE.RESOLVED", ResourceType: "dispute", Resource: wire.Marshal(v.dispute())}
	if v.Dispute.State == engine.DisputeOpen {
		e.Type = "CUSTOMER.DISPUTE.CREATED"
	}
	return e
}

// reversal shows money that PayPal took back, as a refund that nobody asked for.
func (v view) reversal(amount int64, at time.Time) body {
	taken := v.refund(engine.Refund{ID: "1V" + v.ID[2:], State: engine.StateSettled, Amount: amount, CreatedAt: at, ConfirmedAt: at})
	taken.Note = "Payment reversed"
	return taken
}

// readDisputes runs a read of the transaction with this ID. The view is zero if there is no such transaction.
func readDisputes(id string, show func(v view) engine.Reply) engine.Request {
	return engine.Request{Call: engine.CallStatus, Subject: id, Process: func(b *engine.Book) engine.Reply {
		if strings.Contains(b.Secret(), wordNoDisputes) {
			return refusal(http.StatusForbidden, "", "")
		}
		terms, t, _ := b.See(b.ByID(id))
		return show(newView(terms, t))
	}}
}

func readDispute(in wire.Incoming) engine.Request {
	return readDisputes(strings.TrimPrefix(in.ID, disputePrefix), func(v view) engine.Reply {
		if v.Dispute.State == "" || in.ID != disputePrefix+v.ID {
			return notFound()
		}
		return wire.JSON(http.StatusOK, "", v.dispute())
	})
}

func listDisputes(in wire.Incoming) engine.Request {
	captureID := in.URL.Query().Get("disputed_transaction_id")
	return readDisputes(captureID, func(v view) engine.Reply {
		if captureID == "" {
			return *malformed("MISSING_REQUIRED_PARAMETER", "disputed_transaction_id")
		}
		var list struct {
			Items []disputeSummary `json:"items,omitempty"`
		}
		if v.Dispute.State != "" && v.captureID() == captureID {
			list.Items = append(list.Items, v.dispute().disputeSummary)
		}
		return wire.JSON(http.StatusOK, "", list)
	})
}
