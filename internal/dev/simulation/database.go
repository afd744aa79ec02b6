package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// database stands in for PostgreSQL. This file has the queries, and commit.go has the transactions.
type database struct {
	// Records is nil, so a method that is not simulated panics.
	store.Records
	world *world

	// rows has the oldest operation first.
	rows      []*row
	claims    map[string]store.Claim
	refusals  map[string]*store.AccountRefusal
	events    []check.Event
	entries   []ledger.Entry
	checkouts []store.Checkout
	// committed is notified after each commit.
	committed signal
}

type row struct {
	operation.Operation
	dueAt, pollAt time.Time
	pollDelay     delay
}

func newDatabase(w *world) *database {
	return &database{world: w, claims: map[string]store.Claim{}, refusals: map[string]*store.AccountRefusal{}}
}

// query runs one statement or one transaction. It is atomic, because no other task runs until this one waits.
func (db *database) query[T any](statement func() (T, error)) (T, error) {
	return db.world.callService(&db.world.databaseService, statement)
}

func (db *database) find(id operation.ID) *row {
	if i := slices.IndexFunc(db.rows, func(r *row) bool { return r.ID == id }); i >= 0 {
		return db.rows[i]
	}
	return nil
}

// load copies a row, as a query does, and adds the other holder of its order.
func (db *database) load(r *row) *operation.Operation {
	op := copyOf(&r.Operation)
	op.OrderHeldBy = db.otherHolder(op)
	return op
}

func (db *database) loadWithPayment(id operation.ID) *operation.Operation {
	op := db.load(db.find(id))
	if op.PaymentID != "" {
		op.Payment = db.load(db.find(op.PaymentID))
	}
	return op
}

// Operation makes two queries for an operation that has a payment, as the real store does.
func (db *database) Operation(ctx context.Context, tenant string, id operation.ID) (*operation.Operation, error) {
	op, err := db.query(func() (*operation.Operation, error) {
		if r := db.find(id); r != nil {
			return db.load(r), nil
		}
		return nil, store.ErrNotFound
	})
	if err == nil && op.PaymentID != "" {
		op.Payment, err = db.Operation(ctx, tenant, op.PaymentID)
	}
	return op, err
}

func (db *database) OperationsOn(_ context.Context, payment *operation.Operation) ([]*operation.Operation, error) {
	return db.query(func() (ops []*operation.Operation, _ error) {
		for _, r := range db.rows {
			if r.PaymentID == payment.ID {
				op := db.load(r)
				op.Payment, ops = payment, append(ops, op)
			}
		}
		return ops, nil
	})
}

func (db *database) PaymentWithTransaction(_ context.Context, _, account, transactionID string) (*operation.Operation, error) {
	return db.query(func() (*operation.Operation, error) {
		for _, r := range db.rows {
			if r.Kind == operation.Charge && r.ReferenceOf(account, transactionID) != "" {
				return db.load(r), nil
			}
		}
		return nil, store.ErrNotFound
	})
}

func (db *database) FindClaim(_ context.Context, _, key string) (store.Claim, error) {
	return db.query(func() (store.Claim, error) {
		if claim, claimed := db.claims[key]; claimed {
			return claim, nil
		}
		return store.Claim{}, store.ErrNotFound
	})
}

// Halt ends the order's run. Sekali halts an operation only if its rules have asked for a change that the database forbids.
func (db *database) Halt(_ context.Context, _ string, id operation.ID, cause string, _ time.Time) (bool, error) {
	panic(fmt.Sprintf("%s was halted: %s", id, cause))
}

func (db *database) LastRestore(context.Context, time.Time) (time.Time, error) {
	return db.query(func() (time.Time, error) { return time.Unix(0, 0), nil })
}

func (db *database) Account(_ context.Context, id string) (store.Account, error) {
	return db.query(func() (store.Account, error) {
		found := accounts()[slices.IndexFunc(accounts(), func(a account) bool { return a.ID == id })].Account
		found.Refusal = db.refusals[id]
		return found, nil
	})
}

func (db *database) RoutingAccounts(context.Context, string) ([]store.RoutingAccount, error) {
	return db.query(func() (all []store.RoutingAccount, _ error) {
		for _, a := range accounts() {
			all = append(all, a.RoutingAccount)
		}
		return all, nil
	})
}

func (db *database) SetAccountRefusal(_ context.Context, id string, refusal *store.AccountRefusal) error {
	_, err := db.query(func() (struct{}, error) { db.refusals[id] = refusal; return struct{}{}, nil })
	return err
}

// hasWork reports whether an operation has a step left, other than the polls of one that waits for a person.
func (db *database) hasWork() bool {
	return slices.ContainsFunc(db.rows, func(r *row) bool { return (!r.dueAt.IsZero() || !r.pollAt.IsZero()) && !r.Reviews.AnyOpen() })
}

// objects returns the payments, refunds and payouts as the API would list them.
func (db *database) objects() (objects []check.Object) {
	for _, r := range db.rows {
		if !r.Kind.Amends() {
			objects = append(objects, decode[check.Object](must(resource.JSON(&r.Operation))))
		}
	}
	return objects
}

// books returns the entries and the disputes as the API would list them.
func (db *database) books() *check.Books {
	books := &check.Books{Merchants: merchants()}
	for _, e := range db.entries {
		books.Entries = append(books.Entries, merchant.LedgerEntry{
			ID: e.ID, Type: string(e.Type), Amount: e.Amount.Decimal(), Currency: string(e.Amount.Currency), GatewayAccount: e.Account, ObjectID: e.ObjectID,
		})
	}
	for _, r := range db.rows {
		for i := range r.Disputes {
			books.Disputes = append(books.Disputes, decode[merchant.Dispute](must(json.Marshal(resource.NewDispute(&r.Operation, &r.Disputes[i])))))
		}
	}
	return books
}

func decode[T any](data []byte) (value T) {
	err := json.Unmarshal(data, &value)
	return must(value, err)
}
