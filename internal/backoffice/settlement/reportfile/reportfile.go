// Package reportfile reads the settlement report files of Midtrans and Adyen, as CSV or XLSX.
//
// It accepts files as people save them, but it never guesses a value: see docs/report-files.md.
package reportfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sekali/sekali/internal/ledger"
)

// Summary counts the data rows of a file. Titles, headers, blank rows and totals are not data rows.
type Summary struct {
	// Rows counts all data rows, including those of the other two counts.
	Rows int
	// NoMovement counts the rows that moved no money, such as pending and expired payments.
	NoMovement int
	// OtherAccounts counts the rows of merchant accounts other than Options.MerchantAccount.
	OtherAccounts int
}

// layout describes one provider's report.
type layout struct {
	columns []column
	// defaultZone is the time zone of a file that names none. If it is empty, the user must give one.
	defaultZone string
	// newTranslator returns the translator for one file.
	newTranslator func() translator
}

// translator turns a data row into a movement. It returns false for a row that moved no money.
type translator func(*record) (ledger.Row, bool)

var layouts = map[string]layout{"midtrans": midtransLayout, "adyen": adyenLayout}

// Supports reports whether Read knows the provider's report files.
func Supports(provider string) bool {
	_, ok := layouts[provider]
	return ok
}

// Read calls visit for each movement of money in the file, in the file's order, and returns an error of visit unchanged.
//
// A later row can show that an earlier row was misread, so the caller must discard all rows if Read returns an error.
// Rows that are identical can both be real. They have the same Key, and the caller numbers them.
func Read(path string, options Options, visit func(ledger.Row) error) (_ Summary, err error) {
	settings, err := options.parse()
	if err != nil {
		return Summary{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	book, err := openBook(file, settings)
	if err != nil {
		return Summary{}, err
	}
	defer func() { err = cmp.Or(book.close(), err) }()
	report, err := findReport(book, settings)
	if err != nil {
		return Summary{}, err
	}
	return report.read(visit)
}

func (r *report) read(visit func(ledger.Row) error) (Summary, error) {
	var summary Summary
	translate := r.layout.newTranslator()
	accounts := accountFilter{wanted: r.merchantAccount}
	err := r.eachRecord(r.onProgress, func(rec *record) error {
		summary.Rows++
		if !accounts.accepts(rec) {
			summary.OtherAccounts++
			return rec.err
		}
		row, moved := translate(rec)
		if rec.err != nil {
			return rec.err
		}
		if !moved {
			summary.NoMovement++
			return nil
		}
		row.Line = rec.line
		return visit(row)
	})
	if err == nil && summary.Rows > 0 && summary.OtherAccounts == summary.Rows {
		err = fmt.Errorf("the file has no row of the merchant account %q, and its first row is of %q: import it into that gateway account",
			accounts.wanted, accounts.first)
	}
	return summary, err
}

// accountFilter keeps the rows of one merchant account, because an Adyen report can combine several.
type accountFilter struct {
	wanted, first string
}

func (f *accountFilter) accepts(rec *record) bool {
	account := rec.text(fieldMerchantAccount)
	if account == "" {
		return true
	}
	if f.first == "" {
		f.first = account
	}
	if f.wanted != "" {
		return strings.EqualFold(account, f.wanted)
	}
	if account != f.first {
		rec.fail(fieldMerchantAccount, errors.New("is a second merchant account in this file: export one account at a time"))
	}
	return true
}
