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

// An XLSX file is read with archive/zip and an XML lexer, not with Excelize. Excelize's row reader does not tell a number from a text,
// which decides what 150.125 means. It also ends silently at broken XML, and its memory grows with the number of strings.

const workbookPath = "xl/workbook.xml"

type workbookXML struct {
	Properties struct {
		Date1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name         string `xml:"name,attr"`
		State        string `xml:"state,attr"`
		Relationship string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

type relationshipsXML struct {
	Items []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

func damaged(err error) error {
	return fmt.Errorf("the XLSX file is damaged or incomplete, so download it again: %w", err)
}

func openXLSX(content *io.SectionReader) (*book, error) {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, damaged(err)
	}
	if err := checkArchive(archive); err != nil {
		return nil, err
	}
	var workbook workbookXML
	var relationships relationshipsXML
	err = errors.Join(decodePart(archive, workbookPath, &workbook), decodePart(archive, "xl/_rels/workbook.xml.rels", &relationships))
	if err != nil {
		return nil, damaged(err)
	}
	partPaths, stringsPath := map[string]string{}, ""
	for _, item := range relationships.Items {
		target, absolute := strings.CutPrefix(item.Target, "/")
		if !absolute {
			target = path.Join(path.Dir(workbookPath), target)
		}
		partPaths[item.ID] = target
		if strings.HasSuffix(item.Type, "/sharedStrings") {
			stringsPath = target
		}
	}
	shared, err := loadSharedStrings(archive, stringsPath)
	if err != nil {
		return nil, err
	}
	result := &book{uses1904: workbook.Properties.Date1904, close: shared.close}
	for _, item := range workbook.Sheets {
		part := worksheet{archive: archive, path: partPaths[item.Relationship], shared: shared}
		result.sheets = append(result.sheets, sheet{name: item.Name, hidden: item.State != "" && item.State != "visible", scan: part.scan})
	}
	return result, nil
}

// checkArchive can trust the declared sizes, because archive/zip refuses a part that is longer than it declares.
func checkArchive(archive *zip.Reader) error {
	var unpacked uint64
	for _, part := range archive.File {
		if unpacked += min(part.UncompressedSize64, maxUnpackedBytes+1); unpacked > maxUnpackedBytes {
			return fmt.Errorf("the file unpacks to more than the limit of %d GiB: export a shorter period, or use CSV", maxUnpackedBytes>>30)
		}
	}
	if _, err := fs.Stat(archive, workbookPath); err == nil {
		return nil
	}
	for _, name := range []string{"content.xml", "xl/workbook.bin"} {
		if _, err := fs.Stat(archive, name); err == nil {
			return errors.New("the file is an .ods or .xlsb spreadsheet: open it, and save it as .xlsx")
		}
	}
	return errors.New("the file is a zip archive: " + unpackAdvice)
}

func decodePart(archive *zip.Reader, name string, value any) error {
	const maxBytes = 16 << 20 // These parts only list the sheets.
	file, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return xml.NewDecoder(io.LimitReader(file, maxBytes)).Decode(value)
}
