package check

import (
	"testing"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// guess has an operator decide an operation against the gateway's records.
func (s *scene) guess(id, outcome string) *scene {
	s.Decisions = append(s.Decisions, Decision{ID: id, Outcome: outcome, Saw: []string{"unresolved"}, Result: Accepted, Wrong: true})
	return s.become(id, outcome, "")
}

func TestAWrongDecisionMustReachReviewOnceTheGatewayShowsIt(t *testing.T) {
	failed := func(s *scene) *scene { return s.accept("a").send(captured).guess("a", "failed") }
	payoutFailed := func(s *scene) *scene { return s.payOut("p", "", price, "uncertain").guess("p", "failed") }
	refundedAgain := func(s *scene) *scene {
		s.paid("a").refund("r", price, "uncertain").guess("r", "failed").payOut("s", "a", price, "succeeded")
		return s.become("r", "succeeded", "late_success").shows("20000")
	}
	swapped := func(s *scene, takes, review string) {
		s.paid("a").refund("r", 4000, "uncertain").guess("r", "failed")
		s.ask(Refund, "s", "a", 4000).become("s", "succeeded", review).shows("4000").intent().Guard.Unreadable = true
		s.object("s").Attempts = []merchant.Attempt{{TransactionID: takes}}
	}
	expect(t, verdicts{
		"its report taken by an equal refund": {func(s *scene) { swapped(s, "gateway_r", "late_success") }, nil},
		"its report taken for a dashboard refund": {func(s *scene) {
			s.paid("a").refund("r", 4000, "uncertain").guess("r", "failed").atAdyen().outside("o", 4000).shows("4000")
			s.object("o").Attempts = []merchant.Attempt{{TransactionID: "gateway_r"}}
		}, nil},
		"taken in silence":              {func(s *scene) { swapped(s, "gateway_r", "") }, []Kind{LostPayment, WrongRecord}},
		"taken by no refund":            {func(s *scene) { swapped(s, "", "late_success") }, []Kind{LostPayment, WrongRecord}},
		"found and flagged":             {func(s *scene) { failed(s).become("a", "succeeded", "late_success") }, nil},
		"found in silence":              {func(s *scene) { failed(s).become("a", "succeeded", "") }, []Kind{WrongRecord}},
		"never found":                   {func(s *scene) { failed(s) }, []Kind{LostPayment, WrongRecord}},
		"paid again and flagged":        {func(s *scene) { failed(s).paid("b").become("a", "succeeded", "duplicate_payment") }, nil},
		"paid again, with another flag": {func(s *scene) { failed(s).paid("b").become("a", "succeeded", "late_success") }, []Kind{DoubleCharge}},
		"paid out again and flagged": {func(s *scene) {
			payoutFailed(s).payOut("q", "", price, "succeeded").become("p", "succeeded", "duplicate_payment")
		}, nil},
		"paid out again in silence": {func(s *scene) {
			payoutFailed(s).payOut("q", "", price, "succeeded").become("p", "succeeded", "")
		}, []Kind{DoublePayout, WrongRecord}},
		"refunded again and flagged":                  {func(s *scene) { refundedAgain(s).object("a").Review.Reason = "over_refunded" }, nil},
		"refunded again in silence":                   {func(s *scene) { refundedAgain(s) }, []Kind{OverRefund}},
		"a success that the gateway has no record of": {func(s *scene) { s.accept("a").lostSend().guess("a", "succeeded") }, nil},
		"a success that the gateway denies":           {func(s *scene) { s.accept("a").send(simulator.StateDenied).guess("a", "succeeded") }, []Kind{WrongRecord}},
	})
}

func TestFaultsThatNeedDays(t *testing.T) {
	secondPayout := func(s *scene, after time.Duration) {
		s.payOut("p", "", price, "uncertain").guess("p", "failed").become("p", "succeeded", "duplicate_payment")
		s.now = s.now.Add(after)
		s.payOut("q", "", price, "succeeded")
	}
	disputed := func(s *scene) *scene { return s.paid("a").book("a", simulator.MovementChargeback, price) }
	refundedAfterDispute := func(s *scene, decisionAfter time.Duration) {
		disputed(s).announce("a", "payment.disputed").decide("succeeded", "disputed", Accepted).Decisions[0].At = s.now.Add(decisionAfter)
		s.now = s.now.Add(time.Hour)
		s.payOut("s", "a", price, "succeeded").shows("10000")
	}
	waiting := func(s *scene, review string) {
		s.accept("a").send(simulator.StatePending).become("a", "pending", review).Drained = true
	}
	expect(t, verdicts{
		"on its way when the order was paid": {func(s *scene) { secondPayout(s, time.Second) }, nil},
		"sent after the order was paid":      {func(s *scene) { secondPayout(s, time.Minute) }, []Kind{OrderShared}},
		"dispute announced twice": {func(s *scene) {
			disputed(s).announce("a", "payment.disputed").announce("a", "payment.disputed").decide("succeeded", "disputed", Accepted)
		}, []Kind{DuplicateEvent}},
		"refunded after the decision on a dispute": {func(s *scene) { refundedAfterDispute(s, time.Minute) }, nil},
		"refunded before that decision":            {func(s *scene) { refundedAfterDispute(s, 2*time.Hour) }, []Kind{OverRefund}},
		"pending for ever":                         {func(s *scene) { waiting(s, "") }, []Kind{Unresolved}},
		"pending and in review":                    {func(s *scene) { waiting(s, "overdue") }, nil},
	})
}
