package reportfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sekali/sekali/internal/ledger"
	"github.com/sekali/sekali/internal/money"
)

const (
	// maxIDBytes is far more than either gateway allows, and keeps a key small enough for a database index.
	maxIDBytes = 500
	// spreadsheetDigits is the number of digits that a spreadsheet keeps of a number.
	spreadsheetDigits = 15
)

// record is one data row. Its methods keep the first problem in err, so that a layout can read all fields and check once.
type record struct {
	sheetRow
	report *report
	header *header
	err    error
}

// written returns an empty cell if the file lacks the column.
func (r *record) written(f field) cell {
	position, ok := r.header.positions[f]
	if !ok || position >= len(r.cells) {
		return cell{}
	}
	return r.cells[position]
}

// cell is like written, but it also treats a placeholder for "nothing" as empty.
func (r *record) cell(f field) cell {
	c := r.written(f)
	switch c.text {
	case "-", "–", "—", "N/A", "n/a", "NULL", "null":
		return cell{}
	}
	return c
}

func (r *record) text(f field) string { return r.cell(f).text }

// fail records a problem. Its text continues a sentence whose subject is the cell's value.
func (r *record) fail(f field, problem error) {
	if r.err != nil {
		return
	}
	if !r.header.has(f) {
		r.err = fmt.Errorf(`row %d needs a column for %s: export it, or name its header with --column %s="HEADER"`, r.line, f, f)
		return
	}
	r.err = fmt.Errorf("row %d, column %q: %s %w", r.line, r.header.titles[r.header.positions[f]], quote(r.written(f).text), problem)
}

// require fails if the cell is empty.
func (r *record) require(f field) {
	if r.text(f) == "" {
		r.fail(f, errors.New("is not a value: fill it in, or download the report again"))
	}
}

// describe names a cell in a message about another cell.
func (r *record) describe(f field) string {
	return fmt.Sprintf("%s in row %d", quote(r.text(f)), r.line)
}

func quote(text string) string {
	const maxShown = 60
	if len(text) > maxShown {
		text = strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	return strconv.Quote(text)
}

var scientific = regexp.MustCompile(`^-?\d([.,]\d+)?[eE]\+\d+$`)

// isScientific recognizes how a spreadsheet writes a number that is too long for its cell: 8.8E+15.
func isScientific(text string) bool {
	return strings.Contains(text, "+") && scientific.MatchString(text)
}

// id reads a reference or an ID.
func (r *record) id(f field) string {
	c := r.cell(f)
	if c.numeric {
		c.text = strings.TrimSuffix(c.text, ".0")
	}
	switch {
	case c.numeric && (!allDigits(c.text) || r.mayHaveLostDigits(f, c.text)), isScientific(c.text):
		r.fail(f, errors.New("is an ID that a spreadsheet may have turned into a number, which loses digits: import the gateway's CSV file"))
	case len(c.text) > maxIDBytes:
		r.fail(f, fmt.Errorf("is longer than the limit of %d bytes for an ID: check that this is the right column", maxIDBytes))
	case strings.ContainsFunc(c.text, func(r rune) bool { return r == unicode.ReplacementChar || unicode.IsControl(r) }):
		r.fail(f, errors.New(`has a line break or a character that cannot be read: correct it, and save the file as "CSV UTF-8"`))
	}
	return c.text
}

func allDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func (r *record) currency(f field) money.Currency {
	if normalize(r.text(f)) == "rp" {
		return rupiah
	}
	currency, err := money.ParseCurrency(r.text(f))
	if err != nil {
		r.fail(f, err)
	}
	return currency
}

// idKey is the key of a movement that IDs identify.
func idKey(parts ...string) string { return strings.Join(parts, "|") }

// valueKey is the key of a movement with no ID of its own. It omits the seconds, because Excel drops them when it saves a CSV file.
func valueKey(row ledger.Row, parts ...string) string {
	return idKey(append(parts, row.Amount.String(), row.OccurredAt.UTC().Truncate(time.Minute).Format("2006-01-02T15:04Z"))...)
}
