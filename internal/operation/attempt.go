package operation

import (
	"slices"
	"time"
)

// Outcome is what one send is known to have done.
type Outcome string

// The outcomes. Anything that an adapter does not recognise is Unknown.
const (
	// InFlight: the permit is taken and its sender has not reported.
	InFlight Outcome = ""
	// Acknowledged: the reply describes a transaction.
	Acknowledged Outcome = "answered"
	// Refused: this request did nothing, and would be refused again.
	Refused Outcome = "refused"
	// NotSent: this request provably did nothing, and may be tried later.
	NotSent Outcome = "not_sent"
	// Conflict: this request did nothing, because the reference exists.
	Conflict Outcome = "conflict"
	// Unknown: money may or may not have moved.
	Unknown Outcome = "unknown"
)

// Reply is an adapter's reading of the answer to one send.
type Reply struct {
	Outcome Outcome
	// Transaction is set when the outcome is Answered. For a capture or cancel
	// it is the payment's, as it now stands, or zero if the reply is only a receipt.
	Transaction Transaction
	// Receipt is the gateway's ID for a capture, cancel or move that it will decide later.
	Receipt string
	// Code is the cause of a refusal.
	Code FailureCode
	// ReadFirst marks a refusal that success could also cause, such as a spent
	// token. It fails nothing until a read has found no transaction.
	ReadFirst bool
	// AccountRefused marks a refusal of the account itself, which another account may not share.
	AccountRefused bool
	// Detail is a short account for people. It holds no secret.
	Detail string
}

// Send is one permit to call the gateway, and what came of it.
type Send struct {
	// LaterCall is empty for an attempt's first call.
	LaterCall LaterCall `json:"move,omitempty"`
	At        time.Time `json:"at"`
	// Deadline is when the sender gives up.
	Deadline time.Time `json:"deadline"`
	// Sender tells the holder of this permit from a rival who asked at the same moment.
	Sender         uint32      `json:"sender,omitempty"`
	Outcome        Outcome     `json:"outcome,omitempty"`
	RepliedAt      time.Time   `json:"replied_at,omitzero"`
	Code           FailureCode `json:"code,omitempty"`
	ReadFirst      bool        `json:"read_first,omitempty"`
	AccountRefused bool        `json:"of_account,omitempty"`
	Detail         string      `json:"detail,omitempty"`
	Receipt        string      `json:"receipt,omitempty"`
}

func (s Send) failure() Failure { return Failure{Code: s.Code, Message: s.Detail} }

// end is when the sender gave up or will.
func (s Send) end() time.Time {
	if s.Outcome == InFlight {
		return s.Deadline
	}
	return s.RepliedAt
}

// inDoubt reports whether the send leaves open what the gateway holds.
func (s Send) inDoubt() bool {
	return s.Outcome == InFlight || s.Outcome == Unknown || s.Outcome == Conflict
}

// Route is a gateway account that can take an operation.
type Route struct {
	Account  string `json:"account"`
	Provider string `json:"provider"`
	Rules    Rules  `json:"rules"`
}

// Attempt is everything done under one gateway reference.
type Attempt struct {
	Route
	// Sends are the tries of the first call, and Moves those of any later one.
	Sends        []Send               `json:"sends,omitempty"`
	LaterCalls   []Send               `json:"moves,omitempty"`
	Transactions []TrackedTransaction `json:"transactions,omitempty"`
	// NotFound is the unbroken run of "not found" reads since the last send ended.
	NotFound NotFoundStreak `json:"absent,omitzero"`
}

// NotFoundStreak is a run of reads that found nothing.
type NotFoundStreak struct {
	Reads int       `json:"reads"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// NoStatusCall marks a gateway with no status call: only its silence was noted.
	NoStatusCall bool `json:"unasked,omitempty"`
}

func (a *NotFoundStreak) extend(readAt time.Time, unasked bool) {
	a.Reads, a.First, a.Last, a.NoStatusCall = a.Reads+1, orElse(a.First, readAt), later(a.Last, readAt), unasked
}

func (a *NotFoundStreak) quiet() bool {
	return a.Reads >= quietReads && a.Last.Sub(a.First) >= quietPeriod
}

func anyInDoubt(sends []Send) bool { return slices.ContainsFunc(sends, Send.inDoubt) }

// reached reports whether the send may have reached the gateway.
func (s Send) reached() bool { return s.Outcome != NotSent }

func anyReached(sends []Send) bool { return slices.ContainsFunc(sends, Send.reached) }

// FirstReached is when the first send that may have reached the gateway left. It is zero if none has.
func (a *Attempt) FirstReached() time.Time {
	if i := slices.IndexFunc(a.Sends, func(s Send) bool { return s.reached() && !s.AccountRefused }); i >= 0 {
		return a.Sends[i].At
	}
	return time.Time{}
}

func anyAcknowledged(sends []Send) bool {
	return slices.ContainsFunc(sends, func(s Send) bool { return s.Outcome == Acknowledged })
}

// AllSends lists every send of the attempt, the moves last.
func (a *Attempt) AllSends() []Send { return slices.Concat(a.Sends, a.LaterCalls) }

// lastEnd is when the last of its senders gave up or will.
func (a *Attempt) lastEnd() time.Time { return lastEnd(a.AllSends()) }

func lastEnd(sends []Send) time.Time {
	var last time.Time
	for _, send := range sends {
		last = later(last, send.end())
	}
	return last
}

// unaccounted reports whether a send may still open a transaction: more
// requests could have made one than transactions have been seen.
func (a *Attempt) unaccounted() bool {
	lost, replies := 0, 0
	for _, send := range a.Sends {
		switch {
		case send.Outcome == InFlight || send.Outcome == Unknown || send.ReadFirst:
			lost++
		case send.Outcome == Acknowledged:
			replies++
		}
	}
	unpaid := !slices.ContainsFunc(a.Transactions, func(k TrackedTransaction) bool { return k.Status == Succeeded })
	return lost > 0 && lost+replies > len(a.Transactions) || unpaid && anyInDoubt(a.LaterCalls)
}

// refusal returns the send whose refusal speaks for them all: every
// other send is accounted for.
func refusal(sends []Send) (Send, bool) {
	// It need not be the last send, since a slow sender reports out of turn.
	for _, send := range slices.Backward(sends) {
		if send.Outcome == Refused {
			return send, !anyInDoubt(sends) && !anyAcknowledged(sends)
		}
	}
	return Send{}, false
}

func (a *Attempt) find(transactionID string) *TrackedTransaction {
	for i := range a.Transactions {
		if a.Transactions[i].ID == transactionID {
			return &a.Transactions[i]
		}
	}
	return nil
}

// learn merges one report and says whether it was news.
func (a *Attempt) learn(report Transaction, now time.Time) bool {
	tracked := a.find(report.ID)
	if tracked == nil {
		a.Transactions = append(a.Transactions, TrackedTransaction{SendsBefore: len(a.Sends)})
		tracked = &a.Transactions[len(a.Transactions)-1]
	}
	before := *tracked
	if *tracked = tracked.merged(report); tracked.NeedsCall != before.NeedsCall {
		tracked.NeedsCallSince = now
	}
	return *tracked != before
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
