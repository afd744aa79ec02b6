package intake

import (
	"net/mail"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/sekali/sekali/internal/gateway/wire"
)

// The functions in this file read text as people type and paste it. Stored fingerprints include their
// results, so a value that was once accepted must give the same result for ever.

// rightToLeftOverride shows digits in reverse order. Dropping it could give
// another number than the person saw, so it is left for the field to refuse.
const rightToLeftOverride = '\u202e'

// plainText drops invisible marks and surrounding space, and writes other forms of
// spaces, dashes, digits and full-width characters in ASCII.
func plainText(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf, r == rightToLeftOverride:
			return r
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		case unicode.IsSpace(r):
			return ' '
		case unicode.Is(unicode.Dash, r), r == 'ー': // The dash key of a Japanese keyboard gives this letter.
			return '-'
		case unicode.IsDigit(r):
			return asciiDigit(r)
		default:
			return r
		}
	}, width.Fold.String(text)))
}

// asciiDigit relies on Unicode, which keeps every script's digits in runs from 0 to 9.
func asciiDigit(digit rune) rune {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (digit-zero)%10
}

// withoutSeparators drops the separators that people write between digits.
func withoutSeparators(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("-.()", r) {
			return -1
		}
		return r
	}, plainText(text))
}

// oneLine joins a name that was pasted with a tab or a line break in it.
func oneLine(name string) string {
	if name = strings.TrimSpace(name); strings.ContainsFunc(name, unicode.IsControl) {
		return wire.Line(name)
	}
	return name
}

// A payer's name, email and phone never fail a payment. An unusable value is left out,
// and only a channel that requires that value refuses the request.

func payerName(text string) string { return wire.Cut(oneLine(text), maxName) }

var phoneForm = regexp.MustCompile(`^\+?[0-9]{6,15}$`)

func phone(text string) string {
	return phoneForm.FindString(strings.TrimPrefix(withoutSeparators(text), "tel:"))
}

func email(text string) string {
	if text = strings.TrimSpace(text); utf8.RuneCountInString(text) > maxName {
		return ""
	}
	address, err := mail.ParseAddress(text)
	if err != nil || address.Address != text {
		address, err = mail.ParseAddress(strings.TrimPrefix(plainText(text), "mailto:"))
	}
	if err != nil || strings.ContainsFunc(address.Address, unicode.IsControl) {
		return ""
	}
	return address.Address
}
