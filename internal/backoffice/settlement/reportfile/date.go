package reportfile

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type dateOrder string

const (
	dayFirst   dateOrder = "dmy"
	monthFirst dateOrder = "mdy"
	yearFirst  dateOrder = "ymd"
)

// Years outside this range show that a number is not a year. A year of two digits must be 20 or more, which tells it from most days.
const minYear, minShortYear, maxYear = 2000, 20, 2099

var errNotDate = errors.New("is not a date: write it like 2027-01-31 14:30:00")

// writtenDate is a date and time as it is written.
type writtenDate struct {
	// readings has the time on the wall clock, as if in UTC, for each order of day and month that gives a real date.
	readings []reading
	zone     string
}

// reading has no order if the text can be read in only one way in any country, as 2027-01-05 and 5 Jan 2027 can.
type reading struct {
	order dateOrder
	clock time.Time
}

// time reads the row's date and time, and returns it in UTC.
func (r *record) time() time.Time {
	r.require(fieldTime)
	clock, zoneName, err := r.wallClock()
	if err != nil {
		r.fail(fieldTime, err)
		return time.Time{}
	}
	zone := r.zone(zoneName)
	return time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, zone).UTC()
}

func (r *record) wallClock() (clock time.Time, zone string, err error) {
	text := r.text(fieldTime)
	if clock, ok := parseSerial(text, r.report.uses1904); ok {
		if clock.Day() <= 12 && clock.Day() != int(clock.Month()) {
			r.checkDateStorage()
		}
		return clock, "", nil
	}
	date, err := parseDate(text)
	if err != nil {
		return clock, "", err
	}
	first, order := date.readings[0], &r.report.dateOrder
	switch {
	case first.order == "":
		return first.clock, date.zone, nil
	case len(date.readings) == 1:
		order.observe(r, fieldTime, first.order)
		r.checkDateStorage()
	case !slices.ContainsFunc(date.readings, func(other reading) bool { return !other.clock.Equal(first.clock) }):
		return first.clock, date.zone, nil
	case !order.settle(r.report, observeDateOrder):
		return clock, "", errors.New("is ambiguous: use --date-order dmy if the day comes first, mdy if the month does, or ymd if the year does")
	}
	for _, reading := range date.readings {
		if reading.order == order.value {
			return reading.clock, date.zone, nil
		}
	}
	return clock, "", order.conflict("order of day and month")
}

func observeDateOrder(rec *record) {
	if date, err := parseDate(rec.text(fieldTime)); err == nil && len(date.readings) == 1 && date.readings[0].order != "" {
		rec.report.dateOrder.observe(rec, fieldTime, date.readings[0].order)
	}
}

// parseSerial reads a spreadsheet's date, which is a count of days with the time as a fraction.
func parseSerial(text string, uses1904 bool) (time.Time, bool) {
	const serialDigits, fractionDigits, fractionScale, secondsPerDay = 5, 10, 10_000_000_000, 24 * 60 * 60
	days, fraction, _ := strings.Cut(strings.Replace(text, ",", ".", 1), ".")
	if len(days) != serialDigits || !allDigits(days+fraction) {
		return time.Time{}, false
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if uses1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	scaled, _ := strconv.ParseInt((fraction + "0000000000")[:fractionDigits], 10, 64) // ten digits always fit
	seconds := (scaled*secondsPerDay + fractionScale/2) / fractionScale
	clock := epoch.AddDate(0, 0, toInt(days)).Add(time.Duration(seconds) * time.Second)
	return clock, clock.Year() >= minYear && clock.Year() <= maxYear
}

var (
	datePattern = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun|sen|sel|rab|kam|jum|sab|min)[a-z']*,? )?` +
		`(?:(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[-/. ]+(\d{1,2}|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d{1,4})|(\d{4})(\d\d)(\d\d))` +
		`(?:(?:t|[-, ]+(?:at |pukul )?)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\b\.?)?)?` +
		` ?((?:[a-z]{1,5})?(?:[-+][\d:]{1,5})?)$`)

	// monthNames has each month in English and in Indonesian. A name may be cut to three letters or more.
	monthNames = [][]string{
		{"january", "januari"}, {"february", "februari", "pebruari"}, {"march", "maret"}, {"april"}, {"may", "mei"}, {"june", "juni"},
		{"july", "juli"}, {"august", "agustus", "agt", "ags"}, {"september"}, {"october", "oktober"}, {"november", "nopember"},
		{"december", "desember"},
	}
)

func parseDate(text string) (writtenDate, error) {
	if clock, err := time.Parse(time.DateTime, text); err == nil && clock.Year() >= minYear && clock.Year() <= maxYear {
		return writtenDate{readings: []reading{{clock: clock}}}, nil // Both gateways write this form, so it has a fast path.
	}
	parts := datePattern.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	if parts == nil {
		return writtenDate{}, errNotDate
	}
	timeOfDay, ok := parseTimeOfDay(toInt(parts[7]), toInt(parts[8]), toInt(parts[9]), parts[10])
	date := writtenDate{zone: strings.ToUpper(parts[11])}
	add := func(order dateOrder, year, month, day string) {
		if midnight, real := makeDate(year, month, day); real {
			date.readings = append(date.readings, reading{order, midnight.Add(timeOfDay)})
		}
	}
	switch a, b, c := parts[1]+parts[4], parts[2]+parts[5], parts[3]+parts[6]; {
	case !allDigits(a):
		add("", c, a, b)
	case len(a) == 4:
		add("", a, b, c)
	case !allDigits(b):
		add("", c, b, a)
	default:
		add(dayFirst, c, b, a)
		add(monthFirst, c, a, b)
		add(yearFirst, a, b, c)
	}
	// An offset with no time before it is more likely a part of a date in an unknown form.
	if !ok || len(date.readings) == 0 || parts[7] == "" && strings.ContainsAny(date.zone, "+-") {
		return writtenDate{}, errNotDate
	}
	return date, nil
}

// parseTimeOfDay takes "a" or "p" as half for a 12-hour clock.
func parseTimeOfDay(hour, minute, second int, half string) (time.Duration, bool) {
	valid := hour < 24 && minute < 60 && second < 60 && (half == "" || hour <= 12)
	if half != "" {
		hour %= 12
	}
	if half == "p" {
		hour += 12
	}
	return time.Duration(hour*3600+minute*60+second) * time.Second, valid
}

func makeDate(yearText, monthText, dayText string) (time.Time, bool) {
	year, month, day := toInt(yearText), toInt(monthText), toInt(dayText)
	if len(yearText) == 2 && year >= minShortYear {
		year += minYear
	}
	if month == 0 && len(monthText) >= 3 {
		month = 1 + slices.IndexFunc(monthNames, func(names []string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, monthText) })
		})
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date, year >= minYear && year <= maxYear && int(date.Month()) == month && date.Day() == day
}

// toInt returns zero for a text that is not a number.
func toInt(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}
