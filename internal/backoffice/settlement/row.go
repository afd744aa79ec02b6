package settlement

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// row is a report's row that Sekali has to compare or book.
type row struct {
	ledger.Row
	// owner is the payment or payout that the row belongs to. It is empty for a row about the account itself.
	owner operation.ID
}

func (r row) fromFile() bool { return r.Line != 0 }

// isCost reports whether the row has only a fee or tax.
func (r row) isCost() bool { return r.Type == ledger.Fee || r.Type == ledger.Tax }

// named returns the operation that the row's reference names, or "".
func (r row) named() operation.ID {
	id, _ := operation.FromReference(r.Reference)
	return id
}

// repeats reports whether the row shows the same movement as the row before it, as when two exports were joined. In a file, two
// rows that are alike are two movements unless the gateway's ID shows otherwise.
func (r row) repeats(previous row) bool {
	hasOwnID := r.GatewayID != "" && (r.Type == ledger.Charge || r.Type == ledger.Refund || r.Type == ledger.Withdrawal)
	return r.owner == previous.owner && r.Key == previous.Key && (!r.fromFile() || hasOwnID && r.Amount == previous.Amount)
}

// renameFileRows gives one owner's rows keys that use no ID, because one layout of a file has IDs that another layout lacks.
func renameFileRows(rows []row) {
	counts := map[string]int{}
	for i, r := range rows {
		if r.fromFile() {
			// Excel drops the seconds when it saves a CSV file.
			key := fmt.Sprintf("%s/%d/%s", r.Type, r.OccurredAt.Unix()/60, r.Amount)
			counts[key]++
			rows[i].Key = numbered(key, counts[key])
		}
	}
}

func numbered(key string, number int) string { return key + "#" + strconv.Itoa(number) }

// fieldSeparator is in no field. A file cannot have it, and encode cleans the text that an API has not checked.
const fieldSeparator = "\x00"

// encode writes the row as text that sorts by owner, then by key, and then by amount.
func (r row) encode() string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	if !r.fromFile() {
		r.Reference, r.GatewayID, r.PaymentGatewayID = gateway.Clean(r.Reference), gateway.Clean(r.GatewayID), gateway.Clean(r.PaymentGatewayID)
	}
	return strings.Join([]string{
		string(r.owner), r.Key, number(r.Amount.Minor), string(r.Amount.Currency), number(r.Fee.Minor), string(r.Fee.Currency),
		number(r.Tax.Minor), string(r.Tax.Currency), number(int64(r.Line)), number(r.OccurredAt.UnixMicro()),
		string(r.Type), r.Reference, r.GatewayID, r.PaymentGatewayID,
	}, fieldSeparator)
}

func decodeRow(encoded string) (r row) {
	text := func() (field string) {
		field, encoded, _ = strings.Cut(encoded, fieldSeparator)
		return field
	}
	number := func() int64 {
		n, _ := strconv.ParseInt(text(), 10, 64) // encode has written the number
		return n
	}
	amount := func() money.Money { return money.Money{Minor: number(), Currency: money.Currency(text())} }
	r.owner, r.Key, r.Amount, r.Fee, r.Tax = operation.ID(text()), text(), amount(), amount(), amount()
	r.Line, r.OccurredAt = int(number()), time.UnixMicro(number()).UTC()
	r.Type, r.Reference, r.GatewayID, r.PaymentGatewayID = ledger.Type(text()), text(), text(), text()
	return r
}
