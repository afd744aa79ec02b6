package reportfile

import (
	"fmt"
	"io"

	"github.com/xuri/excelize/v2"
)

func openXLSX(content *io.SectionReader) (*book, error) {
	file, err := excelize.OpenReader(content, excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnpackedBytes})
	if err != nil {
		return nil, fmt.Errorf("the file is not a readable XLSX file: %w", err)
	}
	result := &book{close: func() { _ = file.Close() }}
	for _, name := range file.GetSheetList() {
		result.sheets = append(result.sheets, sheet{name: name, scan: func(_ progress, visit func(sheetRow) error) error {
			rows, err := file.Rows(name)
			if err != nil {
				return err
			}
			defer rows.Close()
			for line := 1; rows.Next(); line++ {
				values, err := rows.Columns(excelize.Options{RawCellValue: true})
				if err != nil {
					return err
				}
				if err := visit(sheetRow{line: line, cells: appendTextCells(nil, values)}); err != nil {
					return err
				}
			}
			return rows.Error()
		}})
	}
	return result, nil
}
