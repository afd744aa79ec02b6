package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/backoffice/stats"
)

// Positions and sizes in the chart are percentages of the plot. So the plot fits any screen, and its labels keep their text size.
const (
	fullPlot         = 100.0
	barShare         = 0.68
	gridSteps        = 4
	daysPerDateLabel = 7
)

// series is one kind of duplicate.
type series struct {
	Name, Hint, Class string
	Of                func(stats.Counts) int64
}

var allSeries = []series{
	{"Replayed", "Given the stored answer", "replayed", func(c stats.Counts) int64 { return c.Replayed }},
	{"Key in use", "409, still processing", "in-use", func(c stats.Counts) int64 { return c.InUse }},
	{"Order conflicts", "409, new key, held order", "order", func(c stats.Counts) int64 { return c.OrderConflicts }},
	{"Key mismatches", "422, same key, other request", "mismatch", func(c stats.Counts) int64 { return c.Mismatched }},
	{"Duplicate callbacks", "Sent again by a gateway", "callback", func(c stats.Counts) int64 { return c.DuplicateCallbacks }},
}

type bar struct {
	X, Y, Width, Height float64
	Class, Title        string
}

type label struct {
	At   float64
	Text string
}

// chart is a stack of bars for each day.
type chart struct {
	Bars        []bar
	Grid, Dates []label
}

func (c console) conflicts(w http.ResponseWriter, r *http.Request, f frame) error {
	report, err := c.Stats.Read(r.Context(), f.Tenant, stats.DefaultDays)
	if err != nil {
		return err
	}
	repeated := report.Replayed + report.InUse + report.OrderConflicts + report.Mismatched
	f.Title, f.Tab = "Conflicts", "conflicts"
	return render(w, "conflicts.html", f, struct {
		Report  stats.Report
		Percent float64
		Series  []series
		Chart   chart
	}{report, 100 * float64(repeated) / float64(max(report.Requests, 1)), allSeries, plot(report.Days)})
}

func plot(days []stats.Day) chart {
	totals := make([]int64, len(days))
	for i, day := range days {
		for _, each := range allSeries {
			totals[i] += each.Of(day.Counts)
		}
	}
	step := gridStep(slices.Max(totals))
	unit, slot := fullPlot/float64(step*gridSteps), fullPlot/float64(len(days))

	var c chart
	for i := range int64(gridSteps + 1) {
		c.Grid = append(c.Grid, label{fullPlot - float64(i*step)*unit, shortCount(i * step)})
	}
	for i, day := range days {
		middle, top := slot*(float64(i)+0.5), fullPlot
		if (len(days)-1-i)%daysPerDateLabel == 0 {
			date, _ := time.Parse(time.DateOnly, day.Date) // the stats package writes dates in this format
			c.Dates = append(c.Dates, label{middle, date.Format("2 Jan")})
		}
		for _, each := range allSeries {
			if n := each.Of(day.Counts); n > 0 {
				height := float64(n) * unit
				top -= height
				title := fmt.Sprintf("%s, %s: %s", day.Date, strings.ToLower(each.Name), formatCount(n))
				c.Bars = append(c.Bars, bar{middle - slot*barShare/2, top, slot * barShare, height, each.Class, title})
			}
		}
	}
	return c
}

// gridStep returns the smallest round distance between grid lines at which the tallest day fits in the plot.
func gridStep(tallest int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, round := range []int64{1, 2, 3, 5} {
			if round*power*gridSteps >= tallest {
				return round * power
			}
		}
	}
}

// shortCount abbreviates a round number, such as 4000 to "4k", so that it fits beside the plot.
func shortCount(n int64) string {
	const thousand, million = 1000, 1_000_000
	switch {
	case n >= million:
		return fmt.Sprintf("%gM", float64(n)/million)
	case n >= thousand:
		return fmt.Sprintf("%gk", float64(n)/thousand)
	default:
		return formatCount(n)
	}
}
