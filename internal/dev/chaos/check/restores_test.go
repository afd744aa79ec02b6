package check

import (
	"slices"
	"testing"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// backUp returns the function that restores the API's record of "a" as it is now.
// The gateway, the clients and the shop keep theirs.
func (s *scene) backUp() (restore func() *scene) {
	began, objects, events := s.tick(), slices.Clone(s.Objects), slices.Clone(s.Events)
	return func() *scene {
		s.heard().Objects, s.Events = objects, events
		loss := Loss{Whole: len(objects) == 0, EventsKept: len(events)}
		s.Restores = append(s.Restores, Restore{BackupBegan: began, At: s.tick(), Losses: map[string]Loss{"a": loss}})
		return s
	}
}

// lose has a restore lose all that happened in play.
func (s *scene) lose(play func()) *scene {
	restore := s.backUp()
	play()
	return restore()
}

// repeated has the lost key of "a" accepted again, and end in a status.
func (s *scene) repeated(status string) *scene {
	s.Objects = []Object{{ID: "a", Amount: s.intent().Amount, AmountCaptured: s.intent().Amount}}
	return s.become("a", "uncertain", "").become("a", status, "").heard()
}

func TestARestoreExcusesOnlyWhatItLost(t *testing.T) {
	paid := func(s *scene) *scene { return s.lose(func() { s.paid("a").tell(201, "a", "") }) }
	expect(t, verdicts{
		"found again, with a new answer and new events": {func(s *scene) { paid(s).repeated("succeeded").tell(201, "a", " ") }, nil},
		"never found again":                             {func(s *scene) { paid(s) }, []Kind{LostPayment}},
		"lost before any reply, and never found again":  {func(s *scene) { s.lose(func() { s.accept("a") }) }, []Kind{LostPayment}},
		"two answers after the restore": {func(s *scene) {
			paid(s).repeated("succeeded").tell(201, "a", " ").tell(201, "a", "  ")
		}, []Kind{KeyBroken}},
		"two answers before the restore": {func(s *scene) {
			s.lose(func() { s.paid("a").tell(201, "a", "").tell(201, "a", " ") }).repeated("succeeded")
		}, []Kind{KeyBroken}},
		"an answer that the backup had has changed": {func(s *scene) {
			s.paid("a").tell(201, "a", "").lose(func() {}).tell(201, "a", " ")
		}, []Kind{KeyBroken}},
		"another operation was lost": {func(s *scene) {
			paid(s).repeated("succeeded").tell(201, "a", " ").Restores[0].Losses = map[string]Loss{"b": {Whole: true}}
		}, []Kind{KeyBroken, FalseEvent, FalseEvent}},
		"an event that the backup had is gone": {func(s *scene) {
			paid(s).repeated("succeeded").Restores[0].Losses["a"] = Loss{EventsKept: 1}
		}, []Kind{FalseEvent}},
		"an event from after the restore is gone": {func(s *scene) {
			paid(s).repeated("succeeded").Heard.Webhooks = append(s.Heard.Webhooks, Event{ID: "late", Sequence: 9, Data: s.Events[0].Data, Timestamp: s.tick()})
		}, []Kind{FalseEvent}},
		"an event ID is used again": {func(s *scene) {
			paid(s).repeated("succeeded")
			s.Heard.Webhooks[0].ID, s.Heard.Webhooks[0].Content[0] = s.Events[0].ID, 1
		}, []Kind{EventRewritten}},
		"charged again": {func(s *scene) { paid(s).send(captured).repeated("succeeded") }, []Kind{DoubleCharge, BlindResend, WrongRecord}},
		"a lost event said that it failed": {func(s *scene) {
			s.lose(func() { s.accept("a").send(captured).become("a", "failed", "") }).repeated("succeeded")
		}, []Kind{FalseFailure}},
		"paid late, and the expiry was lost": {func(s *scene) {
			s.lose(func() { s.accept("a").send(simulator.StateExpired).become("a", "expired", "") }).order.PaidLate = []string{"a"}
			s.book("a", simulator.MovementCharge, price).repeated("succeeded")
		}, nil},
	})
}

// lostB notes a restore, now, that lost "b".
func (s *scene) lostB() *scene {
	s.Restores = []Restore{{At: s.tick(), Losses: map[string]Loss{"b": {Whole: true}}}}
	return s
}

func TestALostKeyMayJoinAHeldOrderOnlyToBeLookedFor(t *testing.T) {
	// Both are paid before the restore, and "a" is found first.
	paidTwice := func(s *scene, review string) *scene {
		s.accept("a").send(captured).accept("b").send(captured).lostB()
		return s.become("a", "succeeded", "").become("b", "succeeded", review)
	}
	expect(t, verdicts{
		"found paid while the other is looked for": {func(s *scene) {
			s.accept("a").send(simulator.StateExpired).accept("b").send(captured).lostB()
			s.become("a", "uncertain", "").become("b", "succeeded", "").become("a", "expired", "")
		}, nil},
		"sent while the other holds the order": {func(s *scene) {
			s.accept("a").send(simulator.StatePending).become("a", "pending", "").lostB().paid("b")
		}, []Kind{OrderShared}},
		"paid late, and the lost one flagged": {func(s *scene) { paidTwice(s, "duplicate_payment").order.PaidLate = []string{"a"} }, nil},
		"paid late, and neither flagged":      {func(s *scene) { paidTwice(s, "").order.PaidLate = []string{"a"} }, []Kind{DoubleCharge}},
		"flagged, but of our making":          {func(s *scene) { paidTwice(s, "duplicate_payment") }, []Kind{DoubleCharge}},
	})
}

func TestAForgottenReferenceMayBeUsedAgainOnlyForACodeThatNobodyHas(t *testing.T) {
	reuse := func(guard Guard, forgotten bool, reads int) func(*scene) {
		return func(s *scene) {
			s.accept("a").intent().Guard = guard
			restore := s.backUp()
			if s.lostSend(); forgotten {
				restore()
			}
			for range reads {
				s.read().tick()
				s.tick()
			}
			s.send(captured).become("a", "succeeded", "").heard()
		}
	}
	expect(t, verdicts{
		"after a quiet period": {reuse(Guard{Inert: true}, true, 3), nil},
		"after one read":       {reuse(Guard{Inert: true}, true, 1), []Kind{UnsafeResend}},
		"with no restore":      {reuse(Guard{Inert: true}, false, 3), []Kind{UnsafeResend}},
		"for a card":           {reuse(Guard{}, true, 3), []Kind{UnsafeResend}},
	})
}
