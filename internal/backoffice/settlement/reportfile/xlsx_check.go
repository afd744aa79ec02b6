package reportfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

const (
	// maxUnpackedBytes is about twice the size of a million Adyen rows, and a sheet cannot have many more.
	maxUnpackedBytes = 2 << 30
	// maxOtherBytes bounds the parts that Excelize always keeps in memory, such as styles and pictures.
	maxOtherBytes = 64 << 20
)

// checkArchive quickly refuses what is not a whole workbook within the limits. Excelize ignores a wrong checksum.
// It counts the rows of the longest sheet for the progress bar, because many programs declare every sheet's size as "A1".
func checkArchive(archive *zip.Reader) (mostRows int, err error) {
	if err := cmp.Or(checkKind(archive), checkUnpackedSize(archive.File)); err != nil {
		return 0, err
	}
	err = eachXMLPart(archive, func(content io.Reader) error {
		rows, err := countRows(content)
		mostRows = max(mostRows, rows)
		return err
	})
	if errors.Is(err, errLongRow) {
		return 0, fmt.Errorf("a cell %w: delete the columns that have long texts", errLongRow)
	}
	return mostRows, err
}

func checkKind(archive fs.FS) error {
	has := func(name string) bool {
		_, err := fs.Stat(archive, name)
		return err == nil
	}
	switch {
	case has("xl/workbook.xml"):
		return nil
	case has("content.xml"), has("xl/workbook.bin"):
		return errors.New("the file is an .ods or .xlsb spreadsheet: open it, and save it as .xlsx")
	}
	return errors.New("the file is a zip archive: " + unpackAdvice)
}

// checkUnpackedSize can trust the declared sizes, because archive/zip refuses a part that is longer than it declares.
func checkUnpackedSize(parts []*zip.File) error {
	var all, other int64
	for _, part := range parts {
		size := int64(min(part.UncompressedSize64, maxUnpackedBytes+1))
		if all += size; all > maxUnpackedBytes {
			return fmt.Errorf("the file unpacks to more than the limit of %d GiB: export a shorter period, or use CSV", maxUnpackedBytes>>30)
		}
		if name := strings.ToLower(part.Name); name != "xl/sharedstrings.xml" && !strings.HasPrefix(name, "xl/worksheets/sheet") {
			other += size
		}
	}
	if other > maxOtherBytes {
		return fmt.Errorf("the file has more than the limit of %d MiB besides its cells: save the report as CSV", maxOtherBytes>>20)
	}
	return nil
}

func eachXMLPart(archive *zip.Reader, visit func(content io.Reader) error) error {
	for _, part := range archive.File {
		if extension := path.Ext(part.Name); !strings.HasPrefix(part.Name, "xl/") || extension != ".xml" && extension != ".rels" {
			continue
		}
		content, err := part.Open()
		if err == nil {
			err = errors.Join(visit(content), content.Close())
		}
		if err != nil {
			return damaged(fmt.Errorf("%s: %w", part.Name, err))
		}
	}
	return nil
}

// countRows reads a part to its end, where archive/zip verifies the checksum. It also limits the text between two tags.
func countRows(content io.Reader) (rows int, err error) {
	reader := bufio.NewReaderSize(content, maxRowBytes)
	for {
		switch tag, err := reader.ReadSlice('<'); {
		case errors.Is(err, io.EOF):
			return rows, nil
		case errors.Is(err, bufio.ErrBufferFull):
			return 0, errLongRow
		case err != nil:
			return 0, err
		case tag[0] == '/' && bytes.Contains(tag, []byte("row>")):
			rows++
		}
	}
}

// checkSyntax is needed because Excelize takes broken XML for the end of a sheet. It is slow, so it runs beside Excelize.
func checkSyntax(content io.Reader) error {
	for decoder := xml.NewDecoder(content); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
