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
