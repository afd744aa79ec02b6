// Package operation holds the rules for moving money once: who may send, what
// evidence means, and what to do next. It does no I/O and reads no clock.
//
// Every method that changes an Operation writes what happened to its Journal.
// The caller commits both together, or neither.
package operation

import (
	"iter"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/money"
)

// Operation is one movement of money, from its acceptance to its end.
type Operation struct {
	ID     ID
	Tenant string
	Key    string
	Kind   Kind
	Live   bool
	// OrderID is the merchant's order, or a payout's reference.
	OrderID string
	// Payment is what a capture, cancel or refund acts on. The two commit together.
	PaymentID ID
	Payment   *Operation
	Amount    money.Money
	Details   Details
	// SealedToken is the encrypted card token. It is erased once nothing more can be sent.
	SealedToken []byte
	CreatedAt   time.Time

	Status    Status
	Reviews   []Review
	UpdatedAt time.Time
	PaidAt    time.Time
	Progress

	// Version counts commits. One based on an older version is refused.
	Version     int64
	OrderHeldBy OrderHolder
	Journal     Journal
}

// Progress is the working state of an operation, stored as JSON.
type Progress struct {
	// RequestVersion is the one under which it was accepted.
	RequestVersion int       `json:"request_version,omitempty"`
	Attempts       []Attempt `json:"attempts"`
	// FallbackRoutes lists the accounts to try if no send ever reaches the current one.
	FallbackRoutes []Route `json:"spare,omitempty"`
	// Loss is set once a restore is known to have lost some of its record.
	Loss Loss `json:"loss,omitzero"`
	// Target is the payment's transaction, for a capture, cancel or refund.
	Target Target `json:"target,omitzero"`
	// Main is the transaction that the status follows.
	Main      TransactionRef `json:"main,omitzero"`
	Failure   Failure        `json:"failure,omitzero"`
	ExpiresAt time.Time      `json:"expires_at,omitzero"`
	// StatusChangedAt is when the status last changed.
	StatusChangedAt time.Time `json:"changed_at,omitzero"`
	// AnsweredAt is when the gateway's answer was first known.
	AnsweredAt time.Time `json:"answered_at,omitzero"`
	// Revision counts news about transactions, so that a read can tell that it was overtaken.
	Revision int `json:"revision,omitempty"`
	// Events counts the events made so far.
	Events int `json:"events,omitempty"`

	// ReviewedAt is when a person last decided on it.
	ReviewedAt time.Time `json:"reviewed_at,omitzero"`

	// Amendment is a payment's latest capture or cancel, and CaptureAsked the amount of its latest capture.
	Amendment     Amendment   `json:"amendment,omitzero"`
	CaptureAmount money.Money `json:"capture_asked,omitzero"`
	// RejectedReceipts lists the receipts of captures, cancels and moves that the gateway turned down.
	RejectedReceipts []string `json:"rejected,omitempty"`
	// CancelRequestedBySekali is set once Sekali has asked to cancel the payment, because another has paid its order.
	CancelRequestedBySekali bool `json:"cancel_for_rival,omitempty"`
	// Reserved sums a payment's open and succeeded refunds, and Refunded the succeeded ones, in minor units.
	Reserved int64 `json:"reserved,omitempty"`
	Refunded int64 `json:"refunded,omitempty"`
	// RefundRefused allows a refund by payout, because the gateway has failed an ordinary one. See noteRefusal.
	RefundRefused bool `json:"refund_refused,omitempty"`
	// UnmatchedRefunds are reports about refunds that no refund has claimed yet.
	UnmatchedRefunds []Transaction `json:"strays,omitempty"`

	// Hints are callbacks that no read has confirmed.
	Hints []Hint `json:"notices,omitempty"`
	// ReadsRequested counts reasons to read now; Served is its value when the last read began.
	ReadsRequested int `json:"asked,omitempty"`
	ReadsDone      int `json:"served,omitempty"`
	// LastReadAt is when the last read began, and SureAt the last that did not fail.
	LastReadAt     time.Time `json:"read_at,omitzero"`
	LastGoodReadAt time.Time `json:"sure_at,omitzero"`
	// Closes counts requests to close a transaction; CloseAt is when the last began.
	Closes      int       `json:"closes,omitempty"`
	LastCloseAt time.Time `json:"close_at,omitzero"`
}

// TransactionRef points to a transaction. Attempts count from 1.
type TransactionRef struct {
	Attempt int    `json:"attempt"`
	ID      string `json:"id"`
}

// Journal is what has happened to an operation since it was last committed.
type Journal struct {
	Changed bool
	// StatusChanged is set when the status has changed.
	StatusChanged bool
	// Event is the type of the event to publish, if any.
	Event string
	// OrderPaid is set when the order has just got its first succeeded payment.
	OrderPaid bool
	// Answered is set when the gateway's answer has just become known.
	Answered bool
	// OrderContested is set when the operation holds its order again, or has moved
	// while it has a rival. The commit must confirm Rival under the order's lock,
	// and make every other holder's next commit start from what is now true.
	OrderContested bool
	// ReviewsChanged is set when the reviews must be stored, and ReviewOpenedOrClosed when one has opened or closed.
	ReviewsChanged, ReviewOpenedOrClosed bool
	Notes                                []Note
}

// OrderPaidEvent is the event on which merchants fulfil an order.
const OrderPaidEvent = "order.paid"

// Events lists the types of the events to publish, in order. order.paid takes the
// lower sequence, so that a receiver which skips overtaken events never skips
// payment.succeeded because of it.
func (j Journal) Events() []string {
	switch {
	case j.OrderPaid:
		return []string{OrderPaidEvent, j.Event}
	case j.Event != "":
		return []string{j.Event}
	default:
		return nil
	}
}

// Note is a line of the timeline that is derived from nothing else. Equal notes
// of one phase are counted, not repeated, which keeps the timeline bounded.
type Note struct {
	At     time.Time
	Kind   string
	Detail string
	Phase  int
}

// RequestVersion numbers the way in which adapters write requests. Raise it
// when the same operation would give other bytes, since a resend must have the
// bytes of its first send. From version 1, requests carry the merchant's order,
// and the payer's details are fitted to the channel.
const RequestVersion = 1

// Accept starts an operation on the first of its routes.
func (o *Operation) Accept(now time.Time, routes ...Route) {
	o.Status, o.RequestVersion = Processing, RequestVersion
	o.CreatedAt, o.UpdatedAt, o.StatusChangedAt = now, now, now
	o.Attempts, o.FallbackRoutes = []Attempt{{Route: routes[0]}}, routes[1:]
}

// Current is the attempt that sends are made under.
func (o *Operation) Current() *Attempt { return &o.Attempts[len(o.Attempts)-1] }

// NextAction is what the payer must do now. Only the main transaction's code is ever shown.
func (o *Operation) NextAction() NextAction {
	if main := o.main(); o.Status == Pending && !main.AwaitsGateway && main.NeedsCall == "" {
		return main.NextAction
	}
	return NextAction{}
}

// Outcome is how an attempt that has no transaction stands.
func (o *Operation) Outcome(attempt int) Status {
	switch {
	case !o.Status.Definite() && attempt == len(o.Attempts):
		return o.Status
	case anyInDoubt(o.Attempts[attempt-1].Sends):
		return Uncertain
	default:
		return Failed
	}
}

// Sending reports whether a sender may be waiting for the gateway's reply.
func (o *Operation) Sending(now time.Time) bool {
	return slices.ContainsFunc(o.Current().AllSends(), func(s Send) bool { return s.Outcome == InFlight && now.Before(s.Deadline) })
}

func (o *Operation) main() *TrackedTransaction {
	if o.Main.Attempt == 0 {
		return nil
	}
	return o.Attempts[o.Main.Attempt-1].find(o.Main.ID)
}

// transactions yields every known transaction of every attempt.
func (o *Operation) transactions() iter.Seq2[TransactionRef, *TrackedTransaction] {
	return func(yield func(TransactionRef, *TrackedTransaction) bool) {
		for i := range o.Attempts {
			for j := range o.Attempts[i].Transactions {
				tracked := &o.Attempts[i].Transactions[j]
				if !yield(TransactionRef{i + 1, tracked.ID}, tracked) {
					return
				}
			}
		}
	}
}

// sendBy is when the last resend may leave.
func (o *Operation) sendBy() time.Time { return o.CreatedAt.Add(o.Kind.sendWindow()) }

// startBy is when a request may leave for the first time: never after the payment's expiry.
func (o *Operation) startBy() time.Time { return o.expiry(o.sendBy()) }

func (o *Operation) note(at time.Time, kind, detail string) {
	o.Journal.Changed = true
	o.Journal.Notes = append(o.Journal.Notes, Note{At: at, Kind: kind, Detail: detail, Phase: o.Revision + o.Permits()})
}

// Permits counts the permits granted so far.
func (o *Operation) Permits() (count int) {
	for _, attempt := range o.Attempts {
		count += len(attempt.Sends) + len(attempt.LaterCalls)
	}
	return count
}

// Knows reports whether a gateway transaction is this operation's.
func (o *Operation) Knows(transactionID string) bool {
	return slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.find(transactionID) != nil })
}
