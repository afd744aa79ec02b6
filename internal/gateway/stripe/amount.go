package stripe

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
)

// currencyFormat says how Stripe writes amounts in some currencies. An amount is an integer with exponent implied decimal places.
// Only the first places of those decimals may be other than zero.
type currencyFormat struct {
	exponent, places int
	currencies       []string
}

// currencyFormats leaves out UGX, because Stripe's manual gives it both 0 and 2 decimal places.
// A wrong guess would charge a hundred times the amount.
var currencyFormats = []currencyFormat{
	{2, 2, strings.Fields(`USD EUR GBP AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BMD BND BOB BRL BSD BWP BYN BZD
		CAD CDF CHF CNY COP CRC CVE CZK DKK DOP DZD EGP ETB FJD FKP GEL GIP GMD GTQ GYD HKD HNL HTG HUF IDR ILS INR JMD
		KES KGS KHR KYD KZT LAK LBP LKR LRD LSL MAD MDL MKD MMK MNT MOP MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD
		PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SEK SGD SHP SOS SRD SZL THB TJS TOP TRY TTD TWD TZS UAH UYU
		UZS WST XCD YER ZAR ZMW`)},
	{0, 0, strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF")},
	{2, 0, []string{"ISK"}},
	{3, 2, strings.Fields("BHD JOD KWD OMR TND")},
}

// minimums are in minor units. For other currencies the minimum depends on the exchange rate, and Stripe checks it.
var minimums = map[money.Currency]int64{"USD": 50, "EUR": 50, "GBP": 30, "JPY": 50}

// maxDigits is the length of the longest amount that most cards can be charged
// (Stripe, "Supported currencies"). Stripe refuses what a card or an account cannot take.
const maxDigits = 12

var limits = sync.OnceValue(func() []gateway.Limit {
	var all []gateway.Limit
	for _, format := range currencyFormats {
		for _, code := range format.currencies {
			currency := money.Currency(code)
			least, _ := fromScaled(1, format.places, currency)
			least.Minor = max(least.Minor, minimums[currency])
			nines, _ := strconv.ParseInt(strings.Repeat("9", maxDigits-format.exponent+format.places), 10, 64)
			most, _ := fromScaled(nines, format.places, currency)
			all = append(all, gateway.Limit{Min: least, Max: most, Places: format.places})
		}
	}
	return all
})

func formatOf(currency money.Currency) (currencyFormat, bool) {
	for _, format := range currencyFormats {
		if slices.Contains(format.currencies, string(currency)) {
			return format, true
		}
	}
	return currencyFormat{}, false
}

// writeAmount never rounds.
func writeAmount(amount money.Money) (string, error) {
	format, known := formatOf(amount.Currency)
	_, carried := amount.Scaled(format.places)
	scaled, exact := amount.Scaled(format.exponent)
	if !known || !carried || !exact {
		return "", fmt.Errorf("%s cannot be carried by Stripe", amount)
	}
	return strconv.FormatInt(scaled, 10), nil
}

// readAmount accepts any currency, so that a transaction in a currency that Sekali did not ask for goes to review.
func readAmount(amount, code wire.Text) (money.Money, bool) {
	currency, err := money.ParseCurrency(string(code))
	if err != nil {
		return money.Money{}, false
	}
	format, known := formatOf(currency)
	if !known {
		format.exponent = currency.Exponent()
	}
	scaled, err := strconv.ParseInt(string(amount), 10, 64)
	if err != nil || scaled < 0 {
		return money.Money{}, false
	}
	return fromScaled(scaled, format.exponent, currency)
}

// fromScaled is the inverse of Money.Scaled.
func fromScaled(scaled int64, places int, currency money.Currency) (money.Money, bool) {
	minor := new(big.Int).Mul(big.NewInt(scaled), big.NewInt(money.Major(1, currency).Minor))
	minor, rest := minor.QuoRem(minor, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil), new(big.Int))
	return money.Money{Minor: minor.Int64(), Currency: currency}, minor.IsInt64() && rest.Sign() == 0
}
