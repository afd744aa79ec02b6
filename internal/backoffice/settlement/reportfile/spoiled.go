package reportfile

import (
	"fmt"
	"strings"
)

// columnStorage detects a spreadsheet that has opened a CSV file with the formats of another country. The spreadsheet then converts
// what it can, wrongly (05/01/2027 becomes 1 May, and 150.000 becomes 150), and leaves the rest as text (13/01/2027 and 1.500.000).
type columnStorage struct {
	// number and text name the first cell of each kind.
	number, text string
	// hasFraction is true if one of the numbers has decimal places.
	hasFraction bool
	// longIDsAreText is known once an ID has more digits than a spreadsheet keeps.
	longIDsAreText convention[bool]
}

func (r *record) storage(f field) *columnStorage {
	if r.report.storage[f] == nil {
		r.report.storage[f] = &columnStorage{}
	}
	return r.report.storage[f]
}

// otherKind notes whether the cell is a number or a text, and names an earlier cell of the other kind if the column has one.
func (r *record) otherKind(f field) string {
	if r.delimited {
		return ""
	}
	storage := r.storage(f)
	same, other := &storage.text, storage.number
	if r.cell(f).numeric {
		same, other = &storage.number, storage.text
	}
	if *same == "" {
		*same = r.describe(f)
	}
	return other
}

func (r *record) failMix(f field, other string) {
	r.fail(f, fmt.Errorf("and %s are a mix of numbers and text, so a spreadsheet may have misread this column: "+
		"import the file as it was downloaded, or as CSV", other))
}

// checkDateStorage is called for dates that such a spreadsheet may have converted, and for dates that it would have left as text.
func (r *record) checkDateStorage() {
	if other := r.otherKind(fieldTime); other != "" {
		r.failMix(fieldTime, other)
	}
}

// checkAmountStorage does the same for amounts. The text "500" looks like a number, so a mix is allowed if the file's amounts are text.
func (r *record) checkAmountStorage(f field, n number) {
	if r.cell(f).numeric && strings.Trim(n.fraction, "0") != "" {
		r.storage(f).hasFraction = true
	}
	other := r.otherKind(f)
	if other == "" {
		return
	}
	// Where the decimal separator is a comma, 4.88 can only be a number. Then 150.125 in the same column may be a number too.
	hasNumbers := r.storage(f).hasFraction && r.report.decimal.value == ','
	if hasNumbers || !r.report.amountsAreText.settle(r.report, observeTextAmounts) {
		r.failMix(f, other)
	}
}

// observeTextAmounts looks for a value such as "150.000" or "4.50". A spreadsheet that converts amounts drops such a last zero.
func observeTextAmounts(rec *record) {
	for _, column := range rec.report.layout.columns {
		if c := rec.cell(column.field); column.isAmount && !c.numeric {
			if n, err := parseNumber(c); err == nil && n.symbol == "" && strings.HasSuffix(n.fraction, "0") {
				rec.report.amountsAreText.observe(rec, column.field, true)
			}
		}
	}
}

// mayHaveLostDigits reports whether a spreadsheet may have put zeros in place of the last digits of a long ID.
// Real IDs can end in zeros too, so another long ID of the column that does not end in zeros settles it.
func (r *record) mayHaveLostDigits(f field, id string) bool {
	if len(id) <= spreadsheetDigits || hasExtraDigits(id) {
		return false
	}
	areText := &r.storage(f).longIDsAreText
	return !areText.settle(r.report, func(rec *record) {
		if hasExtraDigits(rec.text(f)) {
			areText.observe(rec, f, true)
		}
	})
}

func hasExtraDigits(id string) bool {
	return allDigits(id) && len(strings.Trim(id, "0")) > spreadsheetDigits
}
