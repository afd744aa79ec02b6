package check

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
)

// statusesIn lists the statuses in those of the replies that accepted the request.
func (f *file) statusesIn(replies []Reply) []string {
	var statuses []string
	for _, reply := range replies {
		switch object := reply.object; {
		case object == nil:
		case !f.amends():
			statuses = append(statuses, object.Status)
		case object.LastChange.ID == f.ID:
			statuses = append(statuses, object.LastChange.Status)
		}
	}
	return statuses
}

// accepted reports whether a client was told so or, of a capture or cancel, its payment shows it.
// What a restore lost had been accepted too.
func (f *file) accepted() bool {
	shown := f.payment != nil && f.payment.object != nil && f.payment.object.LastChange.ID == f.ID
	return shown || f.restores.lost(f.ID) || slices.ContainsFunc(f.Replies, func(r Reply) bool { return r.Status < http.StatusMultipleChoices })
}

// decodeReplies returns the intent with each reply decoded once, since many rules read it.
func decodeReplies(intent Intent) *Intent {
	intent.Replies = slices.Clone(intent.Replies)
	for i, reply := range intent.Replies {
		if reply.Status >= http.StatusMultipleChoices {
			continue
		}
		if object, err := merchant.Decode[Object](reply.Response); err == nil {
			intent.Replies[i].object = &object
		}
	}
	return &intent
}

// keyBroken checks that a key named one object and got one answer. It may
// get another only after a restore that lost the first.
func keyBroken(f *file) string {
	named, answered := f.ID, http.StatusCreated
	if f.amends() {
		named, answered = f.PaymentID, http.StatusOK
	}
	var answer Reply
	for _, reply := range f.Replies {
		switch object := reply.object; {
		case reply.Status == http.StatusServiceUnavailable:
		case reply.Altered:
			if reply.Status != http.StatusUnprocessableEntity {
				return fmt.Sprintf("its key with another amount got HTTP %d", reply.Status)
			}
		case reply.Status == http.StatusConflict, f.refusesRoute(reply):
		case object == nil || reply.Status != answered && reply.Status != http.StatusAccepted:
			return fmt.Sprintf("its key got HTTP %d: %s", reply.Status, reply.Body)
		case object.ID != named:
			return "its key also named " + object.ID
		case reply.Status != answered:
		case answer.Body == nil || f.restores.forgot(f.ID, answer.At, reply.At):
			answer = reply
		case !bytes.Equal(answer.Body, reply.Body):
			return "its key got two different answers"
		}
	}
	return ""
}

// orderShared looks for two payments, or payouts, that held the order at one
// moment. Each held it for certain from its first event until the event that freed it.
func orderShared(order []*file) string {
	for i, a := range order {
		for _, b := range order[:i] {
			fromA, untilA := a.held()
			fromB, untilB := b.held()
			if !fromA.IsZero() && !fromB.IsZero() && (untilB.IsZero() || fromA.Before(untilB)) && (untilA.IsZero() || fromB.Before(untilA)) &&
				!onlyLookedFor(a, b, untilA, untilB) {
				return b.ID + " and " + a.ID + " held the order at once"
			}
		}
	}
	return ""
}

// held returns a zero until for a payment that never freed its order.
func (f *file) held() (from, until time.Time) {
	for _, event := range f.events {
		if from.IsZero() {
			from = event.Data.UpdatedAt
		}
		if !holdsOrder(event.Data.Status) {
			return from, event.Data.UpdatedAt
		}
	}
	return from, time.Time{}
}

// shortestRefundWindow is how long every channel that has refunds allows them.
const shortestRefundWindow = 7 * 24 * time.Hour

// refusesRoute recognises the rightful refusals of a refund's route. A refund needs a destination if the payment is too old, or
// succeeded by an operator's word and has no transaction. And not every failed refund allows a refund by payout.
func (f *file) refusesRoute(reply Reply) bool {
	if reply.Status != http.StatusBadRequest || f.Operation != Refund {
		return false
	}
	problem, _ := merchant.Decode[merchant.Problem](reply.Response) // A body that does not decode is no such refusal.
	if problem.Code == "refund_destination_required" {
		return f.payment.decidedAs("succeeded") || reply.At.Sub(f.payment.object.PaidAt) > shortestRefundWindow
	}
	return f.SecondTry && problem.Param == "destination"
}
