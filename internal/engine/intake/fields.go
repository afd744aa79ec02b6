package intake

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sekali/sekali/internal/money"
	"github.com/sekali/sekali/internal/problem"
)

// The limits on text, in characters.
const (
	maxCode          = 64
	maxOrderID       = 200
	maxName          = 255
	maxToken         = 512
	maxDescription   = 1000
	maxURL           = 2000
	maxMetadataKeys  = 50
	maxMetadataKey   = 40
	maxMetadataValue = 500
)

// fields checks and normalises a request's fields, and keeps the first refusal.
type fields struct {
	err error
}

func (f *fields) refuse(param, format string, args ...any) {
	if f.err == nil {
		f.err = problem.Invalid(param, format, args...)
	}
}

func (f *fields) require(param, value string) string {
	if value == "" {
		f.refuse(param, "is required")
	}
	return value
}

// text checks free text, and keeps it exactly as it was written.
func (f *fields) text(param, value string, limit int) string {
	if strings.ContainsRune(value, 0) {
		f.refuse(param, "must not contain a NUL character")
	}
	if utf8.RuneCountInString(value) > limit {
		f.refuse(param, "must be at most %d characters", limit)
	}
	return value
}

// line checks a name or an identifier. It drops surrounding space, so that a pasted "INV-1 " is the same order as "INV-1".
func (f *fields) line(param, value string, limit int) string {
	value = f.text(param, strings.TrimSpace(value), limit)
	if strings.ContainsFunc(value, unicode.IsControl) {
		f.refuse(param, "must not contain control characters")
	}
	return value
}

// identifier checks a line that Sekali compares with others, so it refuses invisible characters.
func (f *fields) identifier(param, value string, limit int) string {
	if strings.ContainsFunc(value, func(r rune) bool { return unicode.Is(unicode.Cf, r) }) {
		f.refuse(param, "contains an invisible character, such as a zero-width space")
	}
	return f.require(param, f.line(param, value, limit))
}

// code checks a short name such as "bca", and returns it in lower case.
func (f *fields) code(param, value string) string {
	return strings.ToLower(f.line(param, plainText(value), maxCode))
}

func (f *fields) money(amount, currency string) money.Money {
	amount, currency = plainText(amount), plainText(currency)
	f.require("amount", amount)
	code, err := money.ParseCurrency(f.require("currency", currency))
	if err != nil {
		f.refuse("currency", "%v", err)
	}
	parsed, err := money.Parse(amount, code)
	if err != nil {
		f.refuse("amount", "%v", err)
	} else if parsed.Minor == 0 {
		f.refuse("amount", "must be more than zero")
	}
	return parsed
}

// returnURL allows an app's own scheme, but no scheme that would run code in a payer's browser.
func (f *fields) returnURL(param, value string) string {
	// A valid address is kept exactly, because stored fingerprints include it.
	if value = strings.TrimSpace(value); !isReturnURL(value) {
		value = plainText(value)
	}
	if value = f.line(param, value, maxURL); value != "" && !isReturnURL(value) {
		f.refuse(param, `must be an absolute address, such as "https://shop.example/thanks" or "myapp://"`)
	}
	return value
}

func isReturnURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	switch parsed.Scheme {
	case "", "javascript", "vbscript", "data", "file":
		return false
	case "http", "https":
		return parsed.Hostname() != ""
	default:
		// An app's link needs no host. The slash shows that this is not "localhost:3000".
		return strings.HasPrefix(address[len(parsed.Scheme):], ":/")
	}
}

func (f *fields) metadata(metadata map[string]string) map[string]string {
	if len(metadata) > maxMetadataKeys {
		f.refuse("metadata", "must have at most %d keys", maxMetadataKeys)
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if key == "" || utf8.RuneCountInString(key) > maxMetadataKey || strings.ContainsRune(key, 0) {
			f.refuse("metadata", "must have keys of 1 to %d characters, with no NUL", maxMetadataKey)
		}
		f.text("metadata."+key, metadata[key], maxMetadataValue)
	}
	return metadata
}
