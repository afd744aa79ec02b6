package stripe

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

// These are the stages of a dispute. A win comes last, because a bank can still give the money back after a loss.
const (
	stageInquiry = iota + 1
	stageInquiryClosed
	stageChargeback
	stageLost
	stageWon
)

// balanceChange is a balance transaction with which a dispute took money or gave it back.
type balanceChange struct {
	Amount  wire.Text `json:"amount"`
	Created wire.Text `json:"created"`
}

// returnsOf lists a paid intent's refunds and disputes. It returns nil if it cannot get them all.
func (c *client) returnsOf(ctx context.Context, intent object) *operation.Returns {
	// The charge's amount_refunded cannot show that there are no refunds, because it leaves out a refund that has failed.
	charge := intent.Charge.Value
	refunds := charge.Refunds.Value.Data
	var err error
	if refunds == nil || charge.Refunds.Value.HasMore {
		if refunds, err = c.listOfIntent(ctx, refundsPath, string(intent.ID)); err != nil {
			return nil
		}
	}
	returns, complete := c.refundReports(refunds...)
	if !complete {
		return nil
	}
	if charge.Disputed {
		// A restricted key may never be allowed to read disputes. Its refunds still count.
		disputes, err := c.listOfIntent(ctx, disputesPath, string(intent.ID))
		if err != nil && !errors.Is(err, gateway.ErrAccountRefused) {
			return nil
		}
		returns.Disputes = disputeReports(disputes...)
	}
	return returns
}

// refundReports leaves out a refund that it cannot read, and then complete is false.
func (c *client) refundReports(refunds ...object) (_ *operation.Returns, complete bool) {
	returns := &operation.Returns{}
	for _, o := range refunds {
		t, err := c.refundTransaction(o)
		if err != nil {
			continue
		}
		if t.Status == operation.Succeeded {
			t.PaidAt = unixTime(o.Created) // Stripe takes the money from the balance when it creates the refund.
		}
		returns.Refunds = append(returns.Refunds, operation.RefundReport{Transaction: t, Reference: gateway.Clean(o.reference())})
	}
	return returns, len(returns.Refunds) == len(refunds)
}

// disputeReports leaves out a dispute that it cannot read. The payment's transaction is still marked as disputed.
func disputeReports(disputes ...object) []operation.DisputeReport {
	var reports []operation.DisputeReport
	for _, o := range disputes {
		if report, usable := o.disputeReport(); usable {
			reports = append(reports, report)
		}
	}
	return reports
}

func (o object) disputeReport() (_ operation.DisputeReport, usable bool) {
	amount, usable := readAmount(o.Amount, o.Currency)
	d := operation.DisputeReport{ID: string(o.ID), Amount: amount, DueBy: unixTime(o.Evidence.Value.DueBy)}
	takenAt, returnedAt := o.balanceChangeTimes()
	switch o.Status {
	case "warning_needs_response", "warning_under_review":
		d.Status, d.Stage, d.NothingTaken, d.At = operation.DisputeOpen, stageInquiry, true, unixTime(o.Created)
	case "warning_closed":
		d.Status, d.Stage = operation.DisputeWon, stageInquiryClosed
	case "needs_response", "under_review":
		d.Status, d.Stage, d.At = operation.DisputeOpen, stageChargeback, takenAt
	case "lost":
		d.Status, d.Stage = operation.DisputeLost, stageLost
	case "won":
		d.Status, d.Stage, d.At = operation.DisputeWon, stageWon, returnedAt
	case "prevented":
		// Stripe prevents a chargeback either by blocking it or by paying the payer back. The balance shows whether money left.
		d.Status, d.Stage = operation.DisputeWon, stageInquiryClosed
		if !takenAt.IsZero() && returnedAt.IsZero() {
			d.Status, d.Stage, d.At = operation.DisputeLost, stageLost, takenAt
		}
	default:
		usable = false
	}
	return d, usable && amount.Minor > 0 && o.ID.IsID()
}

// balanceChangeTimes returns when a dispute took the money and when it gave the money back. A time is zero if that has not happened.
func (o object) balanceChangeTimes() (takenAt, returnedAt time.Time) {
	for _, change := range o.BalanceChanges {
		if strings.HasPrefix(string(change.Amount), "-") {
			takenAt = unixTime(change.Created)
		} else if change.Amount != "0" {
			returnedAt = unixTime(change.Created)
		}
	}
	return takenAt, returnedAt
}

// unixTime returns zero for a time that Stripe gives as null or 0.
func unixTime(seconds wire.Text) time.Time {
	parsed, err := strconv.ParseUint(string(seconds), 10, 32)
	if err != nil || parsed == 0 {
		return time.Time{}
	}
	return time.Unix(int64(parsed), 0).UTC()
}
