package account

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

const (
	// callTimeout bounds each call that an operator's command makes to a gateway.
	callTimeout = 10 * time.Second
	// maxSamples is how many recent operations Sekali reads to test new credentials.
	maxSamples = 5
	// clockSkew is how far another host's clock may be ahead of this host's clock.
	clockSkew = 3 * time.Second
)

// tryCredentials opens an account with the given credentials, and returns an error if the gateway rejects them.
// If the gateway neither accepts nor rejects them, notTried says why.
func (d *Directory) tryCredentials(ctx context.Context, row store.Account, credentials []byte) (_ gateway.Gateway, notTried string, err error) {
	adapter, err := d.openAdapter(row, credentials)
	if err != nil {
		return nil, "", problem.Invalid("credentials", "is not usable: %v", err)
	}
	checkCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	switch err := adapter.Check(checkCtx); {
	case errors.Is(err, gateway.ErrAccountRefused):
		return nil, "", problem.Invalid("credentials", "holds credentials that %s rejects: %v", row.Provider, err)
	case err != nil:
		return adapter, err.Error(), nil
	default:
		return adapter, "", nil
	}
}

// Replaced is the result of a change of credentials.
type Replaced struct {
	ID string `json:"id"`
	// NotTried says why the credentials could not be tried, if they could not.
	NotTried string `json:"credentials_not_tried,omitempty"`
	// SameMerchant is false if nothing could show which merchant the new credentials belong to.
	SameMerchant bool `json:"same_merchant_shown"`
}

// SetCredentials stores new credentials for the same merchant, and returns once every process uses them.
// With another merchant's credentials, a read would say "not found" about every earlier send, and that result allows a resend.
func (d *Directory) SetCredentials(ctx context.Context, id string, credentials []byte) (Replaced, error) {
	row, err := d.find(ctx, id)
	if err != nil {
		return Replaced{}, err
	}
	adapter, notTried, err := d.tryCredentials(ctx, row, credentials)
	if err != nil {
		return Replaced{}, err
	}
	old, err := d.box.Open(id, row.SealedCredentials)
	if err != nil {
		return Replaced{}, err
	}
	same, err := d.sameMerchant(ctx, row, old, credentials, adapter)
	if err != nil {
		return Replaced{}, err
	}
	if carryOver := d.providers[row.Provider].CarryOver; carryOver != nil {
		credentials = carryOver(old, credentials)
	}
	if sealed := d.box.Seal(id, credentials); same {
		err = awaitCaches(d.store.SetCredentials(ctx, id, row.SealedCredentials, sealed, time.Time{}))
	} else {
		err = d.replaceWithoutProof(ctx, row, sealed)
	}
	if errors.Is(err, store.ErrStale) {
		err = errors.New("someone else changed the account's credentials meanwhile; run the command again")
	}
	return Replaced{ID: id, NotTried: notTried, SameMerchant: same}, err
}

// replaceWithoutProof stores credentials that may belong to another merchant, and records the time before which sends may have
// used the old merchant. For a moment, processes have different credentials. So every process first learns that the merchant may
// change. Otherwise a process with the old credentials could resend what another has just sent with the new credentials.
func (d *Directory) replaceWithoutProof(ctx context.Context, row store.Account, sealed []byte) error {
	old := row.SealedCredentials
	if err := awaitCaches(d.store.SetCredentials(ctx, row.ID, old, old, d.now().Add(time.Minute))); err != nil {
		return err
	}
	const switchOverTime = accountLifetime + clockSkew
	err := d.store.SetCredentials(ctx, row.ID, old, sealed, d.now().Add(switchOverTime))
	if err == nil {
		time.Sleep(switchOverTime)
	}
	return err
}

// sameMerchant reports whether the new credentials are shown to belong to the account's merchant.
// It returns an error if they name another merchant, or cannot see a transaction that the account made.
func (d *Directory) sameMerchant(ctx context.Context, row store.Account, old, credentials []byte, adapter gateway.Gateway) (bool, error) {
	const advice = "If they belong to another merchant, add them as a new account with `sekali gateway add`"
	if bytes.Equal(old, credentials) {
		return true, nil
	}
	if merchant := d.providers[row.Provider].Merchant; merchant != nil {
		if merchant(old) != merchant(credentials) {
			return false, problem.Invalid("credentials", "holds credentials that do not name this account's merchant, %s. %s", merchant(old), advice)
		}
		return true, nil
	}
	samples, err := d.samples(ctx, row)
	if err != nil {
		return false, err
	}
	lookUpErrors := make([]error, len(samples))
	for i, s := range samples {
		if lookUpErrors[i] = s.lookUp(ctx, adapter); lookUpErrors[i] == nil {
			return true, nil
		}
	}
	oldAdapter, err := d.openAdapter(row, old)
	if err != nil {
		return false, err
	}
	for i, s := range samples {
		// A read with the old credentials shows best whether the gateway still has the sample, but they may have been revoked.
		if err := s.lookUp(ctx, oldAdapter); err == nil || s.mustExist && !errors.Is(err, errNotFound) {
			return false, problem.Invalid("credentials", "holds credentials that cannot see %s, which this account made (%v). %s", s.query.Reference, lookUpErrors[i], advice)
		}
	}
	return false, nil
}

// sample is an earlier attempt at the account, which new credentials should be able to read.
type sample struct {
	query gateway.Query
	// mustExist says that the attempt has a paid or open transaction. A gateway may forget any other transaction.
	mustExist bool
}

var errNotFound = errors.New("not found")

// lookUp returns nil if the credentials can see the sample.
func (s sample) lookUp(ctx context.Context, adapter gateway.Gateway) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := adapter.Read(ctx, s.query)
	if err == nil && len(found) == 0 {
		return errNotFound
	}
	return err
}

func (d *Directory) samples(ctx context.Context, row store.Account) ([]sample, error) {
	ids, err := d.store.SentThrough(ctx, row.Tenant, row.ID, maxSamples)
	if err != nil {
		return nil, err
	}
	var samples []sample
	for _, id := range ids {
		op, err := d.store.Operation(ctx, row.Tenant, id)
		if err != nil {
			return nil, err
		}
		now := d.now()
		mustExist := func(k operation.TrackedTransaction) bool {
			return k.Status == operation.Succeeded || k.Status.Open() && (op.ExpiresAt.IsZero() || op.ExpiresAt.After(now))
		}
		// An audit read covers only the recorded attempts. The search after a restore would also cover other attempts.
		for _, question := range op.PrepareAuditRead(now).Questions {
			if question.Account == row.ID {
				samples = append(samples, sample{QueryOf(op, question), slices.ContainsFunc(op.Attempts[question.Attempt-1].Transactions, mustExist)})
			}
		}
	}
	return samples, nil
}
