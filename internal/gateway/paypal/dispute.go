package paypal

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// These are the steps within one stage of a dispute's life cycle. A win comes last, because PayPal can overturn a loss.
const (
	stepOpen = iota + 1
	stepLost
	stepWon
	stepsInRound = stepWon
)

// rounds orders the stages of a dispute's life cycle. The last two are appeals, which reopen a dispute that was decided.
var rounds = map[wire.Text]int{"INQUIRY": 0, "CHARGEBACK": 1, "PRE_ARBITRATION": 2, "ARBITRATION": 3}

var errTooManyDisputes = errors.New("the list of disputes is too long to be sure of")

type dispute struct {
	ID        wire.Text `json:"dispute_id"`
	Status    wire.Text `json:"status"`
	LifeCycle wire.Text `json:"dispute_life_cycle_stage"`
	Amount    amount    `json:"dispute_amount"`
	DueBy     wire.Text `json:"seller_response_due_date"`
	Created   wire.Text `json:"create_time"`
	Updated   wire.Text `json:"update_time"`
	Outcome   wire.Optional[struct {
		Code     wire.Text `json:"outcome_code"`
		Refunded amount    `json:"amount_refunded"`
	}] `json:"dispute_outcome"`
	Transactions wire.List[struct {
		Capture  wire.Text `json:"seller_transaction_id"`
		CustomID wire.Text `json:"custom"`
	}] `json:"disputed_transactions"`
}

// report returns zero unless the dispute's ID, result and amount are all known, and the dispute is about this capture alone.
// A dispute about several captures has one amount for all of them.
func (d dispute) report(captureID string) (_ operation.DisputeReport, usable bool) {
	round, knownRound := rounds[d.LifeCycle]
	inquiry := d.LifeCycle == "INQUIRY"
	r := operation.DisputeReport{
		ID: string(d.ID), Amount: wire.Money(d.Amount.Value, d.Amount.Currency), DueBy: readTime(d.DueBy), At: readTime(d.Updated),
	}
	outcome := d.Outcome.Value
	switch {
	case d.Status != "RESOLVED":
		r.Status, r.Stage, r.NothingTaken = operation.DisputeOpen, stepOpen, inquiry
		if round <= rounds["CHARGEBACK"] {
			r.At = readTime(d.Created) // The time of the last update moves with every message.
		}
	case inquiry, merchantKeepsMoney(outcome.Code):
		// An inquiry takes nothing. If the merchant ends it by paying the payer back, that money shows as a refund.
		r.Status, r.Stage = operation.DisputeWon, stepWon
	case outcome.Code == "RESOLVED_BUYER_FAVOUR", outcome.Code == "ACCEPTED":
		r.Status, r.Stage = operation.DisputeLost, stepLost
		// The payer may get less than was claimed.
		if paid := wire.Money(outcome.Refunded.Value, outcome.Refunded.Currency); paid.Currency == r.Amount.Currency && paid.Minor > 0 {
			r.Amount = paid
		}
	}
	r.Stage += round * stepsInRound
	alone := len(d.Transactions) == 1 && string(d.Transactions[0].Capture) == captureID
	if !alone || !knownRound || r.Status == "" || r.Amount.Minor <= 0 || !d.ID.IsID() {
		return operation.DisputeReport{}, false
	}
	return r, true
}

// merchantKeepsMoney includes RESOLVED_WITH_PAYOUT, with which PayPal itself pays under its protection programs.
// NONE closes a dispute that a newer dispute has replaced.
func merchantKeepsMoney(outcome wire.Text) bool {
	switch outcome {
	case "RESOLVED_SELLER_FAVOUR", "RESOLVED_WITH_PAYOUT", "CANCELED_BY_BUYER", "DENIED", "NONE":
		return true
	default:
		return false
	}
}

func readTime(text wire.Text) time.Time { return text.Time(time.UTC, time.RFC3339) }

// lacksDisputesScope reports whether PayPal refused a call about disputes because the app does not have that feature.
func lacksDisputesScope(err error) bool { return rejectedWith(err, http.StatusForbidden) }

func (c *client) fetchDispute(ctx context.Context, id wire.Text) (dispute, error) {
	if !id.IsID() {
		return dispute{}, errNotFound
	}
	d, err := c.get[dispute](ctx, disputesPath+"/"+string(id))
	if err == nil && d.ID != id {
		return dispute{}, errOtherID
	}
	return d, err
}

// listDisputes returns a capture's disputes. It returns none if the app may not read disputes.
func (c *client) listDisputes(ctx context.Context, captureID string) ([]dispute, error) {
	listed, err := c.get[struct {
		Items []dispute `json:"items"`
		Links links     `json:"links"`
	}](ctx, disputesPath+"?disputed_transaction_id="+captureID)
	switch {
	case lacksDisputesScope(err):
		return nil, nil
	case err != nil:
		return nil, err
	case listed.Links.find("next") != "" || len(listed.Items) > maxDisputed:
		return nil, errTooManyDisputes
	}
	// The list has only summaries, which lack the outcome.
	for i, summary := range listed.Items {
		if listed.Items[i], err = c.fetchDispute(ctx, summary.ID); err != nil {
			return nil, err
		}
	}
	return listed.Items, nil
}
