package paypal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
)

// decimalPlaces gives the decimal places that PayPal accepts for each currency. ISO 4217 differs: it gives HUF and TWD two places.
var decimalPlaces = map[money.Currency]int{
	"AUD": 2, "BRL": 2, "CAD": 2, "CHF": 2, "CNY": 2, "CZK": 2, "DKK": 2, "EUR": 2, "GBP": 2, "HKD": 2, "ILS": 2,
	"MXN": 2, "MYR": 2, "NOK": 2, "NZD": 2, "PHP": 2, "PLN": 2, "RUB": 2, "SEK": 2, "SGD": 2, "THB": 2, "USD": 2,
	"HUF": 0, "JPY": 0, "TWD": 0,
}

var limits = sync.OnceValue(func() []gateway.Limit {
	var all []gateway.Limit
	for _, currency := range slices.Sorted(maps.Keys(decimalPlaces)) {
		all = append(all, gateway.Limit{Min: money.Money{Minor: 1, Currency: currency}, Places: decimalPlaces[currency]})
	}
	return all
})

// amount is in major units.
type amount struct {
	Currency wire.Text `json:"currency_code"`
	Value    wire.Text `json:"value"`
}

// writeAmount never rounds.
func writeAmount(m money.Money) (amount, error) {
	digits, known := decimalPlaces[m.Currency]
	if _, exact := m.Scaled(digits); !known || !exact {
		return amount{}, fmt.Errorf("%s cannot be carried by PayPal", m)
	}
	value := m.Decimal()
	if digits > 0 && !strings.Contains(value, ".") {
		value += ".00"
	}
	return amount{Currency: wire.Text(m.Currency), Value: wire.Text(value)}, nil
}
