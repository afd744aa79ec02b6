package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"
)

// FaultKind names one way for a gateway to misbehave.
type FaultKind string

// Faults on any request. Their Call defaults to charge.
const (
	// LoseRequest processes nothing and hangs until the client gives up.
	LoseRequest FaultKind = "lose_request"
	// LoseReply processes the request, then hangs until the client gives up.
	LoseReply FaultKind = "lose_reply"
	// ResetBefore resets the connection and processes nothing.
	ResetBefore FaultKind = "reset_before"
	// ResetAfter processes the request, then resets the connection.
	ResetAfter FaultKind = "reset_after"
	// ProcessLate keeps the request on its way for Delay, its key unclaimed,
	// then processes it even if the client has gone.
	ProcessLate FaultKind = "process_late"
	// ProcessSlowly is ProcessLate with the key claimed, so that a repeat is
	// told that the first request still runs.
	ProcessSlowly FaultKind = "process_slowly"
	// SlowReply processes the request at once and answers after Delay.
	SlowReply FaultKind = "slow_reply"
	// ErrorBefore answers Code and processes nothing.
	ErrorBefore FaultKind = "error_before"
	// ErrorAfter processes the request, then answers Code.
	ErrorAfter FaultKind = "error_after"
	// HTMLReply processes the request, then answers Code with a proxy's page.
	HTMLReply FaultKind = "html_reply"
	// GarbledReply processes the request and sends half of the reply's body.
	GarbledReply FaultKind = "garbled_reply"
	// RateLimit answers 429 and processes nothing.
	RateLimit FaultKind = "rate_limit"
)

// Faults on status reads.
const (
	// StatusNotFound denies that the transaction exists.
	StatusNotFound FaultKind = "status_not_found"
	// StatusStale shows the previous state, or "not found" if there is none.
	StatusStale FaultKind = "status_stale"
	// StatusError answers Code.
	StatusError FaultKind = "status_error"
	// IDAsReference puts the transaction ID where the reference belongs.
	IDAsReference FaultKind = "id_as_reference"
)

// Faults on callbacks.
const (
	// CallbackEarly delivers the callback, and awaits its answer, before the
	// reply to the request that caused it.
	CallbackEarly FaultKind = "callback_early"
	// CallbackLate delivers after Delay.
	CallbackLate FaultKind = "callback_late"
	// CallbackRepeated delivers Copies times at once.
	CallbackRepeated FaultKind = "callback_repeated"
	// CallbackReordered holds a callback until the transaction's next one has
	// been answered, or for Delay at most.
	CallbackReordered FaultKind = "callback_reordered"
	// CallbackNever drops the callback.
	CallbackNever FaultKind = "callback_never"
)

// Faults on a transaction.
const (
	// SilentExpiry leaves a transaction pending past its expiry, until closed.
	SilentExpiry FaultKind = "silent_expiry"
	// CustomerFee adds Fee to what the payer pays and the gateway reports.
	CustomerFee FaultKind = "customer_fee"
	// TransferStalls keeps a refund or payout pending until a control ends it.
	TransferStalls FaultKind = "transfer_stalls"
)

// Always as a fault's Times applies it until it is removed.
const Always = -1

const (
	defaultDelay  = 2 * time.Second
	forever       = time.Duration(math.MaxInt64)
	defaultCopies = 3
	maxCopies     = 100
	defaultFee    = 141
)

// Fault scripts a misbehaviour. Only Kind is required.
type Fault struct {
	Kind FaultKind `json:"kind"`

	// Provider, Merchant (a server key or merchant ID) and Reference (a prefix
	// of a payment's, refund's or payout's) match everything when empty.
	Provider  string `json:"provider,omitempty"`
	Merchant  string `json:"merchant,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Call defaults to the only call that the kind suits, or else to charge.
	Call Call `json:"call,omitempty"`
	// State limits a callback fault to the callbacks that report this state.
	State State `json:"state,omitempty"`

	// Times is how often the fault applies, or Always. For is how long it
	// applies on the shared clock, from its first use. With neither it applies
	// once; with both, until the first runs out.
	Times int           `json:"times,omitempty"`
	For   time.Duration `json:"for,omitempty"`

	// Delay is real time, 2 s by default; Release cuts it short. The two lose
	// kinds have no default, and reset the connection when a Delay ends.
	Delay time.Duration `json:"delay,omitempty"`
	// Code is an error's code, 502 by default. InBody sends it inside HTTP 200.
	Code   int  `json:"code,omitempty"`
	InBody bool `json:"in_body,omitempty"`
	// Copies is how many times CallbackRepeated delivers, 3 by default.
	Copies int `json:"copies,omitempty"`
	// Fee is CustomerFee's amount, 141 by default.
	Fee int64 `json:"fee,omitempty"`
}

// slot groups the kinds that exclude each other. Faults of different slots
// combine, such as a lost reply with an early callback.
type slot int

const (
	slotRequest slot = iota
	slotCallback
	slotExpiry
	slotFee
	slotReference
	slotTransfer
)

type kindRules struct {
	slot slot
	// only is the one call that the kind suits, if there is one.
	only Call
	// drops says that the request is never processed.
	drops bool
	// defaults fills the parameters that the kind reads.
	defaults Fault
}

var (
	delayed = Fault{Delay: defaultDelay}
	failing = Fault{Code: http.StatusBadGateway}
)

var kinds = map[FaultKind]kindRules{
	LoseRequest:       {drops: true},
	LoseReply:         {},
	ResetBefore:       {drops: true},
	ResetAfter:        {},
	ProcessLate:       {defaults: delayed},
	ProcessSlowly:     {defaults: delayed},
	SlowReply:         {defaults: delayed},
	ErrorBefore:       {drops: true, defaults: failing},
	ErrorAfter:        {defaults: failing},
	HTMLReply:         {defaults: failing},
	GarbledReply:      {},
	RateLimit:         {drops: true, defaults: Fault{Code: http.StatusTooManyRequests}},
	StatusNotFound:    {only: CallStatus},
	StatusStale:       {only: CallStatus},
	StatusError:       {only: CallStatus, drops: true, defaults: failing},
	IDAsReference:     {slot: slotReference, only: CallStatus},
	CallbackEarly:     {slot: slotCallback, only: CallCallback},
	CallbackLate:      {slot: slotCallback, only: CallCallback, defaults: delayed},
	CallbackRepeated:  {slot: slotCallback, only: CallCallback, defaults: Fault{Copies: defaultCopies}},
	CallbackReordered: {slot: slotCallback, only: CallCallback, defaults: delayed},
	CallbackNever:     {slot: slotCallback, only: CallCallback},
	SilentExpiry:      {slot: slotExpiry, only: CallCharge},
	CustomerFee:       {slot: slotFee, only: CallCharge, defaults: Fault{Fee: defaultFee}},
	TransferStalls:    {slot: slotTransfer, only: CallAny},
}

var requestCalls = []Call{
	CallCharge, CallStatus, CallExpire, CallCancel, CallCapture, CallRefund, CallApprove, CallDeny,
	CallPayout, CallCreate, CallToken, CallVerify, CallAny,
}

// FaultKinds lists every kind in alphabetical order.
func FaultKinds() []FaultKind { return slices.Sorted(maps.Keys(kinds)) }

func (f Fault) withDefaults() Fault {
	rules := kinds[f.Kind]
	f.Merchant = MerchantID(f.Merchant)
	f.Call = cmp.Or(f.Call, rules.only, CallCharge)
	f.Delay = cmp.Or(f.Delay, rules.defaults.Delay)
	f.Code = cmp.Or(f.Code, rules.defaults.Code)
	f.Copies = cmp.Or(f.Copies, rules.defaults.Copies)
	f.Fee = cmp.Or(f.Fee, rules.defaults.Fee)
	if f.Times == 0 {
		if f.Times = 1; f.For > 0 {
			f.Times = Always
		}
	}
	return f
}

// validate refuses a fault that could never apply, which would otherwise let
// a test pass without meeting it.
func (f Fault) validate() error {
	rules, known := kinds[f.Kind]
	switch {
	case !known:
		return fmt.Errorf("kind must be one of %v", FaultKinds())
	case rules.only != "" && f.Call != rules.only:
		return fmt.Errorf("call must be %s for %s", rules.only, f.Kind)
	case rules.only == "" && !slices.Contains(requestCalls, f.Call):
		return fmt.Errorf("call must be one of %v for %s", requestCalls, f.Kind)
	case f.State != "" && (rules.slot != slotCallback || !f.State.known()):
		return errors.New("state must be a transaction state, on a callback fault")
	case f.Times < Always:
		return errors.New("times must be positive, or -1 for always")
	case f.For < 0 || f.Delay < 0 || f.Fee < 0:
		return errors.New("for, delay and fee cannot be negative")
	case f.Code != 0 && (f.Code < 400 || f.Code > 599):
		return errors.New("code must be from 400 to 599")
	case f.Copies < 0 || f.Copies > maxCopies:
		return fmt.Errorf("copies must be from 1 to %d", maxCopies)
	}
	return nil
}
