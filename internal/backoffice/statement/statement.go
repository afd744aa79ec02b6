// Package statement sums a period's ledger entries into the lines that a finance team reads.
package statement

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// Statement has the sums of one currency, in minor units. A positive sum is money to the merchant.
type Statement struct {
	Currency                            money.Currency
	Gross, Refunds, Disputes, Fees, Tax int64
	Payouts, Withdrawals, Adjustments   int64
}

// Net is what the merchant has kept of its sales.
func (s Statement) Net() int64 { return s.Gross + s.Refunds + s.Disputes + s.Fees + s.Tax }

// BalanceChange is the change in the balance at the gateway. It equals the sum of all the entries.
func (s Statement) BalanceChange() int64 { return s.Net() + s.Payouts + s.Withdrawals + s.Adjustments }

// add counts a sum in its line. A reversal or a correction counts in the line of the operation that it is about.
func (s *Statement) add(sum store.EntrySum) {
	if sum.Type == ledger.Reversal || sum.Type == ledger.Adjustment {
		sum.Type = map[operation.Kind]ledger.Type{
			operation.Charge: ledger.Charge, operation.Refund: ledger.Refund, operation.Payout: ledger.Payout,
		}[sum.ObjectKind]
	}
	line := map[ledger.Type]*int64{
		ledger.Charge: &s.Gross, ledger.Refund: &s.Refunds, ledger.Dispute: &s.Disputes, ledger.Fee: &s.Fees, ledger.Tax: &s.Tax,
		ledger.Payout: &s.Payouts, ledger.Withdrawal: &s.Withdrawals,
	}[sum.Type]
	*cmp.Or(line, &s.Adjustments) += sum.Amount.Minor
}

// entriesPerQuery is large because an import stores a month's fees in no order of time, so each query reads nearly all of their pages.
const entriesPerQuery = 500_000

// Read returns a statement for each currency that has entries from `from` and before until. An empty account means all of the
// tenant's accounts.
func Read(ctx context.Context, s *store.Store, tenant, account string, from, until time.Time) ([]Statement, error) {
	sums, err := s.SumEntries(ctx, tenant, account, from, until, entriesPerQuery)
	return byCurrency(sums), err
}

func byCurrency(sums []store.EntrySum) (statements []Statement) {
	slices.SortFunc(sums, func(a, b store.EntrySum) int { return cmp.Compare(a.Amount.Currency, b.Amount.Currency) })
	for i, sum := range sums {
		if i == 0 || sum.Amount.Currency != sums[i-1].Amount.Currency {
			statements = append(statements, Statement{Currency: sum.Amount.Currency})
		}
		statements[len(statements)-1].add(sum)
	}
	return statements
}
