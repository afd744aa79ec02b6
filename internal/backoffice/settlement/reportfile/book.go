package reportfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
)

const (
	// maxRowBytes bounds the memory for one row. A quote that is never closed would otherwise make the whole file one row.
	maxRowBytes = 1 << 20
	// progressInterval is the number of rows between two progress reports.
	progressInterval = 1000
)

// book is an open file. A CSV file has one sheet, with no name.
type book struct {
	sheets []sheet
	// uses1904 is true if the file's date serials count from 1904, as old versions of Excel for Mac do.
	uses1904 bool
	// close returns an error if the file is damaged. The rows that were read must then be discarded.
	close func() error
}

type sheet struct {
	name   string
	hidden bool
	// scan reads the sheet from its start. It may be called again from within visit. The row is valid only during the call.
	scan func(onProgress progress, visit func(sheetRow) error) error
}

type progress func(done, total int64)

func noProgress(int64, int64) {}

type sheetRow struct {
	line  int
	cells []cell
	// delimited is true for a CSV row, whose cells move if a value has a delimiter without quotes.
	delimited bool
	// unterminated is true for the last row of a CSV file that does not end in a line break.
	unterminated bool
}

type cell struct {
	text string
	// numeric is true for a value in an XLSX file that has the form of a stored number. Its decimal separator is always a point.
	numeric bool
}

// textCell removes outer spaces, and the marks with which people make a spreadsheet keep a value as text: 'value and ="value".
func textCell(text string) cell {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Cf, r) })
	if inner, ok := strings.CutPrefix(text, `="`); ok {
		text = strings.TrimSuffix(inner, `"`)
	}
	return cell{text: strings.TrimPrefix(text, "'")}
}

const unpackAdvice = "unpack it, and import the CSV or XLSX file inside"

// otherFormats lists the first bytes of files that people may mistake for a report.
var otherFormats = []struct{ start, advice string }{
	{"\xd0\xcf\x11\xe0", "the file is an old Excel file (.xls) or has a password: open it, and save it as .xlsx with no password"},
	{"7z\xbc\xaf", "the file is a 7z archive: " + unpackAdvice},
	{"Rar!", "the file is a RAR archive: " + unpackAdvice},
	{"\x1f\x8b", "the file is a gzip archive: " + unpackAdvice},
	{"%PDF", "the file is a PDF: download the report as CSV or XLSX"},
	{"<", "the file is HTML or XML, whatever its name says: open it in a spreadsheet, and save it as .xlsx"},
}

// openBook tells the format by the content, because a file's name is often wrong.
func openBook(file *os.File, s settings) (*book, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("the report must be a file, not a folder or a pipe")
	}
	content := io.NewSectionReader(file, 0, info.Size())
	start, err := io.ReadAll(io.NewSectionReader(content, 0, 8))
	if err != nil {
		return nil, err
	}
	for _, format := range otherFormats {
		if bytes.HasPrefix(start, []byte(format.start)) {
			return nil, errors.New(format.advice)
		}
	}
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return openXLSX(file.Name(), content)
	}
	return openCSV(content, s.knownHeaders)
}

var errLongRow = fmt.Errorf("is longer than the limit of %d MiB", maxRowBytes>>20)
