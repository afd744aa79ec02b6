package check

import (
	"net/http"
	"testing"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// decide has an operator who saw a reason decide "a". Only a refusal leaves its flag.
func (s *scene) decide(outcome, saw string, result Result) *scene {
	s.Decisions = append(s.Decisions, Decision{ID: "a", Operator: "ani", Outcome: outcome, Saw: []string{saw}, Result: result})
	if s.object("a").Status != outcome {
		s.become("a", outcome, "")
	}
	s.object("a").Review.Reason = ""
	return s
}

func TestADecisionExcusesOnlyWhatItsAuthorSaw(t *testing.T) {
	unknown := func(s *scene) *scene { return s.accept("a").lostSend().become("a", "uncertain", "unresolved") }
	duplicate := func(s *scene) *scene { return s.paidBothWays("duplicate_payment") }
	secondHold := func(s *scene) *scene {
		s.accept("a").send(simulator.StateCanceled).become("a", "canceled", "")
		s.Transactions = append(s.Transactions, simulator.Transaction{ID: "late", Reference: "a-1", State: simulator.StateAuthorized})
		return s
	}
	refusedRefund := func(s *scene) {
		s.ask(Refund, "r", "a", price).Objects = s.Objects[:1]
		s.intent().Replies = []Reply{{Status: http.StatusBadRequest, Body: []byte(`{"code": "refund_destination_required"}`)}}
	}
	expect(t, verdicts{
		"failed by an operator":        {func(s *scene) { unknown(s).decide("failed", "unresolved", Accepted) }, nil},
		"failed by a refused decision": {func(s *scene) { unknown(s).decide("failed", "unresolved", Refused) }, []Kind{FalseFailure}},
		"failed, though the money moved": {func(s *scene) {
			unknown(s).read().send(captured).decide("failed", "unresolved", Accepted)
		}, []Kind{FalseFailure, LostPayment}},
		"duplicate seen":     {func(s *scene) { duplicate(s).decide("succeeded", "duplicate_payment", Accepted) }, nil},
		"duplicate unseen":   {func(s *scene) { duplicate(s).decide("succeeded", "unresolved", Accepted) }, []Kind{DoubleCharge, WrongRecord}},
		"second hold seen":   {func(s *scene) { secondHold(s).decide("canceled", "second_transaction", Accepted) }, nil},
		"second hold unseen": {func(s *scene) { secondHold(s).decide("canceled", "unresolved", Accepted) }, []Kind{WrongRecord}},
		"wrong amount seen": {func(s *scene) {
			s.underpaid().decide("succeeded", "amount_mismatch", Accepted).object("a").AmountCaptured = "9999"
		}, nil},
		"wrong amount unseen": {func(s *scene) {
			s.underpaid().decide("succeeded", "unresolved", Accepted).object("a").AmountCaptured = "9999"
		}, []Kind{WrongRecord}},
		"wrong amount shown as the price": {func(s *scene) { s.underpaid().decide("succeeded", "amount_mismatch", Accepted) }, []Kind{WrongRecord}},
		"two at once, and one refused": {func(s *scene) {
			unknown(s).decide("failed", "unresolved", Accepted).decide("failed", "unresolved", Refused)
		}, nil},
		"two at once, and both accepted": {func(s *scene) {
			unknown(s).decide("failed", "unresolved", Accepted).decide("failed", "unresolved", Accepted)
		}, []Kind{DecidedTwice}},
		"no refund of a success that an operator decided": {func(s *scene) { refusedRefund(s.paid("a").decide("succeeded", "record_lost", Accepted)) }, nil},
		"no refund of an ordinary success":                {func(s *scene) { refusedRefund(s.paid("a")) }, []Kind{KeyBroken}},
	})
}

func TestAFailedRefundMayStaySucceededOnlyInReviewAtAGatewayWithNoReads(t *testing.T) {
	failed := func(s *scene, review string, unreadable bool) {
		s.paid("a").refund("r", price, "succeeded").shows("10000").intent().Guard.Unreadable = unreadable
		s.Transactions[0].Refunds[0].State, s.object("r").Review.Reason = simulator.StateFailed, review
	}
	expect(t, verdicts{
		"in review":     {func(s *scene) { failed(s, "gateway_doubt", true) }, nil},
		"not in review": {func(s *scene) { failed(s, "", true) }, []Kind{WrongRecord}},
		"elsewhere":     {func(s *scene) { failed(s, "gateway_doubt", false) }, []Kind{WrongRecord}},
	})
}

func TestADoubtMayReturnOnceAfterAReversalAtAGatewayWithNoReads(t *testing.T) {
	doubt := func(s *scene) *scene {
		s.object("a").Review.Reason = "gateway_doubt"
		return s.announce("a", "payment.needs_review")
	}
	twice := func(s *scene, unreadable bool) *scene {
		doubt(s.paid("a")).intent().Guard.Unreadable = unreadable
		return doubt(s.reversed("a"))
	}
	expect(t, verdicts{
		"once":                {func(s *scene) { twice(s, true) }, nil},
		"and again":           {func(s *scene) { doubt(twice(s, true)) }, []Kind{DuplicateEvent}},
		"where reads can say": {func(s *scene) { twice(s, false) }, []Kind{DuplicateEvent}},
	})
}
