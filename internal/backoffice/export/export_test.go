package export

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for value, want := range map[string]string{
		"":                   "",
		"INV/2027-0042":      "INV/2027-0042",
		"Sari; Dewi 李":       "Sari; Dewi 李",
		"1234567890":         "1234567890",
		"0012345678":         "'0012345678",
		"1234567890123456":   "'1234567890123456",
		"12E3":               "'12E3",
		"=1+1":               "'=1+1",
		" +62812":            "' +62812",
		"-1":                 "'-1",
		"@SUM(A1)":           "'@SUM(A1)",
		"＝1":                 "'＝1",
		"a;=1+1\n=2":         "a;'=1+1\n'=2",
		"1\t=2":              "1\t'=2",
		"a\r-1":              "a\r'-1",
		"\u00a0=1":           "'\u00a0=1",
		`"=1`:                `'"=1`,
		`{"a":"=1"}`:         `{"a":"=1"}`,
		"'quoted":            "''quoted",
		"\x1b[2Jcleared\x00": "\uFFFD[2Jcleared\uFFFD",
	} {
		assert.Equal(t, want, escapeText(value))
	}
}
