package console

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/sekali/sekali/internal/backoffice/review"
	"github.com/sekali/sekali/internal/operation"
)

const pageSize = 50

// row is one line in a table of operations.
type row struct {
	*operation.Operation
	TenantName string
}

func (f frame) rows(ops []*operation.Operation) (rows []row) {
	for _, op := range ops {
		rows = append(rows, row{op, f.Tenants.Name(op.Tenant)})
	}
	return rows
}

func (c console) search(w http.ResponseWriter, r *http.Request, f frame) (err error) {
	result := struct {
		Query string
		review.SearchResult
		Rows      []row
		Truncated bool
	}{Query: strings.TrimSpace(r.FormValue("q"))}
	if result.Query != "" {
		if result.SearchResult, err = c.Reviews.Search(r.Context(), f.Tenant, result.Query); err != nil {
			return err
		}
	}
	result.Rows = f.rows(result.Operations)
	result.Truncated = max(len(result.Operations), len(result.Callbacks)) == review.MaxFound
	f.Title, f.Tab = "Search", "search"
	return render(w, "search.html", f, result)
}

func (c console) byStatus(w http.ResponseWriter, r *http.Request, f frame) error {
	list := struct {
		Statuses     []operation.Status
		Status       operation.Status
		Rows         []row
		Cursor, Next operation.ID
	}{
		Statuses: operation.Statuses(), Status: cmp.Or(operation.Status(r.FormValue("status")), operation.Uncertain),
		Cursor: operation.ID(r.FormValue("cursor")),
	}
	ops, err := c.Reviews.InStatus(r.Context(), f.Tenant, list.Status, list.Cursor, pageSize+1)
	if err != nil {
		return err
	}
	if len(ops) > pageSize {
		ops, list.Next = ops[:pageSize], ops[pageSize-1].ID
	}
	list.Rows = f.rows(ops)
	f.Title, f.Tab = "By status", "status"
	return render(w, "status.html", f, list)
}
