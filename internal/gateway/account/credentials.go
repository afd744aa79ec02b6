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
	// maxSamples is how many recent operations new credentials are asked about.
	maxSamples = 5
	// clockSkew is how far another host's clock may be ahead of this one's.
	clockSkew = 3 * time.Second
)

// try opens an account with the given credentials, and refuses them if the
// gateway does. If the gateway gives no verdict, notTried says why.
func (d *Directory) try(ctx context.Context, row store.Account, credentials []byte) (_ gateway.Gateway, notTried string, err error) {
	adapter, err := d.adapter(row, credentials)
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
	// SameMerchant is false if nothing could show whose the new credentials are.
	SameMerchant bool `json:"same_merchant_shown"`
}

// SetCredentials stores new credentials for the same merchant, and returns once
// every process uses them. Another merchant would answer "not found" about
// everything that was sent before, and that answer allows a resend.
func (d *Directory) SetCredentials(ctx context.Context, id string, credentials []byte) (Replaced, error) {
	row, err := d.find(ctx, id)
	if err != nil {
		return Replaced{}, err
	}
	adapter, notTried, err := d.try(ctx, row, credentials)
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

// replaceWithoutProof also records the time before which sends may have gone to
// another merchant. For a moment, processes hold different credentials. So each
// is told of the doubt first: otherwise one with the old credentials could
// resend what another has just sent with the new ones.
func (d *Directory) replaceWithoutProof(ctx context.Context, row store.Account, sealed []byte) error {
	old := row.SealedCredentials
	if err := awaitCaches(d.store.SetCredentials(ctx, row.ID, old, old, d.now().Add(time.Minute))); err != nil {
		return err
	}
	const settling = accountLifetime + clockSkew
	err := d.store.SetCredentials(ctx, row.ID, old, sealed, d.now().Add(settling))
	if err == nil {
		time.Sleep(settling)
	}
	return err
}

// sameMerchant reports whether new credentials are shown to belong to the
// account's merchant. It refuses them if they cannot see what they should.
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
	troubles := make([]error, len(samples))
	for i, s := range samples {
		if troubles[i] = s.lookUp(ctx, adapter); troubles[i] == nil {
			return true, nil
		}
	}
	oldAdapter, err := d.adapter(row, old)
	if err != nil {
		return false, err
	}
	for i, s := range samples {
		// The old credentials know best whether it is still there, but they may be revoked.
		if err := s.lookUp(ctx, oldAdapter); err == nil || s.expected && !errors.Is(err, errNotFound) {
			return false, problem.Invalid("credentials", "holds credentials that cannot see %s, which this account made (%v). %s", s.query.Reference, troubles[i], advice)
		}
	}
	return false, nil
}

// sample is something that was sent through an account.
type sample struct {
	query gateway.Query
	// expected says that it is paid or still open. A gateway may forget any other.
	expected bool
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
		expected := func(k operation.TrackedTransaction) bool {
			return k.Status == operation.Succeeded || k.Status.Open() && (op.ExpiresAt.IsZero() || op.ExpiresAt.After(now))
		}
		// Audit asks only about the attempts on record. The search for a lost operation asks about others too.
		for _, question := range op.PrepareAuditRead(now).Questions {
			if question.Account == row.ID {
				samples = append(samples, sample{QueryOf(op, question), slices.ContainsFunc(op.Attempts[question.Attempt-1].Transactions, expected)})
			}
		}
	}
	return samples, nil
}
