package reportfile

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

// zoneOffsets has the minutes east of UTC of common abbreviations. It leaves out those with several meanings, such as CST and IST.
var zoneOffsets = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "BST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180,
	"WIB": 420, "WITA": 480, "WIT": 540, "ICT": 420, "SGT": 480, "MYT": 480, "HKT": 480, "PHT": 480, "JST": 540, "KST": 540,
	"AWST": 480, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	"BRT": -180, "EDT": -240, "EST": -300, "CDT": -300, "MDT": -360, "MST": -420, "PDT": -420, "PST": -480,
}

var offsetPattern = regexp.MustCompile(`^(?:UTC|GMT)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?$`)

// findZone reads an abbreviation, an offset or an IANA name. It returns nil for anything else.
func findZone(name string) *time.Location {
	upper := strings.ToUpper(name)
	if minutes, ok := zoneOffsets[upper]; ok {
		return time.FixedZone(upper, minutes*60)
	}
	if parts := offsetPattern.FindStringSubmatch(upper); parts != nil {
		return time.FixedZone(upper, toInt(parts[1]+parts[2])*3600+toInt(parts[1]+parts[3])*60)
	}
	if zone, err := time.LoadLocation(name); err == nil && strings.Contains(name, "/") {
		return zone
	}
	return nil
}

// zone returns the zone that follows the row's time, or else the one in its zone column, or else the user's or the layout's.
func (r *record) zone(afterTime string) *time.Location {
	name := cmp.Or(afterTime, r.text(fieldTimeZone))
	zone, seen := r.report.zones[name]
	if !seen {
		if zone = findZone(name); zone != nil || name == "" {
			r.report.zones[strings.Clone(name)] = zone
		}
	}
	switch {
	case zone != nil:
		return zone
	case afterTime != "":
		r.fail(fieldTime, errors.New("ends in an unknown time zone: write the zone as an offset, such as +07:00"))
	case r.report.zone != nil:
		return r.report.zone
	case name != "":
		r.fail(fieldTimeZone, errors.New("is not one certain time zone: name it with --time-zone, such as America/Chicago"))
	default:
		r.fail(fieldTime, errors.New("has no time zone: name it with --time-zone, such as Europe/Amsterdam"))
	}
	return time.UTC
}
