package reportfile

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/xuri/excelize/v2"
	"golang.org/x/sync/errgroup"
)

// maxPartInMemory is the size above which Excelize keeps a sheet or the shared strings in a temporary file.
const maxPartInMemory = 256 << 10

type workbook struct {
	file *excelize.File
	// mostRows is the length of the longest sheet.
	mostRows int
}

func damaged(err error) error {
	return fmt.Errorf("the XLSX file is damaged or incomplete, so download it again: %w", err)
}

func openXLSX(path string, content *io.SectionReader) (*book, error) {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, damaged(err)
	}
	mostRows, err := checkArchive(archive)
	if err != nil {
		return nil, err
	}
	// Excelize leaves its temporary files behind if it cannot open a workbook, so they get a folder of their own.
	folder, err := os.MkdirTemp("", "sekali-report-")
	if err != nil {
		return nil, fmt.Errorf("reading an XLSX file needs temporary files, so set TMPDIR to a writable folder: %w", err)
	}
	file, err := excelize.OpenFile(path, excelize.Options{
		RawCellValue: true, TmpDir: folder, UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxPartInMemory,
	})
	if err != nil {
		return nil, errors.Join(damaged(err), os.RemoveAll(folder))
	}
	var syntax errgroup.Group
	syntax.Go(func() error { return eachXMLPart(archive, checkSyntax) })
	result := &book{close: func() error {
		_, _ = file.Close(), os.RemoveAll(folder)
		return syntax.Wait()
	}}
	if err := (workbook{file, mostRows}).describe(result); err != nil {
		return nil, cmp.Or(result.close(), damaged(err))
	}
	return result, nil
}

// describe gives the book its sheets and its date system.
func (w workbook) describe(b *book) error {
	properties, err := w.file.GetWorkbookProps()
	if err != nil {
		return err
	}
	b.uses1904 = properties.Date1904 != nil && *properties.Date1904
	for _, name := range w.file.GetSheetList() {
		visible, err := w.file.GetSheetVisible(name)
		if err != nil {
			return err
		}
		scan := func(onProgress progress, visit func(sheetRow) error) error { return w.scan(name, onProgress, visit) }
		b.sheets = append(b.sheets, sheet{name: name, hidden: !visible, scan: scan})
	}
	return nil
}

func (w workbook) scan(sheetName string, onProgress progress, visit func(sheetRow) error) error {
	rows, err := w.file.Rows(sheetName)
	if err != nil {
		return damaged(err)
	}
	defer rows.Close()
	var row sheetRow
	for row.line = 1; rows.Next(); row.line++ {
		if row.line%progressInterval == 0 {
			onProgress(int64(min(row.line, w.mostRows)), int64(w.mostRows))
		}
		values, err := rows.Columns()
		if err != nil {
			return damaged(fmt.Errorf("row %d: %w", row.line, err))
		}
		row.cells = row.cells[:0]
		for _, value := range values {
			c := textCell(value)
			c.numeric = looksStored(value)
			row.cells = append(row.cells, c)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	if err := rows.Error(); err != nil {
		return damaged(err)
	}
	onProgress(int64(w.mostRows), int64(w.mostRows))
	return nil
}

var (
	// storedNumber matches how programs store a number: 150000, 1001.0, -4.88, 1.5E7 or 7.0000000000000007E-2, but not 007 or 4.50.
	// It leaves out 1.23457E+11 and above, which is how a spreadsheet shows a number whose digits do not fit.
	storedNumber = regexp.MustCompile(`^-?((0|[1-9]\d*)(\.0|\.\d*[1-9])?|\d\.\d+[eE]\d+|\d(\.\d+)?[eE](-\d+|\+0*(\d|10)))$`)
	// thousands matches a number such as 150.125, which may also be an Indonesian text.
	thousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// looksStored tells a number from a text by its form, because Excelize's row reader does not give a cell's type.
func looksStored(value string) bool {
	return storedNumber.MatchString(value) && !thousands.MatchString(value)
}
