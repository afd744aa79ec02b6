package simulator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const authorize = `"type":"authorize"`

func (s *shop) capture(id string, amount int64) answer {
	s.t.Helper()
	return s.post("capture", "", fmt.Sprintf(`{"transaction_id":%q,"gross_amount":%d}`, id, amount))
}

func (s *shop) refund(id, key string, amount int64) answer {
	s.t.Helper()
	return s.post(id+"/refund", "", fmt.Sprintf(`{"refund_key":%q,"amount":%d}`, key, amount))
}

func TestCaptureTakesPartOfAHoldAndCancelVoidsIt(t *testing.T) {
	t.Parallel()
	s := setup(t)
	held := s.charge("o-1", card("tok", authorize))
	assert.Equal(t, "200 authorize", held.outcome())
	assert.Equal(t, "404", s.capture("o-1", 15_000).Code)
	assert.Equal(t, "400", s.capture(held.ID, 20_001).Code)
	assert.Equal(t, "15000.00", s.capture(held.ID, 15_000).Gross)
	assert.Equal(t, "412", s.capture(held.ID, 15_000).Code)
	assert.Equal(t, "200 cancel", s.post("o-1/cancel", "", "").outcome())
	assert.Equal(t, "hold 20000, charge 15000, reversal 15000", s.ledger())
}

func TestRefusedCaptureSaysDenyButKeepsTheHold(t *testing.T) {
	t.Parallel()
	s := setup(t)
	held := s.charge("o-1", card("nocapture", authorize, `"bank":"bni"`))
	assert.Equal(t, "202 deny", s.capture(held.ID, 20_000).outcome())
	assert.Equal(t, "412", s.post("o-1/cancel", "", "").Code, "BNI cancels only after capture")
	assert.Equal(t, "200 authorize", s.status("o-1").outcome())
	s.advance(7 * 24 * time.Hour)
	assert.Equal(t, "hold 20000, release 20000", s.ledger())
}

func TestChallengeIsPaidOnlyOnApproval(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for _, id := range []string{"approved", "denied", "ignored"} {
		s.charge(id, card("saved-challenge"))
	}
	assert.Equal(t, "accept", s.post("approved/approve", "", "").Fraud)
	assert.Equal(t, "deny", s.post("denied/deny", "", "").Status)
	assert.Equal(t, "412", s.post("denied/approve", "", "").Code)
	s.advance(24 * time.Hour)
	assert.Equal(t, "cancel", s.status("ignored").Status)
	assert.Equal(t, "settlement", s.status("approved").Status)
	assert.Equal(t, 1, strings.Count(s.ledger(), "charge"))
}

func TestRefundKeyProtectsForSevenDays(t *testing.T) {
	t.Parallel()
	s := setup(t)
	s.charge("o-1", card("tok"))
	assert.Equal(t, "412", s.refund("o-1", "r1", 7_000).Code, "not settled yet")
	s.must(s.Settle(reference("o-1")))

	first := s.refund("o-1", "r1", 7_000)
	assert.Equal(t, "200 partial_refund", first.outcome())
	assert.Equal(t, first.Raw, s.refund("o-1", "r1", 7_000).Raw)
	assert.Equal(t, "406", s.refund("o-1", "r1", 7_000).Code)
	assert.Equal(t, "414", s.refund("o-1", "r2", 13_001).Code)
	assert.NotContains(t, s.status("o-1").Raw, "bank_confirmed_at")

	s.advance(7 * 24 * time.Hour)
	assert.Contains(t, s.status("o-1").Raw, "bank_confirmed_at")
	assert.Equal(t, "14000.00", s.refund("o-1", "r1", 7_000).Refunded, "the running total")
	s.refund("o-1", "", 3_000)
	assert.Equal(t, "200 refund", s.refund("o-1", "", 3_000).outcome())
	assert.Equal(t, "20000.00", s.status("o-1").Refunded)
	assert.Equal(t, "charge 20000, refund 7000, refund 7000, refund 3000, refund 3000", s.ledger())
}

func TestRefundsDependOnTheChannel(t *testing.T) {
	t.Parallel()
	s := setup(t)
	for id, channel := range map[string]string{"va": bni, "shopee": shopeePay, "gopay": gopay} {
		s.charge(id, channel)
		s.pay(id)
	}
	assert.Equal(t, "412", s.refund("va", "r", 20_000).Code)
	assert.Equal(t, "414", s.refund("shopee", "r", 1).Code)
	s.advance(45 * 24 * time.Hour)
	assert.Equal(t, "412", s.refund("gopay", "r", 1).Code)
	assert.Equal(t, "200 refund", s.post("shopee/refund", "", "").outcome())
}
