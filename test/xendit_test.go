package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

func xenditShop(t *testing.T) *shop {
	t.Parallel()
	return shopAt(t, "xendit")
}

func TestXenditTokenDebitIsNeverResent(t *testing.T) {
	s := xenditShop(t)
	late := s.fault(simulator.Fault{Kind: simulator.ProcessLate, Delay: patience})
	id := s.await(s.submit(savedCard()), "uncertain").ID
	s.eventually("it has not been found again and again", func() bool { return len(s.requests(status)) >= 6 })
	assert.Equal(t, "uncertain", s.payment(id).Status)

	require.NoError(t, stack.Simulator.Release(late))
	s.await(id, "succeeded")
	assert.Len(t, s.requests(charge), 1)
}

func TestXenditCodeThatWasNeverHeardOfIsReplacedAndItsOrphanClosed(t *testing.T) {
	s := xenditShop(t)
	late := s.fault(simulator.Fault{Kind: simulator.ProcessLate, Delay: patience})
	payment := s.await(s.submit(transfer("bni")), "pending")
	require.NoError(t, stack.Simulator.Release(late))
	s.eventually("the orphan has come and been closed", func() bool {
		s.send(refresh(payment.ID), http.StatusOK)
		return len(stack.Simulator.Transactions(s.filter())) == 2 && len(s.payable()) == 1
	})
	assert.Equal(t, []string{payment.ID + "-2"}, s.payable())
	assert.Equal(t, payment.NextAction, s.payment(payment.ID).NextAction)
}

func TestXenditPaymentOnARequestThatStaysExpired(t *testing.T) {
	s := xenditShop(t)
	id := s.create(qris()).ID
	s.act(stack.Simulator.Expire, id)
	s.await(id, "expired")
	s.pay(id, simulator.PayOptions{AfterExpiry: true})
	assert.Equal(t, "late_success", s.await(id, "succeeded").Review.Reason)
	assert.Equal(t, "succeeded", s.send(refresh(id), http.StatusOK).Status)
}

func TestPayoutReferenceIsHeldAsAnOrderIs(t *testing.T) {
	s := xenditShop(t)
	payout := merchant.NewPayout("WD-1")
	var id string
	for _, response := range stampede(s, 10, func(i int) merchant.Request { return payout.Send(fmt.Sprint("key-", i)) }) {
		if response.Status != http.StatusConflict {
			require.Empty(t, id)
			id = s.decode[merchant.Payment](response, response.Status).ID
		}
	}
	s.await(id, "succeeded")
	assert.Equal(t, id, s.refused(payout.Send("again"), http.StatusConflict, "reference_conflict").ObjectID)
	s.send(merchant.NewOrder("WD-1", merchant.Card("a")).Pay("order"), http.StatusCreated) // orders are named apart

	s.act(stack.Simulator.ReverseTransfer, id)
	s.await(id, "reversed")
	s.await(s.accepted(payout.Send("again")), "succeeded")
	assert.Len(t, s.list[merchant.Payment]("/v1/payouts?reference=WD-1"), 2)
	assert.Equal(t, []int{2, 1}, []int{s.moved(simulator.MovementPayout), s.moved(simulator.MovementPayoutReturn)})
}

func TestPayoutIsResentWithTheSameKeyAndBytes(t *testing.T) {
	s := xenditShop(t)
	s.fault(simulator.Fault{Kind: simulator.ResetBefore, Call: simulator.CallPayout, Times: 2})
	s.await(s.accepted(merchant.NewPayout("WD-1").Send("key-1")), "succeeded")
	sends := s.requests(simulator.CallPayout)
	require.Len(t, sends, 3)
	for _, send := range sends {
		assert.Equal(t, []string{sends[0].IdempotencyKey, sends[0].BodyHash}, []string{send.IdempotencyKey, send.BodyHash})
	}
	assert.Equal(t, 1, s.moved(simulator.MovementPayout))
}

// The stored request is altered between two sends, as an upgrade or a restored backup might.
func TestDuplicatePayoutIsReadAndCompared(t *testing.T) {
	t.Parallel()
	for reason, change := range map[string]string{
		"":                   `details = replace(details::text, '{"destination"', '{"description":"new","destination"')::json`,
		"amount_mismatch":    "amount = amount * 2",
		"recipient_mismatch": "details = replace(details::text, '1234567890', '1234567899')::json",
	} {
		t.Run(reason, func(t *testing.T) {
			s := xenditShop(t)
			s.mute()
			s.fault(simulator.Fault{Kind: simulator.ResetAfter, Call: simulator.CallPayout})
			outage := s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
			id := s.await(s.accepted(merchant.NewPayout("WD-1").Send("key-1")), "uncertain").ID
			s.sql("UPDATE operations SET version = version + 1, "+change+" WHERE id = $1", id)
			lag := s.fault(simulator.Fault{Kind: simulator.StatusNotFound, Times: simulator.Always})
			require.NoError(t, stack.Simulator.RemoveFault(outage))
			s.eventually("the resend is a duplicate", func() bool { return strings.Contains(s.timeline(id).String(), "conflict") })
			require.NoError(t, stack.Simulator.RemoveFault(lag))

			if reason == "" {
				s.await(id, "succeeded")
			} else {
				s.eventually("it is in review", func() bool { return s.payment(id).Review.Reason == reason })
				assert.Equal(t, "uncertain", s.payment(id).Status)
			}
			assert.Len(t, stack.Simulator.Transactions(s.filter()), 1)
		})
	}
}

func TestWhatTheGatewayCannotTakeIsRefusedWithItsLimit(t *testing.T) {
	s := xenditShop(t)
	large, unknownBank := qris(), merchant.NewPayout("WD-1")
	large.Amount, unknownBank.Destination.Bank = "10000001", "acme"
	assert.Contains(t, s.refused(large.Pay("key-1"), http.StatusBadRequest, "invalid_request").Detail, "at most IDR 10000000")
	assert.Contains(t, s.refused(unknownBank.Send("key-1"), http.StatusBadRequest, "invalid_request").Detail, "bca")
	assert.Empty(t, s.calls())
	newShop(t).refused(merchant.NewPayout("WD-1").Send("key-1"), http.StatusForbidden, "forbidden")
}

func TestXenditDisputeStopsRefunds(t *testing.T) {
	s := xenditShop(t)
	id := s.paid("xendit")
	s.act(stack.Simulator.Dispute, id)
	s.eventually("it is disputed", func() bool { return s.payment(id).Review.Reason == "disputed" })
	s.refused(merchant.Refund{PaymentID: id}.Send("key-2"), http.StatusConflict, "invalid_state")
	assert.Empty(t, s.requests(simulator.CallRefund))
}

func TestXenditMoneyThatLeadsToNoPaymentIsRecorded(t *testing.T) {
	s := xenditShop(t)
	order := qris()
	order.Amount = "10062" // The simulator books this amount under a product that no call knows.
	id := s.create(order).ID
	s.act(stack.Simulator.Expire, id)
	s.await(id, "expired")
	s.pay(id, simulator.PayOptions{AfterExpiry: true, Silent: true})
	payment := s.send(refresh(id), http.StatusOK)
	assert.Equal(t, []string{"succeeded", "late_success"}, []string{payment.Status, payment.Review.Reason})
	assert.Equal(t, 1, s.charges())
}
