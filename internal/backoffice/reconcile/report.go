package reconcile

import (
	"slices"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/store"
)

// maxExamples limits the IDs that each Gap keeps, because a gateway outage can leave a whole period unchecked.
const maxExamples = 20

// Report is what a run has found so far. Each operation counts as exactly one
// of Checked, Absent and Unchecked.
type Report struct {
	store.Period
	// Checked counts the operations for which the gateway returned a status, whether or not the status was different.
	Checked   int `json:"checked"`
	Different int `json:"different"`
	// Absent counts the operations that were refused or never sent, so that neither Sekali nor the gateway has a transaction.
	Absent      int              `json:"absent"`
	Unchecked   int              `json:"unchecked"`
	Differences []Difference     `json:"differences"`
	Gaps        []UncheckedGroup `json:"gaps"`
	// After is the position of the last operation that was handled. A run continues after that position.
	After store.Position `json:"after,omitzero"`
}

// NewReport returns the report that a run starts from.
func NewReport(period store.Period) Report {
	return Report{Period: period, Differences: []Difference{}, Gaps: []UncheckedGroup{}}
}

// State is an operation's status and most serious open review in Sekali's record.
type State struct {
	Status operation.Status `json:"status"`
	Review operation.Reason `json:"review,omitempty"`
}

func stateOf(op *operation.Operation) State { return State{op.Status, op.Reviews.MostSerious().Reason} }

func (s State) String() string {
	if s.Review == "" {
		return string(s.Status)
	}
	return string(s.Status) + " (review: " + string(s.Review) + ")"
}

// Difference describes an operation for which the gateway disagrees with Sekali's record. Before and After are equal if the
// evidence rules do not let the gateway's status change the record.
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

const (
	// ReadFailed means that every read failed or was rate-limited.
	ReadFailed Cause = "read_failed"
	// NoStatus means that the gateway returned no transaction, although a transaction is known or may exist. A gateway that has no
	// status call never returns a transaction.
	NoStatus Cause = "no_status"
)

// UncheckedGroup groups the operations of one account that are unchecked for the same cause.
type UncheckedGroup struct {
	Account string `json:"gateway_account"`
	Gateway string `json:"gateway"`
	Cause   Cause  `json:"cause"`
	// Detail describes the first of the operations.
	Detail string `json:"detail"`
	Count  int    `json:"count"`
	// IDs lists the first maxExamples operations.
	IDs []operation.ID `json:"ids"`
}

// checkResult is the result of checking one operation. The zero value means that the gateway agrees with the record.
type checkResult struct {
	read       operation.ReadResult
	absent     bool
	gap        *UncheckedGroup
	difference *Difference
}

func (r *Report) add(result checkResult) {
	switch {
	case result.gap != nil:
		r.Unchecked++
		r.addGap(*result.gap)
	case result.absent:
		r.Absent++
	default:
		r.Checked++
	}
	if result.difference != nil {
		r.Different++
		r.Differences = append(r.Differences, *result.difference)
	}
}

func (r *Report) addGap(gap UncheckedGroup) {
	i := slices.IndexFunc(r.Gaps, func(g UncheckedGroup) bool { return g.Account == gap.Account && g.Cause == gap.Cause })
	if i < 0 {
		r.Gaps = append(r.Gaps, gap)
		return
	}
	if r.Gaps[i].Count++; r.Gaps[i].Count <= maxExamples {
		r.Gaps[i].IDs = append(r.Gaps[i].IDs, gap.IDs...)
	}
}
