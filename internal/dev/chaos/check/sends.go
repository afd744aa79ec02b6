package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/simulator"
)

// Where only the reference protects a resend, this many reads over this long come first.
const (
	quietReads  = 3
	quietPeriod = 10 * time.Second
	// transit allows for a read that took a while to reach the gateway's log.
	transit = 5 * time.Second
)

// resend is a request that arrived after one which may have acted.
type resend struct {
	first, this simulator.LoggedRequest
	// doubtful counts the earlier requests that may have acted.
	doubtful int
	// reads counts the status reads that the gateway answered before this arrived.
	reads       int
	firstReadAt time.Time
	// forgotten says that a restore has lost the permit of the first request.
	forgotten bool
}

// mayHaveActed is false only where the sender can prove that nothing happened.
func mayHaveActed(request simulator.LoggedRequest) bool {
	return request.Fault != simulator.RateLimit && request.Result != simulator.ResultUnauthorized
}

// refundRefused reports whether the gateway refused a refund, and its reply was not spoiled. Nothing is in doubt after that.
func refundRefused(request simulator.LoggedRequest) bool {
	refused := request.Result == simulator.ResultProcessed && request.Code != "" && request.TransactionID == ""
	return request.Call == simulator.CallRefund && refused && (request.Fault == "" || request.Fault == simulator.ProcessLate)
}

// opens reports whether a call makes a charge, refund or payout.
func opens(call simulator.Call) bool {
	return call == simulator.CallCharge || call == simulator.CallRefund || call == simulator.CallPayout
}

// eachReference applies a rule to every resend under each of an intent's references.
func eachReference(rule func(Guard, resend) string) func(*file) string {
	return func(f *file) string {
		history := map[string]resend{}
		for _, request := range f.requests {
			r := history[request.Reference]
			switch {
			case request.Call == simulator.CallStatus && request.Result == simulator.ResultProcessed:
				if r.reads++; r.reads == 1 {
					r.firstReadAt = request.ReceivedAt
				}
			case opens(request.Call):
				r.this, r.forgotten = request, f.restores.forgot(f.ID, r.first.ReceivedAt, request.ReceivedAt)
				if r.doubtful == 0 {
					r.first = request
				} else if detail := rule(f.Guard, r); detail != "" {
					return detail
				}
				if mayHaveActed(request) && !refundRefused(request) {
					r.doubtful++
				}
			}
			history[request.Reference] = r
		}
		return ""
	}
}

// blindResend counts reads, and does not ask for one between each two sends,
// because a paused sender's request can arrive after its own resend.
func blindResend(guard Guard, r resend) string {
	if guard.Unreadable || r.reads >= r.doubtful {
		return ""
	}
	return fmt.Sprintf("%s was sent %d times with %d status reads", r.this.Reference, r.doubtful+1, r.reads)
}

func unsafeResend(guard Guard, r resend) string {
	quiet := r.reads >= quietReads && r.this.ReceivedAt.Sub(r.firstReadAt) >= quietPeriod-transit
	switch {
	case r.this.BodyHash != r.first.BodyHash || r.this.IdempotencyKey != r.first.IdempotencyKey:
		return r.this.Reference + " was sent again with other bytes or another key"
	case guard.State, r.this.IdempotencyKey != "" && r.this.ReceivedAt.Sub(r.first.ReceivedAt) < guard.KeyWindow:
		return ""
	case quiet && (guard.UniqueReference || guard.Inert && r.forgotten):
		return ""
	default:
		return r.this.Reference + " was sent again with neither a live key nor a quiet period"
	}
}

// unsafeFailover finds a request at one account after a request at another that
// may have acted. Accounts share no keys and no references, so nothing stops the second.
func unsafeFailover(f *file) string {
	var first simulator.LoggedRequest
	for _, request := range f.requests {
		switch {
		case f.Guard.Inert || !opens(request.Call) || !mayHaveActed(request):
		case first.Reference == "":
			first = request
		case request.Merchant != first.Merchant:
			return request.Reference + " went to another account, though " + first.Reference + " may have acted"
		}
	}
	return ""
}

// longestSend is how long after its permit a request can reach the gateway: the gateway timeout, and some skew.
const longestSend = 40 * time.Second

// sentForPaidOrder finds a request whose permit must have been granted while Sekali knew that another operation had paid the order.
func sentForPaidOrder(order []*file) string {
	for _, f := range order {
		for _, request := range f.requests {
			for _, other := range order {
				if other != f && opens(request.Call) && other.succeededThroughout(request.ReceivedAt.Add(-longestSend), request.ReceivedAt.Add(transit)) {
					return request.Reference + " was sent after " + other.ID + " had paid the order"
				}
			}
		}
	}
	return ""
}

func (f *file) succeededThroughout(from, until time.Time) (succeeded bool) {
	for _, event := range f.events {
		if event.Timestamp.Before(until) {
			succeeded = event.Data.Status == "succeeded" && (succeeded || event.Timestamp.Before(from))
		}
	}
	return succeeded
}

// sentWhileDisputed finds a refund whose permit must have been granted after Sekali had announced a dispute, and before any decision or result.
func sentWhileDisputed(f *file) string {
	for _, request := range f.requests {
		disputed := slices.ContainsFunc(f.payment.events, func(e Event) bool {
			return e.Type == "payment.disputed" && e.Timestamp.Before(request.ReceivedAt.Add(-longestSend))
		})
		decided := slices.ContainsFunc(f.payment.decisions, func(d Decision) bool { return d.At.Before(request.ReceivedAt.Add(transit)) })
		ended := slices.ContainsFunc(f.payment.disputeEvents, func(e Event) bool {
			return e.Type != "dispute.opened" && e.Timestamp.Before(request.ReceivedAt.Add(transit))
		})
		if opens(request.Call) && disputed && !decided && !ended {
			return "it was sent while its payment was disputed"
		}
	}
	return ""
}
