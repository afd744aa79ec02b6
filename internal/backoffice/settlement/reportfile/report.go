package reportfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// report is the sheet that is being read, with what has been learned about its formats.
type report struct {
	settings
	sheet    sheet
	header   *header
	uses1904 bool
	// zones remembers the zones that rows have named, because loading a zone is slow.
	zones map[string]*time.Location
	// storage remembers how each column of an XLSX file stores its values.
	storage map[field]*columnStorage
	// amountsAreText is known once an amount of an XLSX file shows that no spreadsheet has converted it.
	amountsAreText convention[bool]
}

// findReport chooses the sheet: the one that the user names, or else the only visible one with a complete header.
func findReport(b *book, s settings) (*report, error) {
	var found *report
	var names []string
	var closestErr error
	mostColumns := -1
	for _, sheet := range b.sheets {
		names = append(names, quote(sheet.name))
		if chosen := sheet.name == "" || strings.EqualFold(sheet.name, s.sheetName) || s.sheetName == "" && !sheet.hidden; !chosen {
			continue
		}
		h, err := s.findHeader(sheet)
		switch {
		case err == nil && found != nil:
			return nil, fmt.Errorf("the sheets %q and %q both have a report: import one at a time with --sheet", found.sheet.name, sheet.name)
		case err == nil:
			found = &report{
				settings: s, sheet: sheet, header: h, uses1904: b.uses1904,
				zones: map[string]*time.Location{}, storage: map[field]*columnStorage{},
			}
		case len(h.positions) > mostColumns:
			closestErr, mostColumns = err, len(h.positions)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case closestErr != nil:
		return nil, closestErr
	}
	return nil, fmt.Errorf("--sheet must name one of the file's sheets: %s", strings.Join(names, ", "))
}

// eachRecord calls visit for each data row. The record is valid only during the call.
func (r *report) eachRecord(onProgress progress, visit func(*record) error) error {
	rec := &record{report: r, header: r.header}
	// A row that is neither data nor a total is a note. It is safe to skip only at the end of a table.
	noteLine, firstWidth := 0, 0
	return r.sheet.scan(onProgress, func(row sheetRow) error {
		if row.line <= r.header.line || countFilled(row.cells) == 0 {
			return nil
		}
		rec.sheetRow, rec.err = row, nil
		if !rec.hasDate() {
			if repeated, err := r.matchHeader(row); err == nil {
				rec.header, noteLine, firstWidth = repeated, 0, 0
				return nil
			}
			if rec.isTotal() {
				return nil
			}
			if rec.isNote() {
				noteLine = row.line
				return nil
			}
		}
		if noteLine != 0 {
			return fmt.Errorf("row %d is among the transactions, but has no date, type or status: complete it or delete it", noteLine)
		}
		if firstWidth == 0 {
			firstWidth = len(row.cells)
		}
		if err := rec.checkWidth(firstWidth); err != nil {
			return err
		}
		return visit(rec)
	})
}

// lookAhead reads the data rows from the start until found returns true. It ignores errors, because the main pass will meet them.
func (r *report) lookAhead(found func(*record) bool) {
	_ = r.eachRecord(noProgress, func(rec *record) error {
		if found(rec) {
			return errStop
		}
		return nil
	})
}

// hasDate is a quick test that is true for nearly every data row, and for no header, total or note.
func (r *record) hasDate() bool {
	text := r.text(fieldTime)
	if text == "" || unicode.IsDigit(rune(text[0])) {
		return text != ""
	}
	_, err := parseDate(text)
	return err == nil
}

var totalLabel = regexp.MustCompile(`(?i)^((grand|sub)[ -]?)?(totals?|totaal|jumlah|sum)($|[ :(])`)

func (r *record) isTotal() bool {
	isLabel := func(c cell) bool { return totalLabel.MatchString(c.text) }
	emptyOrLabel := func(f field) bool { return r.text(f) == "" || isLabel(r.cell(f)) }
	return slices.ContainsFunc(r.cells, isLabel) && emptyOrLabel(fieldType) && emptyOrLabel(fieldStatus)
}

func (r *record) isNote() bool {
	if countFilled(r.cells) == 1 {
		return true
	}
	if r.unterminated && len(r.cells) > 2 && len(r.cells) < len(r.header.titles) {
		return false // This is a data row that is cut off before its date.
	}
	return r.text(fieldType) == "" && r.text(fieldStatus) == "" && (r.text(fieldReference) == "" || !r.hasAmount())
}

func (r *record) hasAmount() bool {
	return slices.ContainsFunc(r.report.layout.columns, func(c column) bool { return c.isAmount && r.text(c.field) != "" })
}

// checkWidth refuses a CSV row whose cells have moved or are cut off. Some programs add or drop empty cells at the end of rows.
func (r *record) checkWidth(firstWidth int) error {
	width, headerWidth := len(r.cells), len(r.header.titles)
	var problem error
	switch {
	case r.delimited && width > headerWidth && (width != firstWidth || countFilled(r.cells[headerWidth:]) > 0):
		problem = errors.New("put quotes around each value that contains the delimiter")
	case r.unterminated && width < min(headerWidth, firstWidth):
		problem = errors.New("the file seems to be cut off, so download it again")
	default:
		return nil
	}
	return fmt.Errorf("row %d has %d cells, but the header has %d: %w", r.line, width, headerWidth, problem)
}
