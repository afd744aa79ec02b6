package reportfile

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/sekali/sekali/internal/ledger"
)

var (
	midtrans = Options{Provider: "midtrans"}
	adyen    = Options{Provider: "adyen"}
)

func sample(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(content)
}

func save(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "report")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readRows(path string, options Options) ([]ledger.Row, Summary, error) {
	var rows []ledger.Row
	summary, err := Read(path, options, func(row ledger.Row) error {
		rows = append(rows, row)
		return nil
	})
	return rows, summary, err
}

func mustRead(t *testing.T, path string, options Options) []ledger.Row {
	t.Helper()
	rows, _, err := readRows(path, options)
	require.NoError(t, err)
	return rows
}

func each(rows []ledger.Row, show func(ledger.Row) string) []string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, show(row))
	}
	return lines
}

// describe omits the seconds, which some ways of saving a file drop.
func describe(row ledger.Row) string {
	return fmt.Sprintf("%s ref=%s id=%s payment=%s %s fee=%s tax=%s %s", row.Type, row.Reference, row.GatewayID, row.PaymentGatewayID,
		row.Amount, row.Fee, row.Tax.Decimal(), row.OccurredAt.Format("01-02 15:04"))
}

func key(row ledger.Row) string { return row.Key }

func amounts(row ledger.Row) string {
	return fmt.Sprintf("%s %s %s", row.Type, row.Amount.Decimal(), row.Fee.Decimal())
}

// typedCells converts CSV text as Excel does when it opens the file: dates and numbers stop being text.
func typedCells(t testing.TB, text string) [][]any {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	rows := make([][]any, len(records))
	for i, record := range records {
		for _, value := range record {
			var typed any = value
			if number, err := strconv.ParseFloat(value, 64); err == nil {
				typed = number
			} else if date, err := time.Parse(time.DateTime, value); err == nil {
				typed = date
			} else if value == "" {
				typed = nil
			}
			rows[i] = append(rows[i], typed)
		}
	}
	return rows
}

func saveXLSX(t testing.TB, prepare func(*excelize.File)) string {
	file := excelize.NewFile()
	prepare(file)
	path := filepath.Join(t.TempDir(), "report.xlsx")
	require.NoError(t, file.SaveAs(path))
	return path
}

func fill(t testing.TB, file *excelize.File, sheet string, rows [][]any) {
	_, err := file.NewSheet(sheet)
	require.NoError(t, err)
	for i, row := range rows {
		require.NoError(t, file.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
	}
}

func saveSheet(t testing.TB, rows [][]any) string {
	return saveXLSX(t, func(file *excelize.File) { fill(t, file, "Sheet1", rows) })
}
