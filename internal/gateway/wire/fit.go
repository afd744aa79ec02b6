package wire

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The functions in this file fit a payer's details to a gateway's field. Each returns "" when nothing usable remains, so that the
// field is left out. Their results are part of requests that may be resent, so any change needs a new operation.RequestVersion.

// Digits can be passed to Letters as the extra characters.
const Digits = "0123456789"

// unaccented replaces the Latin letters that Unicode does not split into a letter and an accent.
var unaccented = strings.NewReplacer("ß", "ss", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE", "ø", "o", "Ø", "O",
	"đ", "d", "Đ", "D", "ð", "d", "Ð", "D", "ł", "l", "Ł", "L", "þ", "th", "Þ", "Th", "ı", "i", "’", "'", "‘", "'")

// Line returns the text on one line, with single spaces and no invisible characters.
func Line(text string) string {
	visible := strings.Map(func(r rune) rune {
		if r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
	return strings.Join(strings.Fields(visible), " ")
}

// Letters keeps the letters A to Z in either case, single spaces, and the extra
// characters. Accents and apostrophes are dropped, and any other character
// separates words: "PT. José-O'Neil" becomes "PT Jose ONeil".
func Letters(text, extra string) string {
	return Line(strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', strings.ContainsRune(extra, r):
			return r
		case r == '\'', unicode.IsMark(r):
			return -1
		default:
			return ' '
		}
	}, unaccented.Replace(norm.NFKD.String(Line(text)))))
}

// ASCII is Letters for a field that takes every printable ASCII character.
func ASCII(text string) string {
	return Letters(text, Digits+"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
}

// CutBytes is Cut for a field whose length counts in bytes. It never splits a character.
func CutBytes(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	for maxBytes > 0 && !utf8.RuneStart(text[maxBytes]) {
		maxBytes--
	}
	return strings.TrimSpace(text[:maxBytes])
}

// Within returns the text only if its length in characters is in the range.
// Use it for a value that would be wrong if it were cut, such as an address or a number.
func Within(text string, minRunes, maxRunes int) string {
	if n := utf8.RuneCountInString(text); n < minRunes || n > maxRunes {
		return ""
	}
	return text
}

// plainEmail matches the addresses that a strict validator takes: ASCII, no quotes, and a dot in the domain.
var plainEmail = regexp.MustCompile(`^[\w%+'-]+(\.[\w%+'-]+)*@([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)+[A-Za-z]{2,}$`)

// Email returns the address only if it has the plain form and fits.
func Email(address string, maxRunes int) string {
	if !plainEmail.MatchString(address) {
		return ""
	}
	return Within(address, 1, maxRunes)
}

// URL returns the address only if it fits and has a host and one of the schemes.
func URL(address string, maxRunes int, schemes ...string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme) {
		return ""
	}
	return Within(address, 1, maxRunes)
}
