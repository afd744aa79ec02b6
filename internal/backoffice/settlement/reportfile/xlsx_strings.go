package reportfile

import (
	"archive/zip"
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	stringsPerBlock = 64
	cachedBlocks    = 256
	// maxStringBytes bounds the cache. A longer string is cut, which loses nothing: it is still too long for any field.
	maxStringBytes = 2 * maxIDBytes
	// stringEnd cannot occur in XML.
	stringEnd = "\x00"
)

// sharedStrings is the table in which Excel keeps all texts. It has every order's ID, so it stays in a temporary file, not in memory.
type sharedStrings struct {
	file  *os.File
	count int
	// blockOffsets has the offset of each block in the file, and then the file's size.
	blockOffsets []int64
	cache        *lru.Cache[int, []string]
}

// loadSharedStrings takes an empty path for a workbook that has no such table.
func loadSharedStrings(archive *zip.Reader, path string) (*sharedStrings, error) {
	cache, err := lru.New[int, []string](cachedBlocks)
	if err != nil {
		return nil, err
	}
	s := &sharedStrings{cache: cache}
	if path == "" {
		return s, nil
	}
	part, err := archive.Open(path)
	if err != nil {
		return nil, damaged(err)
	}
	defer part.Close()
	if s.file, err = os.CreateTemp("", "sekali-report-"); err != nil {
		return nil, fmt.Errorf("reading an XLSX file needs a temporary file, so set TMPDIR to a writable folder: %w", err)
	}
	// The open file stays usable, and a killed process leaves no customer data behind. Windows refuses this, so close tries again.
	_ = os.Remove(s.file.Name())
	if err := s.copyFrom(newXMLStream(part)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sharedStrings) copyFrom(stream *xmlStream) error {
	writer := bufio.NewWriter(s.file)
	var text []byte
	var offset int64
	for ; stream.skipTo("si"); s.count++ {
		if s.count%stringsPerBlock == 0 {
			s.blockOffsets = append(s.blockOffsets, offset)
		}
		text = stream.appendValue(text[:0], "si")
		written, err := writer.Write(append(text[:min(len(text), maxStringBytes)], stringEnd...))
		if err != nil {
			return err
		}
		offset += int64(written)
	}
	if stream.err != nil {
		return damaged(fmt.Errorf("shared string %d: %w", s.count, stream.err))
	}
	s.blockOffsets = append(s.blockOffsets, offset)
	return writer.Flush()
}

func (s *sharedStrings) get(indexText string) (string, error) {
	index, err := strconv.Atoi(strings.TrimSpace(indexText))
	if err != nil || index < 0 || index >= s.count {
		return "", fmt.Errorf("there is no shared string %s", quote(indexText))
	}
	number := index / stringsPerBlock
	block, ok := s.cache.Get(number)
	if !ok {
		content := make([]byte, s.blockOffsets[number+1]-s.blockOffsets[number])
		if _, err := s.file.ReadAt(content, s.blockOffsets[number]); err != nil {
			return "", err
		}
		block = strings.Split(string(content), stringEnd)
		s.cache.Add(number, block)
	}
	return block[index%stringsPerBlock], nil
}

func (s *sharedStrings) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
