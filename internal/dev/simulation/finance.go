package simulation

import (
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/operation"
)

// auditPercent is the share of orders that get an audit although their gateway has no unheard news. The others show that callbacks
// alone keep the books right.
const auditPercent = 10

// closeBooks does what a finance team does at month end, to find the news that no callback has brought. It reports whether it has
// given Sekali any work.
func (w *world) closeBooks() (acted bool) {
	sampled := w.roll("audit").Percent(auditPercent)
	for _, t := range w.gateways.Transactions(simulator.Filter{}) {
		id, _ := operation.FromReference(t.Reference)
		if id.Kind() != operation.Charge || !t.State.Paid() && t.State != simulator.StateReversed {
			continue
		}
		switch unheard := w.unheardVersions(t); {
		case w.shop.gateway.Refunds.Unreadable:
			for _, version := range unheard {
				_, _ = w.gateways.ResendCallback(simulator.Target{TransactionID: t.ID}, version) // Some versions have no callback.
				acted = true
			}
		case sampled || len(unheard) > 0:
			w.audit(id)
			acted = true
		}
		if w.shop.gateway.ShowsOnlyChargeback && t.Dispute.State == simulator.DisputeWon {
			w.recordWonDisputes(id)
			acted = true
		}
	}
	return acted
}

// unheardVersions lists the versions of a transaction whose callbacks Sekali has not acknowledged. It lists none if Sekali has
// heard the last news of each dashboard refund and of the dispute.
func (w *world) unheardVersions(t simulator.Transaction) (versions []int) {
	deliveries := slices.DeleteFunc(w.gateways.Deliveries(simulator.Filter{Reference: t.Reference}), func(d simulator.Delivery) bool {
		return d.TransactionID != t.ID || d.Status != http.StatusOK
	})
	heardOfDispute := t.Dispute.State == "" || slices.ContainsFunc(deliveries, func(d simulator.Delivery) bool { return d.Dispute == t.Dispute.State })
	if heardOfDispute && !slices.ContainsFunc(t.Refunds, func(refund simulator.Refund) bool {
		return refund.Key == "" && !slices.ContainsFunc(deliveries, func(d simulator.Delivery) bool { return d.RefundID == refund.ID })
	}) {
		return nil
	}
	for version := 1; version <= t.Version; version++ {
		if !slices.ContainsFunc(deliveries, func(d simulator.Delivery) bool { return d.Version == version }) {
			versions = append(versions, version)
		}
	}
	return versions
}

// audit reads a payment as `sekali reconcile` does.
func (w *world) audit(id operation.ID) {
	w.tell("Finance reconciles %s", id)
	w.onPayment(id, func(p *process, payment *operation.Operation) error {
		read := payment.PrepareAuditRead(p.Committer.Now())
		findings, err := p.Gateways.AskAll(w.ctx, payment, read)
		if err != nil {
			return err
		}
		return p.Refresher.Record(w.ctx, payment, read, findings)
	})
}

// recordWonDisputes does what `sekali dispute resolve` does.
func (w *world) recordWonDisputes(id operation.ID) {
	w.onPayment(id, func(p *process, payment *operation.Operation) error {
		return p.Committer.Apply(w.ctx, payment, func(now time.Time) {
			for _, dispute := range payment.Disputes {
				if dispute.Report.Status != operation.DisputeWon {
					must(0, payment.DecideDispute(dispute.ID, operation.DisputeWon, "ani", "The dashboard shows the money back", now))
				}
			}
		})
	})
}

// onPayment runs a command until it works, because a fault that was drawn earlier may still meet it.
func (w *world) onPayment(id operation.ID, command func(*process, *operation.Operation) error) {
	for done := false; !done; w.Sleep(time.Second) {
		p := w.anyProcess()
		w.callOn(&p.host, forever, func() {
			payment, err := p.Committer.Load(w.ctx, tenantID, id)
			done = err == nil && command(p, payment) == nil
		})
	}
}
