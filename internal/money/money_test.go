package money_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sekali/sekali/internal/money"
)

// Stored amounts and fingerprints depend on these exponents, which come from a
// library: a new version must not change them.
func TestAmountsAreISOMinorUnits(t *testing.T) {
	for _, c := range []struct {
		text     string
		currency money.Currency
		minor    int64
		decimal  string
	}{
		{"500000", "IDR", 50_000_000, "500000"},
		{"500000.00", "IDR", 50_000_000, "500000"},
		{" 007 ", "IDR", 700, "7"},
		{"0", "IDR", 0, "0"},
		{"42.5", "USD", 4250, "42.50"},
		{"0.07", "EUR", 7, "0.07"},
		{"19.9900", "SGD", 1999, "19.99"},
		{"100.00", "JPY", 100, "100"},
		{"2790", "ISK", 2790, "2790"},
		{"25000", "VND", 25000, "25000"},
		{"1.005", "KWD", 1005, "1.005"},
		{"99999999999999.99", "IDR", 9_999_999_999_999_999, "99999999999999.99"},
	} {
		amount, err := money.Parse(c.text, c.currency)
		require.NoError(t, err, c.text)
		require.Equal(t, money.Money{Minor: c.minor, Currency: c.currency}, amount)
		require.Equal(t, c.decimal, amount.Decimal())
	}
	require.Equal(t, money.Money{Minor: 1_500_000, Currency: "IDR"}, money.Major(15_000, "IDR"))
	require.Equal(t, "IDR 15000", money.Major(15_000, "IDR").String())
}

func TestAnAmountIsNeverGuessedOrRounded(t *testing.T) {
	for _, text := range []string{
		"", " ", ".", "5.", ".5", "-5", "+5", "5e3", "0x10", "1_000", "NaN", "Rp5000", "٥", "5 000", "5\x00",
		"500,000", "500.000", "1.500", "1.500.000", "42,50", "0.001", "1.0001", "100000000000000",
	} {
		_, err := money.Parse(text, "IDR")
		require.Error(t, err, "%q", text)
	}
	_, err := money.Parse("100.5", "JPY")
	require.EqualError(t, err, "has more than the 0 decimal places of JPY")
}

func TestCurrencyCodes(t *testing.T) {
	code, err := money.ParseCurrency(" iDr ")
	require.NoError(t, err)
	require.Equal(t, money.Currency("IDR"), code)
	for _, text := range []string{"", " ", "Rp", "IDRR", "360", "XXX", "XAU", "DEM", "ID\x00"} {
		_, err := money.ParseCurrency(text)
		require.Error(t, err, "%q", text)
	}
}

func TestScaledSaysWhetherItIsExact(t *testing.T) {
	for _, c := range []struct {
		amount money.Money
		places int
		want   int64
	}{
		{money.Major(15_000, "IDR"), 0, 15_000},
		{money.Major(15_000, "IDR"), 2, 1_500_000},
		{money.Major(100, "JPY"), 0, 100},
		{money.Major(2790, "ISK"), 2, 279_000},
	} {
		scaled, exact := c.amount.Scaled(c.places)
		require.True(t, exact)
		require.Equal(t, c.want, scaled)
	}
	_, exact := money.Money{Minor: 1_500_050, Currency: "IDR"}.Scaled(0)
	require.False(t, exact, "half a rupiah")
	_, exact = money.Major(99_999_999_999_999, "JPY").Scaled(6)
	require.False(t, exact, "beyond an int64")
}

func FuzzParseAgreesWithExactArithmetic(f *testing.F) {
	for _, text := range []string{"500000", "42.50", "500.000", "0.0001", "99999999999999.9999", "00.10", "-1"} {
		for _, code := range []string{"IDR", "jpy", "KWD", "UYW"} {
			f.Add(text, code)
		}
	}
	f.Fuzz(func(t *testing.T, text, code string) {
		currency, err := money.ParseCurrency(code)
		if err != nil {
			return
		}
		amount, err := money.Parse(text, currency)
		if err != nil {
			return
		}
		parsed := big.NewRat(amount.Minor, money.Major(1, currency).Minor)
		for _, decimal := range []string{strings.TrimSpace(text), amount.Decimal()} {
			exact, ok := new(big.Rat).SetString(decimal)
			require.True(t, ok && exact.Cmp(parsed) == 0, "%q is not %v", decimal, parsed)
		}
		require.GreaterOrEqual(t, amount.Minor+amount.Minor, amount.Minor, "a sum overflows")
		again, err := money.Parse(amount.Decimal(), currency)
		require.NoError(t, err)
		require.Equal(t, amount, again)
	})
}
