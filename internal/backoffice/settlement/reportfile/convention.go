package reportfile

import (
	"fmt"
)

// convention is a choice that holds for a whole file, such as its decimal separator. A flag sets it, or the first value that shows it.
type convention[T comparable] struct {
	value T
	// source names the flag or the cell that gave the value. It is empty while the value is unknown.
	source   string
	byFlag   bool
	searched bool
}

// observe notes what a cell shows, and reports whether that agrees with the convention.
func (c *convention[T]) observe(rec *record, f field, shown T) bool {
	if c.source == "" {
		c.value, c.source = shown, rec.describe(f)
	}
	return c.value == shown
}

// settle reports whether the convention is known. If it is not known yet, settle searches the file once, calling inspect for each row
// until inspect has observed a value. So a file with no ambiguous value is read only once.
func (c *convention[T]) settle(r *report, inspect func(*record)) bool {
	if c.source == "" && !c.searched {
		c.searched = true
		r.lookAhead(func(rec *record) bool {
			inspect(rec)
			return c.source != ""
		})
	}
	return c.source != ""
}

func (c *convention[T]) conflict(what string) error {
	if c.byFlag {
		return fmt.Errorf("does not fit the %s that %s gives: correct the flag or the value", what, c.source)
	}
	return fmt.Errorf("does not have the same %s as %s: write all values in one way, or download the report again", what, c.source)
}

// columnStorage detects a spreadsheet that has opened a CSV file with the formats of another country. The spreadsheet then converts
// what it can, wrongly (05/01/2027 becomes 1 May, and 150.000 becomes 150), and leaves the rest as text (13/01/2027 and 1.500.000).
type columnStorage struct {
	number, text string
}

// checkStorage is called for values that such a spreadsheet may have converted, and for values that it would have left as text.
func (r *record) checkStorage(f field) {
	if r.delimited {
		return
	}
	storage := r.report.storage[f]
	if storage == nil {
		storage = &columnStorage{}
		r.report.storage[f] = storage
	}
	same, other := &storage.text, storage.number
	if r.cell(f).numeric {
		same, other = &storage.number, storage.text
	}
	if other != "" {
		r.fail(f, fmt.Errorf("and %s are a mix of numbers and text, so a spreadsheet may have misread this column: "+
			"import the file as it was downloaded", other))
	}
	if *same == "" {
		*same = r.describe(f)
	}
}
