// Package money holds amounts as whole minor units of an ISO 4217 currency.
package money

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// maxMajorDigits keeps every amount, and any sum of two, inside an int64.
const maxMajorDigits = 14

// Currency is an upper-case ISO 4217 code.
type Currency string

// ParseCurrency accepts a current ISO 4217 code in any letter case.
func ParseCurrency(text string) (Currency, error) {
	code := strings.ToUpper(strings.TrimSpace(text))
	if code == "" || !currency.IsValid(code) {
		return "", errors.New(`must be an ISO 4217 code, such as "IDR"`)
	}
	return Currency(code), nil
}

// Exponent is the number of decimal places that ISO 4217 gives the currency. Gateways often use another number; see Money.Scaled.
func (c Currency) Exponent() int {
	digits, _ := currency.GetDigits(string(c))
	return int(digits)
}

// Money is an amount in ISO 4217 minor units: IDR 500,000 is 50000000.
type Money struct {
	Minor    int64    `json:"minor"`
	Currency Currency `json:"currency"`
}

// Major returns a whole number of major units.
func Major(units int64, c Currency) Money {
	return Money{Minor: units * pow10(c.Exponent()), Currency: c}
}

var decimal = regexp.MustCompile(`^([0-9]+)(?:\.([0-9]+))?$`)

// Parse reads a decimal string in major units. It never rounds, and refuses
// "500.000", which is half a million in Indonesia and five hundred elsewhere.
func Parse(text string, c Currency) (Money, error) {
	parts := decimal.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Money{}, errors.New(`must be digits with an optional decimal point and no sign, symbol or thousands separator, such as "500000" or "42.50"`)
	}
	whole, fraction, exponent := strings.TrimLeft(parts[1], "0"), parts[2], c.Exponent()
	if len(fraction) == 3 && exponent < 3 {
		return Money{}, errors.New(`has a point before three digits, which may be a thousands separator: write "500000", not "500.000"`)
	}
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > exponent {
		return Money{}, fmt.Errorf("has more than the %d decimal places of %s", exponent, c)
	}
	if len(whole) > maxMajorDigits {
		return Money{}, fmt.Errorf("has more than %d digits before the decimal point", maxMajorDigits)
	}
	minor, err := strconv.ParseInt("0"+whole+fraction+strings.Repeat("0", exponent-len(fraction)), 10, 64)
	return Money{Minor: minor, Currency: c}, err
}

// Decimal writes the amount in major units, and omits a fraction of zero: "500000", "42.50".
func (m Money) Decimal() string {
	if m.Minor < 0 {
		return "-" + m.Negated().Decimal()
	}
	exponent := m.Currency.Exponent()
	whole, fraction := m.Minor/pow10(exponent), m.Minor%pow10(exponent)
	if fraction == 0 {
		return strconv.FormatInt(whole, 10)
	}
	return fmt.Sprintf("%d.%0*d", whole, exponent, fraction)
}

// Negated returns the amount with the opposite sign.
func (m Money) Negated() Money { return Money{Minor: -m.Minor, Currency: m.Currency} }

// String writes the amount for people: "IDR 500000".
func (m Money) String() string { return string(m.Currency) + " " + m.Decimal() }

// Scaled returns the amount as an integer with the given number of decimal places, and whether the result is exact.
func (m Money) Scaled(places int) (int64, bool) {
	shift := places - m.Currency.Exponent()
	if shift >= 0 {
		scaled := m.Minor * pow10(shift)
		return scaled, scaled/pow10(shift) == m.Minor // false if it overflowed
	}
	return m.Minor / pow10(-shift), m.Minor%pow10(-shift) == 0
}

func pow10(n int) int64 {
	result := int64(1)
	for range n {
		result *= 10
	}
	return result
}
