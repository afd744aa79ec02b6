package simulation

import (
	"strconv"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

var bankAccount = merchant.NewPayout("").Destination

func byPayout(e errand) errand {
	e.Guard, e.route, e.calls = plan.XenditPayout, routeOf(&plan.Xendit, plan.XenditPayout, false), []simulator.Call{simulator.CallPayout}
	return e
}

func (s *shop) payout() errand {
	return byPayout(errand{
		Operation: check.Payout, Amount: strconv.FormatInt(s.price, 10),
		body: func(amount string) []byte {
			return merchant.Payout{Reference: orderID, Amount: amount, Currency: plan.Xendit.Currency, Destination: bankAccount}.Send("").Body
		},
	})
}

func (s *shop) refundErrand(paymentID, amount string, toBank bool) errand {
	refund := merchant.Refund{PaymentID: paymentID}
	e := errand{
		Operation: check.Refund, PaymentID: paymentID, Amount: amount, Guard: s.gateway.Refunds,
		route: routeOf(s.gateway, s.gateway.Refunds, false), calls: []simulator.Call{simulator.CallRefund},
		body: func(amount string) []byte { refund.Amount = amount; return refund.Send("").Body },
	}
	if toBank {
		refund.Destination = bankAccount
		return byPayout(e)
	}
	return e
}

// refund asks for one or more refunds at once, which may add up to more than was paid.
func (s *shop) refund(p merchant.Payment, channel plan.Channel) {
	_, _ = s.gateways.Settle(plan.Target(p)) // Midtrans refunds a card only after this. No other payment needs it.
	shares := s.roll("refund shares").Pick(plan.RefundShares)
	if channel.WholeRefunds {
		shares = []int64{100}
	}
	for _, percent := range shares {
		if !channel.ByPayout() {
			s.mayRefundEqualAmount(p, percent)
		}
		s.transfer(s.refundErrand(p.ID, s.share(percent), channel.ByPayout()), func() {
			if !channel.ByPayout() {
				s.mayRefundInDashboard("refund_in_dashboard_after_failure", 30, p, channel)
			}
		})
	}
}

// transfer sends a refund or a payout. After a failure it sends the money again under a new key, which doubles it if the failure was false.
// afterFailure runs before that.
func (s *shop) transfer(e errand, afterFailure func()) {
	if s.happens("transfer_stalls", 12) {
		must(s.gateways.AddFault(simulator.Fault{Kind: simulator.TransferStalls}))
	}
	if d, taken := s.take("payout_in_doubt", 8); taken && e.Operation == check.Payout {
		// The payout is made, and Sekali cannot learn that before an operator sees it.
		s.count("payout_in_doubt")
		must(s.gateways.AddFault(simulator.Fault{Kind: simulator.ErrorAfter, Call: simulator.CallPayout}))
		s.gatewayOutage(simulator.Fault{Kind: simulator.StatusError}, d.Between(20*time.Minute, 3*time.Hour))
	}
	s.request(e, func(sent merchant.Payment) {
		if sent = s.meetFate(sent, e.route.Gateway); sent.Status != "failed" && sent.Status != "reversed" {
			return
		}
		s.Sleep(s.hesitation())
		if d, taken := s.take("sends_throttled", 50); taken && sent.Failure.Code == "resolved_by_operator" {
			// If the operator was wrong, Sekali can learn that while the second transfer is still unsent.
			s.count("sends_throttled")
			s.throttleSends(max(s.lastOutageEnd-s.elapsed, 0) + d.Between(time.Minute, 6*time.Hour))
		}
		afterFailure()
		again := e
		if e.Operation == check.Refund && s.gateway.Currency == plan.Xendit.Currency && s.roll("refund again").Percent(50) {
			again = s.refundErrand(e.PaymentID, e.Amount, true)
			again.SecondTry = true
		}
		if s.tries++; s.tries <= 2*maxTries {
			s.transfer(again, afterFailure)
		}
	})
}

// meetFate lets the gateway finish a transfer that is pending, or fail one that is pending or has succeeded. It returns what the shop then sees.
func (s *shop) meetFate(sent merchant.Payment, g *plan.Gateway) merchant.Payment {
	s.Sleep(s.hesitation())
	target := simulator.Target{Reference: sent.ID}
	if _, fails := s.take("transfer_failed", 20); fails && g.TransfersFail && !s.adyenRetries {
		if failed, err := s.gateways.FailTransfer(target); err == nil {
			s.count("transfer_failed")
			s.announce(failed)
			return s.follow(sent, "pending", "succeeded")
		}
	}
	_, _ = s.gateways.FinishTransfer(target) // Most transfers have ended by themselves.
	return s.follow(sent, "pending")
}
