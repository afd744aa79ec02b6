// Package gateway defines what an adapter must do. An adapter only translates: it never retries, and keeps no payment state.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// Provider is one payment gateway's adapter. All values for one gateway share their lists, so never change a list.
type Provider struct {
	// Name is the provider's name in lower case, as users write it.
	Name string
	// Channels declares which payments the gateway can take, and under which rules.
	Channels []Channel
	// Payouts declares the banks that the gateway can pay to. Each channel's name is a bank code.
	Payouts []Channel
	// AmendRules apply to captures and cancels. RefundRules apply to refunds.
	AmendRules  operation.Rules
	RefundRules operation.Rules
	// StatusRead says in a few words how status is read, for the manual.
	StatusRead string
	// LiveReadLimit and SandboxReadLimit are the gateway's published limits on one account's status reads, if it has any.
	LiveReadLimit, SandboxReadLimit RateLimit
	// Sandbox declares how `sekali gateway verify` can try the gateway.
	Sandbox Sandbox
	// Merchant returns the merchant that the credentials name. It is set only for a gateway such as Adyen, where no read can show
	// that two sets of credentials belong to the same merchant.
	Merchant func(credentials []byte) string
	// CarryOver, if set, returns the credentials to store when next replaces old.
	// It keeps any part of the old credentials that is still needed, for example to verify callbacks that the gateway has queued.
	CarryOver func(old, next []byte) []byte
	// Open checks an account's credentials, without calling the gateway. Its
	// errors name the field and never quote a value.
	Open func(Account) (Gateway, error)
}

// RateLimit is a number of calls in a period. The zero RateLimit means that no limit is known.
type RateLimit struct {
	Calls int
	Per   time.Duration
}

// Account is one tenant's account at a provider.
type Account struct {
	Live bool
	// BaseURL, when set, replaces the sandbox or live address. It has no trailing slash.
	BaseURL string
	// Credentials is the JSON of the credentials file.
	Credentials []byte
	// CallbackURL is where the gateway should send callbacks. It is empty if Sekali's public address is unknown.
	CallbackURL string
	// Now is Sekali's clock. PayPal's adapter needs it to tell whether an authorization has expired.
	Now func() time.Time
}

// Gateway talks to one account. Every method is safe for concurrent use, never retries, and stops when its context ends.
type Gateway interface {
	// Send asks the gateway to move money. The same Call always gives the same bytes.
	Send(context.Context, Call) operation.Reply
	// Read returns the transactions under a reference. An empty list with no error means "not found".
	// Read returns ErrNoStatusCall if the gateway has no status call, or if the query lacks what that call needs.
	// The gateway's signed callbacks are not part of a read, because Sekali has already recorded them.
	Read(context.Context, Query) ([]operation.Transaction, error)
	// Close stops a pending charge from being paid, and returns the charge's new state. It never undoes a paid charge.
	Close(ctx context.Context, query Query, transactionID string) (operation.Transaction, error)
	// Check tries the credentials with a call that changes nothing. Its error
	// matches ErrAccountRefused if the gateway rejects them.
	Check(context.Context) error
	// Verify authenticates a callback from its bytes as received, and returns its reports. There may be none. The error for a
	// refused callback wraps ErrMalformed or ErrUnauthentic. After any other error, Sekali asks the gateway to try again.
	Verify(ctx context.Context, header http.Header, body []byte) ([]Callback, error)
}

// Call is one request to move money.
type Call struct {
	// Kind is Payout also for a refund that is made by payout.
	Kind operation.Kind
	// LaterCall is empty for a charge's first send. After that, it is the NeedsCall of the charge's transaction.
	LaterCall operation.LaterCall
	Reference string
	// Key is the gateway idempotency key, at most 36 characters.
	Key     string
	Amount  money.Money
	Details operation.Details
	// Target is set for a later call, a capture, a cancel and a refund.
	Target operation.Target
	// Token is the card token, not encrypted. It is empty once the payer has been shown anything.
	Token string
	// AcceptedAt is when Details.ExpiresIn starts to count.
	AcceptedAt time.Time
	// OrderID is the merchant's own order, or a payout's reference.
	OrderID string
	// Version is the operation.RequestVersion under which the operation was accepted.
	// The bytes that an adapter sends for a version must never change.
	Version int
}

// Query names what to read.
type Query struct {
	// Kind is Charge, Refund or Payout. A capture or cancel reads its charge.
	Kind      operation.Kind
	Reference string
	// Amount and Details are what the merchant asked for.
	Amount  money.Money
	Details operation.Details
	// Target is the payment that a refund belongs to.
	Target operation.Target
	// KnownIDs lists transactions that the gateway itself has tied to the reference.
	KnownIDs []string
	// HintedIDs lists transactions that only a callback has named. Handles lists every Transaction.Handle, whether known or
	// hinted. An ID from either list counts only if the gateway confirms that the ID belongs to the reference.
	HintedIDs []string
	Handles   []string
	// Page is a hosted payment's page, or zero if that is unknown. Read must look at the page first and at its tries after that,
	// because the payer can start a try until the page closes. Close closes the page if it is given the page's ID.
	Page operation.Page
	// SentAt is when the first send may have reached the gateway, or zero. A search of Xendit's lists goes back only that far.
	SentAt time.Time
	// LaterCallInDoubt says that a later call may still take effect.
	// Close must then not report the charge as closed only because Sekali will make no more calls.
	LaterCallInDoubt bool
	// WantReturns asks for the Returns of each paid charge, even if that takes more requests. Returns stays nil if one of those
	// requests fails, and the read still works. Without WantReturns, an adapter sets Returns only if that takes no more requests.
	WantReturns bool
}

// Callback is one verified report from a gateway.
type Callback struct {
	// Reference is Sekali's reference for a payment, refund, payout, capture or cancel.
	Reference string
	// Key is the same for repeats of one report, and differs between reports.
	Key string
	// Report is what the callback says. For a capture or cancel, it is the payment's transaction. A callback about a dispute, or
	// about a refund whose own reference is not Sekali's, also reports the payment's transaction, with that news in Report.Returns.
	// Such a report has no status unless the callback gives the payment's status.
	Report operation.Transaction
	// Signed makes the report evidence. Set it only if the signature covers the report's IDs, status and amount, or for
	// a dispute or reversal that PayPal has verified. Any other report is only a hint to read.
	Signed bool
	// Label is the gateway's own word for the status.
	Label string
}

// These are the errors of Read and Check that callers handle separately.
var (
	ErrNoStatusCall   = errors.New("the gateway has no status call")
	ErrAccountRefused = errors.New("the gateway refuses the account")
	ErrRateLimited    = errors.New("the gateway's rate limit is reached")
)

// These are the reasons for which Verify refuses a callback.
var (
	ErrMalformed   = errors.New("malformed callback")
	ErrUnauthentic = errors.New("callback failed authentication")
)
