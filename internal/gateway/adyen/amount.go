package adyen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sekali/sekali/internal/gateway"
	"github.com/sekali/sekali/internal/gateway/wire"
	"github.com/sekali/sekali/internal/money"
)

// currenciesByPlaces lists currencies by the number of decimal places that Adyen uses.
// Adyen differs from ISO 4217, which gives CVE and IDR 2 places, and CLP and ISK none.
var currenciesByPlaces = [...][]string{
	0: strings.Fields(`CVE IDR DJF GNF JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF`),
	2: strings.Fields(`CLP ISK
		AED ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BMD BND BOB BRL BSD BWP BYN BZD CAD CHF CNY COP CRC CZK
		DKK DOP DZD EGP ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HTG HUF ILS INR JMD KES KGS KHR
		KYD KZT LAK LBP LKR MAD MDL MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD PAB
		PEN PGK PHP PKR PLN QAR RON RSD SAR SBD SCR SEK SGD SHP SLE SOS SRD STN SVC SZL THB TOP TRY TTD TWD
		TZS UAH USD UYU UZS WST XCD XCG YER ZAR ZMW`),
	3: strings.Fields(`BHD IQD JOD KWD OMR TND`),
}

// limits allows every amount from the smallest that Adyen can express, with no maximum.
var limits = sync.OnceValue(func() []gateway.Limit {
	var all []gateway.Limit
	for places, codes := range currenciesByPlaces {
		for _, code := range codes {
			least := money.Money{Minor: 1, Currency: money.Currency(code)}
			if places == 0 {
				least = money.Major(1, least.Currency)
			}
			all = append(all, gateway.Limit{Min: least, Places: places})
		}
	}
	return all
})

func placesOf(currency money.Currency) (int, bool) {
	places := slices.IndexFunc(currenciesByPlaces[:], func(codes []string) bool { return slices.Contains(codes, string(currency)) })
	return places, places >= 0
}

// amount is money as Sekali sends it to Adyen.
type amount struct {
	Currency money.Currency `json:"currency"`
	Value    int64          `json:"value"`
}

func amountOf(m money.Money) (amount, error) {
	places, known := placesOf(m.Currency)
	if value, exact := m.Scaled(places); known && exact {
		return amount{m.Currency, value}, nil
	}
	return amount{}, fmt.Errorf("%s cannot be carried exactly by Adyen", m)
}

// reportedAmount is money as Adyen writes it. The fields stay text, because Adyen's signature covers that text.
type reportedAmount struct {
	Currency wire.Text `json:"currency"`
	Value    wire.Text `json:"value"`
}

// money returns zero for an amount that Sekali cannot have asked for. The operation treats zero as a wrong amount.
func (r reportedAmount) money() money.Money {
	currency := money.Currency(r.Currency)
	places, known := placesOf(currency)
	value, err := strconv.ParseInt(string(r.Value), 10, 64)
	unit := money.Major(1, currency).Minor
	if !known || err != nil || value <= 0 || value > math.MaxInt64/unit {
		return money.Money{}
	}
	adyensUnit, _ := money.Major(1, currency).Scaled(places)
	if value*unit%adyensUnit != 0 {
		return money.Money{}
	}
	return money.Money{Minor: value * unit / adyensUnit, Currency: currency}
}
