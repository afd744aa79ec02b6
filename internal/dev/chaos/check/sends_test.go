package check

import (
	"testing"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// elsewhere has a second account take the payment, under the next reference.
func (s *scene) elsewhere() *scene {
	last := &s.send(captured).become("a", "succeeded", "").Requests[len(s.Requests)-1]
	last.Merchant, last.Reference = "second", "a-2"
	return s
}

func TestAnotherAccountIsTriedOnlyWhenNothingCanHaveHappened(t *testing.T) {
	expect(t, verdicts{
		"after refused credentials":  {func(s *scene) { s.accept("a").request(simulator.CallCharge, simulator.ResultUnauthorized).elsewhere() }, nil},
		"after a lost request":       {func(s *scene) { s.accept("a").lostSend().read().elsewhere() }, []Kind{UnsafeFailover}},
		"after a lost inert request": {func(s *scene) { s.accept("a").lostSend().read().elsewhere().intent().Guard.Inert = true }, nil},
	})
}

func TestOnlyAnInertPaymentEndsWithoutTheGatewaysWord(t *testing.T) {
	lost := func(s *scene, status string) *Guard {
		return &s.accept("a").lostSend().become("a", status, "").intent().Guard
	}
	expect(t, verdicts{
		"inert and expired": {func(s *scene) { lost(s, "expired").Inert = true }, nil},
		"inert and failed":  {func(s *scene) { lost(s, "failed").Inert = true }, []Kind{FalseFailure}},
		"inert, and then its account is refused": {func(s *scene) {
			s.accept("a").lostSend().read().lostSend().become("a", "failed", "").intent().Guard.Inert = true
			last := &s.Requests[len(s.Requests)-1]
			last.Reference, last.Result = "a-2", simulator.ResultUnauthorized
		}, nil},
		"payable and expired": {func(s *scene) { lost(s, "expired") }, []Kind{FalseFailure}},
	})
}
