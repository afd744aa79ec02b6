package reportfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/sekali/sekali/internal/money"
)

const rupiah money.Currency = "IDR"

var errNotAmount = errors.New("is not an amount: write it like 150000 or 150000.50")

// number is an amount as it is written. It stays text until it becomes minor units, so it never passes through a float.
type number struct {
	negative bool
	// symbol is the currency's code or sign, if the cell has one.
	symbol          string
	whole, fraction string
	// decimal is the decimal separator that the text proves, or zero. "1.500.000" proves a comma.
	decimal byte
	// unclear is the separator in a text such as "150.000", which has two readings. The digits after it are in fraction.
	unclear byte
	grouped bool
}

// amount reads a signed amount. An empty cell is zero.
func (r *record) amount(f field, currency money.Currency) money.Money {
	c := r.cell(f)
	if c.text == "" {
		return money.Money{Currency: currency}
	}
	n, err := parseNumber(c)
	if err == nil {
		err = r.applyDecimalSeparator(f, &n, currency)
	}
	var amount money.Money
	if err == nil {
		amount, err = n.money(currency)
	}
	if err != nil {
		r.fail(f, err)
	}
	if c.numeric && amount.Minor != 0 || n.grouped && n.symbol == "" {
		r.checkAmountStorage(f, n)
	}
	return amount
}

// applyDecimalSeparator checks a number against the rest of the file, and gives an unclear number its one reading.
func (r *record) applyDecimalSeparator(f field, n *number, currency money.Currency) error {
	decimal := &r.report.decimal
	if n.decimal != 0 && !decimal.observe(r, f, n.decimal) {
		return decimal.conflict("decimal separator")
	}
	if n.unclear == 0 {
		return nil
	}
	known := decimal.settle(r.report, observeDecimalSeparator)
	if known && decimal.value != n.unclear {
		n.whole, n.fraction, n.grouped = n.whole+n.fraction, "", true
		return nil
	}
	// Three decimal places are so unusual in most currencies that "150.000" beside "4.50" may well have been typed in another format.
	if decimal.byFlag || known && currency.Exponent() >= 3 {
		return nil
	}
	return fmt.Errorf(`is ambiguous: use --decimal-separator "%c" if it means %s, or --decimal-separator "%c" if it has decimal places`,
		otherSeparator(n.unclear), n.whole+n.fraction, n.unclear)
}

func observeDecimalSeparator(rec *record) {
	for _, column := range rec.report.layout.columns {
		if !column.isAmount {
			continue
		}
		if n, err := parseNumber(rec.cell(column.field)); err == nil && n.decimal != 0 {
			rec.report.decimal.observe(rec, column.field, n.decimal)
		}
	}
}

func otherSeparator(separator byte) byte {
	if separator == '.' {
		return ','
	}
	return '.'
}

func parseNumber(c cell) (number, error) {
	if c.numeric {
		return parseStoredNumber(c.text)
	}
	if allDigits(c.text) {
		return number{whole: c.text}, nil
	}
	if isScientific(c.text) {
		return number{}, errors.New("is in scientific notation, which may have lost digits: format the column as a number, and save again")
	}
	// Indonesians write "Rp 150.000,-" for a whole amount.
	text := strings.TrimSuffix(strings.TrimSuffix(c.text, ",-"), ".-")
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 {
		if rest := strings.Trim(text, "- \u00a0"); strings.Contains(text, "-") && (rest == "Rp" || rest == "IDR") {
			return number{whole: "0", symbol: rest}, nil // Excel's accounting format writes zero as "Rp -".
		}
		return number{}, errNotAmount
	}
	before, digits, after := text[:first], text[first:last+1], text[last+1:]
	if strings.HasSuffix(strings.ToLower(before), "rp.") {
		before = before[:len(before)-1]
	} else if strings.HasSuffix(before, ".") || strings.HasSuffix(before, ",") {
		before, digits = before[:len(before)-1], "0"+before[len(before)-1:]+digits
	}
	n, ok := parseDigits(digits)
	if !ok || before+after != "" && !n.parseAffixes(before+"#"+after) {
		return number{}, errNotAmount
	}
	return n, nil
}

const symbolPattern = `((?:\pL{1,3}\.?)?\p{Sc}?)`

// affixes matches what surrounds the digits, which are replaced by #. Its groups are a symbol, a sign, a symbol, a sign and so on.
var affixes = regexp.MustCompile(`^` + symbolPattern + `([-−–+(]?)` + symbolPattern + `#` + symbolPattern + `([-−)]?)` + symbolPattern + `$`)

func (n *number) parseAffixes(text string) bool {
	parts := affixes.FindStringSubmatch(strings.Join(strings.Fields(text), ""))
	if parts == nil {
		return false
	}
	n.symbol = parts[1] + parts[3] + parts[4] + parts[6]
	switch parts[2] + parts[5] {
	case "", "+":
	case "-", "−", "–", "()":
		n.negative = true
	default:
		return false
	}
	return true
}

// parseDigits reads digits with separators between them.
func parseDigits(text string) (number, bool) {
	var n number
	if i := strings.LastIndexAny(text, ".,"); i >= 0 && strings.Count(text, text[i:i+1]) == 1 {
		text, n.fraction, n.decimal = text[:i], text[i+1:], text[i]
		if !allDigits(n.fraction) {
			return n, false
		}
	}
	i := strings.IndexFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if i < 0 {
		if len(n.fraction) == 3 && len(text) <= 3 && text[0] != '0' {
			n.unclear, n.decimal = n.decimal, 0
		}
		n.whole = text
		return n, true
	}
	separator := []rune(text[i:])[0]
	if separator == '.' || separator == ',' {
		n.decimal = otherSeparator(byte(separator))
	} else if !unicode.IsSpace(separator) && separator != '\'' && separator != '’' {
		return n, false
	}
	groups := strings.Split(text, string(separator))
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return n, false
		}
	}
	n.whole, n.grouped = strings.Join(groups, ""), true
	return n, i <= 3 && text[0] != '0' && allDigits(n.whole)
}

// parseStoredNumber reads a number as an XLSX file stores it: "-4.88" or "7.0000000000000007E-2".
func parseStoredNumber(text string) (number, error) {
	const maxExponent = 30
	var n number
	text, n.negative = strings.CutPrefix(text, "-")
	text, power, hasPower := strings.Cut(strings.ToUpper(text), "E")
	n.whole, n.fraction, _ = strings.Cut(text, ".")
	if !allDigits(n.whole + n.fraction) {
		return n, errNotAmount
	}
	if hasPower {
		exponent, err := strconv.Atoi(power)
		if err != nil || exponent > maxExponent || exponent < -maxExponent {
			return n, errNotAmount
		}
		padding := strings.Repeat("0", maxExponent)
		digits, point := padding+n.whole+n.fraction+padding, maxExponent+len(n.whole)+exponent
		n.whole, n.fraction = strings.TrimLeft(digits[:point], "0"), strings.TrimRight(digits[point:], "0")
	}
	return n, nil
}

// money converts the number to minor units. It rounds only the noise of a binary float, as in 4.8799999999999999.
func (n number) money(currency money.Currency) (money.Money, error) {
	const maxWholeDigits = 14 // the same limit as money.Parse
	if !symbolFits(n.symbol, currency) {
		return money.Money{}, fmt.Errorf("is not an amount in %s: write it without %q, or correct the row's currency", currency, n.symbol)
	}
	places := currency.Exponent()
	whole, fraction := strings.TrimLeft(n.whole, "0"), n.fraction+"0000"[:places]
	if len(whole) > maxWholeDigits {
		return money.Money{}, fmt.Errorf("has more than %d digits: check that this is the right column", maxWholeDigits)
	}
	minor, err := strconv.ParseInt("0"+whole+fraction[:places], 10, 64)
	if err != nil {
		return money.Money{}, errNotAmount
	}
	excess, mayBeNoise := fraction[places:], len(whole)+len(n.fraction) >= spreadsheetDigits
	switch {
	case strings.Trim(excess, "0") == "", mayBeNoise && strings.HasPrefix(excess, "000"):
	case mayBeNoise && strings.HasPrefix(excess, "999"):
		minor++
	default:
		return money.Money{}, fmt.Errorf("has more than the %d decimal places of %s: round it as the gateway did", places, currency)
	}
	if n.negative {
		minor = -minor
	}
	return money.Money{Minor: minor, Currency: currency}, nil
}

func symbolFits(symbol string, currency money.Currency) bool {
	symbol = strings.ToUpper(strings.TrimSuffix(symbol, "."))
	switch symbol {
	case "", string(currency):
		return true
	case "RP":
		return currency == rupiah
	case "€":
		return currency == "EUR"
	case "£":
		return currency == "GBP"
	case "¥":
		return currency == "JPY" || currency == "CNY"
	}
	// Many currencies use the dollar sign, and nearly all of their codes end in D.
	return strings.HasSuffix(symbol, "$") && strings.HasSuffix(string(currency), "D")
}
