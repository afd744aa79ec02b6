package reportfile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const fuzzRounds = 5000

func seeded() *rand.Rand { return rand.New(rand.NewPCG(2027, 1)) }

func parseMinor(c cell) (int64, error) {
	n, err := parseNumber(c)
	if err != nil {
		return 0, err
	}
	amount, err := n.money(rupiah)
	return amount.Minor, err
}

func TestAmountsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]int64{
		"1.000,00": 100000, "(1,000.00)": -100000, "Rp\u00a01.500.000,-": 150000000, "IDR -7.5": -750, "1 000,5 IDR": 100050,
		"1'000.25": 100025, ".5": 50, "Rp.500": 50000, "−12": -1200, "+3": 300, "4.8799999999999999": 488, "1500.000": 150000,
	} {
		minor, err := parseMinor(cell{text: text})
		require.NoError(t, err, text)
		assert.Equal(t, want, minor, text)
	}
	for _, text := range []string{"1.00.0", "1,2,3", "12 34", "1.000.00", "(5", "--5", "5%", "5k", "1e3", "0.999", "1,234.567,8", "NaN"} {
		_, err := parseMinor(cell{text: text})
		assert.Error(t, err, text)
	}
}

func TestRandomAmountsSurviveEveryFormat(t *testing.T) {
	random := seeded()
	for range fuzzRounds {
		minor := random.Int64N(1<<random.IntN(43)+1) * int64(1-2*random.IntN(2))
		value := float64(minor) / 100 // This is what a spreadsheet would hold.
		cells := []cell{{text: strconv.FormatFloat(value, 'G', 17, 64), numeric: true}, {text: fmt.Sprintf("%.16E", value), numeric: true}}
		for _, country := range []language.Tag{language.English, language.Indonesian, language.French} {
			cells = append(cells, cell{text: message.NewPrinter(country).Sprintf("Rp %.2f", value)})
		}
		for _, c := range cells {
			got, err := parseMinor(c)
			require.NoError(t, err, c.text)
			require.Equal(t, minor, got, c.text)
		}
	}
}

func TestRandomDatesSurviveEveryFormat(t *testing.T) {
	random, epoch := seeded(), time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	layouts := map[string]dateOrder{
		time.DateTime: "", time.RFC3339: "", "2 Jan 2006 15.04.05": "", "Monday, January 2, 2006 at 3:04:05 PM": "", "2-Jan-06 15:04:05": "",
		"02/01/2006 15.04.05": dayFirst, "2.1.06, 15:04:05": dayFirst, "1/2/2006 3:04:05 pm": monthFirst, "06-01-02 15:04:05": yearFirst,
	}
	for range fuzzRounds {
		want := time.Date(2020, time.January, 1, 0, 0, random.IntN(30*365*86400), 0, time.UTC)
		for layout, order := range layouts {
			date, err := parseDate(want.Format(layout))
			require.NoError(t, err, want.Format(layout))
			require.Contains(t, date.readings, reading{order, want}, want.Format(layout))
		}
		got, ok := parseSerial(strconv.FormatFloat(want.Sub(epoch).Hours()/24, 'f', -1, 64), false)
		require.True(t, ok)
		require.Equal(t, want, got)
	}
}

func TestIndonesianDatesAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"5 Agustus 2027": "2027-08-05 00:00:00", "Jumat, 7 Mei 2027 pukul 09.05": "2027-05-07 09:05:00", "31 Des 2027": "2027-12-31 00:00:00",
	} {
		date, err := parseDate(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, date.readings[0].clock.Format(time.DateTime))
	}
}

// Whatever the parsers accept must come from the text: an amount keeps all its digits, and a date's day is one of its numbers.
func TestRandomTextIsRefusedOrReadFaithfully(t *testing.T) {
	random := seeded()
	pieces := strings.Split("0|1|12|31|000|2027|.|,|/|-|:|(|)| |Rp|E|+|jan|\u00a0|\xff", "|")
	for range 40 * fuzzRounds {
		var text string
		for range 1 + random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		numbers := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
		if minor, err := parseMinor(cell{text: text}); err == nil {
			require.Equal(t, strings.Trim(strings.Join(numbers, ""), "0"), strings.Trim(strconv.FormatInt(minor, 10), "-0"), text)
		}
		date, _ := parseDate(text)
		for _, reading := range date.readings {
			isDay := func(number string) bool { return toInt(number)%100 == reading.clock.Day() }
			require.True(t, slices.ContainsFunc(numbers, isDay), text)
		}
	}
}
