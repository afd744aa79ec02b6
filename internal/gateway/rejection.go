package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/sekali/sekali/internal/operation"
)

// Meaning is what an error reply says about the request that it answers.
type Meaning int

// The meanings.
const (
	// Unlisted leaves the meaning to the class of the status. See Rejection.Reply.
	Unlisted Meaning = iota
	// Exists: the gateway already has something under our key or reference.
	Exists
	// Undecided: the request, or an earlier copy of it, may still take effect.
	Undecided
	// TryLater: the request did nothing, and the same request may work later.
	TryLater
	// AccountRefused: the request did nothing, because the gateway refuses the
	// account's key, its address, or its use of this channel.
	AccountRefused
	// Invalid: the request did nothing, and no earlier success can be the cause.
	Invalid
	// InvalidNow: the request did nothing, but an earlier success may be the cause, as with a spent token.
	InvalidNow
)

// Rejection is an error reply in the gateway's own format. A page from a proxy
// on the way is never one, whatever its status.
type Rejection struct {
	// Status is the HTTP status, or the gateway's own number where that follows HTTP's classes.
	Status int
	// Name is the gateway's own name for the error, if it gave one.
	Name    string
	Meaning Meaning
	// Code is the cause to show. If it is not set, RefusalCode chooses it.
	Code operation.FailureCode
	// Detail is a short account for people. It holds no secret.
	Detail string
}

func (r *Rejection) Error() string { return r.Detail }

// Is makes the refusal of an account match ErrAccountRefused.
func (r *Rejection) Is(target error) bool {
	return errors.Is(target, ErrAccountRefused) && r.meaning() == AccountRefused
}

// mayHaveHappened matches the names of errors that nobody has listed, but that sound as if money has moved or will.
var mayHaveHappened = regexp.MustCompile(`(?i)duplicat|already|previous|exists|idempoten|conflict|progress|(still|is|being).process|processing.error|pending|time.?out|timed.?out|unknown($|.(error|status|result))`)

var moneyIsBack = regexp.MustCompile(`(?i)(fully|partially).refunded|refund.amount.(exceeded|reached)|balance.on.payment|chargeback|dispute`)

// RefusalCode is the cause of a refusal for which an adapter has none of its own.
// Words which say that the payment's money has gone back already, perhaps through
// the gateway's dashboard, give payment_ended. That allows no refund by payout.
func RefusalCode(words string) operation.FailureCode {
	if moneyIsBack.MatchString(words) {
		return operation.PaymentEnded
	}
	return operation.GatewayRefused
}

// Refuses reports whether a status says that the same request would be refused again.
func Refuses(status int) bool {
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests}
	return status/100 == http.StatusBadRequest/100 && !slices.Contains(passing, status)
}

func (r *Rejection) meaning() Meaning {
	switch {
	case r.Meaning != Unlisted:
		return r.Meaning
	case r.Status == http.StatusConflict:
		return Exists
	case r.Status == http.StatusTooManyRequests:
		return TryLater
	case r.Status == http.StatusUnauthorized:
		return AccountRefused
	case !Refuses(r.Status), mayHaveHappened.MatchString(r.Name):
		return Undecided
	default:
		return InvalidNow
	}
}

// Reply is the one rule that says what a rejected request did. An unlisted 4xx
// is a refusal, but it fails nothing until a read has found no money, and the
// reference is then watched for a day.
func (r *Rejection) Reply() operation.Reply {
	reply := operation.Reply{Code: r.Code, Detail: r.Detail}
	switch meaning := r.meaning(); meaning {
	case Exists:
		reply.Outcome = operation.Conflict
	case TryLater:
		reply.Outcome = operation.NotSent
	case AccountRefused, Invalid, InvalidNow:
		reply.Outcome, reply.AccountRefused, reply.ReadFirst = operation.Refused, meaning == AccountRefused, meaning == InvalidNow
		reply.Code = cmp.Or(reply.Code, RefusalCode(r.Name))
	default:
		reply.Outcome = operation.Unknown
	}
	return reply
}
