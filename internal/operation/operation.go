// Package operation holds the rules for moving money once: who may send, what
// evidence means, and what to do next. It does no I/O and reads no clock.
//
// Every method that changes an Operation writes what happened to its Journal.
// The caller commits both together, or neither.
package operation

import (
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
	Reviews   Reviews
	UpdatedAt time.Time
	PaidAt    time.Time
	Progress

	// Version counts commits. One based on an older version is refused.
	Version     int64
	OrderHeldBy OrderHolder
	Journal     Journal
}

// TransactionRef points to a transaction. Attempts count from 1.
type TransactionRef struct {
	Attempt int    `json:"attempt"`
	ID      string `json:"id"`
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

// sendBy is when the last resend may leave.
func (o *Operation) sendBy() time.Time { return o.CreatedAt.Add(o.Kind.sendWindow()) }

// startBy is when a request may leave for the first time: never after the payment's expiry.
func (o *Operation) startBy() time.Time { return o.expiry(o.sendBy()) }
