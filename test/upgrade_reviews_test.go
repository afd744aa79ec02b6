package test

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// reviewScenes raise each reason for a review, at Midtrans unless they name another gateway.
func reviewScenes() []scene {
	paid := ending{Status: "succeeded", Moves: simulator.MovementCharge}
	expired := func(s *shop) string {
		id := s.create(qris()).ID
		s.act(stack.Simulator.Expire, id)
		return s.await(id, "expired").ID
	}
	paidLate := func(s *shop) string {
		id := expired(s)
		s.pay(id, simulator.PayOptions{AfterExpiry: true})
		return s.awaitReview(id, "late_success").ID
	}
	all := []scene{
		{name: "review, late success", play: paidLate},
		{name: "review, closed by an operator", play: func(s *shop) string {
			return s.printed[review.Result](resolving(paidLate(s), "succeeded")...).ID
		}},
		{name: "review, duplicate payment", play: func(s *shop) string {
			id := expired(s)
			s.send(savedCard().Pay("key-2"), http.StatusCreated)
			s.pay(id, simulator.PayOptions{AfterExpiry: true})
			return s.awaitReview(id, "duplicate_payment").ID
		}},
		{name: "review, second transaction", play: func(s *shop) string {
			id := s.create(savedCard()).ID
			s.act(stack.Simulator.Duplicate, id)
			return s.awaitReview(id, "second_transaction").ID
		}},
		{name: "review, amount mismatch", play: func(s *shop) string {
			id := s.unpaid("midtrans")
			s.pay(id, simulator.PayOptions{Amount: 140000})
			return s.awaitReview(id, "amount_mismatch").ID
		}},
		{name: "review, unknown references", play: func(s *shop) string {
			payment := s.create(savedCard())
			for _, letter := range []string{"a", "b"} {
				lost := merchant.Attempt{Reference: "pay_" + strings.Repeat(letter, 26) + "-1", TransactionID: "lost-" + letter}
				s.callBack(merchant.Payment{Attempts: []merchant.Attempt{lost}}, "200", "settlement", s.ServerKey, http.StatusOK)
			}
			s.command(resolving(s.queue().Data[0].ID, "dismissed")...)
			return payment.ID
		}},
		{name: "review, unresolved", ending: paid, play: func(s *shop) string {
			s.deafen(simulator.ResetAfter, simulator.CallCharge)
			id := s.await(s.submit(savedCard()), "uncertain").ID
			require.NoError(s.t, stack.Age(s.t.Context(), id, 16*time.Minute))
			return s.awaitReview(id, "unresolved").ID
		}},
		{name: "callback that no read has confirmed", ending: paid, play: func(s *shop) string {
			id := s.unpaid("midtrans")
			s.fault(simulator.Fault{Kind: simulator.StatusError, Times: simulator.Always})
			s.pay(id, simulator.PayOptions{})
			s.resendCallback(simulator.Target{Reference: id}, 0)
			return id
		}},
		{name: "cancel that came too late", play: func(s *shop) string {
			id := s.unpaid("midtrans")
			s.fault(simulator.Fault{Kind: simulator.StatusStale})
			s.pay(id, simulator.PayOptions{Silent: true})
			s.begin(merchant.Cancel(id, "key-2"))
			s.awaitOperation("key-2", "failed")
			return id
		}},
		{name: "review, callback unconfirmed", play: func(s *shop) string {
			payment := s.create(transfer("bca"))
			s.callBack(payment, "200", "settlement", s.ServerKey, http.StatusOK)
			s.backdate(payment.ID, `"notices":.*"at`)
			return s.awaitReview(payment.ID, "callback_unconfirmed").ID
		}},
		{name: "review, contradicted", play: func(s *shop) string {
			s.mute()
			s.fault(simulator.Fault{Kind: simulator.ResetAfter, Times: simulator.Always})
			lag := s.fault(simulator.Fault{Kind: simulator.StatusNotFound, Times: simulator.Always})
			id := s.await(s.submit(merchant.NewOrder("INV-1", merchant.Card("saved-deny"))), "uncertain").ID
			s.abandon(id, id)
			s.command(resolving(id, "succeeded")...)
			require.NoError(s.t, stack.Simulator.RemoveFault(lag))
			s.do(refresh(id))
			return s.awaitReview(id, "contradicted").ID
		}},
		{name: "review, gateway doubt", provider: "adyen", play: func(s *shop) string {
			return s.awaitReview(s.submit(adyenCard("nocapture")), "gateway_doubt").ID
		}},
		{name: "review, over refunded", provider: "xendit", play: func(s *shop) string {
			s.await(s.accepted(s.refundOfATransfer()), "succeeded")
			id := s.awaitOperation("key-1", "succeeded")
			s.act(stack.Simulator.Reverse, id)
			s.do(refresh(id))
			return s.awaitReview(id, "over_refunded").ID
		}},
		{name: "review, overdue", provider: "xendit", ending: ending{bankFinishes, "succeeded", simulator.MovementPayout}, play: func(s *shop) string {
			s.fault(simulator.Fault{Kind: simulator.TransferStalls})
			id := s.await(s.accepted(merchant.NewPayout("WD-1").Send("key-1")), "pending").ID
			s.backdate(id, `"changed_at`)
			return s.awaitReview(id, "overdue").ID
		}},
		{name: "review, recipient mismatch", provider: "xendit", play: func(s *shop) string {
			s.deafen(simulator.ResetAfter, simulator.CallPayout)
			id := s.await(s.accepted(merchant.NewPayout("WD-1").Send("key-1")), "uncertain").ID
			s.sql("UPDATE operations SET version = version + 1, details = replace(details::text, '1234567890', '1234567899')::json WHERE id = $1", id)
			stack.Simulator.ClearFaults(s.filter())
			return s.awaitReview(id, "recipient_mismatch").ID
		}},
	}
	for i := range all {
		all[i].provider = cmp.Or(all[i].provider, "midtrans")
	}
	return all
}

// backdate puts the year of a stored time far back, and makes the operation due.
func (s *shop) backdate(id, fieldPattern string) {
	s.rewriteProgress(id, "("+fieldPattern+`":")\d{4}`, `\1`+"2020")
	require.NoError(s.t, stack.Age(s.t.Context(), id, time.Hour))
}
