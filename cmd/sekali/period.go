package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/store"
)

// periodFlags is the text of the flags that select a period.
type periodFlags struct {
	since, until, zone string
}

func (p *periodFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&p.since, "since", "", "the start: a time ago (36h, 7d), a date (2027-01-31) or an RFC 3339 time")
	flags.StringVar(&p.until, "until", "", "the end, in the same forms; a date's whole day is included (default now)")
	flags.StringVar(&p.zone, "time-zone", "UTC", "the IANA time zone of dates and times, such as Asia/Jakarta")
	addTenantFlag(cmd)
	requireFlags(cmd, "since")
}

func (p *periodFlags) parse(tenant string, now time.Time) (store.Period, *time.Location, error) {
	period := store.Period{Tenant: tenant, Until: now}
	zone, err := time.LoadLocation(p.zone)
	if err != nil {
		return period, nil, fmt.Errorf("--time-zone %q is not an IANA time zone, such as Asia/Jakarta", p.zone)
	}
	if period.From, err = parseTime(p.since, 0, now, zone); err != nil {
		return period, nil, fmt.Errorf("--since %w", err)
	}
	if p.until != "" {
		if period.Until, err = parseTime(p.until, 1, now, zone); err != nil {
			return period, nil, fmt.Errorf("--until %w", err)
		}
	}
	if !period.From.Before(period.Until) {
		return period, nil, errors.New("--since must be earlier than --until, which defaults to now")
	}
	return period, zone, nil
}

var daysAgo = regexp.MustCompile(`^([0-9]{1,5})d(.*)$`)

// parseTime reads a date, an RFC 3339 time or a time ago. For a date, it returns the start of the day that is daysLater days later.
func parseTime(text string, daysLater int, now time.Time, zone *time.Location) (time.Time, error) {
	text = strings.TrimSpace(text)
	if date, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return date.AddDate(0, 0, daysLater), nil
	}
	if moment, err := time.Parse(time.RFC3339, text); err == nil {
		return moment, nil
	}
	days, rest := 0, strings.ToLower(text)
	if parts := daysAgo.FindStringSubmatch(rest); parts != nil {
		days, _ = strconv.Atoi(parts[1]) // five digits always fit
		rest = "0" + parts[2]
	}
	ago, err := time.ParseDuration(rest)
	if err != nil || ago < 0 {
		return now, fmt.Errorf("%q is not a time ago (36h, 7d), a date (2027-01-31) or an RFC 3339 time", text)
	}
	return now.UTC().AddDate(0, 0, -days).Add(-ago), nil
}
