package reportfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/spf13/pflag"
)

// Options says how to read a file. Only Provider is required.
type Options struct {
	// Provider is "midtrans" or "adyen".
	Provider string
	// MerchantAccount selects the rows of one Adyen merchant account. If it is empty, the file must have only one account.
	MerchantAccount string
	// Columns maps a field, such as "amount", to its header in the file. It is needed only for headers that Read does not know.
	Columns map[string]string
	// TimeZone is the IANA zone of times for which the file names no zone. For Midtrans, the default is Asia/Jakarta.
	TimeZone string
	// DecimalSeparator is "." or ",". If it is empty, the file's own amounts must show it.
	DecimalSeparator string
	// DateOrder is "dmy", "mdy" or "ymd". If it is empty, the file's own dates must show it.
	DateOrder string
	// Sheet names a sheet of an XLSX file. The default is the only sheet that has the report's columns.
	Sheet string
	// OnProgress, if set, is called from time to time with the work done so far and the work in all. Only their ratio has a meaning.
	OnProgress func(done, total int64)
}

// RegisterFlags adds the flags that this package's messages name. The caller sets Provider, MerchantAccount and OnProgress.
func (o *Options) RegisterFlags(flags *pflag.FlagSet) {
	flags.StringToStringVar(&o.Columns, "column", nil, `a column's header, if it is not recognized: amount="Nilai Bruto" (repeatable)`)
	flags.StringVar(&o.TimeZone, "time-zone", "", "the IANA time zone of times that name none (default Asia/Jakarta for Midtrans)")
	flags.StringVar(&o.DecimalSeparator, "decimal-separator", "", `"." or ",": needed if the file does not show what 150.000 means`)
	flags.StringVar(&o.DateOrder, "date-order", "", "dmy, mdy or ymd: needed if the file does not show what 01/02/2027 means")
	flags.StringVar(&o.Sheet, "sheet", "", "the sheet of an XLSX file: needed if several sheets have a report")
}

// settings is the checked form of Options.
type settings struct {
	layout          layout
	merchantAccount string
	chosenHeaders   map[field]string
	zone            *time.Location // nil if neither the user nor the layout gives one
	decimal         convention[byte]
	dateOrder       convention[dateOrder]
	sheetName       string
	onProgress      progress
}

func (o Options) parse() (settings, error) {
	s := settings{merchantAccount: o.MerchantAccount, sheetName: o.Sheet, onProgress: o.OnProgress, chosenHeaders: map[field]string{}}
	if !Supports(o.Provider) {
		return s, fmt.Errorf("report files can be read for midtrans and adyen, not for %q", o.Provider)
	}
	s.layout = layouts[o.Provider]
	if s.onProgress == nil {
		s.onProgress = noProgress
	}
	var fields []string
	for _, column := range s.layout.columns {
		fields = append(fields, string(column.field))
	}
	for _, name := range slices.Sorted(maps.Keys(o.Columns)) {
		if !slices.Contains(fields, name) {
			return s, fmt.Errorf("--column %q is not a field of %s's report: use one of %s", name, o.Provider, strings.Join(fields, ", "))
		}
		s.chosenHeaders[field(name)] = o.Columns[name]
	}
	if name := cmp.Or(o.TimeZone, s.layout.defaultZone); name != "" {
		if s.zone = findZone(name); s.zone == nil {
			return s, fmt.Errorf("--time-zone %q is not an IANA time zone, such as Asia/Jakarta", name)
		}
	}
	switch o.DecimalSeparator {
	case "":
	case ".", ",":
		s.decimal = convention[byte]{value: o.DecimalSeparator[0], source: "--decimal-separator", byFlag: true}
	default:
		return s, fmt.Errorf(`--decimal-separator must be "." or ",", not %q`, o.DecimalSeparator)
	}
	switch order := dateOrder(strings.ToLower(o.DateOrder)); order {
	case "":
	case dayFirst, monthFirst, yearFirst:
		s.dateOrder = convention[dateOrder]{value: order, source: "--date-order", byFlag: true}
	default:
		return s, fmt.Errorf("--date-order must be dmy, mdy or ymd, not %q", o.DateOrder)
	}
	return s, nil
}
