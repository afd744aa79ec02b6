package reportfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxHeaderRow is the number of rows that are searched for the header.
const maxHeaderRow = 100

// field is a column's name in the flag --column.
type field string

// These fields mean the same in every layout.
const (
	fieldTime            field = "time"
	fieldTimeZone        field = "time_zone"
	fieldType            field = "type"
	fieldStatus          field = "status"
	fieldReference       field = "reference"
	fieldCurrency        field = "currency"
	fieldMerchantAccount field = "merchant_account"
)

type column struct {
	field field
	// headers are the normalized headers that the column may have. If a file has several of them, the first in this list wins.
	headers  []string
	required bool
	// orElse names a column that makes this required column unnecessary.
	orElse   field
	isAmount bool
}

// headers normalizes a list of headers that are separated by commas.
func headers(list string) []string {
	var result []string
	for header := range strings.SplitSeq(list, ",") {
		result = append(result, normalize(header))
	}
	return result
}

// normalize keeps only letters and digits, in lower case.
func normalize(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// header is a file's header row.
type header struct {
	line      int
	titles    []string
	positions map[field]int
}

// matchHeader finds the layout's columns in a row. The header has the columns that were found, even if there is an error.
func (s settings) matchHeader(row sheetRow) (*header, error) {
	h := &header{line: row.line, positions: map[field]int{}}
	var names []string
	for _, cell := range row.cells {
		h.titles, names = append(h.titles, cell.text), append(names, normalize(cell.text))
	}
	var repeated error
	for _, column := range s.layout.columns {
		candidates := column.headers
		if chosen, ok := s.chosenHeaders[column.field]; ok {
			candidates = []string{normalize(chosen)}
		}
		for _, candidate := range candidates {
			// People often add the currency to a header, as in "Amount (IDR)".
			matches := func(name string) bool {
				unit, ok := strings.CutPrefix(name, candidate)
				return ok && name != "" && (unit == "" || column.isAmount && (unit == "idr" || unit == "rp"))
			}
			if position := slices.IndexFunc(names, matches); position >= 0 {
				h.positions[column.field] = position
				if slices.ContainsFunc(names[position+1:], matches) {
					repeated = fmt.Errorf("row %d has two columns named %q: rename or delete the wrong one", h.line, h.titles[position])
				}
				break
			}
		}
	}
	if err := s.checkColumns(h); err != nil {
		return h, err
	}
	return h, repeated
}

func (s settings) checkColumns(h *header) error {
	var missing, flags []string
	for _, column := range s.layout.columns {
		if h.has(column.field) {
			continue
		}
		if chosen, ok := s.chosenHeaders[column.field]; ok {
			return fmt.Errorf("--column %s=%q names no header of the file. %s", column.field, chosen, h.describe())
		}
		if column.required && !h.has(column.orElse) {
			missing, flags = append(missing, string(column.field)), append(flags, fmt.Sprintf(`--column %s="HEADER"`, column.field))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the file has no column for %s. %s. Export the report with what is missing, or name its header with %s",
		strings.Join(missing, ", "), h.describe(), strings.Join(flags, " "))
}

func (h *header) has(f field) bool {
	_, ok := h.positions[f]
	return ok
}

func (h *header) describe() string {
	const maxListed = 60
	var quoted []string
	for _, title := range h.titles {
		if title != "" && len(quoted) < maxListed {
			quoted = append(quoted, quote(title))
		}
	}
	return fmt.Sprintf("The headers in row %d are %s", h.line, strings.Join(quoted, ", "))
}

// knownHeaders counts the layout's columns that the cells name.
func (s settings) knownHeaders(cells []cell) int {
	h, _ := s.matchHeader(sheetRow{cells: cells})
	return len(h.positions)
}

// errStop ends a scan that has found what it was looking for.
var errStop = errors.New("stop")

// findHeader returns the first complete header. If there is none, it returns the row that is most like one, and what that row lacks.
func (s settings) findHeader(source sheet) (*header, error) {
	best, bestErr := &header{}, errors.New("the file is empty")
	mostFilled, seen := 0, 0
	err := source.scan(noProgress, func(row sheetRow) error {
		filled := countFilled(row.cells)
		if filled == 0 {
			return nil
		}
		h, err := s.matchHeader(row)
		if err == nil || len(h.positions) > len(best.positions) || len(h.positions) == len(best.positions) && filled > mostFilled {
			best, bestErr, mostFilled = h, err, filled
		}
		if seen++; err == nil || seen == maxHeaderRow {
			return errStop
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStop) {
		return best, err
	}
	return best, bestErr
}

func countFilled(cells []cell) int {
	count := 0
	for _, cell := range cells {
		if cell.text != "" {
			count++
		}
	}
	return count
}
