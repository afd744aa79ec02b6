package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/sekali/sekali/internal/operation"
)

// Meaning is what a gateway's error reply says about the request.
type Meaning int

const (
	// Unlisted means that the class of the status decides. See Rejection.Reply.
	Unlisted Meaning = iota
	// Exists means that the gateway already has something under our key or reference.
	Exists
	// Undecided means that the request, or an earlier copy of the request, may still take effect.
	Undecided
	// TryLater means that the request did nothing, and that the same request may work later.
	TryLater
	// AccountRefused means that the request did nothing, because the gateway refuses the account's key, the address that Sekali
	// calls from, or the account's use of this channel.
	AccountRefused
	// Invalid means that the request did nothing, and that no earlier success can be the cause.
	Invalid
	// InvalidReadFirst means that the request did nothing, but an earlier success may be the cause, as with a spent token.
	InvalidReadFirst
)

// Rejection is an error reply in the gateway's own format. An error page from a proxy is never a Rejection, whatever its status.
type Rejection struct {
	// Status is the HTTP status, or the gateway's own number if that number follows HTTP's classes.
	Status int
	// Name is the gateway's own name for the error, if it gave one.
	Name    string
	Meaning Meaning
	// Code is the cause to show. If it is not set, RefusalCode chooses it.
	Code operation.FailureCode
	// Detail is a short description for people. It contains no secret.
	Detail string
}

func (r *Rejection) Error() string { return r.Detail }

// Is makes the refusal of an account match ErrAccountRefused, and a 429 match ErrRateLimited.
func (r *Rejection) Is(target error) bool {
	return errors.Is(target, ErrAccountRefused) && r.meaning() == AccountRefused ||
		errors.Is(target, ErrRateLimited) && r.Status == http.StatusTooManyRequests
}

// saysMayHaveHappened matches error names that no adapter lists, but which suggest that money has moved or will move.
var saysMayHaveHappened = regexp.MustCompile(`(?i)duplicat|already|previous|exists|idempoten|conflict|progress|(still|is|being).process|processing.error|pending|time.?out|timed.?out|unknown($|.(error|status|result))`)

var saysMoneyReturned = regexp.MustCompile(`(?i)(fully|partially).refunded|refund.amount.(exceeded|reached)|balance.on.payment|chargeback|dispute`)

// RefusalCode chooses the failure code for a refusal when the adapter has no code of its own.
// The code is payment_ended if the gateway's words say that the money has already gone back, perhaps through the gateway's
// dashboard. That code forbids a refund by payout.
func RefusalCode(words string) operation.FailureCode {
	if saysMoneyReturned.MatchString(words) {
		return operation.PaymentEnded
	}
	return operation.GatewayRefused
}

// IsPermanentRefusal reports whether a status says that the same request would be refused again.
func IsPermanentRefusal(status int) bool {
	temporary := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests}
	return status/100 == http.StatusBadRequest/100 && !slices.Contains(temporary, status)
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
	case !IsPermanentRefusal(r.Status), saysMayHaveHappened.MatchString(r.Name):
		return Undecided
	default:
		return InvalidReadFirst
	}
}

// Reply is the only rule that decides what a rejected request did. An unlisted 4xx is a refusal, but the operation fails only
// after a read has found no money. Sekali then watches the reference for a day.
func (r *Rejection) Reply() operation.Reply {
	reply := operation.Reply{Code: r.Code, Detail: r.Detail}
	switch meaning := r.meaning(); meaning {
	case Exists:
		reply.Outcome = operation.Conflict
	case TryLater:
		reply.Outcome = operation.NotSent
	case AccountRefused, Invalid, InvalidReadFirst:
		reply.Outcome, reply.AccountRefused, reply.ReadFirst = operation.Refused, meaning == AccountRefused, meaning == InvalidReadFirst
		reply.Code = cmp.Or(reply.Code, RefusalCode(r.Name))
	default:
		reply.Outcome = operation.Unknown
	}
	return reply
}
