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
	// TemporaryID marks a charge that the gateway has given no ID yet. The adapter
	// makes one up, which lasts until a report brings the gateway's own.
	TemporaryID bool `json:"unnamed,omitempty"`
	// Handle is a second ID that later calls need, where the gateway has one.
	Handle string `json:"handle,omitempty"`
	// Issuer is the payer's bank or wallet in lower case, where the rules for refunds depend on it.
	Issuer string `json:"issuer,omitempty"`
	Status Status `json:"status"`
	// Amount is without any fee put on the payer. Once a hold has been
	// captured, it is the amount captured.
	Amount money.Money `json:"amount"`
	// WrongRecipient marks a payout whose recipient is not the one that we asked for.
	WrongRecipient bool `json:"foreign,omitempty"`

	// Stage orders the reports of a pending transaction: a higher one replaces
	// NextAction, Deciding and Needs, and a lower one is stale.
	Stage int `json:"stage,omitempty"`
	// NextAction is zero when the gateway did not say how to pay.
	NextAction NextAction `json:"next_action,omitzero"`
	// AwaitsGateway marks a pending transaction that waits for the gateway or the
	// bank, and not for the payer. Every pending refund and payout does.
	AwaitsGateway bool `json:"deciding,omitempty"`
	// NeedsCall names the call that a pending charge waits for us to make.
	NeedsCall LaterCall `json:"needs,omitempty"`

	// UndoesSuccess marks an unpaid status that means a reversal when the same
	// transaction had succeeded before.
	UndoesSuccess bool `json:"undoes,omitempty"`
	// NoGatewayRecord marks an unpaid end that the gateway has no record of: it holds
	// only because we will make no move. It is not stored; see EndsUntraced.
	NoGatewayRecord bool `json:"-"`
	// Disputed marks a chargeback or dispute, whole or partial.
	Disputed bool `json:"disputed,omitempty"`
	// GatewayUnsure marks a result that the gateway itself cannot vouch for, or a
	// state that it will not leave by itself. It goes to review.
	GatewayUnsure bool `json:"doubted,omitempty"`
	// RejectedReceipt is the Reply.Receipt of a capture, cancel or move that the
	// gateway accepted and later turned down.
	RejectedReceipt string `json:"rejected,omitempty"`

	// Failure is the cause of a failed transaction. On a pending one it is a
	// decline that counts once the transaction has been closed.
	Failure   Failure   `json:"failure,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	PaidAt    time.Time `json:"paid_at,omitzero"`
}

// LaterCall is a further call in a charge of several steps, such as "confirm". The
// adapter names it. Each has its own permit and its own gateway key.
type LaterCall string

// Target is the payment's transaction that a capture, cancel, refund or move acts on.
type Target struct {
	// Attempt and Reference are the payment's.
	Attempt   int    `json:"attempt"`
	Reference string `json:"reference"`
	ID        string `json:"id"`
	Handle    string `json:"handle,omitempty"`
	Issuer    string `json:"issuer,omitempty"`
	// Status and Deciding are as they stood when the operation was accepted.
	Status        Status      `json:"status"`
	AwaitsGateway bool        `json:"deciding,omitempty"`
	Amount        money.Money `json:"amount"`
	Method        Method      `json:"method"`
}

// TrackedTransaction is the sum of all evidence about one gateway transaction.
type TrackedTransaction struct {
	Transaction
	// ClosedAs is the status that a late success overrode, if it is one that
	// undoes. Hearing it again is an echo, not a reversal.
	ClosedAs Status `json:"closed_as,omitempty"`
	// CodeNeverShown marks a transaction that was pending with no code to show.
	CodeNeverShown bool `json:"unseen,omitempty"`
	// SendsBefore is how many sends its attempt had made when it was found.
	SendsBefore int `json:"sends_before,omitempty"`
	// AcceptedByOperator marks an amount or recipient that an operator has accepted.
	AcceptedByOperator bool `json:"accepted,omitempty"`
	// NeedsCallSince is when we learned that it waits for our move.
	NeedsCallSince time.Time `json:"needs_since,omitzero"`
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
func (k TrackedTransaction) merged(report Transaction) TrackedTransaction {
	before := k.Transaction
	switch {
	case k.Status == Succeeded && (report.Status == Reversed || report.UndoesSuccess && report.Status != k.ClosedAs):
		k.Status = Reversed
	case progress(report.Status) > progress(k.Status):
		if k.Status.Unpaid() && k.UndoesSuccess {
			k.ClosedAs = k.Status
		}
		k.Transaction = report
		if before.Status == Pending && before.Failure != (Failure{}) && report.Status.Unpaid() {
			k.Status, k.Failure = Failed, before.Failure // we closed it because it was declined
		}
	case k.Status == Pending && report.Status == Pending && report.Stage > k.Stage:
		k.Transaction = report
	case k.Status == Pending && report.Status == Pending && report.Stage == k.Stage:
		k.AwaitsGateway = k.AwaitsGateway || report.AwaitsGateway
		k.NextAction = cmp.Or(k.NextAction, report.NextAction)
	}
	k.Handle = cmp.Or(k.Handle, before.Handle, report.Handle)
	k.Issuer = cmp.Or(k.Issuer, before.Issuer, report.Issuer)
	k.RejectedReceipt = "" // the operation keeps these
	k.Disputed = before.Disputed || report.Disputed
	k.GatewayUnsure = k.GatewayUnsure || report.GatewayUnsure && progress(report.Status) >= progress(k.Status)
	k.CodeNeverShown = k.lacksPayerCode() || k.CodeNeverShown && k.Status != Pending
	return k
}

// lacksPayerCode reports whether the payer would have to act but cannot be told how.
func (k TrackedTransaction) lacksPayerCode() bool {
	return k.Status == Pending && !k.AwaitsGateway && k.NeedsCall == "" && k.NextAction == (NextAction{})
}
