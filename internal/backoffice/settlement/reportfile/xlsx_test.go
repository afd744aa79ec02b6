package reportfile

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/sekali/sekali/internal/ledger"
)

var sheetHeader = []any{"Date", "Order ID", "Amount", "Fee"}

func TestANumericCellSaysNothingAboutTheFormatOfText(t *testing.T) {
	path := saveSheet(t, [][]any{sheetHeader, {"2027-01-05", 1001, "Rp 1.500.000", 4.88}, {"2027-01-05", "A&B <1>", "150.000", 0.07}})
	assert.Equal(t, []string{
		"charge ref=1001 id= payment= IDR 1500000 fee=IDR -4.88 tax=0 01-04 17:00",
		"charge ref=A&B <1> id= payment= IDR 150000 fee=IDR -0.07 tax=0 01-04 17:00",
	}, each(mustRead(t, path, midtrans), describe))
}

func TestCellsThatASpreadsheetHasSpoiledAreRefused(t *testing.T) {
	firstOfMay := time.Date(2027, time.May, 1, 0, 0, 0, 0, time.UTC)
	for want, rows := range map[string][][]any{
		`"8815302345678900" is an ID that a spreadsheet`: {{"2027-01-05", 8815302345678900, 1}},
		`"13/01/2027" and "46508" in row 2 are a mix`:    {{firstOfMay, "a", 1}, {"13/01/2027", "b", 1}},
		`"1.500.000" and "150" in row 2 are a mix`:       {{"2027-01-05", "a", 150}, {"2027-01-05", "b", "1.500.000"}},
		`"8.8153023456789E+15" is an ID`:                 {{"2027-01-05", "8.8153023456789E+15", 1}},
		`"150.125" is ambiguous`:                         {{"2027-01-05", "a", 150.125}, {"2027-01-05", "b", 4.88}},
		`"1.23457E+11" is in scientific notation`:        {{"2027-01-05", "a", "1.23457E+11"}},
		`"150.000" is ambiguous`:                         {{"2027-01-05", "a", "150.000"}},
		`"150.125" and "4.88" in row 2 are a mix`:        {{"2027-01-05", "a", "150.000", 4.88}, {"2027-01-05", "b", "1.500.000", 150.125}},
	} {
		_, _, err := readRows(saveSheet(t, append([][]any{sheetHeader}, rows...)), midtrans)
		assert.ErrorContains(t, err, want)
	}
}

func TestTextThatLooksLikeANumberIsSettledByOtherCells(t *testing.T) {
	path := saveSheet(t, [][]any{
		sheetHeader, {"2027-01-05", "8815302345678900", "500", "115"}, {"2027-01-05", "8815302345678901", "150.125", "5.005"},
		{"2027-01-05", "007", "150.000", "4,50"}, {"2027-01-05", "12e45", "1.500.000"},
	})
	assert.Equal(t, []string{
		"8815302345678900 charge 500 -115", "8815302345678901 charge 150125 -5005", "007 charge 150000 -4.50", "12e45 charge 1500000 0",
	}, each(mustRead(t, path, midtrans), func(row ledger.Row) string { return row.Reference + " " + amounts(row) }))
}

func TestDateSerialsMayCountFrom1904(t *testing.T) {
	path := saveXLSX(t, func(file *excelize.File) {
		require.NoError(t, file.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
		fill(t, file, "Sheet1", [][]any{sheetHeader, {time.Date(2027, time.January, 5, 14, 30, 0, 0, time.UTC), "a", 1}})
	})
	assert.Equal(t, time.Date(2027, time.January, 5, 7, 30, 0, 0, time.UTC), mustRead(t, path, midtrans)[0].OccurredAt)
}

func TestTheSheetIsTheOnlyOneWithAReportOrTheNamedOne(t *testing.T) {
	book := func(names ...string) string {
		return saveXLSX(t, func(file *excelize.File) {
			fill(t, file, "Sheet1", [][]any{{"Summary"}})
			for _, name := range names {
				fill(t, file, name, [][]any{sheetHeader, {"2027-01-05", name, 1}})
			}
		})
	}
	assert.Equal(t, "Jan", mustRead(t, book("Jan"), midtrans)[0].Reference)
	assert.Equal(t, "Feb", mustRead(t, book("Jan", "Feb"), Options{Provider: "midtrans", Sheet: "feb"})[0].Reference)
	_, _, err := readRows(book("Jan", "Feb"), midtrans)
	assert.ErrorContains(t, err, `"Jan" and "Feb" both have a report`)
	_, _, err = readRows(book("Jan"), Options{Provider: "midtrans", Sheet: "Mar"})
	assert.ErrorContains(t, err, `--sheet must name one of the file's sheets: "Sheet1", "Jan"`)
}

func saveZip(t *testing.T, add func(*zip.Writer)) string {
	var content bytes.Buffer
	writer := zip.NewWriter(&content)
	add(writer)
	require.NoError(t, writer.Close())
	return save(t, content.String())
}

// saveSheetXML returns a workbook whose sheet has the given XML.
func saveSheetXML(t *testing.T, sheetXML string) string {
	original, err := zip.OpenReader(saveSheet(t, nil))
	require.NoError(t, err)
	defer original.Close()
	return saveZip(t, func(writer *zip.Writer) {
		for _, part := range original.File {
			if part.Name != "xl/worksheets/sheet1.xml" {
				require.NoError(t, writer.Copy(part))
				continue
			}
			file, err := writer.Create(part.Name)
			require.NoError(t, err)
			_, err = io.WriteString(file, sheetXML)
			require.NoError(t, err)
		}
	})
}

// handWrittenSheet has what other programs write: prefixes, inline strings in runs, formulas, and rows and cells with no address.
const handWrittenSheet = `<?xml version="1.0"?><x:worksheet xmlns:x="main"><x:sheetData>
<x:row><x:c t="str"><x:v>Date</x:v></x:c><x:c t="str"><x:v>Order ID</x:v></x:c><x:c/>
<x:c t="str"><x:v>Amount</x:v></x:c><x:c t="inlineStr"><x:is><x:t><![CDATA[Fee]]></x:t></x:is></x:c></x:row>
<x:row r="2"/>
<x:row r='7'><x:c t="d"><x:v>2027-01-05T14:30:00</x:v></x:c>
<x:c t="inlineStr"><x:is><x:r><x:t>order </x:t></x:r> <x:r><x:t>1</x:t></x:r><x:rPh><x:t>hint</x:t></x:rPh></x:is></x:c>
<x:c r="D7"><x:f>5-0.12</x:f><x:v>4.8799999999999999</x:v></x:c><x:c><x:v>7.0000000000000007E-2</x:v></x:c></x:row>
</x:sheetData></x:worksheet>`

func TestSheetsOfOtherWritersAreRead(t *testing.T) {
	rows := mustRead(t, saveSheetXML(t, handWrittenSheet), midtrans)
	assert.Equal(t, []string{"charge ref=order 1 id= payment= IDR 4.88 fee=IDR -0.07 tax=0 01-05 07:30"}, each(rows, describe))
	assert.Equal(t, 7, rows[0].Line)

	rows = mustRead(t, saveSheetXML(t, strings.Replace(handWrittenSheet, "4.8799999999999999", "1.155E+02", 1)), midtrans)
	assert.Equal(t, []string{"charge 115.50 -0.07"}, each(rows, amounts))
}

func TestABrokenOrOversizedArchiveIsRefused(t *testing.T) {
	declare := func(name string, size uint64, checksum uint32) string {
		return saveZip(t, func(writer *zip.Writer) {
			_, err := writer.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: size, CRC32: checksum})
			require.NoError(t, err)
		})
	}
	edit := func(old, replacement string) string {
		return saveSheetXML(t, strings.Replace(handWrittenSheet, old, replacement, 1))
	}
	for want, path := range map[string]string{
		"zip archive: unpack it":          declare("report.csv", 0, 0),
		".ods or .xlsb":                   declare("content.xml", 0, 0),
		"checksum error":                  declare("xl/workbook.xml", 0, 1),
		"64 MiB besides its cells":        declare("xl/workbook.xml", maxOtherBytes+1, 0),
		"more than the limit of 2 GiB":    declare("xl/workbook.xml", maxUnpackedBytes+1, 0),
		"download it again: zip":          save(t, "PK\x03\x04 cut off"),
		"unexpected EOF":                  edit("</x:sheetData></x:worksheet>", ""),
		"sheet1.xml: XML syntax error":    edit("order ", "A & B"),
		"a cell is longer than the limit": edit("hint", strings.Repeat("x", 3*maxRowBytes)),
	} {
		_, _, err := readRows(path, midtrans)
		assert.ErrorContains(t, err, want)
	}
}
