package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"go.temporal.io/sdk/client"

	"github.com/sekali/sekali/internal/backoffice/reconcile"
	"github.com/sekali/sekali/internal/backoffice/settlement"
	"github.com/sekali/sekali/internal/dev/devstack/merchant"
	"github.com/sekali/sekali/internal/dev/simulator"
	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/store"
	"github.com/sekali/sekali/workflows"
)

// settlingShop is a shop whose gateway charges fees.
type settlingShop struct {
	*shop
	provider string
}

func newSettlingShop(t *testing.T, provider string) settlingShop {
	t.Parallel()
	s := settlingShop{shopAt(t, provider), provider}
	s.configure(false)
	return s
}

func (s settlingShop) configure(noCallbacks bool) {
	require.NoError(s.t, stack.Simulator.Configure(s.ServerKey, simulator.Settings{
		NoCallbacks: noCallbacks, CallbackURL: stack.URL + s.CallbackPath,
		Fees: simulator.Fees{BasisPoints: 290, Flat: 2000, Dispute: 5000, TaxBasisPoints: 1100},
	}))
}

// sell returns the ID of a new payment that the gateway has settled.
func (s settlingShop) sell(name string) string {
	order := cardAt(s.provider)
	order.OrderID = name
	id := s.await(s.accepted(order.Pay(name)), "succeeded").ID
	if stack.Simulator.Transactions(simulator.Filter{Reference: id})[0].State == simulator.StateCaptured {
		s.act(stack.Simulator.Settle, id)
	}
	return id
}

func (s settlingShop) takeBack(action func(simulator.Target, simulator.PartOptions) (simulator.Transaction, error), id string, amount int64) {
	_, err := action(simulator.Target{Reference: id}, simulator.PartOptions{Amount: amount})
	require.NoError(s.t, err)
}

func (s settlingShop) withdraw() {
	_, err := stack.Simulator.Withdraw(simulator.Withdrawal{Merchant: s.ServerKey, Amount: 10_000})
	require.NoError(s.t, err)
}

func (s settlingShop) reportFile() string {
	file, err := stack.Simulator.Report(s.ServerKey)
	require.NoError(s.t, err)
	return string(file)
}

func (s settlingShop) importing(content string) []string {
	return []string{"settlement", "import", "--gateway-account", s.AccountID, "--rate", "100", s.file(content)}
}

func (s settlingShop) importFile(content string) settlement.Report {
	s.t.Helper()
	return s.printed[settlement.Report](s.importing(content)...)
}

func (s settlingShop) syncing(args ...string) []string {
	return append([]string{"settlement", "sync", "--since", "1d", "--tenant", s.ID, "--rate", "100"}, args...)
}

// settling returns the command that reads the gateway's whole report, in the way that the gateway offers.
func (s settlingShop) settling() []string {
	if s.provider == "midtrans" || s.provider == "adyen" {
		return s.importing(s.reportFile())
	}
	return s.syncing()
}

func (s settlingShop) settle() settlement.Report {
	s.t.Helper()
	return s.printed[settlement.Report](s.settling()...)
}

func (s settlingShop) sumOfEntries(types ...string) (sum int64) {
	require.NoError(s.t, database.QueryRow(s.t.Context(),
		"SELECT coalesce(sum(amount), 0) FROM ledger_entries WHERE tenant_id = $1 AND account_id = $2 AND coalesce(type = ANY ($3), true)",
		s.ID, s.AccountID, types).Scan(&sum))
	return sum
}

// written counts everything that a run can write for the tenant.
func (s settlingShop) written() (counts []int) {
	require.NoError(s.t, database.QueryRow(s.t.Context(), `SELECT ARRAY[
		(SELECT count(*) FROM ledger_entries WHERE tenant_id = $1), (SELECT count(*) FROM events WHERE tenant_id = $1),
		(SELECT count(*) FROM settlement_differences WHERE tenant_id = $1), (SELECT count(*) FROM callbacks WHERE tenant_id = $1 AND needs_review),
		(SELECT count(*) FROM reviews JOIN operations ON id = operation_id WHERE tenant_id = $1)]`, s.ID).Scan(&counts))
	return counts
}

func (s settlingShop) assertBooksMatchGateway() {
	s.t.Helper()
	var balance int64
	for _, m := range stack.Simulator.Ledger(s.filter()).Movements {
		amount, err := money.Parse(m.Major(), money.Currency(m.Currency))
		require.NoError(s.t, err)
		balance += amount.Minor * (m.BalanceChange() / m.Amount)
	}
	assert.Equal(s.t, balance, s.sumOfEntries(), "the entries sum to the gateway's balance")
}

func (s settlingShop) openDifferences() (kinds []string) {
	db, err := store.Open(stack.DatabaseURL)
	require.NoError(s.t, err)
	defer db.Close()
	open, total, err := db.OpenDifferences(s.t.Context(), s.ID, s.AccountID, time.Time{}, time.Now().AddDate(1, 0, 0), 100)
	require.NoError(s.t, err)
	require.Len(s.t, open, total)
	for _, difference := range open {
		kinds = append(kinds, string(difference.Kind))
	}
	return kinds
}

func differencesOf(report settlement.Report) (all []string) {
	for _, d := range report.Differences {
		all = append(all, strings.TrimSpace(fmt.Sprint(d.Kind, " ", d.Reference, " ", d.ID)))
	}
	return all
}

func differenceAbout(kind, id string) string { return kind + " " + id + "-1 " + id }

// statement writes a Midtrans file that has no transaction IDs. Each row is an order ID, a type, an amount and a fee.
func statement(rows ...string) string {
	return "Date & Time,Order ID,Transaction Type,Amount,Fee\n" + strings.Join(rows, "\n") + "\n"
}

func statementRow(after time.Duration, cells string) string {
	return time.Now().Add(after).UTC().Format(time.RFC3339) + "," + cells
}

func onEveryGateway(t *testing.T, test func(t *testing.T, s settlingShop)) {
	t.Parallel()
	for _, provider := range simulator.Providers() {
		t.Run(provider, func(t *testing.T) { test(t, newSettlingShop(t, provider)) })
	}
}

func TestSettlementMakesTheBooksSumToTheGatewaysLedger(t *testing.T) {
	onEveryGateway(t, func(t *testing.T, s settlingShop) {
		refunded, inDashboard, lost, won := s.sell("refunded"), s.sell("dashboard"), s.sell("lost"), s.sell("won")
		for _, key := range []string{"first", "second"} {
			s.await(s.accepted(merchant.Refund{PaymentID: refunded, Amount: "100"}.Send(key)), "succeeded")
		}
		if s.provider == "xendit" {
			s.await(s.accepted(merchant.NewPayout("PAYOUT-1").Send("payout")), "succeeded")
		}
		s.configure(true) // Only the report tells Sekali about the rest.
		s.takeBack(stack.Simulator.RefundInDashboard, inDashboard, 20_000)
		s.takeBack(stack.Simulator.DisputePart, lost, 0)
		s.act(stack.Simulator.LoseDispute, lost)
		s.takeBack(stack.Simulator.DisputePart, won, 0)
		s.eventually("the gateway has finished the refund", func() bool {
			s.settle()
			return s.refunded(inDashboard) != s.refunded(won)
		})
		s.act(stack.Simulator.WinDispute, won)
		s.withdraw()

		report := s.settle()
		assert.Empty(t, differencesOf(report))
		assert.Equal(t, report.Rows, report.Matched+report.AccountRows)
		s.assertBooksMatchGateway()
		assert.Negative(t, s.sumOfEntries("fee"))
		assert.Negative(t, s.sumOfEntries("withdrawal"))

		written := s.written()
		again := s.settle()
		assert.Equal(t, []int{report.Matched, 0, 0}, []int{again.Matched, again.Booked, again.Updated})
		assert.Equal(t, written, s.written())
	})
}

func TestSettlementRunsAtOnceBookOnceAndLeaveOtherSystemsAlone(t *testing.T) {
	onEveryGateway(t, func(t *testing.T, s settlingShop) {
		s.sell("ours")
		s.withdraw()
		command := s.settling()
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() {
				_, err := stack.Sekali(t.Context(), command...)
				assert.NoError(t, err)
			})
		}
		runs.Wait()
		s.assertBooksMatchGateway()

		before := s.sumOfEntries("charge", "withdrawal")
		_, err := stack.Simulator.SellOutside(simulator.Sale{Merchant: s.ServerKey, Reference: "TILL-7", Amount: 50_000, Currency: cardAt(s.provider).Currency})
		require.NoError(t, err)
		report := s.settle()
		assert.Equal(t, []int{1, 1, 0}, []int{report.Matched, report.OtherSystems, report.Different})
		assert.Equal(t, before, s.sumOfEntries("charge", "withdrawal"))
		if s.provider != "adyen" { // Adyen deducts all tax in rows that name no payment.
			assert.Zero(t, report.Booked)
		}
	})
}

func TestSettlementBooksOneMovementOnceFromTwoLayoutsAndCorrectsItsFee(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	id := s.sell("order")
	s.await(s.accepted(merchant.Refund{PaymentID: id, Amount: "100"}.Send("refund")), "succeeded")
	original := s.reportFile()
	s.importFile(original)
	otherLayout := func(fee string) string {
		return statement(statementRow(time.Hour, id+"-1,Payment,150000,"+fee), statementRow(time.Hour, id+"-1,Refund,-100,0"))
	}
	report := s.importFile(otherLayout("-6350"))
	assert.Equal(t, []int{2, 0, 0}, []int{report.Matched, report.Booked, report.Different})

	assert.Equal(t, 1, s.importFile(otherLayout("-7000")).Booked)
	assert.Zero(t, s.importFile(original).Booked, "an older report does not undo the correction")
	assert.EqualValues(t, -7000_00, s.sumOfEntries("fee"))

	_, rows, _ := strings.Cut(original, "\n")
	assert.Equal(t, 1, s.importFile(original+strings.SplitAfter(rows, "\n")[0]).Repeated)
}

func TestSettlementSendsEachDifferenceToReviewOnce(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	short, twice, refunded := s.sell("short"), s.sell("twice"), s.sell("refunded")
	unknown := "pay_" + strings.Repeat("a", 26) + "-1"
	file := statement(
		statementRow(0, short+"-1,Payment,140000,0"), statementRow(0, unknown+",Payment,150000,-4000"),
		statementRow(0, twice+"-1,Payment,150000,0"), statementRow(0, twice+"-1,Payment,150000,0"),
		statementRow(0, refunded+"-1,Refund,-500,0"))
	want := []string{
		differenceAbout("amount", short), differenceAbout("duplicate", twice), differenceAbout("missing_here", refunded), "missing_here " + unknown,
	}
	assert.ElementsMatch(t, want, differencesOf(s.importFile(file)))
	assert.EqualValues(t, 3*150_000_00, s.sumOfEntries(), "nothing is booked for a difference")
	assert.Len(t, s.openDifferences(), 4)
	assert.Equal(t, "settlement_difference", s.payment(short).Review.Reason)

	for _, item := range s.queue().Data {
		if item.ID != short {
			s.command(resolving(item.ID, string(item.Outcomes[0]))...)
		}
	}
	written := s.written()
	assert.ElementsMatch(t, want, differencesOf(s.importFile(file)))
	assert.Equal(t, written, s.written())
	assert.Equal(t, []string{"amount"}, s.openDifferences())

	assert.Equal(t, 1, s.importFile(s.reportFile()).Cleared)
	assert.Empty(t, s.openDifferences())
	assert.Empty(t, s.queue().Data)
}

func TestSettlementFindsALatePaymentAndASecondCharge(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	late, twice := s.paidInSilence(), s.sell("twice")
	file := s.reportFile()
	second := strings.SplitAfter(file, "\n")[2]
	file += strings.Replace(second, stack.Simulator.Transactions(simulator.Filter{Reference: twice})[0].ID, "another-id", 1)

	report := s.importFile(file)
	assert.Equal(t, []string{differenceAbout("duplicate", twice)}, differencesOf(report))
	assert.Equal(t, "late_success", s.payment(late).Review.Reason)
	assert.Equal(t, "second_transaction", s.payment(twice).Review.Reason)
	assert.EqualValues(t, 3*150_000_00, s.sumOfEntries("charge"))
	assert.Equal(t, []string{"duplicate"}, s.openDifferences())

	s.command(resolving(twice, "succeeded")...)
	written := s.written()
	assert.Equal(t, differencesOf(report), differencesOf(s.importFile(file)))
	assert.Equal(t, written, s.written())
	assert.Empty(t, s.openDifferences())
}

func TestSettlementNeverBooksOneChargeUnderTwoIDs(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	id := s.sell("order")
	file := strings.Replace(s.reportFile(), stack.Simulator.Transactions(s.filter())[0].ID, "another-id", 1)
	assert.Equal(t, []string{differenceAbout("duplicate", id)}, differencesOf(s.importFile(file)))
	assert.EqualValues(t, 150_000_00, s.sumOfEntries())
}

func TestSettlementIsEvidenceForWhatAdyenNeverSent(t *testing.T) {
	s := newSettlingShop(t, "adyen")
	refunded, disputed := s.sell("refunded"), s.sell("disputed")
	s.configure(true)
	pending := s.await(s.submit(cardAt("adyen")), "pending").ID
	ownRefund := s.await(s.accepted(merchant.Refund{PaymentID: refunded, Amount: "100"}.Send("refund")), "pending").ID
	s.takeBack(stack.Simulator.RefundInDashboard, refunded, 20_000)
	s.takeBack(stack.Simulator.DisputePart, disputed, 0)
	s.eventually("Adyen has finished both refunds", func() bool { return strings.Count(s.reportFile(), ",Refunded,") == 2 })
	older := s.reportFile()

	assert.ElementsMatch(t, []string{differenceAbout("missing_here", refunded), differenceAbout("missing_here", disputed)}, differencesOf(s.importFile(older)))
	assert.Equal(t, []string{"succeeded", "succeeded"}, []string{s.payment(pending).Status, s.payment(ownRefund).Status})
	assert.Equal(t, []string{"", "settlement_difference", "disputed"},
		[]string{s.payment(pending).Review.Reason, s.payment(refunded).Review.Reason, s.payment(disputed).Review.Reason})
	s.assertBooksMatchGateway()

	s.configure(false)
	s.act(stack.Simulator.WinDispute, disputed)
	s.eventually("the dispute is won", func() bool { return s.sumOfEntries("dispute") == 0 })
	assert.Empty(t, differencesOf(s.importFile(older)))
	assert.Zero(t, s.sumOfEntries("dispute"), "an old row does not reopen the dispute")
}

func TestSettlementReviewsAMissingRowUntilALaterReportHasIt(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	ids := []string{s.sell("1"), s.sell("2"), s.sell("3")}
	const week = 7 * 24 * time.Hour
	rows := []string{statementRow(-week, "TILL-1,Payment,1000,0"), statementRow(week, "TILL-2,Payment,1000,0")}
	withRow := func(id string) string {
		rows = append(rows, statementRow(0, id+"-1,Payment,150000,0"))
		return statement(rows...)
	}
	few := s.importFile(withRow(ids[0]))
	assert.True(t, few.Partial)
	assert.Empty(t, s.queue().Data)
	assert.Empty(t, s.importFile(statement(rows[0], rows[2])).Differences, "the other payments are at the report's edge")

	file := withRow(ids[1])
	for range 2 {
		assert.Equal(t, []string{differenceAbout("missing_at_gateway", ids[2])}, differencesOf(s.importFile(file)))
	}
	payment := s.payment(ids[2])
	assert.Equal(t, []string{"succeeded", "settlement_difference"}, []string{payment.Status, payment.Review.Reason})
	assert.EqualValues(t, 3*150_000_00, s.sumOfEntries())

	assert.Equal(t, 1, s.importFile(withRow(ids[2])).Cleared)
	assert.Empty(t, s.queue().Data)
	assert.Empty(t, s.importFile(file).Differences, "a report has shown it")
}

func TestSettlementImportsNothingFromABadFileOrIntoAnotherAccount(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	s.sell("order")
	s.withdraw()
	file, written := s.reportFile(), s.written()
	withdrawals := slices.Repeat([]string{statementRow(0, ",Withdrawal,-1,0")}, 3000)
	s.commandFails("row 3002", s.importing(statement(append(withdrawals, statementRow(0, ",Withdrawal,many,0"))...))...)
	for provider, message := range map[string]string{"midtrans": "check --gateway-account", "adyen": "into the adyen account", "xendit": "settlement sync"} {
		s.commandFails(message, settlingShop{s.addAccount(provider, 5), provider}.importing(file)...)
	}
	otherTenant := settlingShop{shopAt(t, "midtrans"), "midtrans"}
	s.commandFails("made through the gateway account "+s.AccountID, otherTenant.importing(file)...)
	assert.Zero(t, otherTenant.sumOfEntries())
	assert.Equal(t, written, s.written())

	assert.Equal(t, 3000, s.importFile(statement(withdrawals...)).Booked, "rows that are alike are all real")
	assert.Zero(t, s.importFile(statement(withdrawals[:2500]...)).Booked)
}

func TestSettlementSyncBacksOffAndNamesTheAccountsThatItSkips(t *testing.T) {
	s := newSettlingShop(t, "stripe")
	s.sell("order")
	filesOnly := s.addAccount("midtrans", 5)
	s.fault(simulator.Fault{Kind: simulator.RateLimit, Call: simulator.CallAny, Times: 4})
	report := s.printed[settlement.SyncReport](s.syncing()...)
	assert.Equal(t, 1, report.Matched)
	assert.Equal(t, []settlement.SyncAccount{{Account: filesOnly.AccountID, Gateway: "midtrans"}}, report.Skipped)
	assert.Zero(t, s.printed[settlement.SyncReport](s.syncing("--until", "1h")...).Rows)
	s.commandFails("no gateway account", s.syncing("--gateway-account", "gwa_none")...)
}

func TestSettlementSyncReadsEveryPage(t *testing.T) {
	s := newSettlingShop(t, "xendit")
	s.sell("first")
	for i := range 120 {
		_, err := stack.Simulator.SellOutside(simulator.Sale{Merchant: s.ServerKey, Reference: fmt.Sprint("TILL-", i), Amount: 50_000, Currency: "IDR"})
		require.NoError(t, err)
	}
	s.sell("last")
	report := s.settle()
	assert.Equal(t, []int{122, 2, 120}, []int{report.Rows, report.Matched, report.OtherSystems})
}

func TestSettlementMatchesARefundAndAChargeThatWereReversed(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"midtrans", "xendit", "adyen"} {
		t.Run(provider, func(t *testing.T) {
			s := newSettlingShop(t, provider)
			refunded, reversed := s.sell("refunded"), s.sell("reversed")
			refund := s.await(s.accepted(merchant.Refund{PaymentID: refunded, Amount: "100"}.Send("refund")), "succeeded").ID
			s.configure(true)
			s.act(stack.Simulator.Reverse, reversed)
			if provider != "midtrans" {
				s.act(stack.Simulator.ReverseTransfer, refund)
			}
			s.settle()
			assert.Equal(t, "reversed", s.payment(reversed).Status)
			s.assertBooksMatchGateway()
			assert.Empty(t, differencesOf(s.settle()))
		})
	}
}

func TestSettlementWorksBehindPgBouncer(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	pooledURL, err := stack.PgBouncer(t.Context())
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("needs PgBouncer")
	}
	require.NoError(t, err)
	s.await(s.accepted(merchant.Refund{PaymentID: s.sell("order"), Amount: "100"}.Send("refund")), "succeeded")
	file := s.reportFile() + statementRow(7*24*time.Hour, "pay_"+strings.Repeat("b", 26)+"-1,id-1,Payment,qris,settlement,1000,0,0\n") +
		statementRow(-7*24*time.Hour, "TILL-1,id-2,Payment,qris,settlement,1000,0,0\n")
	for range 2 {
		assert.Contains(t, mustRun(t, stack, []string{"SEKALI_DATABASE_URL=" + pooledURL}, s.importing(file)...), "Matched: 2. Different: 1.")
	}
	s.assertBooksMatchGateway()
}

func TestScheduledSettlementGoesOnPastAnAccountThatFails(t *testing.T) {
	s := newSettlingShop(t, "stripe")
	s.sell("order")
	refused := s.addAccount("xendit", -5)
	refused.fault(simulator.Fault{Kind: simulator.ErrorBefore, Call: simulator.CallAny, Code: http.StatusForbidden, Times: simulator.Always})

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: workflows.UpkeepQueue}, workflows.ReconcileWorkflow,
		workflows.ReconcileInput{Hours: 1, Tenant: s.ID})
	require.NoError(t, err)
	var result struct {
		reconcile.Report
		Settlement settlement.SyncReport `json:"settlement"`
	}
	require.NoError(t, run.Get(ctx, &result))
	assert.Equal(t, []int{1, 1}, []int{result.Checked, result.Settlement.Matched})
	require.Len(t, result.Settlement.Failed, 1)
	assert.Equal(t, refused.AccountID, result.Settlement.Failed[0].Account)
	s.assertBooksMatchGateway()
	s.commandFails(refused.AccountID+" was not synced", s.syncing()...)
}

// saveAsXLSX converts a CSV file as a spreadsheet would: numbers stop being text, and texts become shared strings.
func saveAsXLSX(t *testing.T, csvPath string) string {
	content, err := os.ReadFile(csvPath)
	require.NoError(t, err)
	workbook, line := excelize.NewFile(), 0
	for text := range strings.Lines(string(content)) {
		var cells []any
		for value := range strings.SplitSeq(strings.TrimSpace(text), ",") {
			if number, err := strconv.Atoi(value); err == nil {
				cells = append(cells, number)
			} else {
				cells = append(cells, value)
			}
		}
		line++
		require.NoError(t, workbook.SetSheetRow("Sheet1", fmt.Sprint("A", line), &cells))
	}
	require.NoError(t, workbook.SaveAs(csvPath+".xlsx"))
	return csvPath + ".xlsx"
}

func TestSettlementImportsAnXLSXFile(t *testing.T) {
	s := newSettlingShop(t, "midtrans")
	s.await(s.accepted(merchant.Refund{PaymentID: s.sell("order"), Amount: "100"}.Send("refund")), "succeeded")
	s.withdraw()
	workbook := saveAsXLSX(t, s.file(s.reportFile()))
	report := s.printed[settlement.Report]("settlement", "import", "--gateway-account", s.AccountID, workbook)
	assert.Equal(t, []int{3, 0}, []int{report.Rows, report.Different})
	s.assertBooksMatchGateway()
	assert.Zero(t, s.settle().Booked, "the CSV file has the same rows")
}
