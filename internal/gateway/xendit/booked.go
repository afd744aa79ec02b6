package xendit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// addBooked applies the account's transactions under the reference, here called
// lines. They are the only sign of a reversal, and of a late payment whose callback was lost.
func (c *client) addBooked(ctx context.Context, r *reading, fetched []string, query gateway.Query) {
	lines, err := c.listByReference(ctx, transactionsPath, query.Reference)
	switch {
	case transient(err):
		r.hidesMoney = cmp.Or(r.hidesMoney, err)
	case !barred(err): // A key that may not read them leaves it to callbacks.
		r.hidesOthers = cmp.Or(r.hidesOthers, err)
	}
	var products []string
	for _, line := range lines {
		if line.Type == "PAYMENT" && !slices.Contains(fetched, string(line.ProductID)) {
			products = append(products, string(line.ProductID))
		}
	}
	_ = c.addPayments(ctx, r, products, query) // A line speaks for a payment that cannot be fetched.

	linesOf := map[int][]object{}
	for _, line := range lines {
		i := r.ownerOf(line)
		if i < 0 && line.received() {
			// Money has arrived although no request or payment can be found for it.
			i = len(r.found)
			r.found = append(r.found, operation.Transaction{ID: line.bookedID()})
		}
		linesOf[i] = append(linesOf[i], line)
	}
	for i := range r.found {
		r.applyLines(&r.found[i], linesOf[i], query.Amount)
	}
}

func (o object) received() bool { return o.Type == "PAYMENT" && o.Status == "SUCCESS" }

func (o object) takenBack() bool {
	return o.Type == "PAYMENT" && (o.Status == "REVERSED" || o.Status == "VOIDED")
}

// bookedID is the best name that a line has for its transaction.
func (o object) bookedID() string {
	for _, id := range []wire.Text{o.Product.Value.RequestID, o.ProductID, o.ID} {
		if id.IsID() {
			return string(id)
		}
	}
	return string(o.Reference)
}

// names reports whether a line says that it is about the transaction.
func (o object) names(t operation.Transaction) bool {
	return o.bookedID() == t.ID || t.Handle != "" && string(o.ProductID) == t.Handle
}

// ownerOf returns the index of the transaction that a line is about, or -1. A
// line whose IDs lead nowhere belongs to the one that is paid, or to the only one.
func (r reading) ownerOf(line object) int {
	if i := slices.IndexFunc(r.found, line.names); i >= 0 || line.Product.Value.RequestID != "" {
		return i
	}
	if len(r.found) == 1 {
		return 0
	}
	return slices.IndexFunc(r.found, paid)
}

// applyLines changes a transaction to what its lines show.
func (r *reading) applyLines(t *operation.Transaction, lines []object, asked money.Money) {
	kept := slices.DeleteFunc(slices.Clone(lines), func(line object) bool {
		return !line.received() || slices.ContainsFunc(lines, func(other object) bool { return other.takenBack() && other.ProductID == line.ProductID })
	})
	undone := slices.DeleteFunc(slices.Clone(lines), func(line object) bool { return !line.takenBack() })
	switch {
	case len(kept) > 0:
		if !slices.Contains(r.counted, t.ID) {
			*t, r.counted = kept[0].receipt(*t, asked), append(r.counted, t.ID)
		}
		paidTwice := slices.ContainsFunc(kept, func(line object) bool { return line.ProductID != kept[0].ProductID })
		t.GatewayUnsure = t.GatewayUnsure || paidTwice
	case len(undone) == 0:
	case !paid(*t):
		t.UndoesSuccess = t.Status.Unpaid()
	case slices.ContainsFunc(undone, func(line object) bool { return line.names(*t) }):
		t.Status = operation.Reversed
	default:
		t.GatewayUnsure = true // A reversal frees the order for good, so it is never inferred.
	}
	t.Disputed = slices.ContainsFunc(lines, func(line object) bool { return line.Type == "CHARGEBACK" })
}

// receipt is a request as paid by a line. One without a readable amount goes to review.
func (o object) receipt(request operation.Transaction, asked money.Money) operation.Transaction {
	amount := o.money(o.Amount)
	t := operation.Transaction{
		ID: request.ID, Status: operation.Succeeded, Amount: cmp.Or(amount, request.Amount, asked), GatewayUnsure: amount.Currency == "",
		PaidAt: o.Created.Time(time.UTC, time.RFC3339),
	}
	if paid(request) {
		t.Handle = request.Handle
	}
	if t.Handle == "" && o.ProductID.IsID() {
		t.Handle = string(o.ProductID)
	}
	return t
}
