package settlement

import (
	"cmp"
	"context"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// booking is an amount that the ledger must have under a key. Never change how a key is made: entry IDs are derived from it.
type booking struct {
	key   string
	entry ledger.Entry
}

func (b *batch) bookAccountRows(rows []row) {
	b.report.AccountRows += len(rows)
	for _, r := range rows {
		b.bookRow(r)
	}
}

// bookRow books a withdrawal, an adjustment, or a fee or tax that has a row of its own.
func (b *batch) bookRow(r row) {
	object := r.named()
	if r.owner == "" || object.Kind() != operation.Refund {
		object = r.owner
	}
	b.addBooking(r, r.Type, r.Amount, "row:"+r.Key, object, r.GatewayID)
	b.bookCosts(r, "cost:"+r.Key, object, r.GatewayID)
}

// bookCosts books the fee and tax of a row. name must be the same in every report that shows the row's movement.
func (b *batch) bookCosts(r row, name string, object operation.ID, gatewayID string) {
	b.addBooking(r, ledger.Fee, r.Fee, name, object, gatewayID)
	b.addBooking(r, ledger.Tax, r.Tax, name, object, gatewayID)
}

func (b *batch) addBooking(r row, entryType ledger.Type, amount money.Money, name string, object operation.ID, gatewayID string) {
	if amount.Minor == 0 {
		return // The gateway has not charged it yet, or this layout does not show it.
	}
	entry := ledger.Entry{Type: entryType, Amount: amount, ObjectID: string(cmp.Or(object, r.owner)), GatewayID: gatewayID, OccurredAt: r.OccurredAt}
	if r.owner.Kind() == operation.Charge {
		entry.PaymentID = string(r.owner)
	}
	b.bookings = append(b.bookings, booking{key: "settlement/" + string(r.owner) + "/" + name + "/" + string(amount.Currency), entry: entry})
}

// book gives each key its first entry. If the key has an entry of another amount, the difference becomes the key's next entry, and
// so on. It stops as soon as the entries so far add up to the amount, so an older report does not undo a newer one.
func (r *run) book(ctx context.Context, bookings []booking) error {
	for corrections := 0; len(bookings) > 0; corrections++ {
		entries := make([]ledger.Entry, len(bookings))
		for i, b := range bookings {
			entries[i] = b.entry
			entries[i].ID = ledger.EntryID(r.account.ID, b.entry.Type, b.key, corrections)
		}
		added, stored, err := r.Store.AddEntries(ctx, r.account.Tenant, r.account.ID, entries)
		if r.report.Booked += added; err != nil || stored == nil {
			return err
		}
		var rest []booking
		for i, b := range bookings {
			if b.entry.Amount.Minor -= stored[entries[i].ID]; b.entry.Amount.Minor != 0 {
				rest = append(rest, b)
			}
		}
		bookings = rest
	}
	return nil
}
