package store

import (
	"context"
	"time"

	"github.com/sekali/sekali/internal/operation"
)

// Records is the part of the Store that the engine uses. It is an interface only so that `sekali-dev simulate` can keep the rows in
// memory. If you change what one of these methods does, make the same change in internal/dev/simulation.
type Records interface {
	FindClaim(ctx context.Context, tenant, key string) (Claim, error)
	Admit(ctx context.Context, op *operation.Operation, fingerprint []byte, writes []Write) (Holder, error)
	Operation(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error)
	OperationsOn(ctx context.Context, payment *operation.Operation) ([]*operation.Operation, error)
	PaymentWithTransaction(ctx context.Context, tenant, account, transactionID string) (*operation.Operation, error)
	Save(ctx context.Context, writes []Write, callback *Callback) error
	DropPoll(ctx context.Context, poll Poll) error
	Halt(ctx context.Context, tenant string, id operation.ID, cause string, now time.Time) (halted bool, err error)
	LastRestore(ctx context.Context, now time.Time) (noticedAt time.Time, err error)

	Checkout(ctx context.Context, tenant, id string) (Checkout, error)
	CheckoutWithToken(ctx context.Context, token string) (Checkout, error)
	CreateCheckout(ctx context.Context, claim AnsweredClaim, c Checkout) error
	CloseCheckout(ctx context.Context, c Checkout, nextKey string, now time.Time) error
	PaymentsOfOrder(ctx context.Context, tenant, orderID string, ids []operation.ID) ([]*operation.Operation, error)

	Account(ctx context.Context, id string) (Account, error)
	RoutingAccounts(ctx context.Context, tenant string) ([]RoutingAccount, error)
	SetAccountRefusal(ctx context.Context, id string, refusal *AccountRefusal) error

	// The simulation does not use the methods below.
	TransactionsInCallbacks(ctx context.Context, id operation.ID, accountID, reference string) ([]string, error)
	Overdue(ctx context.Context, before time.Time, after OverdueOperation, limit int) ([]OverdueOperation, error)
	PruneAnswers(ctx context.Context, before time.Time, limit int) (int64, error)
	Unbooked(ctx context.Context, limit int) (Unbooked, error)
	Book(ctx context.Context, page Unbooked) error
	CheckAccountExists(ctx context.Context, id string) error
	AddAccount(ctx context.Context, a Account) error
	Accounts(ctx context.Context, tenant string) ([]Account, error)
	ChangeAccount(ctx context.Context, id string, c AccountChange) error
	SetSending(ctx context.Context, on bool) error
	SetCredentials(ctx context.Context, id string, old, sealed []byte, merchantSince time.Time) error
	SentThrough(ctx context.Context, tenant, account string, limit int) ([]operation.ID, error)
	CreateEndpoint(ctx context.Context, claim AnsweredClaim, e Endpoint, sealedSecret []byte, limit int) (bool, error)
	RotateSecret(ctx context.Context, claim AnsweredClaim, e Endpoint, sealedSecret []byte) (bool, error)
	Endpoint(ctx context.Context, key EndpointKey) (Endpoint, error)
}
