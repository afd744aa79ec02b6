package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPeriodsAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2027, 4, 10, 12, 0, 0, 0, time.UTC)
	for periodInput, want := range map[periodFlags]string{
		{"7d", "", "UTC"}:                                "2027-04-03T12:00:00Z 2027-04-10T12:00:00Z",
		{"1D12h", "90m", "UTC"}:                          "2027-04-09T00:00:00Z 2027-04-10T10:30:00Z",
		{"2027-01-01", "2027-01-31", "Asia/Jakarta"}:     "2026-12-31T17:00:00Z 2027-01-31T17:00:00Z",
		{"2027-03-14", "2027-03-14", "America/New_York"}: "2027-03-14T05:00:00Z 2027-03-15T04:00:00Z",
		{"2027-04-10T07:00:00+07:00", "", "UTC"}:         "2027-04-10T00:00:00Z 2027-04-10T12:00:00Z",
		{"7", "", "UTC"}:                                 `--since "7" is not`,
		{"-1h", "", "UTC"}:                               `--since "-1h" is not`,
		{"7d", "01/02/2027", "UTC"}:                      `--until "01/02/2027" is not`,
		{"1d", "2d", "UTC"}:                              "--since must be earlier",
		{"1d", "", "WIB"}:                                "not an IANA time zone",
	} {
		period, _, err := periodInput.parse("", now)
		got := period.From.UTC().Format(time.RFC3339) + " " + period.Until.UTC().Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		assert.Contains(t, got, want, periodInput)
	}
}
