package settlement

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// A report does not show a dispute's stages, only the money that each stage has moved. So this file compares sums.

// disputePrefix starts the name of a dispute's row among the settled movements.
const disputePrefix = "dispute:"

// takenByDisputes returns what the rows of this report and of earlier reports have taken in all, as a negative amount or zero. It
// also returns the time of the latest such row.
func takenByDisputes(rows []row, b *books) (taken money.Money, latest time.Time) {
	steps := slices.DeleteFunc(slices.Clone(b.settled), func(m store.SettledMovement) bool { return !strings.HasPrefix(m.Movement, disputePrefix) })
	for _, r := range rows {
		if _, known := b.findSettled(disputePrefix + r.Key); r.Type == ledger.Dispute && !known {
			steps = append(steps, store.SettledMovement{Amount: r.Amount, OccurredAt: r.OccurredAt})
		}
	}
	slices.SortFunc(steps, func(a, b store.SettledMovement) int {
		return cmp.Or(a.OccurredAt.Truncate(time.Minute).Compare(b.OccurredAt.Truncate(time.Minute)), cmp.Compare(a.Amount.Minor, b.Amount.Minor))
	})
	for _, step := range steps {
		// Money that comes back first belongs to a chargeback from before the first report.
		taken, latest = money.Money{Minor: min(taken.Minor+step.Amount.Minor, 0), Currency: step.Amount.Currency}, step.OccurredAt
	}
	return taken, latest
}

// compareDisputes returns how an owner's dispute rows differ from its dispute entries, or "".
func compareDisputes(rows []row, b *books) ledger.DifferenceKind {
	if !slices.ContainsFunc(rows, func(r row) bool { return r.Type == ledger.Dispute }) {
		return ""
	}
	switch taken, _ := takenByDisputes(rows, b); {
	case taken == b.disputed, taken.Minor == 0 && b.disputed.Minor == 0:
		return ""
	case taken.Minor != 0 && b.disputed.Minor != 0:
		return ledger.OtherAmount
	default:
		return ledger.MissingHere
	}
}

// disputeHasMovedOn reports whether the payment's dispute has had a result since the latest row, so that the rows are only old.
func disputeHasMovedOn(payment *operation.Operation, latestRow time.Time) bool {
	return slices.ContainsFunc(payment.Disputes, func(d operation.Dispute) bool {
		decidedAt := cmp.Or(d.Report.At, d.UpdatedAt)
		if d.Report.Status == operation.DisputeLost {
			// Midtrans's chargeback counts as lost at once. A row that gives it back may have a time without seconds.
			return latestRow.Before(decidedAt.Truncate(time.Minute))
		}
		return d.Report.Status == operation.DisputeWon && !latestRow.After(decidedAt)
	})
}
