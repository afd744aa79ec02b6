package operation

import (
	"slices"
	"time"
)

// Outcome is what one send is known to have done. Any reply that an adapter does not recognise is Unknown.
type Outcome string

const (
	// InFlight means that the permit is taken, and the sender has not recorded a result yet.
	InFlight Outcome = ""
	// Acknowledged means that the reply describes a transaction or gives a receipt.
	Acknowledged Outcome = "answered"
	// Refused means that this send did nothing, and that the gateway would refuse it again.
	Refused Outcome = "refused"
	// NotSent means that this send certainly did nothing, and may be tried again later.
	NotSent Outcome = "not_sent"
	// Conflict means that this send did nothing, because the reference already exists at the gateway.
	Conflict Outcome = "conflict"
	// Unknown means that money may or may not have moved.
	Unknown Outcome = "unknown"
)

// Reply is the gateway's reply to one send, as the adapter understood it.
type Reply struct {
	Outcome Outcome
	// Transaction is set if the outcome is Acknowledged, unless the reply is only a receipt. For a capture or cancel, it is the
	// current state of the payment's transaction.
	Transaction Transaction
	// Receipt is the gateway's ID for a capture, cancel or later call whose result comes later, as at Adyen.
	Receipt string
	// Code is the cause of a refusal.
	Code FailureCode
	// ReadFirst marks a refusal that an earlier success could have caused, such as a used card token. The operation fails only
	// after a read has found no transaction.
	ReadFirst bool
	// AccountRefused marks a refusal of the account and not of the request, so another account may work.
	AccountRefused bool
	// Detail is a short explanation for people. It contains no secret.
	Detail string
}

// Send is the stored record of one permit and its result.
type Send struct {
	// LaterCall is empty for an attempt's first call.
	LaterCall LaterCall `json:"move,omitempty"`
	At        time.Time `json:"at"`
	// Deadline is when the sender stops waiting for a reply.
	Deadline time.Time `json:"deadline"`
	// Sender identifies the permit's owner, in case two senders asked for the permit at the same moment.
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

// end is the time at which the sender stopped waiting for a reply, or will stop.
func (s Send) end() time.Time {
	if s.Outcome == InFlight {
		return s.Deadline
	}
	return s.RepliedAt
}

// inDoubt reports whether it is unknown what exists at the gateway after this send.
func (s Send) inDoubt() bool {
	return s.Outcome == InFlight || s.Outcome == Unknown || s.Outcome == Conflict
}

func anyInDoubt(sends []Send) bool { return slices.ContainsFunc(sends, Send.inDoubt) }

func (s Send) mayHaveReached() bool { return s.Outcome != NotSent }

func anyMayHaveReached(sends []Send) bool { return slices.ContainsFunc(sends, Send.mayHaveReached) }

func anyAcknowledged(sends []Send) bool {
	return slices.ContainsFunc(sends, func(s Send) bool { return s.Outcome == Acknowledged })
}

// lastRefusal returns the latest refused send. The result is true only if no other send is in doubt or acknowledged.
func lastRefusal(sends []Send) (Send, bool) {
	// The refused send may not be the last send, because a slow sender can record its reply after a newer send has started.
	for _, send := range slices.Backward(sends) {
		if send.Outcome == Refused {
			return send, !anyInDoubt(sends) && !anyAcknowledged(sends)
		}
	}
	return Send{}, false
}
