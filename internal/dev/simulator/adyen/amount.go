package adyen

import (
	"github.com/sekali/sekali/internal/dev/simulator/engine"
	"github.com/sekali/sekali/internal/dev/simulator/wire"
)

// currencies lists codes by the decimals of Adyen's unit, which are not always ISO 4217's.
var currencies = map[int]string{
	0: "CVE DJF GNF IDR JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF",
	2: "AED ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BRL BSD BWP BYN BZD CAD CHF CLP CNY COP " +
		"CRC CUP CZK DKK DOP DZD EGP ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HTG HUF ILS INR ISK JMD " +
		"KES KGS KHR KYD KZT LAK LBP LKR MAD MDL MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR " +
		"NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SEK SGD SHP SLE SOS SRD STN SVC SZL THB TOP TRY " +
		"TTD TWD TZS UAH USD UYU UZS WST XCD XCG YER ZAR ZMW",
	3: "BHD IQD JOD KWD LYD OMR TND",
}

type amount struct {
	Currency string `json:"currency"`
	Value    int64  `json:"value"`
}

func (a amount) check() *engine.Reply {
	if a.Value <= 0 {
		return invalid("137", "Invalid amount specified")
	}
	if _, known := wire.Decimals(currencies, a.Currency); !known {
		return invalid("138", "Unsupported currency specified")
	}
	return nil
}
