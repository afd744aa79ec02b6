package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sekali/sekali/internal/operation"
	"github.com/sekali/sekali/internal/review"
	"github.com/sekali/sekali/internal/timeline"
	"github.com/sekali/sekali/workflows"
)

const queuePageSize = 50

func (c console) search(w http.ResponseWriter, r *http.Request, f frame) (err error) {
	found := struct {
		Query string
		Items []review.Item
		Cut   bool
	}{Query: strings.TrimSpace(r.FormValue("q"))}
	if found.Query != "" {
		if found.Items, err = c.desk.Search(r.Context(), found.Query); err != nil {
			return err
		}
	}
	found.Cut = len(found.Items) == review.MaxFound
	f.Title, f.Tab = "Search", "search"
	return render(w, "search.html", f, found)
}

// story is all that is known of one payment, refund or payout.
type story struct {
	Case        openCase
	Op          *operation.Operation
	Timeline    []timeline.Entry
	TemporalURL string
}

func (c console) operation(w http.ResponseWriter, r *http.Request, f frame) error {
	op, err := c.desk.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	entries, err := c.app.Timelines.Tell(r.Context(), op)
	if err != nil {
		return err
	}
	f.Title, f.Tab = string(op.ID), "search"
	return render(w, "operation.html", f, story{newCase(r, f, review.ItemOf(op)), op, entries, c.temporalURL(op)})
}

// temporalURL lists an operation's workflows: its first, and any follow-ups.
func (c console) temporalURL(op *operation.Operation) string {
	config := c.app.Config
	if config.TemporalUIURL == "" {
		return ""
	}
	query := fmt.Sprintf("WorkflowId STARTS_WITH %q", workflows.Ref{Tenant: op.Tenant, ID: op.ID}.WorkflowID())
	return strings.TrimRight(config.TemporalUIURL, "/") + "/namespaces/" + url.PathEscape(config.TemporalNamespace) +
		"/workflows?query=" + url.QueryEscape(query)
}

func (c console) queue(w http.ResponseWriter, r *http.Request, f frame) error {
	cursor := r.FormValue("cursor")
	items, err := c.desk.List(r.Context(), "", cursor, queuePageSize)
	if err != nil {
		return err
	}
	queue := struct {
		Cases  []openCase
		Cursor string
		Next   *string
	}{Cursor: cursor, Next: items.NextCursor}
	for _, item := range items.Data {
		each := newCase(r, f, item)
		each.InQueue, each.Cursor = true, cursor
		queue.Cases = append(queue.Cases, each)
	}
	f.Title, f.Tab = "Review", "review"
	return render(w, "review.html", f, queue)
}
