// Package export writes operations and ledger entries as CSV that is safe to open in a spreadsheet.
package export

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json/v2"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/store"
)

// Request says what to export.
type Request interface {
	// Write streams the CSV, and returns how many rows follow its header.
	Write(ctx context.Context, s *store.Store, out io.Writer) (rows int, err error)
}

// byteOrderMark tells Excel that a CSV file is UTF-8.
const byteOrderMark = "\uFEFF"

// writeTable streams the rows that fill adds, and returns how many they are. It buffers its output, so nothing has been written if
// fill fails before its first row.
func writeTable(out io.Writer, header []string, fill func(add func(row []string) error) error) (rows int, err error) {
	buffer := bufio.NewWriterSize(out, 64<<10)
	if _, err := buffer.WriteString(byteOrderMark); err != nil {
		return 0, err
	}
	table := csv.NewWriter(buffer) // It adds no buffer of its own to one of this size.
	if err := table.Write(header); err != nil {
		return 0, err
	}
	err = fill(func(row []string) error {
		rows++
		return table.Write(row)
	})
	if err != nil {
		return rows, err
	}
	table.Flush()
	return rows, table.Error()
}

// ParseZone returns the time zone with an IANA name. An empty name means UTC.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, problem.Invalid("time_zone", "must be an IANA time zone, such as Asia/Jakarta")
	}
	return zone, nil
}

// formatMetadata writes metadata as a JSON object. A semicolon becomes a JSON escape. Otherwise escapeText might add an apostrophe
// after it, and so change a value.
func formatMetadata(metadata map[string]string) string {
	if len(metadata) == 0 {
		return ""
	}
	text, _ := json.Marshal(metadata, json.Deterministic(true)) // Strings that were decoded from JSON always encode.
	return escapeText(strings.ReplaceAll(string(text), ";", `\u003b`))
}

func formatTime(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format(time.RFC3339)
}

// cellSeparators has the semicolon, because a spreadsheet with an Indonesian or European locale starts a new cell there.
const cellSeparators = ";\t\r\n"

var (
	formula = regexp.MustCompile(`(^|[` + cellSeparators + `])([\s\p{Z}"]*[=+\-@＝＋－＠])`)
	// changedBySpreadsheet matches values that a spreadsheet would change. For example, a spreadsheet drops leading zeros, shortens
	// a number of 12 or more digits, and reads 1E5 as 100000.
	changedBySpreadsheet = regexp.MustCompile(`^(0[0-9]+|[0-9]{12,}|[0-9]+[eE][0-9]+)$|^['\t\r]`)
)

// escapeText adds an apostrophe where a spreadsheet would read a user's or gateway's text as a number or a formula.
func escapeText(value string) string {
	if value == "" {
		return ""
	}
	value = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			return unicode.ReplacementChar // the file may be printed to a terminal
		}
		return r
	}, value)
	if changedBySpreadsheet.MatchString(value) {
		value = "'" + value
	}
	// The search for a formula is slow. Most values cannot hold one, because they begin plainly and have no separator.
	first, _ := utf8.DecodeRuneInString(value)
	if (unicode.IsLetter(first) || unicode.IsDigit(first) || first == '{') && !strings.ContainsAny(value, cellSeparators) {
		return value
	}
	return formula.ReplaceAllString(value, "$1'$2")
}
