package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/simulator"
)

const (
	tenants = 3
	// reviewEvery spaces the orders that must end in review, to keep them under 1%.
	reviewEvery = 250

	// These shares are of orders, of card payments and of payments.
	payoutPercent = 8
	holdPercent   = 20
	refundPercent = 20
)

// script is all that the seed decides about one order.
type script struct {
	tenant int
	// orderID, and so each key, is the same in every tenant.
	orderID string
	// amount is in whole major units.
	amount  int64
	gateway *gateway
	// payout marks an order that is a payout, and has no payment.
	payout  bool
	channel channel
	payer   payer
	// holder is set for a manual capture.
	holder  holder
	refunds []int64
	fate    fate
	// The steps are the first payment, any other, a capture or cancel, and a refund or payout.
	paying, fallback, amending, sending step
	// afterwards is done to a workflow once everything has been answered. It may be zero.
	afterwards meddling
	// pause is how long this order's people hesitate.
	pause time.Duration
	// server is the one that the client tries first.
	server int
}

// step is what one operation meets.
type step struct {
	route  route
	habit  habit
	faults []simulator.Fault
	// meddle is done to its workflow while it runs. It may be zero.
	meddle meddling
}

// option is one of several choices, with its share of the draws.
type option[T any] struct {
	weight int
	value  T
}

type dice struct{ *rand.Rand }

// newDice gives each use a stream of its own, so that a longer run starts with the same orders.
func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) pick[T any](options []option[T]) T {
	total := 0
	for _, o := range options {
		total += o.weight
	}
	i := 0
	for n := d.IntN(total); n >= options[i].weight; i++ {
		n -= options[i].weight
	}
	return options[i].value
}

func (d dice) oneOf[T any](values ...T) T { return values[d.IntN(len(values))] }

func (d dice) percent(chance int) bool { return d.IntN(100) < chance }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)))
}

func planOrders(seed uint64, count int) []script {
	d := newDice(seed, 1)
	scripts := make([]script, count)
	for i := range scripts {
		s := script{
			tenant: i % tenants, orderID: fmt.Sprintf("order-%d", i/tenants), gateway: d.pick(gateways),
			afterwards: d.pick(meddlings), pause: d.between(0, time.Second), server: d.IntN(2),
		}
		reviewed := i%reviewEvery == reviewEvery/2
		switch {
		case reviewed:
			s.planReview(d)
		case d.percent(payoutPercent):
			s.gateway, s.payout = &xendit, true
		default:
			s.planPayment(d)
		}
		s.amount = s.gateway.priceStep * (100 + d.Int64N(1000))
		s.planSteps(d)
		if reviewed {
			s.paying.habit = patient
		}
		scripts[i] = s
	}
	return scripts
}

func (s *script) planReview(d dice) {
	s.gateway = d.oneOf(&midtrans, &xendit)
	s.payer = d.oneOf(s.gateway.reviewedPayers...)
	for s.channel.method.Type == "" || !s.channel.showsCode() {
		s.channel = d.pick(s.gateway.channels)
	}
}

func (s *script) planPayment(d dice) {
	s.channel, s.payer = d.pick(s.gateway.channels), d.pick(s.gateway.payers)
	if s.channel.method.Type == "card" && d.percent(holdPercent) {
		s.holder, s.payer = d.pick(holders), payer{act: pays}
	}
	if d.percent(refundPercent) {
		s.refunds, s.payer = d.pick(refundShares), payer{act: pays}
		if s.channel.wholeRefunds {
			s.refunds = []int64{100}
		}
	}
}

// planSteps scripts every step, whether or not the order gets that far.
func (s *script) planSteps(d dice) {
	g := s.gateway
	charge := []simulator.Call{simulator.CallCharge}
	if g.alsoCalls != "" {
		charge = append(charge, g.alsoCalls)
	}
	s.paying = planStep(d, route{g, s.channel.guard, s.channel.inert}, charge...)
	s.fallback = planStep(d, route{g, g.fallback.guard, false}, charge...)
	s.amending = planStep(d, route{g, check.Guard{State: true, Unreadable: g.refunds.Unreadable}, false},
		simulator.CallCapture, simulator.CallCancel, simulator.CallExpire)
	if s.payout || s.channel.byPayout() {
		s.sending = planStep(d, route{&xendit, xenditPayout, false}, simulator.CallPayout)
	} else {
		s.sending = planStep(d, route{g, g.refunds, false}, simulator.CallRefund)
	}
	if s.fate = d.pick(fates); s.fate.fails && !s.sending.route.gateway.transfersFail {
		s.fate = fate{}
	}
}

func planStep(d dice, r route, calls ...simulator.Call) step {
	return step{route: r, habit: d.pick(habits), meddle: d.pick(meddlings), faults: planFaults(d, r, calls...)}
}
