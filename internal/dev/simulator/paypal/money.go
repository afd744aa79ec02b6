package paypal

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// currencies lists codes by the decimals that PayPal takes, which are not always ISO 4217's.
var currencies = map[int]string{
	0: "HUF JPY TWD",
	2: "AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD ILS MXN MYR NOK NZD PHP PLN SEK SGD THB USD",
}

var valuePattern = regexp.MustCompile(`^[0-9]{1,15}(\.[0-9]+)?$`)

type money struct {
	Currency string `json:"currency_code"`
	Value    string `json:"value"`
}

// minor reads the value in the smallest unit that PayPal takes.
func (m money) minor() (int64, *engine.Reply) {
	decimals, known := wire.Decimals(currencies, m.Currency)
	whole, fraction, _ := strings.Cut(m.Value, ".")
	switch {
	case m.Currency == "" || m.Value == "":
		return 0, malformed("MISSING_REQUIRED_PARAMETER", "amount")
	case !valuePattern.MatchString(m.Value):
		return 0, malformed("INVALID_PARAMETER_SYNTAX", "amount/value")
	case !known:
		return 0, new(unprocessable("INVALID_CURRENCY_CODE"))
	case len(fraction) > decimals:
		return 0, new(unprocessable("DECIMAL_PRECISION"))
	}
	amount, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", decimals-len(fraction)), 10, 64)
	if err != nil || amount == 0 {
		return 0, new(unprocessable("CANNOT_BE_ZERO_OR_NEGATIVE"))
	}
	return amount, nil
}

// optional is minor for an amount that may be left out, which gives 0.
func (m *money) optional() (int64, *engine.Reply) {
	if m == nil {
		return 0, nil
	}
	return m.minor()
}
