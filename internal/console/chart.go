package console

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/problem"
	"github.com/sekali/sekali/internal/stats"
)

// The plot within the SVG of conflicts.html, in its units.
const (
	plotLeft   = 64.0
	plotWidth  = 896.0
	plotBottom = 250.0
	plotHeight = 240.0
	barShare   = 0.68
	gridSteps  = 4
	dateEvery  = 5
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
	tenant := strings.TrimSpace(r.FormValue("tenant"))
	if tenant != "" && !tenantForm.MatchString(tenant) {
		return problem.Invalid("tenant", "must be a tenant's ID, which begins with ten_")
	}
	report, err := c.stats.Read(r.Context(), tenant, stats.DefaultDays, c.app.Exchange.Recorder.Now())
	if err != nil {
		return err
	}
	repeated := report.Replayed + report.InUse + report.OrderConflicts + report.Mismatched
	f.Title, f.Tab = "Conflicts", "conflicts"
	return render(w, "conflicts.html", f, struct {
		Tenant  string
		Report  stats.Report
		Percent float64
		Series  []series
		Chart   chart
	}{tenant, report, 100 * float64(repeated) / float64(max(report.Requests, 1)), allSeries, plot(report.Days)})
}

var tenantForm = regexp.MustCompile(`^ten_[a-z2-7]{26}$`)

func plot(days []stats.Day) chart {
	totals := make([]int64, len(days))
	for i, day := range days {
		for _, each := range allSeries {
			totals[i] += each.Of(day.Counts)
		}
	}
	step := gridStep(slices.Max(totals))
	unit, slot := plotHeight/float64(step*gridSteps), plotWidth/float64(len(days))

	var c chart
	for i := range int64(gridSteps + 1) {
		c.Grid = append(c.Grid, label{plotBottom - float64(i*step)*unit, count(i * step)})
	}
	for i, day := range days {
		middle, top := plotLeft+slot*(float64(i)+0.5), plotBottom
		if (len(days)-1-i)%dateEvery == 0 {
			date, _ := time.Parse(time.DateOnly, day.Date) // stats wrote it so
			c.Dates = append(c.Dates, label{middle, date.Format("2 Jan")})
		}
		for _, each := range allSeries {
			if n := each.Of(day.Counts); n > 0 {
				height := float64(n) * unit
				top -= height
				title := fmt.Sprintf("%s, %s: %s", day.Date, strings.ToLower(each.Name), count(n))
				c.Bars = append(c.Bars, bar{middle - slot*barShare/2, top, slot * barShare, height, each.Class, title})
			}
		}
	}
	return c
}

// gridStep is the least round number whose grid holds the tallest day.
func gridStep(tallest int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, round := range []int64{1, 2, 3, 5} {
			if round*power*gridSteps >= tallest {
				return round * power
			}
		}
	}
}
