package console

import (
	"net/http"
	"slices"

	"github.com/sekali/sekali/internal/backoffice/review"
)

type queuePage struct {
	Cases    []reviewCase
	Cursor   string
	Next     *string
	Together batchForm
}

func (c console) queue(w http.ResponseWriter, r *http.Request, f frame) error {
	ctx, cursor := r.Context(), r.URL.Query().Get("cursor")
	listed, err := c.Reviews.List(ctx, f.Tenant, cursor, pageSize)
	if err != nil {
		return err
	}
	items, wanted := listed.Data, r.URL.Query().Get("item")
	if f.Message.Refused {
		wanted = f.Message.ID
	}
	// The wanted item may be on another page, or may have left the queue because another operator resolved it.
	if wanted != "" {
		item, err := c.Reviews.Item(ctx, wanted) // if this fails, the refusal is shown at the top of the page
		if err == nil && !slices.ContainsFunc(items, func(listed review.Item) bool { return listed.ID == item.ID }) {
			items = slices.Insert(items, 0, item)
		}
	}

	queue := queuePage{Cursor: cursor, Next: listed.NextCursor}
	var ids []string
	for _, item := range items {
		each := f.newCase(r, item)
		each.QueueQuery = queueQuery(f.Tenant, cursor)
		queue.Cases, ids = append(queue.Cases, each), append(ids, item.ID)
	}
	ops, err := c.Store.OperationsByID(ctx, ids)
	if err != nil {
		return err
	}
	for _, op := range ops {
		queue.Cases[slices.Index(ids, string(op.ID))].Op = op
	}
	queue.Together = newBatchForm(r, f, queue.Cases)
	f.Title, f.Tab = "Review", "review"
	return render(w, "review.html", f, queue)
}
