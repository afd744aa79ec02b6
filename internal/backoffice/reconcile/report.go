package reconcile

import (
	"slices"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// maxExamples bounds the IDs kept of each Gap, since an outage leaves a whole period unchecked.
const maxExamples = 20

// Report is what a run has found so far. Each operation counts as exactly one
// of Checked, Absent and Unchecked.
type Report struct {
	store.Period
	// Checked counts those that the gateway described, Different included.
	Checked   int `json:"checked"`
	Different int `json:"different"`
	// Absent counts those with no transaction in our record or from the gateway: refused, or never sent.
	Absent      int          `json:"absent"`
	Unchecked   int          `json:"unchecked"`
	Differences []Difference `json:"differences"`
	Gaps        []Gap        `json:"gaps"`
	// After is the last operation dealt with. A run carries on from there.
	After store.Position `json:"after,omitzero"`
}

// NewReport returns the report that a run starts from.
func NewReport(period store.Period) Report {
	return Report{Period: period, Differences: []Difference{}, Gaps: []Gap{}}
}

// State is how an operation stands in our record.
type State struct {
	Status operation.Status `json:"status"`
	Review operation.Reason `json:"review,omitempty"`
}

func standing(op *operation.Operation) State { return State{op.Status, op.Reviews.Gravest().Reason} }

func (s State) String() string {
	if s.Review == "" {
		return string(s.Status)
	}
	return string(s.Status) + " (review: " + string(s.Review) + ")"
}

// Difference is an operation about which the gateway said something other than
// our record. Before and After are equal when the rules of evidence do not let that change it.
type Difference struct {
	ID      operation.ID `json:"id"`
	Tenant  string       `json:"tenant"`
	Gateway string       `json:"gateway"`
	Before  State        `json:"before"`
	After   State        `json:"after"`
	Detail  string       `json:"detail"`
}

// Cause says why an operation is unchecked.
type Cause string

// The causes.
const (
	// ReadFailed: the gateway failed or throttled every try.
	ReadFailed Cause = "read_failed"
	// NoStatus: the gateway shows nothing where a transaction is known or may
	// exist. One with no status call always does.
	NoStatus Cause = "no_status"
)

// Gap is the operations of one account that are unchecked for one cause.
type Gap struct {
	Account string `json:"gateway_account"`
	Gateway string `json:"gateway"`
	Cause   Cause  `json:"cause"`
	// Detail is about the first of them.
	Detail string `json:"detail"`
	Count  int    `json:"count"`
	// IDs names the first few.
	IDs []operation.ID `json:"ids"`
}

// verdict is what came of one operation. With nothing set, the gateway agrees.
type verdict struct {
	absent     bool
	gap        *Gap
	difference *Difference
}

func (r *Report) add(v verdict) {
	switch {
	case v.gap != nil:
		r.Unchecked++
		r.addGap(*v.gap)
	case v.absent:
		r.Absent++
	default:
		r.Checked++
	}
	if v.difference != nil {
		r.Different++
		r.Differences = append(r.Differences, *v.difference)
	}
}

func (r *Report) addGap(gap Gap) {
	i := slices.IndexFunc(r.Gaps, func(g Gap) bool { return g.Account == gap.Account && g.Cause == gap.Cause })
	if i < 0 {
		r.Gaps = append(r.Gaps, gap)
		return
	}
	if r.Gaps[i].Count++; r.Gaps[i].Count <= maxExamples {
		r.Gaps[i].IDs = append(r.Gaps[i].IDs, gap.IDs...)
	}
}
