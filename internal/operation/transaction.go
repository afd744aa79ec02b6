package operation

import (
	"cmp"
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Transaction is what a gateway says about one of its payments, refunds or payouts.
type Transaction struct {
	// ID is the gateway's own name for it. One reference can own several.
	ID string `json:"id"`
	// Unnamed marks a charge that the gateway has given no ID yet. The adapter
	// makes one up, which lasts until a report brings the gateway's own.
	Unnamed bool `json:"unnamed,omitempty"`
	// Handle is a second ID that later calls need, where the gateway has one.
	Handle string `json:"handle,omitempty"`
	// Issuer is the payer's bank or wallet in lower case, where the rules for refunds depend on it.
	Issuer string `json:"issuer,omitempty"`
	Status Status `json:"status"`
	// Amount is without any fee put on the payer. Once a hold has been
	// captured, it is the amount captured.
	Amount money.Money `json:"amount"`
	// Foreign marks a payout whose recipient is not the one that we asked for.
	Foreign bool `json:"foreign,omitempty"`

	// Stage orders the reports of a pending transaction: a higher one replaces
	// NextAction, Deciding and Needs, and a lower one is stale.
	Stage int `json:"stage,omitempty"`
	// NextAction is zero when the gateway did not say how to pay.
	NextAction NextAction `json:"next_action,omitzero"`
	// Deciding marks a pending transaction that waits for the gateway or the
	// bank, and not for the payer. Every pending refund and payout does.
	Deciding bool `json:"deciding,omitempty"`
	// Needs names the call that a pending charge waits for us to make.
	Needs Move `json:"needs,omitempty"`

	// Undoes marks an unpaid status that means a reversal when the same
	// transaction had succeeded before.
	Undoes bool `json:"undoes,omitempty"`
	// Untraced marks an unpaid end that the gateway has no record of: it holds
	// only because we will make no move. It is not stored; see EndsUntraced.
	Untraced bool `json:"-"`
	// Disputed marks a chargeback or dispute, whole or partial.
	Disputed bool `json:"disputed,omitempty"`
	// Doubted marks a result that the gateway itself cannot vouch for, or a
	// state that it will not leave by itself. It goes to review.
	Doubted bool `json:"doubted,omitempty"`
	// Rejected is the Reply.Receipt of a capture, cancel or move that the
	// gateway accepted and later turned down.
	Rejected string `json:"rejected,omitempty"`

	// Failure is the cause of a failed transaction. On a pending one it is a
	// decline that counts once the transaction has been closed.
	Failure   Failure   `json:"failure,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	PaidAt    time.Time `json:"paid_at,omitzero"`
}

// Move is a further call in a charge of several steps, such as "confirm". The
// adapter names it. Each has its own permit and its own gateway key.
type Move string

// Target is the payment's transaction that a capture, cancel, refund or move acts on.
type Target struct {
	// Attempt and Reference are the payment's.
	Attempt   int    `json:"attempt"`
	Reference string `json:"reference"`
	ID        string `json:"id"`
	Handle    string `json:"handle,omitempty"`
	Issuer    string `json:"issuer,omitempty"`
	// Status and Deciding are as they stood when the operation was accepted.
	Status   Status      `json:"status"`
	Deciding bool        `json:"deciding,omitempty"`
	Amount   money.Money `json:"amount"`
	Method   Method      `json:"method"`
}

// Known is the sum of all evidence about one gateway transaction.
type Known struct {
	Transaction
	// ClosedAs is the status that a late success overrode, if it is one that
	// undoes. Hearing it again is an echo, not a reversal.
	ClosedAs Status `json:"closed_as,omitempty"`
	// Unseen marks a transaction that was pending with no code to show.
	Unseen bool `json:"unseen,omitempty"`
	// SendsBefore is how many sends its attempt had made when it was found.
	SendsBefore int `json:"sends_before,omitempty"`
	// Accepted marks an amount or recipient that an operator has accepted.
	Accepted bool `json:"accepted,omitempty"`
	// NeedsSince is when we learned that it waits for our move.
	NeedsSince time.Time `json:"needs_since,omitzero"`
}

// progress orders the statuses of one transaction. It only ever moves up.
func progress(s Status) int {
	switch s {
	case Pending:
		return 1
	case Authorized:
		return 2
	case Failed, Canceled, Expired:
		return 3
	case Succeeded:
		return 4
	case Reversed:
		return 5
	default:
		return 0
	}
}

// merged returns what is known once news has been heard. Stale news changes nothing.
func (k Known) merged(news Transaction) Known {
	before := k.Transaction
	switch {
	case k.Status == Succeeded && (news.Status == Reversed || news.Undoes && news.Status != k.ClosedAs):
		k.Status = Reversed
	case progress(news.Status) > progress(k.Status):
		if k.Status.Unpaid() && k.Undoes {
			k.ClosedAs = k.Status
		}
		k.Transaction = news
		if before.Status == Pending && before.Failure != (Failure{}) && news.Status.Unpaid() {
			k.Status, k.Failure = Failed, before.Failure // we closed it because it was declined
		}
	case k.Status == Pending && news.Status == Pending && news.Stage > k.Stage:
		k.Transaction = news
	case k.Status == Pending && news.Status == Pending && news.Stage == k.Stage:
		k.Deciding = k.Deciding || news.Deciding
		k.NextAction = cmp.Or(k.NextAction, news.NextAction)
	}
	k.Handle = cmp.Or(k.Handle, before.Handle, news.Handle)
	k.Issuer = cmp.Or(k.Issuer, before.Issuer, news.Issuer)
	k.Rejected = "" // the operation keeps these
	k.Disputed = before.Disputed || news.Disputed
	k.Doubted = k.Doubted || news.Doubted && progress(news.Status) >= progress(k.Status)
	k.Unseen = k.blind() || k.Unseen && k.Status != Pending
	return k
}

// blind reports whether the payer would have to act but cannot be told how.
func (k Known) blind() bool {
	return k.Status == Pending && !k.Deciding && k.Needs == "" && k.NextAction == (NextAction{})
}
