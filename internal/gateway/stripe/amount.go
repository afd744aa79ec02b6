package stripe

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
)

// unit is how Stripe writes a currency: an integer with exponent decimal
// places, of which only the first places may be other than zero.
type unit struct {
	exponent, places int
	currencies       []string
}

// units leaves out UGX, which Stripe's manual gives both 0 and 2 decimal
// places: the wrong guess would charge a hundred times the amount.
var units = []unit{
	{2, 2, strings.Fields(`USD EUR GBP AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BMD BND BOB BRL BSD BWP BYN BZD
		CAD CDF CHF CNY COP CRC CVE CZK DKK DOP DZD EGP ETB FJD FKP GEL GIP GMD GTQ GYD HKD HNL HTG HUF IDR ILS INR JMD
		KES KGS KHR KYD KZT LAK LBP LKR LRD LSL MAD MDL MKD MMK MNT MOP MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD
		PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SEK SGD SHP SOS SRD SZL THB TJS TOP TRY TTD TWD TZS UAH UYU
		UZS WST XCD YER ZAR ZMW`)},
	{0, 0, strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF")},
	{2, 0, []string{"ISK"}},
	{3, 2, strings.Fields("BHD JOD KWD OMR TND")},
}

// minimums are in minor units. Elsewhere the minimum follows the exchange rate, and Stripe judges it.
var minimums = map[money.Currency]int64{"USD": 50, "EUR": 50, "GBP": 30, "JPY": 50}

// maxDigits is the length of the longest amount that most cards can be charged
// (Stripe, "Supported currencies"). Stripe refuses what a card or an account cannot take.
const maxDigits = 12

func limits() []gateway.Limit {
	var all []gateway.Limit
	for _, u := range units {
		for _, code := range u.currencies {
			currency := money.Currency(code)
			least, _ := fromScaled(1, u.places, currency)
			least.Minor = max(least.Minor, minimums[currency])
			nines, _ := strconv.ParseInt(strings.Repeat("9", maxDigits-u.exponent+u.places), 10, 64)
			most, _ := fromScaled(nines, u.places, currency)
			all = append(all, gateway.Limit{Min: least, Max: most, Places: u.places})
		}
	}
	return all
}

func unitOf(currency money.Currency) (unit, bool) {
	for _, u := range units {
		if slices.Contains(u.currencies, string(currency)) {
			return u, true
		}
	}
	return unit{}, false
}

// writeAmount never rounds.
func writeAmount(amount money.Money) (string, error) {
	u, known := unitOf(amount.Currency)
	_, carried := amount.Scaled(u.places)
	scaled, exact := amount.Scaled(u.exponent)
	if !known || !carried || !exact {
		return "", fmt.Errorf("%s cannot be carried by Stripe", amount)
	}
	return strconv.FormatInt(scaled, 10), nil
}

// readAmount takes any currency, so that one which we did not ask for goes to review.
func readAmount(amount, code wire.Text) (money.Money, bool) {
	currency, err := money.ParseCurrency(string(code))
	if err != nil {
		return money.Money{}, false
	}
	u, known := unitOf(currency)
	if !known {
		u.exponent = currency.Exponent()
	}
	scaled, err := strconv.ParseInt(string(amount), 10, 64)
	if err != nil || scaled < 0 {
		return money.Money{}, false
	}
	return fromScaled(scaled, u.exponent, currency)
}

// fromScaled is the inverse of Money.Scaled.
func fromScaled(scaled int64, places int, currency money.Currency) (money.Money, bool) {
	minor := new(big.Int).Mul(big.NewInt(scaled), big.NewInt(money.Major(1, currency).Minor))
	minor, rest := minor.QuoRem(minor, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil), new(big.Int))
	return money.Money{Minor: minor.Int64(), Currency: currency}, minor.IsInt64() && rest.Sign() == 0
}
