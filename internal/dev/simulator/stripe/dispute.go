package stripe

import (
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

const (
	disputePrefix = "du_"
	// wordNoDisputes in a secret key stands for a restricted key that may not read disputes.
	wordNoDisputes = "no-disputes"
)

var disputeStates = map[engine.DisputeState]struct{ status, event string }{
	engine.DisputeOpen: {"needs_response", "charge.dispute.created"},
	engine.DisputeWon:  {"won", "charge.dispute.closed"},
	engine.DisputeLost: {"lost", "charge.dispute.closed"},
}

type disputeBody struct {
	part
	Refundable bool `json:"is_charge_refundable"`
	Evidence   struct {
		DueBy int64 `json:"due_by"`
	} `json:"evidence_details"`
	BalanceChanges []disputeBalanceChange `json:"balance_transactions"`
}

type disputeBalanceChange struct {
	Object   string `json:"object"`
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
	Created  int64  `json:"created"`
}

// disputed stays true after the merchant has won.
func (v view) disputed() bool { return v.Dispute.State != "" || v.State == engine.StateReversed }

// chargedBack reports whether a dispute has the payment's money, or a part of it.
func (v view) chargedBack() bool { return v.Disputed > 0 || v.State == engine.StateReversed }

// disputes lists the newest first. A reversal shows as a dispute that was lost at once.
func (v view) disputes() []disputeBody {
	var all []disputeBody
	id := v.Aliases[1]
	if v.State == engine.StateReversed {
		if v.Dispute.State != "" {
			id += "R" // The first ID belongs to an earlier dispute, which the merchant won.
		}
		all = append(all, v.dispute(id, engine.Dispute{State: engine.DisputeLost, Amount: v.Amount, OpenedAt: v.UpdatedAt}))
	}
	if v.Dispute.State != "" {
		all = append(all, v.dispute(v.Aliases[1], v.Dispute))
	}
	return all
}

func (v view) dispute(id string, d engine.Dispute) disputeBody {
	body := disputeBody{Refundable: !v.chargedBack(), part: part{
		object: v.object("dispute", id, disputeStates[d.State].status, d.Amount), Intent: v.ID, Charge: v.chargeID(), Reason: "fraudulent",
	}}
	// A dispute does not inherit the payment's metadata, and so lacks its reference.
	body.Metadata, body.Created = map[string]string{}, d.OpenedAt.Unix()
	if !d.DueBy.IsZero() {
		body.Evidence.DueBy = d.DueBy.Unix()
	}
	book := func(amount int64, at time.Time) {
		body.BalanceChanges = append(body.BalanceChanges, disputeBalanceChange{"balance_transaction", amount, v.currency(), at.Unix()})
	}
	if book(-d.Amount, d.OpenedAt); d.State == engine.DisputeWon {
		book(d.Amount, d.DecidedAt)
	}
	return body
}

// disputeNews gives the event of a version that opened or decided a dispute.
func (v view) disputeNews() (string, []byte) {
	state := v.Dispute.State
	if v.State == engine.StateReversed {
		state = engine.DisputeOpen
	}
	return disputeStates[state].event, wire.Marshal(v.disputes()[0])
}

func deniesDisputes(key, path string) bool {
	return strings.Contains(key, wordNoDisputes) && strings.HasPrefix(path, "/v1/disputes")
}

func readDispute(in wire.Incoming) engine.Request {
	return readForm(in).only("").on(engine.CallStatus, disputePrefix, in.ID, func(_ *engine.Book, _ *engine.Record, v view) engine.Reply {
		for _, dispute := range v.disputes() {
			if dispute.ID == in.ID {
				return wire.JSON(http.StatusOK, "", dispute)
			}
		}
		return missing(in.ID)
	})
}

func listDisputes(in wire.Incoming) engine.Request { return listParts(in, view.disputes) }
