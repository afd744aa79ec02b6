package statement

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

func sumOf(entryType ledger.Type, kind operation.Kind, minor int64, currency money.Currency) store.EntrySum {
	return store.EntrySum{Type: entryType, ObjectKind: kind, Amount: money.Money{Minor: minor, Currency: currency}}
}

func TestAReversalOrCorrectionCountsInTheLineOfWhatItUndoes(t *testing.T) {
	assert.Equal(t, []Statement{
		{Currency: "IDR", Gross: 890, Refunds: -30, Fees: -7, Payouts: -195, Adjustments: 3},
		{Currency: "USD", Gross: 5},
	}, byCurrency([]store.EntrySum{
		sumOf(ledger.Charge, operation.Charge, 1000, "IDR"), sumOf(ledger.Charge, operation.Charge, 5, "USD"),
		sumOf(ledger.Reversal, operation.Charge, -100, "IDR"), sumOf(ledger.Adjustment, operation.Charge, -10, "IDR"),
		sumOf(ledger.Refund, operation.Refund, -50, "IDR"), sumOf(ledger.Reversal, operation.Refund, 20, "IDR"),
		sumOf(ledger.Payout, operation.Payout, -200, "IDR"), sumOf(ledger.Adjustment, operation.Payout, 5, "IDR"),
		sumOf(ledger.Fee, operation.Payout, -7, "IDR"), sumOf(ledger.Adjustment, "", 3, "IDR"),
	}))
}

func TestEveryEntryCountsOnceInTheBalance(t *testing.T) {
	for _, entryType := range ledger.Types() {
		for _, kind := range []operation.Kind{"", operation.Charge, operation.Refund, operation.Payout} {
			statement := byCurrency([]store.EntrySum{sumOf(entryType, kind, 7, "IDR")})[0]
			assert.EqualValues(t, 7, statement.BalanceChange(), "%s of %q", entryType, kind)
		}
	}
}
