package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/plan"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestAPayoutIsNotSentOnAReadFromBeforeAFreeze(t *testing.T) {
	var s scheduler
	defer s.close()
	channel := plan.Channel{Method: merchant.Method{Type: "qris"}}
	stopped := 0
	for step := range stepsAhead {
		w := orderWorld(&s, 1, step, nil)
		w.calm, w.shop.gateway = true, &plan.Midtrans
		for _, a := range accounts() {
			must(0, w.gateways.Configure(a.key, simulator.Settings{CallbackURL: publicURL + "/callbacks/" + a.ID}))
		}
		refundDuringFreeze := func(p merchant.Payment) {
			must(w.gateways.Pay(plan.Target(p), simulator.PayOptions{}))
			w.Sleep(100 * day) // Midtrans no longer refunds the payment.
			w.armed = []armedFault{{stepsLeft: step, strike: func(*world, plan.Dice) {
				for _, process := range w.processes {
					process.frozenUntil = w.elapsed + time.Hour
				}
				w.After(time.Minute, func() { must(plan.Return{Silent: true}.RefundInDashboard(w.gateways, p)) })
			}}}
			w.shop.request(w.shop.refundErrand(p.ID, "", true), func(refund merchant.Payment) {
				if refund.Failure.Code == "payment_ended" {
					stopped++
				}
			})
		}
		assert.NoError(t, w.run(func() {
			w.shop.request(w.shop.paymentErrand(plan.NewOrder(orderID, &plan.Midtrans, channel, ""), channel), refundDuringFreeze)
			w.Sleep(110 * day)
		}))
		records := w.records()
		records.Books = nil // Nobody has looked for a refund that came after the payout.
		assert.Zero(t, check.Judge(records).Count(check.OverRefund), "frozen at step %d", step)
	}
	assert.Positive(t, stopped)
}
