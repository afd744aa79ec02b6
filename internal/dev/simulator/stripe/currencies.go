package stripe

const maxAmount = 999_999_999_999

// currencies lists codes by the decimals of Stripe's unit, which are not always ISO 4217's.
var currencies = map[int]string{
	0: "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf",
	2: "aed afn all amd ang aoa ars aud awg azn bam bbd bdt bgn bmd bnd bob brl bsd bwp byn bzd cad cdf chf cny " +
		"cop crc cve czk dkk dop dzd egp etb eur fjd fkp gbp gel gip gmd gtq gyd hkd hnl htg huf idr ils inr isk " +
		"jmd kes kgs khr kyd kzt lak lbp lkr lrd lsl mad mdl mkd mmk mnt mop mur mvr mwk mxn myr mzn nad ngn nio " +
		"nok npr nzd pab pen pgk php pkr pln qar ron rsd rub sar sbd scr sek sgd shp sle sos srd szl thb tjs top " +
		"try ttd twd tzs uah ugx usd uyu uzs wst xcd xcg yer zar zmw",
	3: "bhd jod kwd omr tnd",
}

// steps are what some currencies' amounts must be multiples of.
var steps = map[string]int64{"isk": 100, "ugx": 100, "bhd": 10, "jod": 10, "kwd": 10, "omr": 10, "tnd": 10}

var minimums = map[string]int64{"usd": 50, "eur": 50, "gbp": 30, "jpy": 50}

// carries reports whether an amount is a multiple of its currency's step.
func carries(currency string, amount int64) bool { return amount%max(steps[currency], 1) == 0 }
