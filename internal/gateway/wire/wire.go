// Package wire has the code that adapters share to write and read a gateway's JSON. Its types never fail to decode.
// A field of an unexpected type counts as absent, and the code that needs the field reports the error.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sekali/sekali/internal/money"
)

const maxCodeBytes = 4096

// Encode gives the same bytes for the same value.
func Encode[T any](value T) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// Decode accepts invalid UTF-8 and repeated names.
// They may be in a field that Sekali does not use, such as a bank's message in Latin-1.
func Decode[T any](data []byte) (T, error) {
	var value T
	err := json.Unmarshal(data, &value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return value, err
}

// Text is a JSON string, or a number exactly as it was written. Any other JSON value gives an empty Text.
type Text string

// UnmarshalJSON never fails.
func (t *Text) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '0' {
		*t = Text(data)
		return nil
	}
	value, _ := jsontext.AppendUnquote(nil, data) // Any other kind of value gives no text.
	*t = Text(value)
	return nil
}

// Lower returns the text in lower case.
func (t Text) Lower() string { return strings.ToLower(string(t)) }

// idShape matches an ID that needs no escaping in a URL, and that is neither "." nor "..".
var idShape = regexp.MustCompile(`^[A-Za-z0-9_~-][A-Za-z0-9_~.-]{0,127}$`)

// IsID reports whether the text is safe to store as an ID and to put in a path.
func (t Text) IsID() bool { return idShape.MatchString(string(t)) }

// Code returns a number, QR string or URL for the payer. It returns "" if the text is damaged.
// It never repairs the text, because a changed code would pay someone else, or nobody.
func (t Text) Code() string {
	s := strings.TrimSpace(string(t))
	if len(s) > maxCodeBytes || strings.ContainsRune(s, utf8.RuneError) || strings.ContainsFunc(s, unicode.IsControl) {
		return ""
	}
	return s
}

// Time returns zero unless the text is a plausible time in one of the layouts. The zone applies to a layout that has no zone.
func (t Text) Time(zone *time.Location, layouts ...string) time.Time {
	for _, layout := range layouts {
		parsed, err := time.ParseInLocation(layout, string(t), zone)
		if err == nil && parsed.Year() >= 2000 && parsed.Year() < 3000 {
			return parsed.UTC()
		}
	}
	return time.Time{}
}

// Money reads a decimal amount in major units. It returns zero, with no currency, if the amount or the currency cannot be read.
func Money(amount, currencyCode Text) money.Money {
	currency, err := money.ParseCurrency(string(currencyCode))
	if err != nil {
		return money.Money{}
	}
	parsed, err := money.Parse(string(amount), currency)
	if err != nil {
		return money.Money{}
	}
	return parsed
}

// Optional is a T, or its zero value when the JSON has another shape.
type Optional[T any] struct{ Value T }

// UnmarshalJSON never fails.
func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	*o = Optional[T]{}
	if value, err := Decode[T](data); err == nil {
		o.Value = value
	}
	return nil
}

// List is an array of T, with a zero value for each element of another shape.
type List[T any] []T

// UnmarshalJSON never fails.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	elements, _ := Decode[[]Optional[T]](data)
	*l = make(List[T], len(elements))
	for i, element := range elements {
		(*l)[i] = element.Value
	}
	return nil
}

// Cut shortens text to the number of characters that a gateway's field allows.
func Cut(s string, maxRunes int) string {
	if runes := []rune(s); len(runes) > maxRunes {
		return strings.TrimSpace(string(runes[:maxRunes]))
	}
	return s
}

// Digest returns a hash of the parts. It replaces the event ID at a gateway that has no reliable one.
func Digest(parts ...Text) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(digest[:16])
}
