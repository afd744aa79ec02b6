package reportfile

import (
	"bufio"
	"bytes"
	"errors"
	"html"
	"io"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
)

// xmlStream reads a worksheet or the shared strings. Its lexer is about three times as fast as encoding/xml on a large sheet,
// but takes its input from memory. So the stream gives it one piece at a time, and each piece ends before a tag.
type xmlStream struct {
	limiter *rowLimiter
	pieces  *bufio.Scanner
	piece   []byte
	lexer   *xml.Lexer
	depth   int
	// err is set when next returns false, unless the document is complete.
	err error

	// The fields below describe the current token, and are valid until the next one.
	kind tokenKind
	// content is an element's name without its prefix, or a text.
	content []byte
	// empty is true for an element such as <c/>, which has no end tag.
	empty bool
	// address and cellType are the attributes r and t of a start tag.
	address, cellType []byte
}

type tokenKind int

const (
	startTag tokenKind = iota
	endTag
	characters
)

func newXMLStream(source io.Reader) *xmlStream {
	s := &xmlStream{limiter: &rowLimiter{source: source}, lexer: xml.NewLexer(parse.NewInputBytes(nil))}
	s.pieces = bufio.NewScanner(s.limiter)
	s.pieces.Buffer(make([]byte, 64<<10), 2*maxRowBytes)
	s.pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF {
			end = bytes.LastIndexByte(data, '<')
		}
		if end <= 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	return s
}

func (s *xmlStream) next() bool {
	for s.err == nil {
		switch token, raw := s.lexer.Next(); token {
		case xml.StartTagToken:
			s.kind, s.content, s.address, s.cellType = startTag, localName(s.lexer.Text()), nil, nil
		case xml.AttributeToken:
			s.keepAttribute()
		case xml.StartTagCloseToken:
			s.empty, s.depth = false, s.depth+1
			return true
		case xml.StartTagCloseVoidToken:
			s.empty = true
			return true
		case xml.EndTagToken:
			s.kind, s.content, s.depth = endTag, localName(s.lexer.Text()), s.depth-1
			return true
		case xml.TextToken:
			if s.kind, s.content = characters, raw; bytes.IndexByte(raw, '&') >= 0 {
				s.content = []byte(html.UnescapeString(string(raw)))
			}
			return true
		case xml.CDATAToken:
			if s.kind, s.content = characters, s.lexer.Text(); bytes.HasSuffix(raw, []byte("]]>")) {
				return true
			}
			s.err = errors.New("a CDATA section is not closed")
		case xml.ErrorToken:
			if !s.nextPiece() {
				return false
			}
		default: // Comments and declarations carry no data.
		}
	}
	return false
}

func (s *xmlStream) keepAttribute() {
	if value := s.lexer.AttrVal(); len(value) >= 2 {
		switch string(s.lexer.Text()) {
		case "r":
			s.address = value[1 : len(value)-1]
		case "t":
			s.cellType = value[1 : len(value)-1]
		}
	}
}

func (s *xmlStream) nextPiece() bool {
	switch {
	case !errors.Is(s.lexer.Err(), io.EOF):
		s.err = errors.New("the XML has a NUL character")
	case s.pieces.Scan():
		s.piece = append(s.piece[:0], s.pieces.Bytes()...) // a copy, because the lexer writes a mark after its input
		s.lexer = xml.NewLexer(parse.NewInputBytes(s.piece))
		return true
	case s.pieces.Err() != nil:
		s.err = s.pieces.Err()
	case s.depth != 0:
		s.err = io.ErrUnexpectedEOF
	}
	return false
}

func localName(name []byte) []byte { return name[bytes.LastIndexByte(name, ':')+1:] }

func (s *xmlStream) is(kind tokenKind, name string) bool {
	return s.kind == kind && string(s.content) == name
}

// skipTo reads up to the next element with the given name, which starts a new row for the limit on length.
// After the last one, it reads to the very end, so that archive/zip verifies the checksum.
func (s *xmlStream) skipTo(name string) bool {
	for s.next() {
		if s.limiter.rowStart = s.limiter.offset; s.is(startTag, name) {
			return true
		}
	}
	return false
}

// appendValue appends the value of the cell or shared string that has just begun. It may be in several runs, each with its own font.
func (s *xmlStream) appendValue(text []byte, element string) []byte {
	if s.empty {
		return text
	}
	inValue, inPhonetics := false, false
	for s.next() && !s.is(endTag, element) {
		if s.kind == characters && inValue {
			text = append(text, s.content...)
			continue
		}
		inPhonetics = inPhonetics || s.is(startTag, "rPh") // Phonetic hints follow the value.
		inValue = (s.is(startTag, "v") || s.is(startTag, "t")) && !s.empty && !inPhonetics
	}
	return text
}
