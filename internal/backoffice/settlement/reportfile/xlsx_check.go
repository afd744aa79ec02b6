package reportfile

import (
	"archive/zip"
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

// workbookSize measures the progress. The size that a sheet declares is of no use, because many programs write "A1" there.
type workbookSize struct {
	// bytes is the unpacked size of the workbook, and rows is the number of rows in its longest sheet.
	bytes int64
	rows  int
}

// checkArchive refuses what is not a whole workbook. Excelize ignores a wrong checksum, and takes broken XML for the end of a sheet.
func checkArchive(name string, onProgress progress) (workbookSize, error) {
	var size workbookSize
	archive, err := zip.OpenReader(name)
	if err != nil {
		return size, damaged(err)
	}
	defer archive.Close()
	if err := checkKind(archive); err != nil {
		return size, err
	}
	if size.bytes, err = unpackedSize(archive.File); err != nil {
		return size, err
	}
	var done int64
	for _, part := range archive.File {
		if extension := path.Ext(part.Name); strings.HasPrefix(part.Name, "xl/") && (extension == ".xml" || extension == ".rels") {
			rows, err := checkXML(part, func(offset int64) { onProgress(done+offset, size.bytes) })
			if errors.Is(err, errLongRow) {
				return size, fmt.Errorf("a cell %w: delete the columns that have long texts", errLongRow)
			}
			if err != nil {
				return size, damaged(fmt.Errorf("%s: %w", part.Name, err))
			}
			size.rows = max(size.rows, rows)
		}
		done += part.FileInfo().Size()
	}
	return size, nil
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

// unpackedSize can trust the declared sizes, because archive/zip refuses a part that is longer than it declares.
func unpackedSize(parts []*zip.File) (int64, error) {
	var all, other int64
	for _, part := range parts {
		size := int64(min(part.UncompressedSize64, maxUnpackedBytes+1))
		if all += size; all > maxUnpackedBytes {
			return 0, fmt.Errorf("the file unpacks to more than the limit of %d GiB: export a shorter period, or use CSV", maxUnpackedBytes>>30)
		}
		if name := strings.ToLower(part.Name); name != "xl/sharedstrings.xml" && !strings.HasPrefix(name, "xl/worksheets/sheet") {
			other += size
		}
	}
	if other > maxOtherBytes {
		return 0, fmt.Errorf("the file has more than the limit of %d MiB besides its cells: save the report as CSV", maxOtherBytes>>20)
	}
	return all, nil
}

// checkXML reads a part to its end, where archive/zip verifies the checksum, and counts its rows.
func checkXML(part *zip.File, onProgress func(offset int64)) (rows int, err error) {
	content, err := part.Open()
	if err != nil {
		return 0, err
	}
	defer content.Close()
	limiter := &rowLimiter{source: content}
	for decoder := xml.NewDecoder(limiter); ; limiter.rowStart = limiter.offset {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return 0, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "row" {
			if rows++; rows%progressInterval == 0 {
				onProgress(limiter.offset)
			}
		}
	}
}
