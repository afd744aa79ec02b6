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
	// readsAtOnce bounds the decisions that are under way together, since each reads its gateway first.
	readsAtOnce = 10
	// resultsTimeout lets the results reach the operator even if every read of a page times out.
	resultsTimeout = 30 * time.Minute
)

// together is the form that gives several unresolved items one decision, as after a gateway's outage.
type together struct {
	// Items counts those that can be ticked.
	Items int
	decisionFields
	Origin  string
	Open    bool
	Results []message
	// Done counts the results that are no refusal.
	Done int
}

// newTogether also gives a box to tick to each case that waits for nothing but the gateway's answer.
func newTogether(r *http.Request, f frame, cases []openCase) together {
	query := r.URL.Query()
	t := together{Origin: queueAddress(f.Tenant, query.Get("cursor")), Results: f.results, Open: query.Has("all")}
	t.Decision.Operator = f.User
	for _, result := range f.results {
		if result.Refused {
			t.Decision, t.Open = typedIn(r), true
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

// resolveTogether decides each ticked item by itself, so that one refusal does not stop the others.
func (c console) resolveTogether(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(resultsTimeout)) // or else the server's own stays
	f := frame{status: http.StatusOK}
	err := parseForm(r)
	if ticks := len(r.PostForm["tick"]); err == nil && (ticks == 0 || ticks > pageSize+1) {
		err = problem.New(problem.InvalidRequest, "tick the items of one page that you want to decide")
	}
	if err == nil {
		f.results = c.resolveTicked(r)
	} else {
		f.status, f.results = http.StatusBadRequest, []message{refused(r, err).Message}
	}
	c.draw(w, r, c.queue, f)
}

func (c console) resolveTicked(r *http.Request) []message {
	ticks := slices.Compact(slices.Clone(r.PostForm["tick"]))
	results := make([]message, len(ticks))
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, tick := range ticks {
		group.Go(func() error {
			id, seen, _ := strings.Cut(tick, ":")
			result, err := c.decide(r, id, seen)
			results[i].Text = result.Message
			if err != nil {
				results[i] = refused(r, err).Message
			}
			results[i].ID = id
			return nil
		})
	}
	_ = group.Wait() // each error is in its result
	return results
}
