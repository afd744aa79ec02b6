package reportfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// csvSampleBytes is how much of a file is searched for the header, to learn the delimiter.
const csvSampleBytes = 64 << 10

type csvFile struct {
	content   *io.SectionReader
	delimiter rune
	// endsLinesWithCR is true for Excel's format "CSV (Macintosh)".
	endsLinesWithCR bool
}

func openCSV(content *io.SectionReader, knownHeaders func([]cell) int) (*book, error) {
	sample, err := io.ReadAll(io.LimitReader(decodeText(io.NewSectionReader(content, 0, content.Size())), csvSampleBytes))
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(sample, 0) >= 0 {
		return nil, errors.New(`the file is not CSV text or XLSX: save it as "CSV UTF-8" or as .xlsx`)
	}
	file := csvFile{content: content, delimiter: findDelimiter(string(sample), knownHeaders), endsLinesWithCR: bytes.IndexByte(sample, '\n') < 0}
	return &book{sheets: []sheet{{scan: file.scan}}, close: func() error { return nil }}, nil
}

func decodeText(raw io.Reader) io.Reader {
	return transform.NewReader(raw, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

var delimiterLine = regexp.MustCompile(`^"?(?i:sep)=([,;|\t])`)

// findDelimiter returns the delimiter that a first line "sep=;" names, or else the one that reveals the most known headers.
func findDelimiter(sample string, knownHeaders func([]cell) int) rune {
	if match := delimiterLine.FindStringSubmatch(sample); match != nil {
		return rune(match[1][0])
	}
	best, mostKnown, mostCells := ',', 0, 0
	lines := strings.FieldsFunc(sample, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines[:min(len(lines), maxHeaderRow)] {
		for _, delimiter := range ",;\t|" {
			cells := appendTextCells(nil, strings.Split(line, string(delimiter)))
			if known := knownHeaders(cells); known > mostKnown || known == mostKnown && len(cells) > mostCells {
				best, mostKnown, mostCells = delimiter, known, len(cells)
			}
		}
	}
	return best
}

func appendTextCells(cells []cell, values []string) []cell {
	for _, value := range values {
		cells = append(cells, textCell(value))
	}
	return cells
}

func (f csvFile) scan(onProgress progress, visit func(sheetRow) error) error {
	size := f.content.Size()
	raw := io.NewSectionReader(f.content, 0, size)
	text := &rowLimiter{source: decodeText(bufio.NewReaderSize(raw, 64<<10))}
	if f.endsLinesWithCR {
		text.source = transform.NewReader(text.source, runes.Map(crToLF))
	}
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.TrimLeadingSpace = f.delimiter, -1, true, f.delimiter != '\t'
	row := sheetRow{delimited: true}
	for count := 0; ; count++ {
		if count%progressInterval == 0 {
			done, _ := raw.Seek(0, io.SeekCurrent) // asking for the position cannot fail
			onProgress(done, size)
		}
		text.rowStart = reader.InputOffset()
		values, err := reader.Read()
		if errors.Is(err, io.EOF) {
			onProgress(size, size)
			return nil
		}
		if text.exceeded {
			return fmt.Errorf("row %d %w: look for a quote that is not closed", row.line+1, errLongRow)
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("row %d has a quote that is misplaced or not closed: correct it, or download the report again", syntax.StartLine)
		}
		if err != nil {
			return err
		}
		row.line, _ = reader.FieldPos(0)
		row.cells = appendTextCells(row.cells[:0], values)
		row.unterminated = reader.InputOffset() == text.offset && text.lastByte != '\n'
		if err := visit(row); err != nil {
			return err
		}
	}
}

func crToLF(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// rowLimiter enforces maxRowBytes, because encoding/csv has no limit of its own. Its user advances rowStart.
type rowLimiter struct {
	source           io.Reader
	offset, rowStart int64
	lastByte         byte
	exceeded         bool
}

func (l *rowLimiter) Read(buffer []byte) (int, error) {
	if l.exceeded = l.offset-l.rowStart > maxRowBytes; l.exceeded {
		return 0, errLongRow
	}
	n, err := l.source.Read(buffer)
	if n > 0 {
		l.offset, l.lastByte = l.offset+int64(n), buffer[n-1]
	}
	return n, err
}
