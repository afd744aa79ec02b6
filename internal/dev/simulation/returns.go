package simulation

import (
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// This file has the money that goes back from a payment without Sekali. Its callbacks may be lost for good, and then only closeBooks finds it.

// silentPercent is the share of dashboard refunds and disputes that send no callback.
const silentPercent = 40

func (s *shop) drawReturn(d plan.Dice, percent int64) plan.Return {
	return plan.NewReturn(s.price, percent, d.Percent(silentPercent))
}

func (s *shop) mayRefundInDashboard(fault string, chance int, p merchant.Payment, channel plan.Channel) {
	d, taken := s.take(fault, chance)
	if !taken {
		return
	}
	percent := d.OneOf[int64](100, 100, 70, 40, 30)
	if channel.WholeRefunds {
		percent = 100
	}
	s.refundInDashboard(fault, p, s.drawReturn(d, percent))
}

// mayRefundEqualAmount leaves the shop's next refund in doubt, and meanwhile refunds the same amount in the dashboard.
func (s *shop) mayRefundEqualAmount(p merchant.Payment, percent int64) {
	const fault = "refund_in_dashboard_equals_own"
	d, taken := s.take(fault, 3)
	if !taken {
		return
	}
	kind := d.OneOf(simulator.LoseRequest, simulator.LoseReply)
	must(s.gateways.AddFault(simulator.Fault{Kind: kind, Call: simulator.CallRefund, Times: d.OneOf(1, 1, 20)}))
	s.spawn(d.Between(0, d.OneOf(time.Second, time.Minute, 20*time.Minute)), func() { s.refundInDashboard(fault, p, s.drawReturn(d, percent)) })
}

func (s *shop) refundInDashboard(fault string, p merchant.Payment, refund plan.Return) {
	if _, err := refund.RefundInDashboard(s.gateways, p); err == nil {
		s.count(fault)
		s.noteReturn(refund)
	}
}

// mayDispute opens a dispute, which is won, is lost or stays open.
func (s *shop) mayDispute(p merchant.Payment) {
	d, taken := s.take("dispute", 6)
	if !taken {
		return
	}
	s.Sleep(s.hesitation())
	dispute := s.drawReturn(d, d.OneOf[int64](100, 100, 50, 30))
	disputed, err := dispute.Dispute(s.gateways, p)
	if err != nil {
		return
	}
	s.count("dispute")
	s.noteReturn(dispute)
	s.Sleep(d.Pick(lengths).draw(d))
	switch target := (simulator.Target{TransactionID: disputed.ID}); {
	case s.happens("dispute_won", 40):
		must(s.gateways.WinDispute(target))
	case s.happens("dispute_lost", 70):
		must(s.gateways.LoseDispute(target))
	}
	s.arm()
}

func (s *shop) noteReturn(r plan.Return) {
	if s.arm(); r.Silent {
		s.count("returned_without_callback")
	}
}
