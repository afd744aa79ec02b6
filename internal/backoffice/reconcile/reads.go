package reconcile

import (
	"context"
	"errors"

	"github.com/sekali/sekali/internal/clock"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
)

// Reads lets another package read from gateways as a reconciliation does. All reads of one account share its rate.
type Reads struct{ run *run }

// NewReads gives each account rate reads a second.
func (reconciler *Reconciler) NewReads(rate float64) Reads {
	return Reads{&run{Reconciler: reconciler, Rate: rate, pacers: map[string]*pacer{}}}
}

// Operation reads one operation's status, refunds and disputes, and records what is new.
func (r Reads) Operation(ctx context.Context, tenant string, id operation.ID) (operation.ReadResult, error) {
	result, err := r.run.check(ctx, tenant, id)
	return result.read, err
}

// Call makes one request to an account's gateway, and tries again if it fails. A rate limit does not count as a try, so that the
// backoff can outlast it. A refusal of the account is not tried again.
func (r Reads) Call(ctx context.Context, account string, request func(context.Context) error) error {
	pacer, err := r.run.pacer(account), errors.New(leftAlone)
	for tries := 0; tries < maxReadTries && pacer.wait(ctx); {
		requestCtx, cancel := clock.WithTimeout(ctx, r.run.Gateways.Timeout)
		err = request(requestCtx)
		cancel()
		pacer.recordResult(err == nil)
		switch {
		case errors.Is(err, gateway.ErrRateLimited):
		case err == nil, errors.Is(err, gateway.ErrAccountRefused):
			return err
		default:
			tries++
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
