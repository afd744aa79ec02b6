package providers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/backoffice/settlement/reportfile"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/operation"
)

// outsideSales is more than one page at any gateway.
const outsideSales = 520

var (
	withReportAPI  = []string{"xendit", "stripe", "paypal"}
	withReportFile = []string{"midtrans", "adyen"}
)

// withFees runs a test on each of the gateways, in an account that pays fees.
func withFees(t *testing.T, names []string, test func(*testing.T, *bench)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := All()
			b := newBench(t, all[slices.IndexFunc(all, func(p gateway.Provider) bool { return p.Name == name })])
			fees := simulator.Fees{BasisPoints: 290, Flat: 30, Dispute: 1500, TaxBasisPoints: 1100}
			require.NoError(t, b.sim.Configure(b.merchant.Key, simulator.Settings{CallbackURL: b.account.CallbackURL, Fees: fees}))
			test(t, b)
		})
	}
}

// report reads every page of a period that ends at the gateway's present time.
func (b *bench) report(from time.Time) (rows []ledger.Row, pages int) {
	until, err := b.sim.AdvanceClock(b.merchant.Key, 0)
	require.NoError(b.t, err)
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page, err := b.adapter.(gateway.SettlementReader).ReadSettlement(b.t.Context(), from, until, cursor)
		require.NoError(b.t, err)
		rows, cursor = append(rows, page.Rows...), page.Next
	}
	return rows, pages
}

func (b *bench) sellOutside(reference string) simulator.Target {
	whole, _ := amounts(b.channel("card"))
	sale := simulator.Sale{Merchant: b.merchant.Key, Reference: reference, Amount: 123_457, Currency: string(whole.Currency)}
	sold, err := b.sim.SellOutside(sale)
	require.NoError(b.t, err)
	return simulator.Target{TransactionID: sold.ID}
}

func (b *bench) did(_ simulator.Transaction, err error) { require.NoError(b.t, err) }

// tradeOutside makes every kind of movement that needs no call from Sekali.
func (b *bench) tradeOutside() {
	var sales []simulator.Target
	for i := range outsideSales {
		sales = append(sales, b.sellOutside(fmt.Sprint("till-", i)))
	}
	part := simulator.PartOptions{Amount: 20_001, Silent: true}
	for _, sale := range sales[:4] {
		b.did(b.sim.RefundInDashboard(sale, part))
	}
	b.did(b.sim.FailTransfer(sales[0]))
	b.advance(40 * 24 * time.Hour)
	b.did(b.sim.FailTransfer(sales[1]))
	b.did(b.sim.RefundInDashboard(sales[2], simulator.PartOptions{Silent: true}))
	for _, sale := range sales[4:7] {
		b.did(b.sim.DisputePart(sale, part))
	}
	b.did(b.sim.WinDispute(sales[4]))
	b.did(b.sim.LoseDispute(sales[5]))
	b.did(b.sim.Reverse(sales[7]))
	_, err := b.sim.Withdraw(simulator.Withdrawal{Merchant: b.merchant.Key, Amount: 500_000})
	require.NoError(b.t, err)
	b.advance(time.Minute)
}

func (b *bench) sumsToTheLedger(rows []ledger.Row) {
	got, keys := map[string]int64{}, map[string]bool{}
	for _, row := range rows {
		keys[row.Key] = true
		if got["cost"] += row.Fee.Minor + row.Tax.Minor; row.Type == ledger.Fee {
			got["cost"] += row.Amount.Minor
		}
		got["balance"] += row.Amount.Minor + row.Fee.Minor + row.Tax.Minor
		if row.Type == ledger.Charge || row.Type == ledger.Withdrawal {
			got[string(row.Type)] += row.Amount.Minor
		}
	}
	want := map[string]int64{}
	for _, m := range b.sim.Ledger(simulator.Filter{}).Movements {
		amount, err := money.Parse(m.Major(), money.Currency(m.Currency))
		require.NoError(b.t, err)
		change := amount.Minor * (m.BalanceChange() / m.Amount)
		switch want["balance"] += change; m.Kind {
		case simulator.MovementFee, simulator.MovementTax:
			want["cost"] += change
		case simulator.MovementCharge, simulator.MovementWithdrawal:
			want[string(m.Kind)] += change
		default:
		}
	}
	assert.Equal(b.t, want, got)
	assert.Equal(b.t, len(rows), len(keys), "each row has a key of its own")
}

func TestReportFilesSumToTheGatewaysLedger(t *testing.T) {
	withFees(t, withReportFile, func(t *testing.T, b *bench) {
		b.tradeOutside()
		file, err := b.sim.Report(b.merchant.Key)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "report.csv")
		require.NoError(t, os.WriteFile(path, file, 0o600))
		var rows []ledger.Row
		_, err = reportfile.Read(path, reportfile.Options{Provider: b.provider.Name}, func(row ledger.Row) error {
			rows = append(rows, row)
			return nil
		})
		require.NoError(t, err)
		b.sumsToTheLedger(rows)
	})
}

func TestSettlementRowsSumToTheGatewaysLedger(t *testing.T) {
	withFees(t, withReportAPI, func(t *testing.T, b *bench) {
		start := time.Now().Add(-time.Hour)
		_, part := amounts(b.channel("card"))
		b.payment(b.channel("card")).begin().finish(operation.Succeeded).then(operation.Refund, part).begin().finish(operation.Succeeded)
		b.payment(b.channel("card"), held).begin().finish(operation.Authorized).then(operation.Capture, part).begin().finish(operation.Succeeded)
		b.payment(b.channel("card"), held).begin().finish(operation.Authorized)
		b.tradeOutside()

		rows, pages := b.report(start)
		assert.Greater(t, pages, 2)
		b.sumsToTheLedger(rows)

		overlap, _ := b.report(start.Add(30 * 24 * time.Hour))
		assert.Less(t, len(overlap), 20, "the period leaves out the old sales")
		assert.NotEmpty(t, overlap)
		assert.Subset(t, rows, overlap, "a row is the same in every report")
	})
}

func TestSettlementRowsHaveTheIDsThatAReadGives(t *testing.T) {
	withFees(t, withReportAPI, func(t *testing.T, b *bench) {
		_, part := amounts(b.channel("card"))
		paid := b.payment(b.channel("card")).begin().finish(operation.Succeeded)
		ours := map[ledger.Type]*flow{ledger.Charge: paid, ledger.Refund: paid.then(operation.Refund, part).begin().finish(operation.Succeeded)}
		for _, bank := range b.provider.Payouts[:min(1, len(b.provider.Payouts))] {
			ours[ledger.Payout] = payoutTo(bank).prepare(b).begin().finish(operation.Succeeded)
		}
		rows, _ := b.report(time.Now().Add(-time.Hour))
		require.Len(t, rows, len(ours))
		for _, row := range rows {
			f := ours[row.Type]
			assert.Equal(t, f.query.Reference, row.Reference)
			if row.Type != ledger.Charge {
				assert.Equal(t, f.known.ID, row.GatewayID)
				assert.Equal(t, f.known.Amount.Negated(), row.Amount)
				continue
			}
			assert.Equal(t, f.known.Amount, row.Amount)
			assert.Contains(t, []string{"", f.known.ID}, row.GatewayID)
			assert.NotEmpty(t, row.PaymentGatewayID)
			assert.Contains(t, []string{f.known.ID, f.known.Handle}, row.PaymentGatewayID)
		}
	})
}

func TestABadReplyIsNeverAnEmptyReport(t *testing.T) {
	withFees(t, withReportAPI, func(t *testing.T, b *bench) {
		read := func(kind simulator.FaultKind, code int) error {
			b.sim.ClearFaults(simulator.Filter{})
			b.inject(kind, code, simulator.CallStatus)
			_, err := b.adapter.(gateway.SettlementReader).ReadSettlement(t.Context(), time.Now().Add(-time.Hour), time.Now(), "")
			return err
		}
		require.Error(t, read(simulator.GarbledReply, 0))
		require.Error(t, read(simulator.HTMLReply, 0))
		require.Error(t, read(simulator.StatusError, 500))
		require.ErrorIs(t, read(simulator.RateLimit, 0), gateway.ErrRateLimited)
	})
}
