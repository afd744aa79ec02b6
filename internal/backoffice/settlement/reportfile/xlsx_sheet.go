package reportfile

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// maxColumns is Excel's own limit.
const maxColumns = 16384

type worksheet struct {
	archive *zip.Reader
	path    string
	shared  *sharedStrings
}

func (w worksheet) scan(onProgress progress, visit func(sheetRow) error) error {
	info, err := fs.Stat(w.archive, w.path)
	if err != nil {
		return damaged(err)
	}
	file, err := w.archive.Open(w.path)
	if err != nil {
		return damaged(err)
	}
	defer file.Close()
	stream := newXMLStream(file)
	var row sheetRow
	for count := 0; stream.skipTo("row"); count++ {
		if count%progressInterval == 0 {
			onProgress(stream.limiter.offset, info.Size())
		}
		row.line = max(row.line+1, toInt(string(stream.address)))
		if row.cells = w.readCells(stream, row.cells[:0]); stream.err != nil {
			break
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	if errors.Is(stream.err, errLongRow) {
		return fmt.Errorf("row %d %w: delete the columns that have long texts", row.line, stream.err)
	}
	if stream.err != nil {
		return damaged(fmt.Errorf("row %d: %w", row.line, stream.err))
	}
	onProgress(info.Size(), info.Size())
	return nil
}

// readCells reads the row that has just begun. The file leaves out empty cells, so each cell names its column.
func (w worksheet) readCells(stream *xmlStream, cells []cell) []cell {
	if stream.empty {
		return cells
	}
	text := make([]byte, 0, 128)
	for stream.next() && !stream.is(endTag, "row") {
		if !stream.is(startTag, "c") {
			continue
		}
		for column := columnNumber(stream.address); len(cells)+1 < column; {
			cells = append(cells, cell{})
		}
		cellType := string(stream.cellType)
		text = stream.appendValue(text[:0], "c")
		value, err := w.cell(cellType, string(text))
		cells, stream.err = append(cells, value), cmp.Or(stream.err, err)
	}
	return cells
}

func (w worksheet) cell(cellType, text string) (cell, error) {
	switch {
	case text == "":
		return cell{}, nil
	case cellType == "", cellType == "n":
		return cell{text: strings.TrimSpace(text), numeric: true}, nil
	case cellType == "b":
		return cell{text: strings.NewReplacer("0", "FALSE", "1", "TRUE").Replace(text)}, nil // It must not pass for an amount.
	case cellType == "s":
		text, err := w.shared.get(text)
		return textCell(text), err
	}
	return textCell(text), nil
}

// columnNumber returns 2 for "B7", and zero for an empty address.
func columnNumber(address []byte) int {
	number := 0
	for _, letter := range address {
		if letter >= 'A' && letter <= 'Z' {
			number = min(number*26+int(letter-'A')+1, maxColumns)
		}
	}
	return number
}
