package operation

import "time"

// Rules is what an adapter declares about one channel. An attempt keeps the rules that applied when it began.
type Rules struct {
	// KeyWindow is how long the gateway deduplicates requests by idempotency key. It is zero if the channel has no keys.
	KeyWindow time.Duration `json:"key_window,omitempty"`
	// UniqueReference means that the gateway refuses a reference that is already active or paid, as Midtrans does.
	UniqueReference bool `json:"unique_reference,omitempty"`
	// StateRejectsRepeat means that the gateway's own object refuses a second capture, cancel or later call, even without a key.
	StateRejectsRepeat bool `json:"guarded,omitempty"`
	// UnpayableUntilShown means that nobody can pay a transaction until Sekali shows its code or makes its later call. So Sekali
	// can safely abandon a transaction whose reply was lost.
	UnpayableUntilShown bool `json:"inert,omitempty"`
	// CaptureCall names the later call that captures the money, where Sekali always asks for an authorization first, as at Adyen.
	CaptureCall LaterCall `json:"capture_move,omitempty"`
	// DefaultExpiry is how long the payer has to pay, if the gateway reports no expiry.
	DefaultExpiry time.Duration `json:"default_expiry,omitempty"`
	// ReversalWindow is how long a success can still be undone, as with Permata at Midtrans or a refund at Stripe. Sekali reads the
	// status once more after that time, in case the callback was lost.
	ReversalWindow time.Duration `json:"reversal_window,omitempty"`
}

// Forever is the KeyWindow of keys that never expire.
const Forever = 100 * 365 * 24 * time.Hour

const (
	// keyMargin is left unused at the end of a key's window, to allow for clock skew and slow requests.
	keyMargin = time.Minute
	// If only the unique reference protects a resend, quietReads reads over quietPeriod must first say "not found". Midtrans does
	// not promise to refuse a duplicate when two charges arrive at the same time.
	quietReads  = 3
	quietPeriod = 10 * time.Second
	// reviewAfter is how long an operation may have no definite status before it goes to review.
	reviewAfter = 15 * time.Minute
	// overdueAfter is how long a payment may stay pending past its expiry.
	overdueAfter = time.Hour
	// hintLimit is how long the gateway's status may lag behind its callback.
	hintLimit = 10 * time.Minute
	maxHints  = 8
	// lateCheckPeriod is how long Sekali keeps reading an ended operation whose send may still have an effect.
	lateCheckPeriod = 24 * time.Hour
)

// paidByLaterCall reports whether a charge takes money only through Sekali's later call, as at Stripe and PayPal.
func (r Rules) paidByLaterCall() bool { return r.UnpayableUntilShown && r.StateRejectsRepeat }
