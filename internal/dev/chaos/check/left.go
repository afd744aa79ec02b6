package check

import (
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// This file checks each send of a refund against what Sekali could know to be left of the payment at that time.

// longestRead is how long before its payout reaches the gateway a read of the payment may have begun.
const longestRead = 3 * time.Minute

// refundSend is one request of a refund.
type refundSend struct {
	refund, payment *file
	request         simulator.LoggedRequest
	// resend says that an earlier request may have acted.
	resend bool
}

func sentBeyondWhatWasLeft(f *file) string {
	if f.object == nil || f.payment.wronglyDecided("succeeded") {
		return ""
	}
	send := refundSend{refund: f, payment: f.payment}
	for _, send.request = range f.requests {
		if !opens(send.request.Call) {
			continue
		}
		left, outside := total(f.payment.booked(simulator.MovementCharge)), send.knownDashboardRefunds()
		outside.Add(outside, send.knownDisputes())
		left.Sub(left, outside).Sub(left, send.otherRefunds())
		// Without money that has gone back outside, overRefund judges the refund.
		if outside.Sign() > 0 && worth(f.object.Amount).Cmp(left) > 0 {
			return fmt.Sprintf("it was sent for %s when Sekali could know that only %s was left", f.object.Amount, major(left))
		}
		if send.request.TransactionID != "" {
			break // The gateway has made the refund, so a later request moves nothing.
		}
		send.resend = send.resend || mayHaveActed(send.request)
	}
	return ""
}

// beforePermit reports whether a time is certainly before the send's permit.
func (s refundSend) beforePermit(at time.Time) bool {
	return at.Before(s.request.ReceivedAt.Add(-longestSend))
}

// toldBy reports whether Sekali had acknowledged one of some callbacks before the permit, and no restore has made it forget that.
func (s refundSend) toldBy(about func(simulator.Delivery) bool) bool {
	return !s.payment.restores.changed(s.payment.ID) && slices.ContainsFunc(s.payment.deliveries, func(d simulator.Delivery) bool {
		return d.Status == http.StatusOK && s.beforePermit(d.At) && about(d)
	})
}

// shownByRead reports whether the read that precedes a refund by payout must have shown what happened at a time.
func (s refundSend) shownByRead(at time.Time) bool {
	if s.request.Call != simulator.CallPayout || s.payment.Guard.Unreadable {
		return false
	}
	earliest := s.request.ReceivedAt.Add(-longestRead)
	if earliest.Before(s.refund.AskedAt) {
		earliest = s.refund.AskedAt
	}
	return at.Before(earliest) && !slices.ContainsFunc(s.payment.requests, func(r simulator.LoggedRequest) bool {
		lagged := r.Fault == simulator.StatusStale || r.Fault == simulator.StatusNotFound
		return lagged && !r.ReceivedAt.Before(earliest) && r.ReceivedAt.Before(s.request.ReceivedAt)
	})
}

// knownDashboardRefunds sums the refunds that the gateway had shown, or else those that Sekali's own events show it had read.
func (s refundSend) knownDashboardRefunds() *big.Rat {
	shown, announced := new(big.Rat), new(big.Rat)
	// An unsigned callback proves nothing until a read confirms it. It stops only a refund by payout, which no gateway limits.
	signed := s.payment.Guard.Unreadable
	for _, refund := range s.payment.inDashboard {
		told := s.toldBy(func(d simulator.Delivery) bool { return d.RefundID == refund.ID }) && (signed || s.request.Call == simulator.CallPayout)
		// Adyen's callback may not say whose refund it is about. A resend under the same key is how Sekali finds that out.
		mayBeOwn := signed && (s.resend || s.wasUncertain()) && s.request.Call == simulator.CallRefund && refund.major.Cmp(worth(s.refund.object.Amount)) == 0
		if told && !mayBeOwn || s.shownByRead(refund.CreatedAt) {
			shown.Add(shown, refund.major)
		}
	}
	for _, refund := range s.payment.outsideRefunds() {
		undone := slices.ContainsFunc(refund.events, func(e Event) bool {
			return (e.Type == "refund.failed" || e.Type == "refund.reversed") && e.Timestamp.Before(s.request.ReceivedAt.Add(transit))
		})
		if len(refund.events) > 0 && s.beforePermit(refund.events[0].Timestamp) && !undone {
			announced.Add(announced, worth(refund.object.Amount))
		}
	}
	return slices.MaxFunc([]*big.Rat{shown, announced}, (*big.Rat).Cmp)
}

// knownDisputes sums the disputes that Sekali could know of, and that the merchant had not won.
func (s refundSend) knownDisputes() *big.Rat {
	sum := new(big.Rat)
	for _, t := range s.payment.disputed {
		won := t.Dispute.State == simulator.DisputeWon && t.Dispute.DecidedAt.Before(s.request.ReceivedAt)
		told := s.toldBy(func(d simulator.Delivery) bool { return d.TransactionID == t.ID && d.Dispute != "" })
		announced := slices.ContainsFunc(s.payment.disputeEvents, func(e Event) bool { return s.beforePermit(e.Timestamp) })
		if !won && (told || announced || s.shownByRead(t.Dispute.OpenedAt)) {
			sum.Add(sum, majorOf(t.Dispute.Amount, t.Decimals))
		}
	}
	return sum
}

// otherRefunds sums Sekali's other refunds that the gateway had made before the permit, and had not given back.
func (s refundSend) otherRefunds() *big.Rat {
	sum := new(big.Rat)
	for _, d := range s.payment.dependents {
		returned := slices.ContainsFunc(d.returned(), func(m simulator.Movement) bool { return m.At.Before(s.request.ReceivedAt) })
		if sent := d.sent(); d != s.refund && len(sent) > 0 && s.beforePermit(sent[0].At) && !returned && !d.wronglyEnded() && !d.overruled() {
			sum.Add(sum, worth(sent[0].Major()))
		}
	}
	return sum
}

// wasUncertain covers a permit whose sender crashed before its request left. Sekali cannot know that nothing was sent.
func (s refundSend) wasUncertain() bool {
	latest := s.request.ReceivedAt.Add(transit) // The gateway's clock may be behind.
	return slices.ContainsFunc(s.refund.events, func(e Event) bool { return e.Type == "refund.uncertain" && e.Timestamp.Before(latest) })
}
