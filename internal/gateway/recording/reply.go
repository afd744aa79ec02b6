package recording

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
)

var (
	// plainValue matches IDs, codes, amounts and times. It does not match an email address or a URL.
	plainValue = regexp.MustCompile(`^[\w .:+-]{0,80}$`)
	// plainName matches the name of a field. Any other name may be data.
	plainName = regexp.MustCompile(`^[A-Za-z_]{1,48}[0-9]?$`)
)

// replyCleaner keeps the shape of a reply, and removes every value that is not known to be public.
// So a field that a gateway adds later is removed too.
type replyCleaner struct {
	rules   gateway.RecordingRules
	secrets secrets
	input   Input
}

// clean returns nil for a body that is not JSON.
func (c replyCleaner) clean(body []byte) []byte {
	value, err := wire.Decode[jsontext.Value](body)
	if err != nil {
		return nil
	}
	return c.cleanValue("", value)
}

// cleanValue takes the value's path with a dot at its end, or "" for the whole reply.
func (c replyCleaner) cleanValue(path string, value jsontext.Value) jsontext.Value {
	switch value.Kind() {
	case '{':
		fields, _ := wire.Decode[map[string]jsontext.Value](value) // clean has checked the syntax.
		kept := map[string]jsontext.Value{}
		for name, field := range fields {
			if plainName.MatchString(name) && !c.secrets.appearIn(name) {
				kept[name] = c.cleanValue(path+name+".", field)
			}
		}
		return encode(kept)
	case '[':
		elements, _ := wire.Decode[[]jsontext.Value](value)
		var kept []jsontext.Value
		for _, element := range elements {
			// A list of transactions can include the merchant's other transactions, which are left out whole.
			if isList := path == "" || path == "data."; !isList || bytes.Contains(element, []byte(c.input.Reference)) {
				kept = append(kept, c.cleanValue(path, element))
			}
		}
		return encode(kept)
	case '"':
		return c.keepOr(path, value, encode(removed))
	case '0':
		return c.keepOr(path, value, encode(0))
	default:
		return value
	}
}

func (c replyCleaner) keepOr(path string, value, replacement jsontext.Value) jsontext.Value {
	decoded, _ := wire.Decode[wire.Text](value)
	text, recipient := string(decoded), c.input.Details.Destination
	// The recipient of a test payout is made up, and the adapter compares it with the reply.
	public := text == "" || text == recipient.AccountNumber || text == recipient.AccountName || c.isPublic(strings.TrimSuffix(path, "."))
	if public && plainValue.MatchString(text) && !c.secrets.appearIn(text) {
		return value
	}
	return replacement
}

func (c replyCleaner) isPublic(path string) bool {
	return slices.Contains(c.rules.Fields, path) || slices.ContainsFunc(c.rules.Parents, func(parent string) bool {
		field, under := strings.CutPrefix(path, parent)
		return under && slices.Contains(c.rules.Fields, field)
	})
}

// encode is for values that can always be encoded.
func encode[T any](value T) jsontext.Value {
	data, _ := json.Marshal(value, json.Deterministic(true))
	return data
}
