// Package check judges a run by comparing three records: the gateway's ledger
// and request log, what clients were told, and what the API shows. It imports
// no product package, so it cannot agree with the product on a mistake.
package check

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
)

// Records is all that a verdict rests on.
type Records struct {
	// Orders is the clients' record.
	Orders []*Order
	// Heard is the events that reached them. It is nil if they listen for none.
	Heard *Heard
	// Decisions and Restores are what was done to Sekali.
	Decisions []Decision
	Restores  []Restore
	// Drained says that every code and authorization has had the time to expire, so nothing may still be waiting.
	Drained bool

	// Objects and Events are the API's.
	Objects []Object
	Events  []Event

	// The rest is the gateway's.
	Transactions []simulator.Transaction
	Movements    []simulator.Movement
	Requests     []simulator.LoggedRequest
}

// WithGateway returns the records with the gateway's part filled in.
func (r Records) WithGateway(sim *simulator.Simulator) Records {
	var all simulator.Filter
	r.Requests, r.Transactions, r.Movements = sim.Requests(all), sim.Transactions(all), sim.Ledger(all).Movements
	return r
}

// DashboardReference starts the reference of a refund that was made at the gateway, and not through Sekali.
const DashboardReference = "dashboard"

// Object is a payment, refund or payout as the API shows it.
type Object struct {
	merchant.Payment
	AmountRefunded string `json:"amount_refunded"`
	LastChange     struct {
		ID     string `json:"id"`
		Status string `json:"status"`
	} `json:"last_change"`
}

// Order is one thing that a payer means to pay for once, or a shop to pay out once.
type Order struct {
	Tenant, ID string
	Intents    []*Intent
	// PaidLate lists the transactions that the payer paid after they had
	// expired, and Reversed those that the bank took back.
	PaidLate, Reversed []string
}

// Operation is what a request asks for.
type Operation string

// The operations.
const (
	Payment Operation = "payment"
	Capture Operation = "capture"
	Cancel  Operation = "cancel"
	Refund  Operation = "refund"
	Payout  Operation = "payout"
)

// Intent is one idempotency key and every reply that it got.
type Intent struct {
	Operation Operation
	Key       string
	// ID is the ID that the key must lead to.
	ID string
	// PaymentID is what a capture, cancel or refund acts on.
	PaymentID string
	// Amount is in major units. It is empty for all that there is.
	Amount string
	// Manual marks a payment that must wait for a capture.
	Manual bool
	// SecondTry marks a refund by payout that the shop asks for because an ordinary refund has failed.
	SecondTry bool
	Gateway   string
	Guard     Guard
	Replies   []Reply
}

// Guard is what a gateway promises about one kind of request on one channel.
type Guard struct {
	// KeyWindow is how long it deduplicates by idempotency key.
	KeyWindow time.Duration
	// UniqueReference says that it refuses a reference which is in use.
	UniqueReference bool
	// State says that the object acted on takes the request only once.
	State bool
	// Unreadable says that no call reads the status.
	Unreadable bool
	// Unclosable says that no call stops the payer, who can however only
	// consent: taking the money is a further call.
	Unclosable bool
	// LaterCalls says that a payment can need another call after its payer has acted.
	LaterCalls bool
	// Inert says that what the request makes moves no money until its code is shown, or a further call is made.
	Inert bool
}

// Reply is one HTTP response to a client.
type Reply struct {
	At time.Time
	merchant.Response
	// Altered marks a request that reused the key with another amount.
	Altered bool
	// object is nil unless the reply accepted the request, and its body decodes.
	object *Object
}

// file is all three records of one intent.
type file struct {
	*Intent
	order *Order
	// object is nil if the API shows none, as for any capture or cancel.
	object *Object
	// events are those that the API lists, and lostEvents those that only a shop has.
	events, lostEvents []Event
	// decisions are those that took effect, or may have.
	decisions []Decision
	restores  restores
	// states are those of its transactions or, for a refund, of the gateway's refunds.
	states    []simulator.State
	movements []simulator.Movement
	requests  []simulator.LoggedRequest
	// dashboard has the movements of a payment's refunds that were not made through Sekali.
	dashboard []simulator.Movement
	drained   bool
	// payment is the file that this one acts on, and dependents those that act on this one.
	payment    *file
	dependents []*file
}

// files are the records joined by ID.
type files struct {
	byID map[string]*file
	// strays are the IDs that no client's key leads to.
	strays []string
}

func join(r Records) files {
	all := files{byID: map[string]*file{}}
	for _, order := range r.Orders {
		for _, intent := range order.Intents {
			f := &file{Intent: decodeReplies(*intent), order: order, restores: r.Restores, drained: r.Drained, payment: all.byID[intent.PaymentID]}
			if all.byID[intent.ID] = f; f.payment != nil {
				f.payment.dependents = append(f.payment.dependents, f)
			}
		}
	}
	for i, object := range r.Objects {
		all.of(object.ID).object = &r.Objects[i]
	}
	all.addEvents(r)
	for _, decision := range r.Decisions {
		if f := all.byID[decision.ID]; f != nil && decision.Result != Refused {
			f.decisions = append(f.decisions, decision)
		}
	}
	for _, transaction := range r.Transactions {
		f := all.of(owner(transaction.Reference))
		f.states = append(f.states, transaction.State)
		for _, refund := range transaction.Refunds {
			if owner(refund.Key) == DashboardReference {
				continue
			}
			f := all.of(owner(refund.Key))
			f.states = append(f.states, refund.State)
		}
	}
	for _, movement := range r.Movements {
		if owner(movement.RefundReference) == DashboardReference {
			f := all.of(owner(movement.Reference))
			f.dashboard = append(f.dashboard, movement)
			continue
		}
		f := all.of(owner(cmp.Or(movement.RefundReference, movement.Reference)))
		f.movements = append(f.movements, movement)
	}
	for _, request := range r.Requests {
		all.log(request)
	}
	return all
}

func (all *files) addEvents(r Records) {
	for i, event := range r.Events {
		f := all.of(event.Data.ID)
		event.position = i
		f.events = append(f.events, event)
	}
	if r.Heard == nil {
		return
	}
	for _, event := range slices.Concat(r.Heard.Webhooks, r.Heard.Followed) {
		if f := all.byID[event.Data.ID]; f != nil && f.restores.lostEvent(event) {
			f.lostEvents = append(f.lostEvents, event)
		}
	}
}

// log files a request. A read of a payment also counts for its refunds, since
// that is how they are looked up.
func (all *files) log(request simulator.LoggedRequest) {
	request.Reference = cmp.Or(request.RefundReference, request.Reference)
	f := all.byID[owner(request.Reference)]
	if f == nil {
		return
	}
	f.requests = append(f.requests, request)
	for _, d := range f.dependents {
		if d.Operation == Refund && request.Call == simulator.CallStatus {
			request.Reference = d.ID + "-1"
			d.requests = append(d.requests, request)
		}
	}
}

func (all *files) of(id string) *file {
	if f := all.byID[id]; f != nil {
		return f
	}
	if !slices.Contains(all.strays, id) {
		all.strays = append(all.strays, id)
	}
	return &file{}
}

// owner is the ID in a gateway reference, which is "<ID>-<attempt>".
func owner(reference string) string {
	id, _, _ := strings.Cut(reference, "-")
	return id
}

func (f *file) status() string {
	if f.object == nil {
		return "unknown to the API"
	}
	return f.object.Status
}

func (f *file) review() string {
	if f.object == nil {
		return ""
	}
	return f.object.Review.Reason
}

func (f *file) amends() bool { return f.Operation == Capture || f.Operation == Cancel }

// worth reads an amount in major units exactly. What is no number is worth nothing.
func worth(major string) *big.Rat {
	if value, ok := new(big.Rat).SetString(major); ok {
		return value
	}
	return new(big.Rat)
}

func same(a, b string) bool { return worth(a).Cmp(worth(b)) == 0 }

func total(movements []simulator.Movement) *big.Rat {
	sum := new(big.Rat)
	for _, m := range movements {
		sum.Add(sum, worth(m.Major()))
	}
	return sum
}

// booked lists the file's movements of some kinds.
func (f *file) booked(kinds ...simulator.MovementKind) []simulator.Movement {
	return slices.DeleteFunc(slices.Clone(f.movements), func(m simulator.Movement) bool { return !slices.Contains(kinds, m.Kind) })
}

// charges lists the ledger's charges that have not been reversed.
func (f *file) charges() []simulator.Movement {
	var kept []simulator.Movement
	for _, m := range f.movements {
		switch m.Kind {
		case simulator.MovementCharge:
			kept = append(kept, m)
		case simulator.MovementReversal:
			kept = slices.DeleteFunc(kept, func(c simulator.Movement) bool { return c.TransactionID == m.TransactionID })
		default:
		}
	}
	return kept
}

func (f *file) paidLate(charge simulator.Movement) bool {
	return slices.Contains(f.order.PaidLate, charge.TransactionID)
}

// unpreventable reports whether Sekali had good reason to report a charge's payment as unpaid.
func (f *file) unpreventable(charge simulator.Movement) bool {
	return f.paidLate(charge) || f.wronglyEnded()
}

func (f *file) hasTransaction(states ...simulator.State) bool {
	return slices.ContainsFunc(f.states, func(s simulator.State) bool { return s.In(states...) })
}

func unanswered(status string) bool { return status == "processing" || status == "uncertain" }

func unpaid(status string) bool {
	return status == "failed" || status == "canceled" || status == "expired"
}

func holdsOrder(status string) bool {
	return unanswered(status) || status == "pending" || status == "authorized" || status == "succeeded"
}
