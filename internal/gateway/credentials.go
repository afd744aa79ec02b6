package gateway

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Credential is one string field of a credentials file.
type Credential struct {
	Name string
	// Into receives the value, without surrounding white space.
	Into     *string
	Optional bool
}

// safeFieldName matches the names that an error may quote as an unknown field.
// Any other name may be a secret that was pasted on the wrong side of the colon.
var safeFieldName = regexp.MustCompile(`^[A-Za-z_ -]{1,24}$`)

// DecodeCredentials reads a JSON object that has the given fields and no others. Its errors name the field, and never quote a value.
func DecodeCredentials(data []byte, fields ...Credential) error {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	expected := strings.Join(names, ", ")

	// The decoder's own errors quote the input, so this function never returns them.
	var object map[string]jsontext.Value
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	err := json.Unmarshal(data, &object)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return errors.New("credentials: a field is repeated")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:syntax.ByteOffset], []byte("\n"))
		return fmt.Errorf("credentials: line %d is not valid JSON in UTF-8; expected an object with %s", line, expected)
	}
	if err != nil || object == nil {
		return fmt.Errorf("credentials: must be a JSON object with %s", expected)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if slices.Contains(names, name) {
			continue
		}
		if !safeFieldName.MatchString(name) {
			return fmt.Errorf("credentials: unknown field; expected %s", expected)
		}
		return fmt.Errorf("credentials: unknown field %q; expected %s", name, expected)
	}
	for _, field := range fields {
		if err := field.decode(object[field.Name]); err != nil {
			return fmt.Errorf("credentials: %s %w", field.Name, err)
		}
	}
	return nil
}

func (c Credential) decode(raw jsontext.Value) error {
	var value string
	if raw != nil && json.Unmarshal(raw, &value) != nil {
		return errors.New("must be a string")
	}
	value = strings.TrimSpace(value)
	if value == "" && !c.Optional {
		return errors.New("is required")
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return errors.New("must not hold a line break or other control character")
	}
	*c.Into = value
	return nil
}
