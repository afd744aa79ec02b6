package operation

import "time"

// Rules is what an adapter declares about one channel. Each attempt keeps the
// rules that it began under.
type Rules struct {
	// KeyWindow is how long the gateway deduplicates by idempotency key. Zero
	// means that the channel has no keys.
	KeyWindow time.Duration `json:"key_window,omitempty"`
	// UniqueReference says that the gateway refuses a reference which is
	// already active or paid.
	UniqueReference bool `json:"unique_reference,omitempty"`
	// StateRejectsRepeat says that the state of the gateway's own object refuses a second
	// capture, cancel or move, however old the key is.
	StateRejectsRepeat bool `json:"guarded,omitempty"`
	// UnpayableUntilShown says that a transaction cannot be paid until we show its code or
	// make its next move, so one that we never heard of can be abandoned.
	UnpayableUntilShown bool `json:"inert,omitempty"`
	// CaptureCall is set where the gateway is always asked for a hold. Unless
	// the merchant asked for one too, an authorized transaction is then a
	// pending one, at its reported Stage, that needs this move.
	CaptureCall LaterCall `json:"capture_move,omitempty"`
	// DefaultExpiry is how long the payer has when the gateway does not say.
	DefaultExpiry time.Duration `json:"default_expiry,omitempty"`
	// ReversalWindow is how long after payment the channel is known to undo
	// it. The status is read once more then, in case the callback was lost.
	ReversalWindow time.Duration `json:"reversal_window,omitempty"`
}

// Forever is the KeyWindow of keys that never expire.
const Forever = 100 * 365 * 24 * time.Hour

const (
	// keyMargin is left unused at the end of a key's window, for clock skew
	// and for a request that is slow to land.
	keyMargin = time.Minute
	// Where only the reference protects a resend, the gateway must first say
	// "not found" quietReads times over quietPeriod, because two charges that
	// arrive together are not promised to collide.
	quietReads  = 3
	quietPeriod = 10 * time.Second
	// reviewAfter is how long an operation may go unanswered before a person is asked.
	reviewAfter = 15 * time.Minute
	// overdueAfter is how long a payment may stay pending past its expiry.
	overdueAfter = time.Hour
	// hintLimit is how long the status may lag behind a callback.
	hintLimit = 10 * time.Minute
	// maxHints bounds the callbacks that wait for confirmation.
	maxHints = 8
	// lateCheckPeriod is how long an ended operation with a send unaccounted for is polled.
	lateCheckPeriod = 24 * time.Hour
)

// paidByLaterCall reports whether a charge is inert because it waits for our move, and not for its code to be shown.
func (r Rules) paidByLaterCall() bool { return r.UnpayableUntilShown && r.StateRejectsRepeat }
