package commit

import (
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/operation"
)

// MatchRefunds gives the refund reports that op or its payment has heard to the refunds that they are about. It commits nothing,
// and returns the payment's other operations, with any new outside refund. Without such reports it makes no query.
//
// The other operations are loaded after the payment. A change to one of them that matters here also changes the payment, so the
// commit then fails, and everything is loaded again.
func (c *Committer) MatchRefunds(ctx context.Context, op *operation.Operation) (others []*operation.Operation, err error) {
	payment := op.PaymentOrSelf()
	if len(payment.UnmatchedRefunds) == 0 {
		return nil, nil
	}
	related, err := c.Store.OperationsOn(ctx, payment)
	if err != nil {
		return nil, err
	}
	var restoredAt time.Time // Only a report that hides its reference depends on it.
	if slices.ContainsFunc(payment.UnmatchedRefunds, func(report operation.UnmatchedRefund) bool { return report.HidesReference }) {
		if restoredAt, err = c.Store.LastRestore(ctx, c.Now()); err != nil {
			return nil, err
		}
	}
	isOp := func(other *operation.Operation) bool { return other.ID == op.ID }
	related = payment.MatchRefunds(append(slices.DeleteFunc(related, isOp), op), restoredAt, c.Now())
	return slices.DeleteFunc(related, isOp), nil
}
