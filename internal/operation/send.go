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

func anyInDoubt(sends []Send) bool { return slices.ContainsFunc(sends, Send.inDoubt) }

// reached reports whether the send may have reached the gateway.
func (s Send) reached() bool { return s.Outcome != NotSent }

func anyReached(sends []Send) bool { return slices.ContainsFunc(sends, Send.reached) }

func anyAcknowledged(sends []Send) bool {
	return slices.ContainsFunc(sends, func(s Send) bool { return s.Outcome == Acknowledged })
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
