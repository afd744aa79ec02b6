package operation

import (
	"slices"
	"time"

	"github.com/sekali/sekali/internal/ledger"
)

// ReviewSettlementDifference sends a difference from a settlement report to review, once for each factID. It opens no review if
// another review already says the same more exactly. It returns the number of the review that shows the difference.
func (o *Operation) ReviewSettlementDifference(kind ledger.DifferenceKind, factID, detail string, now time.Time) int {
	i := slices.IndexFunc(o.Reviews, func(r Review) bool { return r.FactID == factID })
	if i < 0 {
		i = slices.IndexFunc(o.Reviews, func(r Review) bool { return o.explainsDifference(r, kind) })
	}
	if i >= 0 && o.Reviews[i].OpenedIn <= o.Version {
		return o.Reviews[i].Number
	}
	o.note(now, "review", detail)
	if i < 0 {
		i = len(o.Reviews)
		o.openReview(Review{Reason: SettlementDifference, FactID: factID}, now)
	}
	return o.Reviews[i].Number
}

func (o *Operation) explainsDifference(review Review, kind ledger.DifferenceKind) bool {
	switch {
	case review.OpenedIn > o.Version:
		return true // The report's own evidence has just opened this review.
	case kind == ledger.Duplicate:
		return review.Reason == SecondTransaction
	case kind == ledger.OtherAmount:
		return review.Reason == AmountMismatch && review.Open()
	default:
		return review.Reason == GatewayDoubt && review.Open()
	}
}

// ClearSettlementDifference closes the review of one difference, because a later report agrees with the books.
func (o *Operation) ClearSettlementDifference(factID string, now time.Time) {
	for i := range o.Reviews {
		if review := &o.Reviews[i]; review.FactID == factID && review.Open() {
			review.ClosedIn, review.ClosedAt, review.Outcome = o.Version+1, now, o.Status
			o.UpdatedAt, o.Journal.ReviewsChanged, o.Journal.ReviewOpenedOrClosed = now, true, true
			o.note(now, "review", "a settlement difference no longer needs review: a later report agrees with the books")
		}
	}
}
