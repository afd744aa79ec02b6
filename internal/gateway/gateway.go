// Package gateway says what an adapter must do. Adapters only translate: they
// hold no retries and no state about payments.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// Provider is one payment gateway's adapter.
type Provider struct {
	// Name is the provider's name in lower case, as users write it.
	Name string
	// Channels declares which payments the gateway can take, and under which rules.
	Channels []Channel
	// Payouts declares the banks that it can pay to, each named by its code.
	Payouts []Channel
	// AmendRules govern captures and cancels, and RefundRules refunds.
	AmendRules  operation.Rules
	RefundRules operation.Rules
	// StatusRead says in a few words how status is read, for the manual.
	StatusRead string
	// Merchant returns the merchant that credentials name. It is set only where
	// no read can show that two sets of credentials belong to one merchant.
	Merchant func(credentials []byte) string
	// CarryOver, if set, returns the credentials to store when next replaces old.
	// It keeps what the old ones are still needed for, such as queued callbacks.
	CarryOver func(old, next []byte) []byte
	// Open checks an account's credentials, without calling the gateway. Its
	// errors name the field and never quote a value.
	Open func(Account) (Gateway, error)
}

// Account is one tenant's account at a provider.
type Account struct {
	Live bool
	// BaseURL, when set, replaces the sandbox or live address. It has no trailing slash.
	BaseURL string
	// Credentials is the JSON of the credentials file.
	Credentials []byte
	// CallbackURL is where the gateway should call back; empty when unknown.
	CallbackURL string
	// Now is Sekali's clock, for an adapter whose reading of a status depends on the time.
	Now func() time.Time
}

// Gateway talks to one account. Every method is safe for concurrent use, makes
// no second try, and stops when its context ends.
type Gateway interface {
	// Send asks the gateway to move money. The same Call always gives the same bytes.
	Send(context.Context, Call) operation.Reply
	// Read returns the transactions under a reference. None, with no error,
	// means "not found". A gateway that cannot be asked, at all or with what the
	// query holds, returns ErrNoStatusCall. Its trusted callbacks have been recorded already.
	Read(context.Context, Query) ([]operation.Transaction, error)
	// Close stops a pending charge from being paid, and returns it as it then
	// stands. It never undoes a paid one.
	Close(ctx context.Context, query Query, transactionID string) (operation.Transaction, error)
	// Check tries the credentials with a call that changes nothing. Its error
	// matches ErrAccountRefused if the gateway rejects them.
	Check(context.Context) error
	// Verify authenticates a callback over its bytes as received, and returns
	// what it reports, which may be nothing. A refusal wraps ErrMalformed or
	// ErrUnauthentic; after any other error the gateway is asked to try again.
	Verify(ctx context.Context, header http.Header, body []byte) ([]Callback, error)
}

// Call is one request to move money.
type Call struct {
	// Kind is Payout also for a refund that is made by payout.
	Kind operation.Kind
	// LaterCall is empty for a charge's first call, and then what its transaction Needs.
	LaterCall operation.LaterCall
	Reference string
	// Key is the gateway idempotency key, at most 36 characters.
	Key     string
	Amount  money.Money
	Details operation.Details
	// Target is set for a move, a capture, a cancel and a refund.
	Target operation.Target
	// Token is the card token, in the clear. It is gone once the payer has been shown anything.
	Token string
	// AcceptedAt is when Details.ExpiresIn starts to count.
	AcceptedAt time.Time
	// OrderID is the merchant's own order, or a payout's reference.
	OrderID string
	// Version is the operation.RequestVersion under which the operation was
	// accepted. An adapter must go on writing the same bytes for each version.
	Version int
}

// Query names what to read.
type Query struct {
	// Kind is Charge, Refund or Payout. A capture or cancel reads its charge.
	Kind      operation.Kind
	Reference string
	// Amount and Details are what was asked for.
	Amount  money.Money
	Details operation.Details
	// Target is the payment that a refund belongs to.
	Target operation.Target
	// KnownIDs lists transactions that the gateway itself has tied to the reference.
	KnownIDs []string
	// HintedIDs lists transactions that only a callback has named, and Handles
	// every second ID, known or claimed. Each counts only if the gateway
	// confirms that it belongs to the reference.
	HintedIDs []string
	Handles   []string
	// LaterCallInDoubt says that a move may still land, so that Close must not answer
	// from the mere fact that we will make no other.
	LaterCallInDoubt bool
}

// Callback is one verified report from a gateway.
type Callback struct {
	// Reference is ours: a payment's, refund's, payout's, capture's or cancel's.
	Reference string
	// Key is the same for repeats of one report, and differs between reports.
	Key string
	// Report is what the callback says. About a capture or cancel, it is the payment's transaction.
	Report operation.Transaction
	// Signed says that the signature covers the claim's IDs, status and
	// amount, which makes it evidence. Any other claim is only a reason to read.
	Signed bool
	// AboutRefund marks a claim about a refund, whose Reference may be its payment's.
	AboutRefund bool
	// Label is the gateway's own word for the status.
	Label string
}

// The errors of Read and Check that callers tell apart.
var (
	ErrNoStatusCall   = errors.New("the gateway has no status call")
	ErrAccountRefused = errors.New("the gateway refuses the account")
)

// The reasons for which Verify refuses a callback.
var (
	ErrMalformed   = errors.New("malformed callback")
	ErrUnauthentic = errors.New("callback failed authentication")
)
