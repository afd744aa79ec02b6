package console

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/problem"
)

const (
	// maxConcurrentDecisions is a limit because each decision reads its gateway first.
	maxConcurrentDecisions = 10
	// resultsTimeout is long enough for the operator to get the results even if the read for every item on a page times out.
	resultsTimeout = 30 * time.Minute
)

// batchForm applies one decision to several unresolved items, for example after a gateway outage.
type batchForm struct {
	// Items counts the items that have a checkbox.
	Items int
	decisionFields
	QueueQuery string
	Open       bool
	Results    []message
	// Done counts the decisions that were not refused.
	Done int
}

// newBatchForm also adds a checkbox to each case whose only review reason is "unresolved".
func newBatchForm(r *http.Request, f frame, cases []reviewCase) batchForm {
	query := r.URL.Query()
	t := batchForm{QueueQuery: queueQuery(f.Tenant, query.Get("cursor")), Results: f.results, Open: query.Has("all")}
	t.Decision.Operator = f.User
	for _, result := range f.results {
		if result.Refused {
			t.Decision, t.Open = decisionInForm(r), true
		} else {
			t.Done++
		}
	}
	for i := range cases {
		each := &cases[i]
		if !slices.Equal(each.Reasons, []operation.Reason{operation.Unresolved}) {
			continue
		}
		each.Tick = each.ID + ":" + strconv.FormatInt(each.Seen, 10)
		// After a refusal, only an item that has not changed stays ticked.
		each.Ticked = query.Has("all") || slices.Contains(r.PostForm["tick"], each.Tick)
		t.Items++
		for _, outcome := range each.Outcomes {
			if !slices.Contains(t.Choices, outcome) {
				t.Choices = append(t.Choices, outcome)
			}
		}
	}
	return t
}

// resolveBatch decides each ticked item separately, so that one refusal does not stop the other decisions.
func (c console) resolveBatch(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(resultsTimeout)) // after an error, the server's default deadline applies
	f := frame{status: http.StatusOK}
	err := parseForm(r)
	if ticks := len(r.PostForm["tick"]); err == nil && (ticks == 0 || ticks > pageSize+1) {
		err = problem.New(problem.InvalidRequest, "tick the items of one page that you want to decide")
	}
	if err == nil {
		f.results = c.resolveTicked(r)
	} else {
		f.status, f.results = http.StatusBadRequest, []message{errorFrame(r, err).Message}
	}
	c.draw(w, r, c.queue, f)
}

func (c console) resolveTicked(r *http.Request) []message {
	ticks := slices.Compact(slices.Clone(r.PostForm["tick"]))
	results := make([]message, len(ticks))
	var group errgroup.Group
	group.SetLimit(maxConcurrentDecisions)
	for i, tick := range ticks {
		group.Go(func() error {
			id, seen, _ := strings.Cut(tick, ":")
			result, err := c.decide(r, id, seen)
			results[i].Text = result.Message
			if err != nil {
				results[i] = errorFrame(r, err).Message
			}
			results[i].ID = id
			return nil
		})
	}
	_ = group.Wait() // each error is already in results
	return results
}
