package paypal

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/operation"
)

const (
	// reversalNote is the note that PayPal's example puts on the refund object of a reversal.
	reversalNote = "Payment reversed"
	// payoutMargin is how long after a lost dispute's last update a refund object can still be that dispute's money.
	payoutMargin = time.Hour
)

// disputedMoney is what a payment's disputes say. PayPal can show a dispute's money a second time, as a refund object.
// It tells those objects from real refunds, so that the money counts once.
type disputedMoney struct {
	// disputed is true also if no dispute gave a usable report.
	disputed bool
	reports  []operation.DisputeReport
	taken    []takenMoney
}

// takenMoney is the part of an open or lost dispute's amount that no refund object has matched yet.
type takenMoney struct {
	minor int64
	// until is zero while the dispute is open.
	from, until time.Time
}

// disputesOf always asks PayPal, because a capture need not show that it is disputed.
func (c *client) disputesOf(ctx context.Context, captures ...object) (*disputedMoney, error) {
	m := &disputedMoney{}
	for _, capture := range captures {
		disputes, err := c.listDisputes(ctx, string(capture.ID))
		if err != nil {
			return nil, err
		}
		for _, d := range disputes {
			m.add(d, string(capture.ID))
		}
	}
	return m, nil
}

func (m *disputedMoney) add(d dispute, captureID string) {
	m.disputed = true
	report, usable := d.report(captureID)
	if !usable {
		return
	}
	m.reports = append(m.reports, report)
	if report.Status == operation.DisputeWon || report.NothingTaken {
		return
	}
	taken := takenMoney{minor: report.Amount.Minor, from: readTime(d.Created)}
	if report.Status == operation.DisputeLost {
		taken.until = report.At.Add(payoutMargin)
	}
	m.taken = append(m.taken, taken)
}

// match reports whether a refund object is a dispute's money, and then counts it against that dispute. That is so for a reversal,
// and for a refund that someone else made during the dispute, as when the merchant accepts the claim in PayPal's dashboard.
func (m *disputedMoney) match(refund object) bool {
	if gateway.IsOwnRefund(string(refund.CustomID)) || refund.hasOwnInvoiceID() {
		return false
	}
	minor, created := refund.Amount.signed().Minor, readTime(refund.Created)
	minor = max(minor, -minor) // A reversal's amount can be negative.
	i := slices.IndexFunc(m.taken, func(taken takenMoney) bool {
		during := created.After(taken.from) && (taken.until.IsZero() || created.Before(taken.until))
		return minor > 0 && minor <= taken.minor && (during || refund.isReversal())
	})
	if i >= 0 {
		m.taken[i].minor -= minor
	}
	return i >= 0
}

func (o object) isReversal() bool {
	return o.Note == reversalNote || o.Amount.signed().Minor < 0
}

func (o object) hasOwnInvoiceID() bool { return operation.ID(o.InvoiceID).Kind() == operation.Refund }

// refundReport takes the payment's reference, because a refund that is made in the dashboard can inherit it.
func (o object) refundReport(paymentReference wire.Text) (operation.RefundReport, error) {
	t, err := o.refundTransaction()
	report := operation.RefundReport{Transaction: t}
	if t.Status == operation.Succeeded {
		report.PaidAt = readTime(cmp.Or(o.Updated, o.Created))
	}
	if o.CustomID != paymentReference {
		report.Reference = gateway.Clean(string(o.CustomID))
	}
	// The invoice_id names Sekali's refund but not the attempt, so it cannot replace a missing custom_id.
	report.HidesReference = report.Reference == "" && o.hasOwnInvoiceID()
	return report, err
}

// withReturns adds an order's refunds and disputes to its transaction. It changes nothing if it cannot get them all.
func (c *client) withReturns(ctx context.Context, t operation.Transaction, unit purchaseUnit) operation.Transaction {
	disputes, err := c.disputesOf(ctx, unit.Payments.Captures...)
	if err != nil {
		return t
	}
	returns, unexplainedReversal := &operation.Returns{Disputes: disputes.reports}, false
	for _, refund := range unit.Payments.Refunds {
		switch report, err := refund.refundReport(unit.CustomID); {
		case disputes.match(refund):
		case refund.isReversal():
			unexplainedReversal = true
		case err != nil:
			return t
		default:
			returns.Refunds = append(returns.Refunds, report)
		}
	}
	t.Returns, t.Disputed, t.GatewayUnsure = returns, t.Disputed || disputes.disputed, t.GatewayUnsure || unexplainedReversal
	return t
}
