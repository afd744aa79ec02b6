package simulation

import (
	"context"
	"fmt"
	"slices"

	"github.com/sekali/sekali/internal/dev/chaos/check"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/resource"
	"github.com/sekali/sekali/internal/store"
)

// This file repeats in Go what the store's SQL and its trigger do in a transaction. It must check neither more nor less than they do.

// otherHolders lists the other payments that hold an operation's order, or the other payouts that hold its reference.
func (db *database) otherHolders(op *operation.Operation) (holders []*row) {
	for _, r := range db.rows {
		if r.OrderID == op.OrderID && r.Kind == op.Kind && r.ID != op.ID && r.PaymentID == "" && r.Status.HoldsOrder() {
			holders = append(holders, r)
		}
	}
	return holders
}

// otherHolder prefers a paid holder, and then the lowest ID.
func (db *database) otherHolder(op *operation.Operation) (first operation.OrderHolder) {
	for _, r := range db.otherHolders(op) {
		if paid := !r.PaidAt.IsZero(); first.ID == "" || paid && !first.Paid || paid == first.Paid && r.ID < first.ID {
			first = operation.OrderHolder{ID: r.ID, Paid: paid}
		}
	}
	return first
}

func (db *database) Admit(_ context.Context, op *operation.Operation, fingerprint []byte, writes []store.Write) (store.Holder, error) {
	created, writes := &row{Operation: *copyOf(op), dueAt: op.CreatedAt}, copyWrites(writes)
	return db.query(func() (store.Holder, error) {
		if holder := db.otherHolder(&created.Operation).ID; holder != "" && holder != created.OrderHeldBy.ID {
			return store.Holder{ID: holder, Status: db.find(holder).Status}, nil
		}
		if _, claimed := db.claims[created.Key]; claimed {
			return store.Holder{}, store.ErrStale
		}
		db.rows = append(db.rows, created)
		if err := db.checkWrites(writes); err != nil {
			db.rows = db.rows[:len(db.rows)-1]
			return store.Holder{}, err
		}
		created.Reviews, db.claims[created.Key] = nil, store.Claim{Fingerprint: fingerprint, ObjectID: string(created.ID)}
		db.world.tell("Sekali accepts %s", created.ID)
		db.world.temporal.sweepWhenOverdue(created)
		db.write(writes)
		return store.Holder{}, nil
	})
}

func (db *database) Save(_ context.Context, writes []store.Write, _ *store.Callback) error {
	writes = copyWrites(writes)
	_, err := db.query(func() (struct{}, error) {
		err := db.checkWrites(writes)
		if err == nil {
			db.write(writes)
		}
		return struct{}{}, err
	})
	return err
}

// copyWrites is needed because a commit can land after its caller has given up, and has changed the operation again.
func copyWrites(writes []store.Write) []store.Write {
	writes = slices.Clone(writes)
	for i := range writes {
		writes[i].Op = copyOf(writes[i].Op)
	}
	return writes
}

func (db *database) checkWrites(writes []store.Write) error {
	for _, write := range writes {
		op, stored := write.Op, db.find(write.Op.ID)
		if op.Journal.Created {
			continue
		}
		if op.Version != stored.Version || op.Journal.OrderContested && db.otherHolder(op) != op.OrderHeldBy {
			return store.ErrStale
		}
		if forbidden(stored.Status, op.Status) {
			return fmt.Errorf("%w: %s cannot go from %s to %s", store.ErrBroken, op.ID, stored.Status, op.Status)
		}
	}
	return nil
}

func forbidden(from, to operation.Status) bool {
	undoes := to == operation.Reversed || to == operation.Uncertain
	return from != to && (to == operation.Processing || from == operation.Authorized && to == operation.Pending ||
		from == operation.Succeeded && !undoes || !from.HoldsOrder() && to != operation.Succeeded && !undoes)
}

func (db *database) write(writes []store.Write) {
	for _, write := range writes {
		if write.Op.Journal.Created {
			db.rows = append(db.rows, &row{Operation: *write.Op})
		}
		op, journal, stored := write.Op, write.Op.Journal, db.find(write.Op.ID)
		if journal.OrderContested {
			db.outdateOtherHolders(op)
		}
		if !journal.ReviewsChanged {
			op.Reviews = stored.Reviews
		}
		if claim := db.claims[op.Key]; journal.StoreAnswer {
			claim.Answer = write.Object
			db.claims[op.Key] = claim
		}
		db.addEvents(write)
		db.addEntries(journal.Entries)
		db.writePoll(stored, write)
		db.world.tellCommit(op)
		op.Version, op.Journal = op.Version+1, operation.Journal{}
		newlyDue := !stored.dueAt.Equal(write.DueAt)
		if stored.Operation, stored.dueAt = *op, write.DueAt; newlyDue {
			db.world.temporal.sweepWhenOverdue(stored)
		}
		if journal.ReviewOpenedOrClosed && op.InQueue() {
			db.world.operators.call(op.ID)
		}
	}
	db.world.notify(&db.committed)
}

func (db *database) outdateOtherHolders(op *operation.Operation) {
	for _, other := range db.otherHolders(op) {
		if other.Version++; op.Status == operation.Succeeded && other.Status != operation.Succeeded {
			other.dueAt = op.UpdatedAt
			db.world.temporal.sweepWhenOverdue(other)
		}
	}
}

// addEvents gives each event the true time of its commit. The checker compares these times, and the processes' clocks differ.
func (db *database) addEvents(write store.Write) {
	for _, event := range write.Events {
		data := decode[merchant.Payment](event.Data)
		data.UpdatedAt = db.world.Now()
		db.events = append(db.events, check.Event{ID: resource.EventID(event.EventKey), Type: event.Type, Sequence: event.Sequence, Data: data, Timestamp: data.UpdatedAt})
	}
}

func (db *database) addEntries(entries []ledger.Entry) {
	for _, entry := range entries {
		if !slices.ContainsFunc(db.entries, func(stored ledger.Entry) bool { return stored.ID == entry.ID }) {
			db.entries = append(db.entries, entry)
		}
	}
}
