package reportfile

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/operation"
)

func TestMidtransReportGivesARowForEachMovement(t *testing.T) {
	rows, summary, err := readRows("testdata/midtrans.csv", midtrans)
	require.NoError(t, err)
	assert.Equal(t, Summary{Rows: 6, NoMovement: 1}, summary)
	assert.Equal(t, []string{
		"charge ref=order-1 id=tx-1 payment=tx-1 IDR 150000 fee=IDR -1050 tax=-115.50 01-05 07:30",
		"charge ref=order-2 id=tx-2 payment=tx-2 IDR 1500000 fee=IDR -45500 tax=-5005 01-05 20:00",
		"refund ref=order-2 id= payment=tx-2 IDR -250000 fee=IDR 0 tax=0 01-13 03:00",
		"dispute ref=order-2 id= payment=tx-2 IDR -500000 fee=IDR 0 tax=0 01-14 16:59",
		"withdrawal ref= id=wd-1 payment= IDR -800000 fee=IDR 0 tax=0 01-15 01:00",
	}, each(rows, describe))
	assert.Equal(t, 5, rows[2].Line)
}

func TestAdyenReportGivesARowForEachMovement(t *testing.T) {
	rows, summary, err := readRows("testdata/adyen.csv", adyen)
	require.NoError(t, err)
	assert.Equal(t, Summary{Rows: 7, NoMovement: 1}, summary)
	assert.Equal(t, []string{
		"charge ref=order-1 id=PSP1 payment=PSP1 EUR 1250 fee=EUR -4.88 tax=0 01-05 10:26",
		"charge ref=order-2 id=PSP2 payment=PSP2 USD 100 fee=EUR -1.50 tax=0 01-05 23:15",
		"refund ref=order-1 id=REF1 payment=PSP1 EUR -200 fee=EUR 0 tax=0 01-13 08:00",
		"dispute ref=order-1 id=DIS1 payment=PSP1 EUR -49.99 fee=EUR -7.50 tax=0 01-14 15:00",
		"fee ref= id= payment= EUR -2.13 fee=EUR 0 tax=0 01-15 03:00",
		"withdrawal ref= id= payment= EUR -1000 fee=EUR 0 tax=0 01-15 03:00",
	}, each(rows, describe))
}

func TestAdyenReversalsNameWhatTheyUndo(t *testing.T) {
	report := `Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Modification Reference,` +
		`Gross Currency,Gross Debit,Gross Credit,Net Currency,Net Debit,Net Credit,Commission
P1,o1,2027-07-01 12:00:00,CEST,SettledReversed,C1,EUR,10,,EUR,9,,-1
P2,o2,2027-07-01 12:00:00,EDT,RefundedReversed,R2,EUR,,10,EUR,,10,
P3,o3,2027-07-01 12:00:00,Europe/London,ChargebackReversed,D3,EUR,,10,EUR,,10,
,,2027-07-01 12:00:00,GMT+5:30,DepositCorrection,Deposit,,,,EUR,25,,
`
	assert.Equal(t, []string{
		"reversal ref=o1 id=P1 payment=P1 EUR -10 fee=EUR 1 tax=0 07-01 10:00",
		"reversal ref=o2 id=R2 payment=P2 EUR 10 fee=EUR 0 tax=0 07-01 16:00",
		"dispute ref=o3 id=D3 payment=P3 EUR 10 fee=EUR 0 tax=0 07-01 11:00",
		"adjustment ref= id= payment= EUR -25 fee=EUR 0 tax=0 07-01 06:30",
	}, each(mustRead(t, save(t, report), adyen), describe))
}

func TestAdyenRowsOfOtherMerchantAccountsAreOnlyCounted(t *testing.T) {
	path := save(t, strings.Replace(sample(t, "adyen.csv"), "TokoWeb,PSP2", "TokoApp,PSP2", 1))
	rows, summary, err := readRows(path, Options{Provider: "adyen", MerchantAccount: "TokoApp"})
	require.NoError(t, err)
	assert.Equal(t, Summary{Rows: 7, OtherAccounts: 6}, summary)
	assert.Equal(t, []string{"charge 100 -1.50"}, each(rows, amounts))

	_, _, err = readRows(path, adyen)
	assert.ErrorContains(t, err, `row 3, column "Merchant Account": "TokoApp" is a second merchant account`)
	_, _, err = readRows(path, Options{Provider: "adyen", MerchantAccount: "Other"})
	assert.ErrorContains(t, err, `no row of the merchant account "Other"`)
}

func TestAFileThatIsSavedAgainGivesTheSameRowsAndKeys(t *testing.T) {
	for _, options := range []Options{midtrans, adyen} {
		text := sample(t, options.Provider+".csv")
		want := mustRead(t, save(t, text), options)
		// The comma in Adyen's payout description is followed by a space, and must stay.
		delimit := func(delimiter string) string { return strings.NewReplacer(", ", ", ", ",", delimiter).Replace(text) }
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(delimit("\t"))
		require.NoError(t, err)
		paths := map[string]string{
			"BOM and CRLF":      save(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")),
			"CR alone":          save(t, strings.ReplaceAll(text, "\n", "\r")),
			"no last line end":  save(t, strings.TrimSpace(text)),
			"decimal commas":    save(t, strings.ReplaceAll(delimit(";"), ".", ",")),
			"UTF-16 with tabs":  save(t, utf16),
			"titles and a note": save(t, "Report, January\n\n"+text+"\nPrinted by finance\n"),
			"XLSX":              saveSheet(t, typedCells(t, text)),
		}
		if options.Provider == "midtrans" {
			paths["Indonesian"] = "testdata/midtrans-indonesian.csv"
		}
		for name, path := range paths {
			t.Run(options.Provider+"/"+name, func(t *testing.T) {
				got := mustRead(t, path, options)
				assert.Equal(t, each(want, describe), each(got, describe))
				assert.Equal(t, each(want, key), each(got, key))
			})
		}
	}
}

// statement returns a Midtrans file. Each row has a time, an order, a type, an amount and a fee.
func statement(rows ...string) string {
	return "Date & Time;Order ID;Type;Amount;Fee\n" + strings.Join(rows, "\n") + "\n"
}

func TestKeysDifferUnlessRowsAreIdentical(t *testing.T) {
	keys := each(mustRead(t, save(t, statement(
		"2027-01-05 10:00:01;a;Refund;100;", "2027-01-05 10:00:59;a;Refund;100;", "2027-01-05 10:01:00;a;Refund;100;",
		"2027-01-05 10:00:01;b;Refund;100;", "2027-01-05 10:00:01;a;Refund;101;", "2027-01-05 10:00:01;a;Chargeback;100;",
	)), midtrans), key)
	assert.Equal(t, keys[0], keys[1])
	for i := 1; i < len(keys); i++ {
		assert.NotContains(t, keys[i+1:], keys[i])
	}
}

func TestMidtransSignsFollowTheLedgerWhateverTheFileDoes(t *testing.T) {
	for name, test := range map[string]struct{ rows, want []string }{
		"all positive": {
			[]string{"Chargeback;50;5", "Payment;100;2", "Refund;10;-1", "Reversal;100;"},
			[]string{"dispute -50 -5", "charge 100 -2", "refund -10 1", "reversal -100 0"},
		},
		"money out is negative": {
			[]string{"Chargeback;50;", "Reversal;-100;2", "Payment;100;-2", "Reversal;10;", "Adjustment;7;"},
			[]string{"dispute 50 0", "reversal -100 2", "charge 100 -2", "reversal 10 0", "adjustment 7 0"},
		},
		"only a fee shows the convention": {[]string{"Chargeback;50;", "Payment;100;-2"}, []string{"dispute 50 0", "charge 100 -2"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, statement("2027-01-05;a;"+strings.Join(test.rows, "\n2027-01-05;a;")))
			assert.Equal(t, test.want, each(mustRead(t, path, midtrans), amounts))
		})
	}
}

func TestMidtransReversalsNameWhatTheyUndo(t *testing.T) {
	rows := mustRead(t, save(t, `Date,Order ID,Transaction ID,Refund ID,Type,Status,Amount
2027-01-05,a,tx-1,,Reversal,deny,-100
2027-01-05,b,tx-2,77,Refund,success,-10
2027-01-06,b,tx-2,77,Reversal,success,10
2027-01-06,c,tx-3,,Reversal,success,10
`), midtrans)
	assert.Equal(t, []string{"tx-1", "77", "77", ""}, each(rows, func(row ledger.Row) string { return row.GatewayID }))
}

func TestOtherMidtransLayoutsNeedNoFlags(t *testing.T) {
	for report, want := range map[string]string{
		"order_id,gross_amount,transaction_status,transaction_time\na,150000.00,refund,2027-01-05T10:00:00+08:00"://
		"charge ref=a id= payment= IDR 150000 fee=IDR 0 tax=0 01-05 02:00",
		"Order ID,Date & Time,Type,Amount,Fee\na,2027-01-05 10:00,GoPay,9000,180"://
		"charge ref=a id= payment= IDR 9000 fee=IDR -180 tax=0 01-05 03:00",
		"Withdrawal ID,Requested Date,Completion Date,Status,Transaction Amount\nw,4 Jan 2027,5 Jan 2027 09:00,Completed,9000"://
		"withdrawal ref= id=w payment= IDR -9000 fee=IDR 0 tax=0 01-05 02:00",
	} {
		assert.Equal(t, []string{want}, each(mustRead(t, save(t, report), midtrans), describe))
	}
}

func TestAmbiguousValuesAreSettledByALaterRow(t *testing.T) {
	for last, want := range map[string]string{"13/02/2027": "02-01", "02/13/2027": "01-02"} {
		rows := mustRead(t, save(t, statement("01/02/2027 12:00;a;Payment;150.000;", last+";b;Payment;1.500.000;")), midtrans)
		assert.Equal(t, "charge ref=a id= payment= IDR 150000 fee=IDR 0 tax=0 "+want+" 05:00", describe(rows[0]))
	}
}

func TestFlagsSettleWhatTheFileDoesNot(t *testing.T) {
	options, flags := midtrans, pflag.NewFlagSet("import", pflag.ContinueOnError)
	options.RegisterFlags(flags)
	require.NoError(t, flags.Parse([]string{
		"--column", "amount=Bruto, Rp", "--column=reference=Nota", "--decimal-separator=,", "--date-order=dmy", "--time-zone=Asia/Makassar",
	}))
	rows := mustRead(t, save(t, "Tanggal;Nota;Bruto, Rp;Status\n01/02/2027 12:00;a;150.000;settlement\n"), options)
	assert.Equal(t, "IDR 150000", rows[0].Amount.String())
	assert.Equal(t, time.Date(2027, time.February, 1, 4, 0, 0, 0, time.UTC), rows[0].OccurredAt)
}

func TestARefusalNamesTheCause(t *testing.T) {
	const good = "2027-01-05;a;Payment;100;1"
	payment := func(date, amount string) string { return fmt.Sprintf("%s;a;Payment;%s;", date, amount) }
	adyenText := sample(t, "adyen.csv")
	for _, test := range []struct {
		options       Options
		content, want string
	}{
		{midtrans, statement(payment("2027-01-05", "150.000")), `row 2, column "Amount": "150.000" is ambiguous: use --decimal-separator ","`},
		{midtrans, statement(payment("2027-01-05", "150.000"), payment("2027-01-05", "4.50")), `"150.000" is ambiguous`},
		{midtrans, statement(payment("2027-01-05", "1,50"), payment("2027-01-05", "4.50")), `same decimal separator as "1,50" in row 2`},
		{Options{Provider: "midtrans", DecimalSeparator: ","}, statement(payment("2027-01-05", "4.50")), "that --decimal-separator gives"},
		{midtrans, statement(payment("01/02/2027", "1")), `"01/02/2027" is ambiguous: use --date-order`},
		{midtrans, statement(payment("13/02/2027", "1"), payment("02/13/2027", "1")), `same order of day and month as "13/02/2027" in row 2`},
		{midtrans, statement(payment("31 Feb 2027", "1")), `"31 Feb 2027" is not a date`},
		{midtrans, statement(payment("", "1")), `row 2, column "Date & Time": "" is not a value`},
		{midtrans, statement(payment("2027-01-05", "")), `column "Amount": "" is not a value`},
		{midtrans, statement(payment("2027-01-05", "-5")), "is negative, but the row is a payment"},
		{midtrans, statement(payment("2027-01-05", "USD 5")), "is not an amount in IDR"},
		{midtrans, statement(payment("2027-01-05", "1.23457E+11")), "scientific notation"},
		{midtrans, statement(good, "2027-01-05;8.8E+15;Payment;1;"), `row 3, column "Order ID": "8.8E+15" is an ID that a spreadsheet`},
		{midtrans, statement("2027-01-05;a;Cashback;1;"), `"Cashback" is not a known type`},
		{midtrans, statement("2027-01-05;a;Reversal;1;"), "may be money in or money out"},
		{midtrans, "Date,Order ID,Amount,Status\n2027-01-05,a,1,on hold\n", `"on hold" is not a known status`},
		{midtrans, "Date,Order ID,Amount\n2027-01-05,a,1\n", "no column for status"},
		{midtrans, "Title\nDate;Order ID;Bruto;Status\n", `row 2 are "Date", "Order ID", "Bruto", "Status". Export`},
		{midtrans, "Date;Order ID;Bruto;Status\n", `--column amount="HEADER"`},
		{midtrans, "Date;Order ID;Amount;Amount;Status\n", `two columns named "Amount"`},
		{Options{Provider: "midtrans", Columns: map[string]string{"tax": "Levy"}}, statement(good), `--column tax="Levy" names no header`},
		{Options{Provider: "midtrans", Columns: map[string]string{"sum": "Amount"}}, statement(good), "use one of time, reference, amount"},
		{midtrans, statement(good, ";;;5;", good), "row 3 is among the transactions"},
		{midtrans, statement(good, "2027-01-05;a;Payment;1;000;"), "row 3 has 6 cells, but the header has 5"},
		{midtrans, statement(good) + "2027-01-05;a;Payment;10", "cut off"},
		{adyen, adyenText + "Toko,TokoWeb,PSP3,ord", "cut off"},
		{midtrans, statement(good, `2027-01-05;"a;Payment;1;`, good), "row 3 has a quote"},
		{midtrans, statement(good, strings.Repeat("x", 2*maxRowBytes)), "row 3 is longer than the limit of 1 MiB"},
		{adyen, strings.Replace(adyenText, "Settled", "Authorised", 1), `row 2, column "Type": "Authorised" is not a known type`},
		{adyen, strings.Replace(adyenText, "CET", "CST", 1), `"CST" is not one certain time zone: name it with --time-zone`},
		{adyen, statement(good), "no column for psp_reference"},
		{midtrans, "", "the file is empty"},
		{midtrans, "%PDF-1.7", "download the report as CSV or XLSX"},
		{midtrans, "7z\xbc\xaf\x27\x1c", "7z archive: unpack it"},
		{midtrans, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx"},
		{Options{Provider: "stripe"}, statement(good), `not for "stripe"`},
	} {
		_, _, err := readRows(save(t, test.content), test.options)
		assert.ErrorContains(t, err, test.want)
	}
}

func TestAnErrorOfTheVisitorEndsTheReading(t *testing.T) {
	failure, calls := errors.New("the database is gone"), 0
	_, err := Read("testdata/midtrans.csv", midtrans, func(ledger.Row) error {
		calls++
		return failure
	})
	assert.Equal(t, failure, err)
	assert.Equal(t, 1, calls)
}

// manyPayments returns a Midtrans report in which payment i has the reference order-i and the amount 1000+i.
func manyPayments(count int) string {
	var text strings.Builder
	text.WriteString("Date & Time,Order ID,Transaction ID,Transaction Type,Channel,Status,Amount,Fee,Tax\n")
	for i := range count {
		fmt.Fprintf(&text, "2027-01-05 14:30:15,order-%d,tx-%033d,Payment,QRIS,settlement,%d,1050,115.50\n", i, i, 1000+i)
	}
	return text.String()
}

func bothFormats(t testing.TB, text string) map[string]string {
	return map[string]string{"CSV": save(t, text), "XLSX": saveSheet(t, typedCells(t, text))}
}

func TestALargeFileIsReadWholeWithProgress(t *testing.T) {
	const count = 10_000 // The sheet and its strings are too large to stay in memory.
	temporary := t.TempDir()
	paths := bothFormats(t, manyPayments(count))
	t.Setenv("TMPDIR", temporary)
	for format, path := range paths {
		var fractions []float64
		rows := mustRead(t, path, Options{Provider: "midtrans", OnProgress: func(done, total int64) {
			fractions = append(fractions, float64(done)/float64(total))
		}})
		require.Len(t, rows, count, format)
		for i, row := range rows {
			require.Equal(t, fmt.Sprintf("order-%d IDR %d", i, 1000+i), row.Reference+" "+row.Amount.String(), format)
		}
		assert.IsNonDecreasing(t, fractions, format)
		assert.InDelta(t, 0.5, fractions[len(fractions)/2], 0.2, format)
		assert.Equal(t, 1.0, fractions[len(fractions)-1], format)
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func BenchmarkRead(b *testing.B) {
	const count = 100_000
	for format, path := range bothFormats(b, manyPayments(count)) {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				summary, err := Read(path, midtrans, func(ledger.Row) error { return nil })
				require.NoError(b, err)
				require.Equal(b, count, summary.Rows)
			}
			b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func TestAnAdyenRefundRowHasItsOwnReferenceOnlyIfSekaliSentIt(t *testing.T) {
	own := operation.NewID(operation.Refund, "tenant", "key").Reference(1)
	for written, want := range map[string]string{own: own, "typed by hand": "order-1", "": "order-1"} {
		rows := mustRead(t, save(t, strings.Replace(sample(t, "adyen.csv"), "refund-1", written, 1)), adyen)
		assert.Equal(t, want, rows[2].Reference)
	}
}
