package check

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/simulator"
)

func TestEveryEventReachesTheShopUnchanged(t *testing.T) {
	expect(t, verdicts{
		"all heard":            {func(s *scene) { s.paid("a").heard() }, nil},
		"heard twice":          {func(s *scene) { s.paid("a").heard().heard() }, nil},
		"webhook missing":      {func(s *scene) { s.paid("a").heard().Heard.Webhooks = s.Events[1:] }, []Kind{MissingWebhook}},
		"cursor skipped one":   {func(s *scene) { s.paid("a").heard().Heard.Followed = s.Events[1:] }, []Kind{CursorMissed}},
		"webhook badly signed": {func(s *scene) { s.paid("a").heard().Heard.Rejected = []string{"a1"} }, []Kind{FalseEvent}},
		"webhook invented": {func(s *scene) {
			s.paid("a").heard().Heard.Webhooks = append(s.Heard.Webhooks, Event{ID: "other"})
		}, []Kind{FalseEvent}},
		"webhook differs from the list":  {func(s *scene) { s.paid("a").heard().Heard.Webhooks[0].Content[0]++ }, []Kind{EventRewritten}},
		"list changed after it was read": {func(s *scene) { s.paid("a").heard().Events[0].Content[0]++ }, []Kind{EventRewritten}},
	})
}

func TestContentCoversEveryFieldButNotTheLayout(t *testing.T) {
	var events []Event
	require.NoError(t, json.Unmarshal([]byte(`[{"id": "e", "data": {"x": 1}}, {"data":{"x":1},"id":"e"}, {"id": "e", "data": {"x": 2}}]`), &events))
	assert.Equal(t, "e", events[0].ID)
	assert.Equal(t, events[0].Content, events[1].Content)
	assert.NotEqual(t, events[0].Content, events[2].Content)
}

// reversed has the bank take a payment back.
func (s *scene) reversed(id string) *scene {
	s.order.Reversed = append(s.order.Reversed, id)
	for i := range s.Transactions {
		if s.Transactions[i].ID == id {
			s.Transactions[i].State = simulator.StateReversed
		}
	}
	return s.book(id, simulator.MovementReversal, price).become(id, "reversed", "")
}

func TestOrderPaidComesOnceForEachPaidOrder(t *testing.T) {
	expect(t, verdicts{
		"before payment.succeeded": {func(s *scene) {
			s.paid("a")
			s.Events[0].Type, s.Events[1].Type = orderPaid, "payment.succeeded"
		}, nil},
		"left out":                {func(s *scene) { s.paid("a").Events = s.Events[:1] }, []Kind{MissingOrderPaid}},
		"repeated":                {func(s *scene) { s.paid("a").announce("a", orderPaid) }, []Kind{FalseOrderPaid}},
		"for a duplicate payment": {func(s *scene) { s.paidBothWays("duplicate_payment").announce("a", orderPaid) }, []Kind{FalseOrderPaid}},
		"for no money": {func(s *scene) {
			s.accept("a").send(simulator.StatePending).become("a", "pending", "").announce("a", orderPaid)
		}, []Kind{FalseOrderPaid}},
		"again after a reversal":    {func(s *scene) { s.paid("a").reversed("a").paid("b").announce("b", orderPaid) }, nil},
		"left out after a reversal": {func(s *scene) { s.paid("a").reversed("a").paid("b") }, []Kind{MissingOrderPaid}},
		"left out before a reversal": {func(s *scene) {
			s.paid("a").Events = s.Events[:1]
			s.reversed("a")
		}, []Kind{MissingOrderPaid}},
		"again while the duplicate is still paid": {func(s *scene) {
			s.paidBothWays("duplicate_payment").reversed("b").announce("a", orderPaid)
		}, []Kind{FalseOrderPaid}},
	})
}

func TestASecondSuccessNeedsAnAcceptedMismatchAfterALostRecord(t *testing.T) {
	verdict := func(doubt string, decidedOn ...string) string {
		f := &file{Intent: &Intent{}, decisions: []Decision{{Saw: decidedOn}}}
		for _, status := range []string{"succeeded", "uncertain", "succeeded"} {
			event := Event{Type: "payment." + status}
			event.Data.Status, event.Data.Review.Reason = status, doubt
			f.events = append(f.events, event)
		}
		return duplicateEvent(f)
	}
	const twice = "it has more than one payment.succeeded"
	assert.Empty(t, verdict("amount_mismatch", "record_lost", "amount_mismatch"))
	assert.Equal(t, twice, verdict("amount_mismatch", "amount_mismatch"))
	assert.Equal(t, twice, verdict("", "record_lost", "amount_mismatch"))
}
