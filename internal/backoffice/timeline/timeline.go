// Package timeline lists what happened to one operation, in plain words.
package timeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/engine/duplicatecount"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// Entry is one line of a timeline.
type Entry struct {
	At time.Time `json:"at"`
	// Kind is request, repeat, send, reply, read, close, callback, attempt, review, operator, dispute or state.
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
	// Times and LastAt are set when the same thing happened more than once.
	Times  int64     `json:"times,omitempty"`
	LastAt time.Time `json:"last_at,omitzero"`
}

// Reader reads timelines.
type Reader struct {
	Store      *store.Store
	Duplicates *duplicatecount.Counter
}

// List returns an operation's timeline, oldest first. A payment's timeline includes its captures, cancels and refunds.
func (r *Reader) List(ctx context.Context, op *operation.Operation) ([]Entry, error) {
	r.Duplicates.Flush(ctx)
	others, err := r.Store.OperationsOn(ctx, op)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, each := range append(others, op) {
		own, err := r.entriesOf(ctx, each, each != op)
		if err != nil {
			return nil, err
		}
		entries = append(entries, own...)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	return entries, nil
}

// entriesOf lists one operation's own entries. prefixWithID labels its status changes, for use in its payment's timeline.
func (r *Reader) entriesOf(ctx context.Context, op *operation.Operation, prefixWithID bool) ([]Entry, error) {
	callbacks, err := r.Store.CallbacksOf(ctx, op.ID)
	if err != nil {
		return nil, err
	}
	notes, err := r.Store.NotesOf(ctx, op.ID)
	if err != nil {
		return nil, err
	}
	events, err := r.Store.EventsOf(ctx, op.ID)
	if err != nil {
		return nil, err
	}

	// Entries with the same time keep this order, which puts each cause before its effect.
	entries := append([]Entry{requestEntry(op)}, sendEntries(op)...)
	for _, c := range callbacks {
		detail := fmt.Sprintf("%s: the gateway says that transaction %s is %s", c.Reference, c.TransactionID, c.Label)
		entries = append(entries, countedEntry("callback", detail, c.Deliveries, c.FirstAt, c.LastAt))
	}
	for _, n := range notes {
		entries = append(entries, countedEntry(n.Kind, n.Detail, n.Times, n.FirstAt, n.LastAt))
	}
	prefix := ""
	if prefixWithID {
		prefix = string(op.ID) + ": "
	}
	for _, event := range events {
		if _, status, _ := strings.Cut(event.Type, "."); slices.Contains(operation.Statuses(), operation.Status(status)) {
			entries = append(entries, Entry{At: event.CreatedAt.UTC(), Kind: "state", Detail: prefix + status})
		}
	}
	return entries, nil
}

func requestEntry(op *operation.Operation) Entry {
	if op.Outside {
		detail := fmt.Sprintf("%s: a refund of %s was made at the gateway, outside Sekali", op.ID, op.Amount)
		return Entry{At: op.CreatedAt.UTC(), Kind: "request", Detail: detail}
	}
	what := fmt.Sprintf("a %s of %s", op.Kind, op.Amount)
	switch op.Kind {
	case operation.Charge:
		what = fmt.Sprintf("%s by %s for order %s", op.Amount, op.Details.Method.Channel(), op.OrderID)
	case operation.Payout:
		what += " for reference " + op.OrderID
	default:
	}
	return Entry{At: op.CreatedAt.UTC(), Kind: "request", Detail: fmt.Sprintf("accepted %s, with key %s", what, op.Key)}
}

func sendEntries(op *operation.Operation) []Entry {
	var entries []Entry
	for i, attempt := range op.Attempts {
		reference := op.ID.Reference(i + 1)
		for j, send := range attempt.AllSends() {
			detail := strings.TrimSuffix(fmt.Sprintf("%s: send %d to %s: %s", reference, j+1, attempt.Provider, send.LaterCall), ": ")
			entries = append(entries, Entry{At: send.At, Kind: "send", Detail: detail})
			if send.Outcome != operation.InFlight {
				detail := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", reference, send.Outcome, send.Detail), ": ")
				entries = append(entries, Entry{At: send.RepliedAt, Kind: "reply", Detail: detail})
			}
		}
	}
	return entries
}

func countedEntry(kind, detail string, times int64, first, last time.Time) Entry {
	entry := Entry{At: first.UTC(), Kind: kind, Detail: detail}
	if times > 1 {
		entry.Times, entry.LastAt = times, last.UTC()
	}
	return entry
}
