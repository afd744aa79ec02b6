package settlement

import (
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
)

// match is the result of comparing one row with the books.
type match struct {
	row
	// movement is the movement that the row shows, or nil. It is always nil for a dispute, a fee or tax.
	movement *movement
	// differs is empty if the row agrees with the books.
	differs ledger.DifferenceKind
}

// matchRows pairs each of one owner's rows with at most one movement. gatewayWasRead means that the books have every refund that
// the gateway knows.
func matchRows(rows []row, b *books, gatewayWasRead bool) []match {
	matches := make([]match, len(rows))
	for i, r := range rows {
		matches[i].row = r
	}
	// The surest rule comes first. earlierRow is the row that has matched the movement in an earlier report.
	for _, fits := range []func(r row, m movement, earlierRow string) bool{
		func(r row, m movement, _ string) bool { return hasSameID(r, m) && r.Amount == m.Amount },
		func(r row, m movement, _ string) bool { return hasSameID(r, m) },
		func(r row, _ movement, earlierRow string) bool { return earlierRow == r.Key },
		func(r row, m movement, earlierRow string) bool { return earlierRow == "" && r.Amount == m.Amount },
		// Another layout can show the same movement with another time. But the row may also be a new refund of the same amount.
		func(r row, m movement, _ string) bool {
			return r.Amount == m.Amount && (r.Type != ledger.Refund || gatewayWasRead)
		},
		func(r row, m movement, _ string) bool { return r.Type != ledger.Reversal && r.named() == m.Object },
	} {
		for i := range matches {
			for j := 0; j < len(b.movements) && matches[i].movement == nil; j++ {
				r, m := rows[i], &b.movements[j]
				earlier, _ := b.findSettled(m.key())
				if mayShow(r, *m, earlier.RowKey) && !isMatched(matches, m) && fits(r, *m, earlier.RowKey) {
					matches[i].movement = m
				}
			}
		}
	}
	disputeDiffers := compareDisputes(rows, b)
	for i := range matches {
		switch m := &matches[i]; {
		case m.Type == ledger.Dispute:
			m.differs = disputeDiffers
		case m.isCost(), m.movement != nil && m.movement.Amount == m.Amount:
		case m.movement != nil:
			m.differs = ledger.OtherAmount
		case slices.ContainsFunc(b.standing(), func(other movement) bool { return other.Type == m.Type }):
			m.differs = ledger.Duplicate
		default:
			m.differs = ledger.MissingHere
		}
	}
	return matches
}

func isMatched(matches []match, m *movement) bool {
	return slices.ContainsFunc(matches, func(other match) bool { return other.movement == m })
}

// mayShow reports whether nothing rules out that the row shows the movement.
func mayShow(r row, m movement, earlierRow string) bool {
	switch {
	case r.Type != m.Type && (r.Type != ledger.Payout || m.Type != ledger.Refund): // For the gateway, a refund by payout is a payout.
		return false
	case !r.fromFile() && earlierRow != "" && earlierRow != r.Key: // An API always gives one movement the same key.
		return false
	case m.Amount.Minor == 0:
		return false
	case r.movementID() != "" && !m.lacksID():
		return hasSameID(r, m)
	default:
		return r.named().Kind() != operation.Refund || r.named() == m.Object
	}
}

func hasSameID(r row, m movement) bool { return strings.EqualFold(r.movementID(), m.GatewayID) }

// movementID returns the gateway's ID of the transaction that the row shows or reverses, if the row has that ID.
func (r row) movementID() string {
	if r.Type == ledger.Reversal && r.Amount.Minor > 0 && r.GatewayID == r.PaymentGatewayID {
		return "" // Midtrans names only the payment when a refund comes back.
	}
	return r.GatewayID
}
